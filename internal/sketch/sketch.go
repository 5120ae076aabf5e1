// Package sketch makes programs and networks that have the structure of models and compute nothing,
// for the tests of what draws them.
package sketch

import (
	"fmt"
	"strings"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

var (
	activations = program.Type{DType: tensor.Float32, Shape: sym.Consts(1, 8, 16)}
	weights     = tensor.Of(tensor.Float32, []int64{16}, make([]float32, 16))
)

// Sketch is a program in the making.
type Sketch struct {
	program.Program
	block *program.Block
	count int
}

// New returns an empty sketch.
func New() *Sketch {
	body := &program.Block{}
	return &Sketch{Program: program.Program{Body: body}, block: body}
}

// Input adds an input or a weight.
func (s *Sketch) Input(kind program.Kind, name string) *program.Value {
	input := &program.Input{Kind: kind, Name: name, Value: &program.Value{Name: name, Type: activations}}
	if kind != program.UserInput {
		input.Data, input.Value.Shape = weights, sym.Consts(weights.Shape...)
	}
	s.Inputs, s.Body.Params = append(s.Inputs, input), append(s.Body.Params, input.Value)
	return input.Value
}

// Call adds an operator in a module, and returns its result. It is named for its number, as in relu_3.
func (s *Sketch) Call(module, op string, operands ...*program.Value) *program.Value {
	s.count++
	node := &program.Node{Op: "aten." + op, Name: fmt.Sprint(op, "_", s.count), Place: program.Place{Module: module}}
	for _, operand := range operands {
		node.Args = append(node.Args, program.Arg{Name: "x", Value: operand})
	}
	node.Results = []*program.Value{{Name: node.Name, Type: activations, Node: node}}
	s.block.Nodes = append(s.block.Nodes, node)
	return node.Results[0]
}

// Layer adds an operator with a weight and a bias.
func (s *Sketch) Layer(module, op string, x *program.Value) *program.Value {
	return s.Call(module, op, x, s.Input(program.Parameter, module+".weight"), s.Input(program.Parameter, module+".bias"))
}

// If adds a branch.
func (s *Sketch) If(module string, condition *program.Value, sides ...func() *program.Value) *program.Value {
	result := s.Call(module, "if", condition)
	result.Node.Op = program.If
	for _, side := range sides {
		s.nest(result.Node, &program.Block{}, side)
	}
	return result
}

// Loop adds a loop that carries one value.
func (s *Sketch) Loop(module string, x *program.Value, body func(*program.Value) *program.Value) *program.Value {
	result, carried := s.Call(module, "loop", x), &program.Value{Name: "carried", Type: activations}
	result.Node.Op = program.Loop
	s.nest(result.Node, &program.Block{Params: []*program.Value{carried}}, func() *program.Value { return body(carried) })
	return result
}

func (s *Sketch) nest(node *program.Node, block *program.Block, fill func() *program.Value) {
	outer := s.block
	s.block = block
	block.Results = []*program.Value{fill()}
	s.block, node.Blocks = outer, append(node.Blocks, block)
}

// Return gives the program its outputs.
func (s *Sketch) Return(results ...*program.Value) *program.Program {
	for i, result := range results {
		s.Outputs = append(s.Outputs, &program.Output{Kind: program.Result, Name: fmt.Sprint("output_", i), Value: result})
	}
	s.Body.Results = results
	return &s.Program
}

// Lower makes a network of a program without blocks. Each operator becomes a Cast and a node that is named for
// it with the suffix /main, but dropout becomes nothing.
func Lower(p *program.Program) *network.Network {
	graph, values := &network.Graph{}, map[*program.Value]*network.Value{}
	for _, input := range p.Inputs {
		values[input.Value] = &network.Value{Name: input.Name, DType: input.Value.DType, Shape: input.Value.Shape, Data: input.Data}
		if input.Data == nil {
			graph.Inputs = append(graph.Inputs, values[input.Value])
		}
	}
	for _, origin := range p.Body.Nodes {
		var inputs []*network.Value
		for _, operand := range origin.Operands() {
			inputs = append(inputs, values[operand])
		}
		add := func(op, suffix string, inputs ...*network.Value) *network.Value {
			node := &network.Node{Op: op, Name: origin.Name + suffix, Inputs: inputs, Origin: origin}
			node.Outputs = []*network.Value{{Name: node.Name, DType: activations.DType, Shape: activations.Shape, Node: node}}
			graph.Nodes = append(graph.Nodes, node)
			return node.Outputs[0]
		}
		result := inputs[0]
		if op := strings.TrimPrefix(origin.Op, "aten."); op != "dropout" {
			result = add(op, "/main", append([]*network.Value{add("Cast", "/Cast", inputs[0])}, inputs[1:]...)...)
		}
		values[origin.Results[0]] = result
	}
	for _, output := range p.Outputs {
		graph.Outputs = append(graph.Outputs, values[output.Value])
	}
	return &network.Network{Graph: graph}
}
