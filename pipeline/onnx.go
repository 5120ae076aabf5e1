package pipeline

import (
	"torchkiln/pipeline/internal/onnx"
	"torchkiln/pipeline/network"
)

// WriteONNX saves a network as a self-contained ONNX file, whole or not at all. The same network always gives the
// same bytes. Past protobuf's limit of 2 GB, the weights go to a second file, PATH.data.
func WriteONNX(path string, net *network.Network) error { return onnx.Write(path, net) }

// StageONNX writes a network into an empty folder for TensorRT's parser, and returns the ONNX file's path. Weights
// that stand in the model's file as they are stay there, behind a symbolic link; only the others are copied.
func StageONNX(folder string, net *network.Network) (path string, err error) {
	return onnx.Stage(folder, net, true)
}
