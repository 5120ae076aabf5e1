package trt

import (
	"fmt"
	"strings"
)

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
