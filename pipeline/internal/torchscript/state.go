package torchscript

import (
	"slices"
	"strings"

	"torchkiln/pipeline/internal/pickle"
	"torchkiln/pipeline/internal/trace"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// Attribute is one of those in the file.
type Attribute struct {
	Name  string // dotted
	saved *pickle.Dict
	key   string
}

// A touched attribute is one that the model has read or assigned.
type touched struct {
	Attribute
	cell  *trace.Cell
	first any // a snapshot
}

// forgotten is the content of an attribute that must be assigned before it is read.
type forgotten struct{}

// touch loads an attribute of the file into a new cell.
func (in *interpreter) touch(o *object, key string) *trace.Cell {
	attribute := Attribute{strings.TrimPrefix(o.path+"."+key, "."), o.saved, key}
	content := in.load(o.saved.Get(key))
	if slices.Contains(in.unknown, attribute) {
		return trace.Lasting(in.forget(content))
	}
	cell := trace.Lasting(content)
	in.touched = append(in.touched, touched{attribute, cell, snapshot(content)})
	return cell
}

// forget returns a stand-in that makes the run fail if its result depends on it.
func (in *interpreter) forget(content any) any {
	if _, isList := content.(*trace.List); isList {
		return trace.AppendOnly()
	}
	if dtype := trace.NumberType(content); dtype != tensor.Unknown {
		return in.t.Item(in.t.Weight(&trace.Weight{Kind: program.Buffer, DType: dtype}))
	}
	return forgotten{}
}

// snapshot returns a value with the present content in place of each list and dict.
func snapshot(v any) any {
	switch v := v.(type) {
	case *trace.List:
		return snapshot(v.Get())
	case *trace.Dict:
		return snapshot(v.Get())
	case trace.Tuple:
		return trace.Tuple{Items: each(v.Items, snapshot)}
	default:
		return v
	}
}

// settleState tells the tracer of the tensors that forward has replaced, and returns the other attributes that the
// next call would find changed. A cache, which is filled once and whatever the inputs' values, is no such change.
func (in *interpreter) settleState() (changed []Attribute) {
	for _, attribute := range in.touched {
		saved, now := attribute.saved.Get(attribute.key), snapshot(attribute.cell.Get())
		weight, wasTensor := saved.(*pickle.Tensor)
		dict, wasDict := saved.(*pickle.Dict)
		switch replacement, isTensor := now.(*trace.Tensor); {
		case wasTensor && isTensor:
			in.t.Replace(in.model.weights[weight], replacement)
		case trace.Identical(attribute.first, now):
		case (saved == nil || wasDict && len(dict.Keys) == 0) && !in.t.DependsOnData(now):
			in.t.Warn(attribute.Name, "forward fills this attribute on its first call, and every run of the engine is like that one")
		default:
			changed = append(changed, attribute.Attribute)
		}
	}
	return changed
}
