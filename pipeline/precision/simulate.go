package precision

import (
	"cmp"
	"maps"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/cpu"
	"torchkiln/pipeline/internal/onnx"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// run simulates a network on each sample, and passes on its outputs.
func (j *job) run(stage string, net *network.Network, samples []sample, receive func(index int, outputs []*tensor.Tensor)) {
	if j.Runtime == "" {
		refuse("precision", "running the samples needs ONNX Runtime, which is not installed", "Install it with: torchkiln setup")
	}
	j.step(stage, 0, len(samples))
	s := simulator{map[*network.Value]*network.Value{}, onnx.Names{}}
	session := fault.Must(cpu.Open(j.Runtime, &network.Network{Graph: s.graph(net.Graph), Opsets: j.net.Opsets}))
	defer session.Close()
	for index, sample := range samples {
		var inputs []*tensor.Tensor
		for _, input := range sample.read() {
			inputs = append(inputs, input.Cast(widened(input.DType)))
		}
		outputs, err := session.Run(j.ctx, inputs)
		if err != nil {
			fault.Raise("%s does not run: %w", sample.name, err)
		}
		receive(index, outputs)
		j.step(stage, index+1, len(samples))
	}
}

// simulator copies a network into float32, and rounds every result that had a half type. That is what a GPU does:
// it accumulates in float32 too.
type simulator struct {
	twins map[*network.Value]*network.Value
	names onnx.Names
}

func widened(dtype tensor.DType) tensor.DType {
	if precisions[dtype] != "" {
		return tensor.Float32
	}
	return dtype
}

func (s simulator) graph(old *network.Graph) *network.Graph {
	g := &network.Graph{}
	for _, input := range old.Inputs {
		s.twins[input] = like(input, widened(input.DType), nil)
		g.Inputs = append(g.Inputs, s.twins[input])
	}
	for _, node := range old.Nodes {
		s.node(g, node)
	}
	for _, output := range old.Outputs {
		g.Outputs = append(g.Outputs, s.twin(g, output))
	}
	return g
}

func (s simulator) twin(g *network.Graph, v *network.Value) *network.Value {
	if v != nil && v.Data != nil && v.DType != widened(v.DType) {
		return cast(g, v, tensor.Float32)
	}
	return cmp.Or(s.twins[v], v)
}

func (s simulator) node(g *network.Graph, old *network.Node) {
	node := &network.Node{Op: old.Op, Domain: old.Domain, Name: s.names.Unique(old.Name), Attrs: maps.Clone(old.Attrs)}
	for _, input := range old.Inputs {
		node.Inputs = append(node.Inputs, s.twin(g, input))
	}
	for name, attr := range old.Attrs {
		switch attr := attr.(type) {
		case *network.Graph:
			node.Attrs[name] = s.graph(attr)
		case *tensor.Tensor:
			node.Attrs[name] = attr.Cast(widened(attr.DType))
		default:
			if (name == "to" || name == "dtype") && isReal(old.Outputs[0]) {
				node.Attrs[name] = tensor.Float32
			}
		}
	}
	g.Nodes = append(g.Nodes, node)
	for _, output := range old.Outputs {
		var value *network.Value
		if output != nil {
			value = like(output, widened(output.DType), node)
			s.twins[output] = value
		}
		node.Outputs = append(node.Outputs, value)
		if output != nil && output.DType != value.DType && (classOf(old) != moves || old.Op == "Cast") {
			s.twins[output] = cast(g, cast(g, value, output.DType), tensor.Float32)
		}
	}
}

func cast(g *network.Graph, v *network.Value, dtype tensor.DType) *network.Value {
	node := &network.Node{Op: "Cast", Inputs: []*network.Value{v}, Attrs: network.Attrs{"to": dtype}}
	node.Outputs, g.Nodes = []*network.Value{like(v, dtype, node)}, append(g.Nodes, node)
	return node.Outputs[0]
}
