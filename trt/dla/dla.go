// Package dla predicts which nodes of a network would run on the DLA of a Jetson Orin, from the limits that NVIDIA
// publishes. It needs no TensorRT. The builder on the device has the last word.
package dla

import (
	"fmt"
	"slices"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
	"torchkiln/trt"
)

// maxSegments is the most segments that one DLA core takes.
const maxSegments = 16

const (
	maxBatch = 4096
	maxSize  = 8192
)

// Placement says where one node would run.
type Placement struct {
	Node *network.Node
	// Limit is the first of DLA's limits that the node breaks. It is empty if the node would run on DLA.
	Limit string
}

// OnDLA tells whether the node would run on DLA.
func (p Placement) OnDLA() bool { return p.Limit == "" }

// Prediction is how a network would be shared between DLA and the GPU.
type Prediction struct {
	// Placements are in the network's order. They leave out what becomes no layer: work on constants alone, and
	// changes of precision.
	Placements []Placement
	// Segments is the least number of times that the work would pass to DLA.
	Segments int
}

// String sums the prediction up in a sentence.
func (p Prediction) String() string {
	onDLA := 0
	for _, placement := range p.Placements {
		if placement.OnDLA() {
			onDLA++
		}
	}
	text := fmt.Sprintf("%d of %d nodes would run on DLA; segments: %d", onDLA, len(p.Placements), p.Segments)
	if p.Segments > maxSegments {
		text += fmt.Sprintf(", where a core takes %d", maxSegments)
	}
	return text
}

// Predict places every node, taking each floating-point value to be in the given precision.
func Predict(net *network.Network, precision trt.Precision) Prediction {
	var prediction Prediction
	folded := map[*network.Value]bool{}
	// Work passes back and forth in turns. The even ones are the GPU's, and each node takes the earliest that it can.
	turns, dlaTurns := map[*network.Value]int{}, map[int]bool{}
	users := map[*network.Value][]*network.Node{}
	for n := range net.All() {
		for _, input := range n.Inputs {
			users[input] = append(users[input], n)
		}
	}
	for _, n := range net.Nodes {
		l := layer{n, precision, folded, users}
		turn, constant := 0, len(n.Graphs()) == 0
		for _, input := range reads(n) {
			turn, constant = max(turn, turns[input]), constant && l.constant(input)
		}
		constant = constant || n.Op == "Shape" && fixed(n.Inputs[0])
		if !constant && !l.onlyChangesPrecision() {
			placement := Placement{n, l.limit()}
			if placement.OnDLA() {
				turn |= 1
				dlaTurns[turn] = true
			} else {
				turn += turn & 1
			}
			prediction.Placements = append(prediction.Placements, placement)
			for _, graph := range n.Graphs() {
				for nested := range graph.All() {
					prediction.Placements = append(prediction.Placements, Placement{nested, "DLA runs nothing inside a branch or a loop"})
				}
			}
		}
		for _, output := range n.Outputs {
			turns[output], folded[output] = turn, constant
		}
	}
	prediction.Segments = len(dlaTurns)
	return prediction
}

// reads lists the values that a node takes, also within its own graphs.
func reads(n *network.Node) []*network.Value {
	values := slices.Clone(n.Inputs)
	for _, graph := range n.Graphs() {
		values = append(values, graph.Outputs...)
		for nested := range graph.All() {
			values = append(values, nested.Inputs...)
		}
	}
	return slices.DeleteFunc(values, func(v *network.Value) bool { return v == nil })
}

func fixed(v *network.Value) bool {
	_, ok := sym.Ints(v.Shape)
	return ok && !v.Unranked
}

// A layer is a node under examination.
type layer struct {
	*network.Node
	precision trt.Precision
	folded    map[*network.Value]bool
	users     map[*network.Value][]*network.Node
}

func (l layer) constant(v *network.Value) bool { return v == nil || v.Data != nil || l.folded[v] }

func (l layer) onlyChangesPrecision() bool {
	switch l.Op {
	case "Identity", "QuantizeLinear", "DequantizeLinear":
		return true
	case "Cast":
		from := l.Inputs[0]
		return l.Outputs[0].DType.IsFloat() && (from.DType.IsFloat() || from.Node != nil && isComparison(from.Node))
	}
	return false
}

// limit returns the first limit that the layer breaks, or nothing.
func (l layer) limit() string {
	rule, known := rules[l.Op]
	switch {
	case l.precision != trt.FP16 && l.precision != trt.INT8:
		return fmt.Sprintf("DLA computes in fp16 and int8, not in %s", l.precision)
	case !known || l.Domain != "":
		return "DLA has no " + l.Op
	case len(l.Inputs) == 0 || l.Inputs[0] == nil || len(l.Outputs) == 0 || l.Outputs[0] == nil:
		return "the node lacks an input or an output"
	}
	for _, v := range slices.Concat(l.Inputs, l.Outputs) {
		if l.constant(v) {
			continue
		}
		shape, _ := sym.Ints(v.Shape)
		leading := max(len(shape)-3, 0)
		switch {
		case !fixed(v):
			return "DLA needs fixed shapes"
		case !v.DType.IsFloat() && v.DType != tensor.Int8 && !isComparison(l.Node):
			return fmt.Sprintf("DLA has no tensors of %s", v.DType)
		case product(shape[:leading]) > maxBatch:
			return fmt.Sprintf("the batch of %d is over %d", product(shape[:leading]), maxBatch)
		}
		if broken := within("a dimension", shape[leading:], 1, maxSize); broken != "" {
			return broken
		}
	}
	return rule(l)
}
