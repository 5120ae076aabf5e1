// Package build is the typed builder in which converters spell operators. It infers types and symbolic shapes,
// applies PyTorch's type promotion and broadcasting, and folds constants and arithmetic on sizes.
//
// An operand of type any is a *Value, or a Python number: a bool, int, int64, float64 or sym.Expr.
// Axes count from zero. Whatever cannot be built is raised with package fault.
package build

import (
	"fmt"
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

const (
	maxRank  = 8 // TensorRT's limit
	maxNodes = 2_000_000
)

// Builder adds nodes to one network.
type Builder struct {
	// Origin is the program node that is being converted. New nodes are named after it.
	Origin *program.Node

	scopes  []*Scope
	sources map[*sym.Symbol]func() *network.Value // each gives its symbol as an int64[1]
	names   map[string]int
	nodes   int
	folded  int64 // elements
}

// New returns a builder of an empty network.
func New() *Builder {
	return &Builder{
		scopes:  []*Scope{NewScope()},
		sources: map[*sym.Symbol]func() *network.Value{},
		names:   map[string]int{},
	}
}

// Input adds an input to the network, from any scope.
func (b *Builder) Input(name string, t program.Type) *Value {
	input := &network.Value{Name: name, DType: boundaryType(t.DType, "input "+name), Shape: t.Shape}
	root := b.scopes[0]
	root.graph.Inputs = append(root.graph.Inputs, input)
	b.bindSizes(input)
	if input.DType != carrier(t.DType) {
		b.Within(root, func() { input = b.convert(input, carrier(t.DType)) })
	}
	return &Value{DType: t.DType, Shape: t.Shape, net: input, onData: true}
}

// Output adds an output to the network.
func (b *Builder) Output(name string, x *Value) {
	dtype := boundaryType(x.DType, "output "+name)
	output := b.net(x)
	if output.DType != dtype {
		output = b.convert(output, dtype)
	} else {
		output = b.node("Identity", dtype, x.Shape, nil, output)
	}
	output.Name = name
	root := b.scopes[0].graph
	root.Outputs = append(root.Outputs, output)
}

// Network returns what has been built, less what no output needs.
func (b *Builder) Network() *network.Network {
	root := b.scopes[0].graph
	root.Prune()
	return &network.Network{Graph: root, Opsets: map[string]int64{"": network.Opset}}
}

// Emit adds an ONNX operator with one result, and neither promotes nor folds. A nil input is left out.
func (b *Builder) Emit(op string, dtype tensor.DType, shape []sym.Expr, attrs network.Attrs, inputs ...*Value) *Value {
	if sizes, known := sym.Ints(shape); known && tensor.Count(sizes) == 0 {
		return Constant(tensor.New(dtype, sizes, nil))
	}
	return b.EmitMany(op, []program.Type{{DType: dtype, Shape: shape}}, attrs, inputs...)[0]
}

// EmitMany is Emit for an operator with several results.
func (b *Builder) EmitMany(op string, types []program.Type, attrs network.Attrs, inputs ...*Value) []*Value {
	operands, onData := make([]*network.Value, len(inputs)), false
	for i, input := range inputs {
		if input != nil {
			operands[i], onData = b.net(input), onData || input.onData
		}
	}
	node := b.add(op, attrs, operands)
	results := make([]*Value, len(types))
	for i, t := range types {
		checkShape(t.Shape)
		results[i] = &Value{DType: t.DType, Shape: t.Shape, net: output(node, carrier(t.DType), t.Shape), onData: onData}
	}
	return results
}

// node adds an operator on the network's own values.
func (b *Builder) node(op string, dtype tensor.DType, shape []sym.Expr, attrs network.Attrs, inputs ...*network.Value) *network.Value {
	return output(b.add(op, attrs, inputs), dtype, shape)
}

func (b *Builder) convert(x *network.Value, dtype tensor.DType) *network.Value {
	return b.node("Cast", dtype, x.Shape, network.Attrs{"to": dtype}, x)
}

func (b *Builder) add(op string, attrs network.Attrs, inputs []*network.Value) *network.Node {
	if b.nodes++; b.nodes > maxNodes {
		fault.Raise("the network has more than %d nodes", maxNodes)
	}
	name := op
	if b.Origin != nil {
		name = b.Origin.Name + "/" + op
	}
	if b.names[name]++; b.names[name] > 1 {
		name = fmt.Sprintf("%s_%d", name, b.names[name]-1)
	}
	node := &network.Node{Op: op, Name: name, Inputs: inputs, Attrs: attrs, Origin: b.Origin}
	graph := b.scope().graph
	graph.Nodes = append(graph.Nodes, node)
	return node
}

func output(node *network.Node, dtype tensor.DType, shape []sym.Expr) *network.Value {
	value := &network.Value{Name: node.Name, DType: dtype, Shape: shape, Node: node}
	node.Outputs = append(node.Outputs, value)
	return value
}

func checkShape(shape []sym.Expr) {
	if len(shape) > maxRank {
		fault.Raise("it needs a tensor of %d dimensions, and TensorRT allows %d", len(shape), maxRank)
	}
	if slices.ContainsFunc(shape, func(size sym.Expr) bool { return size.Source() == sym.FromData }) {
		DataDependent()
	}
	if slices.ContainsFunc(shape, func(size sym.Expr) bool { return size.Less(sym.Const(0)) }) {
		fault.Raise("its result would have the negative shape %s", sym.Format(shape))
	}
}

// DataDependent refuses an operator whose result's size depends on tensors' values.
func DataDependent() {
	fault.Raise("its output has a data-dependent size, which TensorRT-RTX cannot build; " +
		"keep the size fixed, for example with torch.where or topk")
}
