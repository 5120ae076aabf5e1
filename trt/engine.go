package trt

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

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

// Engine is a built engine. It lives in its worker's memory, so export it before closing that.
type Engine struct {
	Record
	// Duration is the time that parsing and building took.
	Duration time.Duration

	worker *Worker
}

// Export writes the engine in the format that path's extension chooses, and its record beside it. If it fails or is
// cancelled, older files stay as they were, and it can be called again.
func (e *Engine) Export(ctx context.Context, path string) error {
	format, err := FormatOf(path)
	if err != nil {
		return err
	}
	head, err := e.head(format)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	record, err := json.MarshalIndent(e.Record, "", "  ")
	if err != nil {
		return err
	}
	return e.worker.write(ctx, writeOrder{absolute, head, append(record, '\n')})
}

func (w *Worker) write(ctx context.Context, o writeOrder) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	w.process.Send(order{Write: &o})
	sent := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		w.process.Send(order{CancelWrite: true})
		close(sent)
	})
	r, err := w.await(context.WithoutCancel(ctx), Observer{})
	if !stop() {
		<-sent // It must not arrive after the next order.
	}
	if err := cmp.Or(err, r.err()); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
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
