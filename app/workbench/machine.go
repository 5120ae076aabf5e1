package workbench

import (
	"context"

	"torchkiln/app"
	"torchkiln/trt"
)

// Machine is what this computer can build with.
type Machine struct {
	Installations []trt.Installation
	GPUs          []trt.GPU
	// Capabilities is nil until the job's TensorRT has answered. Err says why it never will.
	Capabilities *trt.Capabilities
	Err          error
	// CanSimulate reports whether ONNX Runtime is installed.
	CanSimulate bool
	// Installing is nil unless an installation is under way. Installed is what the last one put in place.
	Installing *Progress
	Installed  []trt.Installed
}

// Survey looks for TensorRT and GPUs, and asks the job's TensorRT what it can do.
func (w *Workbench) Survey() {
	path, device := w.Job.TensorRT, w.Job.Builder.Device
	w.Machine.Capabilities, w.Machine.Err = nil, nil
	w.start(&w.surveying, func(ctx context.Context, post func(func())) {
		installations := trt.Installations()
		gpus, _ := trt.GPUs() // TensorRT-RTX builds without one
		_, noRuntime := trt.ONNXRuntimeLibrary()
		var capabilities trt.Capabilities
		installation, err := trt.Find(path)
		if err == nil {
			capabilities, err = trt.Probe(ctx, installation, device)
		}
		post(func() {
			m := &w.Machine
			m.Installations, m.GPUs, m.CanSimulate, m.Err = installations, gpus, noRuntime == nil, err
			if err == nil {
				m.Capabilities = &capabilities
			}
			w.changed(Surveyed)
		})
	})
}

func (w *Workbench) surveyIfMoved(before app.Job) {
	if before.TensorRT != w.Job.TensorRT || before.Builder.Device != w.Job.Builder.Device {
		w.Survey()
	}
}

// Install installs TensorRT-RTX and ONNX Runtime for this user, from the given wheels or else by download.
func (w *Workbench) Install(wheels ...string) {
	progress := &Progress{Task: "Installing"}
	w.Machine.Installing = progress
	w.changed(Surveyed)
	w.start(&w.installing, func(ctx context.Context, post func(func())) {
		report := w.follow(progress, post)
		installed, err := trt.Setup(ctx, wheels, func(p trt.SetupProgress) {
			report("Installing "+p.Name, int(p.Fraction*1000), 1000)
		})
		post(func() {
			w.Machine.Installed = installed
			w.StopInstalling()
			if w.Model != nil { // calibration may have waited for ONNX Runtime
				w.convert(0)
			}
			if err != nil {
				w.OnError("The installation failed", err)
			}
		})
	})
}

// StopInstalling cancels the installation. What is complete stays.
func (w *Workbench) StopInstalling() {
	w.installing.stop()
	w.Machine.Installing = nil
	w.Survey()
	w.changed(Surveyed)
}
