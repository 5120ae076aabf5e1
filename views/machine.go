package views

import (
	"errors"
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
	"github.com/dustin/go-humanize"

	"torchkiln/app"
	"torchkiln/app/workbench"
	"torchkiln/trt"
	"torchkiln/views/internal/ui"
)

// machineView says what the machine can build with, and installs what it lacks.
type machineView struct {
	w       *window
	content *fyne.Container
	task    *widget.Label
	meter   *ui.Meter
}

func newMachineView(w *window) *machineView {
	v := &machineView{w: w, content: ui.Column(), task: ui.Line(""), meter: ui.NewMeter()}
	w.bench.Watch(workbench.Surveyed, v.show)
	w.bench.Watch(workbench.Advanced, v.showProgress)
	return v
}

func (w *window) showMachine() {
	w.machine.show()
	page := container.NewVScroll(w.machine.content)
	page.SetMinSize(fyne.NewSize(dialogWidth, 300))
	w.popUp("TensorRT and GPUs", page, widget.NewButton("Close", nil))
}

func (v *machineView) show() {
	m := v.w.bench.Machine
	var found, gpus []fyne.CanvasObject
	for _, installation := range m.Installations {
		found = append(found, ui.Fact(string(installation.Family), installation.Library))
		if err := installation.Usable(); err != nil {
			found = append(found, ui.Named("", ui.Note(err.Error())))
		}
	}
	for _, installed := range m.Installed {
		found = append(found, ui.Fact("Licence of "+installed.Name, installed.Licence))
	}
	for device, gpu := range m.GPUs {
		gpus = append(gpus, ui.Fact(fmt.Sprint("GPU ", device), fmt.Sprintf("%s, %s", gpu.Name, humanize.IBytes(gpu.Memory))))
	}
	if gpus == nil {
		gpus = append(gpus, ui.Text("None was found. TensorRT-RTX builds without one; running the engine takes one."))
	}
	status := ui.Title(machineTitle(m))
	ui.Fill(v.content, ui.Tight(status, v.fault()), v.installer(), ui.Section("Installations", found...), ui.Section("GPUs", gpus...))
	v.showProgress()
}

func (v *machineView) fault() fyne.CanvasObject {
	remark := ui.NewRemark("")
	if err := v.w.bench.Machine.Err; !errors.Is(err, trt.ErrNotInstalled) {
		remark.Fault(err)
	}
	return remark.Label
}

func (v *machineView) installer() fyne.CanvasObject {
	bench := v.w.bench
	switch m := bench.Machine; {
	case m.Installing != nil:
		stop := widget.NewButton("Stop", bench.StopInstalling)
		return ui.Card(theme.ColorNamePrimary, ui.Column(v.task, ui.Control(v.meter), ui.Row(stop)))
	case m.Err == nil && (m.CanSimulate || m.Capabilities == nil):
		return ui.Column()
	}
	wheel := widget.NewButton("From a wheel file…", func() {
		request := fileRequest{title: "Choose a wheel", kind: "Wheels", extensions: []string{"whl"}}
		v.w.chooseFile(request, func(path string) { bench.Install(path) })
	})
	own := widget.NewButton("Use my own TensorRT…", v.w.chooseTensorRT)
	return ui.Card(theme.ColorNamePrimary, ui.Column(
		ui.Text("Torchkiln can install NVIDIA's TensorRT-RTX, which builds engines, and ONNX Runtime, which checks "+
			"accuracy, into your data folder. It downloads them through your pip or uv."),
		ui.Note("Using TensorRT-RTX accepts NVIDIA's licence, which is installed beside it."),
		ui.Row(ui.Primary("Install", theme.DownloadIcon(), func() { bench.Install() }), wheel, own),
	))
}

func (v *machineView) showProgress() {
	if progress := v.w.bench.Machine.Installing; progress != nil {
		ui.Say(v.task, progress.Task+"…", widget.MediumImportance)
		v.meter.Set(float32(progress.Share), theme.ColorNamePrimary)
	}
}

func (w *window) chooseTensorRT() {
	w.chooseFile(fileRequest{title: "Choose the folder of a TensorRT", folder: true}, func(path string) {
		w.bench.Edit(func(job *app.Job) { job.TensorRT = path })
	})
}
