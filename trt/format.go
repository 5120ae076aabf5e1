package trt

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"torchkiln/trt/internal/blob"
	"torchkiln/trt/internal/pte"
)

// Format is a kind of file that holds an engine.
type Format string

// The formats.
const (
	// Plan is the engine alone, as TensorRT's runtime loads it.
	Plan Format = "engine"
	// Blob is the engine with its bindings, as ExecuTorch's TensorRT backend loads it.
	Blob Format = "blob"
	// Program is a whole ExecuTorch program around such a blob.
	Program Format = "pte"
)

const backendName = "TensorRTBackend"

// FormatOf returns the format that a path's extension chooses.
func FormatOf(path string) (Format, error) {
	formats := map[string]Format{".engine": Plan, ".plan": Plan, ".blob": Blob, ".pte": Program}
	if format, ok := formats[strings.ToLower(filepath.Ext(path))]; ok {
		return format, nil
	}
	return "", fmt.Errorf("%s: the name must end in .engine, .plan, .blob or .pte", path)
}

// head returns what a format has before the engine's bytes. None has anything after them.
func (e *Engine) head(format Format) ([]byte, error) {
	if format == Plan {
		return nil, nil
	}
	metadata := blob.Metadata{Device: e.Settings.Device}
	program := pte.Program{Backend: backendName, SpecKey: "tensorrt_compile_spec"}
	for _, b := range e.Bindings {
		metadata.Bindings = append(metadata.Bindings, blob.Binding{Name: b.Name, Type: b.Type, Shape: b.Shape, Input: b.Input})
		tensor := pte.Tensor{Name: b.Name, Type: b.Type, Shape: b.largest(), Dynamic: b.dynamic()}
		if b.Input {
			program.Inputs = append(program.Inputs, tensor)
		} else {
			program.Outputs = append(program.Outputs, tensor)
		}
	}
	blobHead, err := blob.Head(metadata, e.Size)
	if err != nil || format == Blob {
		return blobHead, err
	}
	spec := e.Settings
	spec.TF32, spec.TargetGPUs = false, nil // ExecuTorch has neither.
	if program.Spec, err = json.Marshal(spec); err != nil {
		return nil, err
	}
	programHead, err := program.Head(int64(len(blobHead)) + e.Size)
	return append(programHead, blobHead...), err
}
