// Package trt finds, installs and drives NVIDIA's TensorRT, and writes and reads the files that hold its engines.
//
// TensorRT can crash, exhaust memory or stay silent for minutes, so it is loaded only in a worker, which is a second
// process of the same executable. A program calls [RunWorker] first thing, and builds like this:
//
//	installation, err := trt.Find("")
//	worker, err := trt.Start(installation, settings.Device) // returns at once
//	defer worker.Close()
//	... write an ONNX file into worker.Dir() ...
//	engine, err := worker.Build(ctx, trt.Request{ONNX: path, Settings: settings}, trt.Observer{})
//	err = engine.Export(ctx, "model.engine")
//
// The package does not run engines, and knows nothing of PyTorch.
package trt
