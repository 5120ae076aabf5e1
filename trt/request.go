package trt

import (
	"fmt"
	"strings"
)

// Request is what to build.
type Request struct {
	// ONNX is the path of the graph. Its external data must be in the same folder, where a symbolic link will do.
	ONNX string
	// Shapes bounds each input that has a dynamic size, by name. It may bound outputs too, which only a .pte needs,
	// and only where TensorRT cannot work the bound out.
	Shapes map[string]Range
	// Values bounds the elements of each input whose values decide sizes.
	Values   map[string]Range
	Settings Settings
	// Model is the path of the user's own file, whose name and hash go into the [Record]. It may be empty.
	Model string
}

// Range has the least, the most common and the greatest of a shape.
type Range struct {
	Min []int64 `json:"min,omitempty"`
	Opt []int64 `json:"opt,omitempty"`
	Max []int64 `json:"max,omitempty"`
}

// Binding is an input or an output of an engine.
type Binding struct {
	Name string `json:"name"`
	// Type is float32, float16, bfloat16, int8, uint8, int32, int64 or bool.
	Type string `json:"dtype"`
	// Shape has -1 for a dynamic size.
	Shape []int64 `json:"shape"`
	Input bool    `json:"is_input"`
	// Range bounds a dynamic shape. An output has only Max, with -1 where no bound is known.
	Range Range `json:"range,omitzero"`
}

// String gives a binding as in "input x: float32[-1 3]".
func (b Binding) String() string {
	kind := "output"
	if b.Input {
		kind = "input"
	}
	return fmt.Sprintf("%s %s: %s%v", kind, b.Name, b.Type, b.Shape)
}

// BuildError is TensorRT's refusal of a graph.
type BuildError struct {
	// Stage is "parser" or "builder".
	Stage  string
	Faults []Fault
}

// Fault is one error message of TensorRT's.
type Fault struct {
	Text string
	// Nodes are the names of the ONNX nodes that the message speaks of, if any.
	Nodes []string
}

func (e *BuildError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "TensorRT's %s refused the graph", e.Stage)
	for _, fault := range e.Faults {
		text.WriteString("\n  ")
		if len(fault.Nodes) > 0 {
			fmt.Fprintf(&text, "at %s: ", strings.Join(fault.Nodes, ", "))
		}
		text.WriteString(fault.Text)
	}
	return text.String()
}
