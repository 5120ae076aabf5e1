package trt

import (
	"context"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/edsrzf/mmap-go"

	"torchkiln/trt/internal/onnxnode"
)

const (
	// searchTime limits the search for the node at fault.
	searchTime = 30 * time.Second
	// searchPhase is above the ID of any phase of TensorRT's.
	searchPhase = 1 << 30
)

// blame adds to the builder's faults the nodes that they are about, as far as those can be found. Layers bear their
// nodes' names, but TensorRT-RTX fuses the whole graph, and most of its errors name none.
func (w *Worker) blame(ctx context.Context, refusal *BuildError, request Request, observer Observer) {
	file, err := os.Open(request.ONNX)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	model, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return
	}
	defer func() { _ = model.Unmap() }()

	named := false
	for i, fault := range refusal.Faults {
		refusal.Faults[i].Nodes = onnxnode.Mentioned(model, fault.Text)
		named = named || len(refusal.Faults[i].Nodes) > 0
	}
	if named || len(refusal.Faults) == 0 || filepath.Dir(request.ONNX) != w.Dir() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	if node := w.search(ctx, model, refusal.Faults[0].Text, request, observer); node != "" {
		refusal.Faults[0].Nodes = []string{node}
	}
}

// search builds ever closer beginnings of the graph. It returns the node without which one builds, and with which it
// fails with the given text; or nothing.
func (w *Worker) search(ctx context.Context, model []byte, text string, request Request, observer Observer) string {
	names := onnxnode.Names(model)
	phase := Phase{ID: searchPhase, Name: "Looking for the node at fault", Steps: 2 * bits.Len(uint(len(names))), Started: time.Now()}
	defer func() {
		phase.Finished = time.Now()
		notify(observer.Progress, phase)
	}()
	request.ONNX += ".part"
	before, failing, builds := 0, len(names), true
	for ; failing-before > 1; phase.Done++ {
		notify(observer.Progress, phase)
		// Short beginnings come first: they build quickly, and in a model of repeated blocks they hold the fault.
		count := min(2*before+16, (before+failing)/2)
		if os.WriteFile(request.ONNX, onnxnode.Prefix(model, count), 0o600) != nil {
			return ""
		}
		w.process.Send(order{Try: &request})
		r, err := w.await(ctx, Observer{Usage: observer.Usage})
		switch {
		case err != nil:
			return ""
		case r.Refusal != nil && slices.ContainsFunc(r.Refusal.Faults, func(f Fault) bool { return f.Text == text }):
			failing = count
		default:
			before, builds = count, r.err() == nil
		}
	}
	if !builds || failing == 0 {
		return ""
	}
	return names[failing-1]
}
