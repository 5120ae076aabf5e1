package precision

import (
	"slices"
	"strings"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// class says how an operator behaves in half precision.
type class int

const (
	foreign    class = iota // its types are left as they are
	moves                   // only selects and arranges elements
	computes                // is as safe as its operands
	saturates               // is safe, and gives small results for any operand
	multiplies              // is where half precision pays
	steadies                // needs FP32 inside, and gives moderate results for any operand
	averages                // needs FP32 inside
	grows                   // needs FP32, and so does what follows
)

type operator struct {
	class  class
	reason string // why it needs FP32
}

var operators = func() map[string]operator {
	table := map[string]operator{}
	add := func(class class, reason, names string) {
		for name := range strings.FieldsSeq(names) {
			table[name] = operator{class, reason}
		}
	}
	add(moves, "", `Cast Concat DepthToSpace Expand Flatten Gather GatherElements GatherND Identity Pad Reshape
		ReverseSequence Slice SpaceToDepth Split Squeeze Tile Transpose Trilu Unsqueeze Where`)
	add(computes, "", `Abs Add ArgMax ArgMin AveragePool BatchNormalization Clip Div Elu Equal Gelu
		GlobalMaxPool Greater GreaterOrEqual HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Max MaxPool Mean Min
		Mul Neg PRelu ReduceMax ReduceMin Relu Resize ScatterElements ScatterND Selu Sqrt Sub Sum ThresholdedRelu TopK`)
	add(saturates, "", "Atan Erf HardSigmoid Sigmoid Sign Softsign Tanh")
	add(multiplies, "", "Attention Conv ConvTranspose Einsum Gemm GRU LSTM MatMul RNN")
	add(steadies, "a normalisation", `GroupNormalization InstanceNormalization LayerNormalization LpNormalization LRN
		MeanVarianceNormalization RMSNormalization`)
	add(steadies, "a sum of exponentials", "Softmax")
	add(steadies, "a logarithm", "Log ReduceLogSum")
	add(steadies, "a periodic function", "Cos Sin")
	add(averages, "a long sum", "GlobalAveragePool ReduceMean")
	add(averages, "an exponential", "LogSoftmax Mish ReduceLogSumExp Softplus")
	add(averages, "rounding to whole numbers", "Ceil Floor Mod Round")
	add(grows, "a long sum", "CumSum ReduceL1 ReduceL2 ReduceSum ReduceSumSquare")
	add(grows, "a power", "Pow Reciprocal ReduceProd")
	add(grows, "an exponential", "Cosh Exp Sinh")
	add(grows, "a periodic function", "Tan")
	return table
}()

func operatorOf(node *network.Node) operator {
	untyped := func(v *network.Value) bool { return v != nil && v.DType == tensor.Unknown }
	switch {
	case node.Domain != "" || slices.ContainsFunc(node.Inputs, untyped) || slices.ContainsFunc(node.Outputs, untyped):
		return operator{}
	case node.Op == "Mul" && node.Inputs[0] == node.Inputs[1]:
		return operators["Pow"]
	default:
		return operators[node.Op]
	}
}

func classOf(node *network.Node) class { return operatorOf(node).class }

// isReal reports whether a value has one of the types that the pass chooses between.
func isReal(v *network.Value) bool { return v != nil && precisions[v.DType] != "" }

// ownType returns the floating-point type that a node computes with, or Unknown.
func ownType(node *network.Node) tensor.DType {
	values := slices.Concat(node.Outputs, node.Inputs)
	if at := slices.IndexFunc(values, isReal); at >= 0 && !readsOnlyShape(node) {
		return values[at].DType
	}
	return tensor.Unknown
}

func readsOnlyShape(node *network.Node) bool { return node.Op == "Shape" || node.Op == "Size" }

// ifRetypable returns dtype if the node can be given another type, and Unknown otherwise.
func ifRetypable(node *network.Node, dtype tensor.DType) tensor.DType {
	if classOf(node) == foreign || ownType(node) == tensor.Unknown {
		return tensor.Unknown
	}
	return dtype
}

// operands returns the inputs that have the type in which a node computes.
func operands(node *network.Node) []*network.Value {
	var found []*network.Value
	for i, input := range node.Inputs {
		if isOperand(node, i) {
			found = append(found, input)
		}
	}
	return found
}

func isOperand(node *network.Node, i int) bool {
	return isReal(node.Inputs[i]) && (i == 0 || node.Op != "Resize")
}

func uses(net *network.Network, ops ...string) bool {
	for node := range net.All() {
		if slices.Contains(ops, node.Op) {
			return true
		}
	}
	return false
}

// flow knows where a network's values come from and go.
type flow struct {
	nodes   []*network.Node // with those of nested graphs
	readers map[*network.Value][]*network.Node
	fixed   map[*network.Value]bool
}

func newFlow(net *network.Network) flow {
	f := flow{slices.Collect(net.All()), map[*network.Value][]*network.Node{}, map[*network.Value]bool{}}
	for _, node := range f.nodes {
		deciding := node.Inputs
		if slices.Contains([]string{"Expand", "Reshape", "Slice", "Tile"}, node.Op) {
			deciding = deciding[:1]
		}
		fixed := node.Op == "ConstantOfShape" || len(node.Graphs()) == 0 && every(deciding, f.isFixed)
		for _, output := range node.Outputs {
			f.fixed[output] = fixed
		}
		for _, input := range node.Inputs {
			if !readsOnlyShape(node) {
				f.readers[input] = append(f.readers[input], node)
			}
		}
	}
	return f
}

// isFixed reports whether a value's elements come from constants alone.
func (f flow) isFixed(v *network.Value) bool { return v == nil || v.Data != nil || f.fixed[v] }

// isMatrix reports whether a value is a table of weights, rather than a vector or a number.
func (f flow) isMatrix(v *network.Value) bool {
	long := 0
	for _, size := range v.Shape {
		if !size.Is(1) {
			long++
		}
	}
	return f.isFixed(v) && (v.Unranked || long > 1)
}

// isLayer reports whether a node applies weights: a convolution, a linear layer or an embedding.
func (f flow) isLayer(node *network.Node) bool {
	if node.Op == "Gather" {
		return f.isMatrix(node.Inputs[0]) && !f.isFixed(node.Inputs[1])
	}
	return classOf(node) == multiplies && slices.ContainsFunc(operands(node), f.isMatrix)
}

func (f flow) readersOf(node *network.Node) []*network.Node {
	var readers []*network.Node
	for _, output := range node.Outputs {
		if isReal(output) {
			readers = append(readers, f.readers[output]...)
		}
	}
	return readers
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}
