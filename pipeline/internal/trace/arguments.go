package trace

import (
	"torchkiln/pipeline/internal/aten"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// present replaces a tensor or a run-time number by the value that it has now.
func (t *Tracer) present(leaf any) any {
	switch leaf := leaf.(type) {
	case *Tensor:
		return t.read(leaf)
	case Number:
		return &value{leaf.value.Value, leaf.value.built.Weak(true)}
	default:
		return leaf
	}
}

func inProgram(leaf any) any {
	switch leaf := leaf.(type) {
	case *value:
		return leaf.Value
	case aten.Device:
		return string(leaf)
	case nil, bool, int64, float64, string, sym.Expr, tensor.DType:
		return leaf
	default:
		return Describe(leaf)
	}
}

func mapLeaves(arg any, f func(any) any) any {
	if items, ok := arg.([]any); ok {
		return mapItems(items, func(item any) any { return mapLeaves(item, f) })
	}
	return f(arg)
}

func mapItems(items []any, f func(any) any) []any {
	mapped := make([]any, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

func tensorsIn(args []any) []any {
	var tensors []any
	mapLeaves(args, func(leaf any) any {
		if _, ok := leaf.(*Tensor); ok {
			tensors = append(tensors, leaf)
		}
		return nil
	})
	return tensors
}
