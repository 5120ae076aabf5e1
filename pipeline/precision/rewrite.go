package precision

import (
	"cmp"
	"maps"
	"slices"

	"torchkiln/pipeline/internal/onnx"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// rewriter copies a network, with the types and quantisation that were chosen for its nodes.
type rewriter struct {
	*job
	chosen choices
	// versions maps each old value to the new one that its node computes.
	versions map[*network.Value]*network.Value
	// sources maps each new node to the old one that it serves.
	sources map[*network.Node]*network.Node
	names   onnx.Names

	serving *network.Node
	into    *network.Graph
	derived map[derivation]*network.Value // those that are visible in the current graph
}

// derivation is a new value in another type, or rounded to INT8.
type derivation struct {
	from      *network.Value
	dtype     tensor.DType
	quantized bool
}

func newRewriter(j *job, chosen choices) *rewriter {
	r := &rewriter{
		job: j, chosen: chosen, versions: map[*network.Value]*network.Value{}, sources: map[*network.Node]*network.Node{},
		names: onnx.Names{}, into: &network.Graph{}, derived: map[derivation]*network.Value{},
	}
	for node := range j.net.All() {
		r.names[node.Name] = 1
	}
	return r
}

func (r *rewriter) network() *network.Network {
	g := r.graph(r.net.Graph)
	g.Prune()
	return &network.Network{Graph: g, Opsets: r.opsets()}
}

// graph copies a graph, whose inputs and outputs keep their types.
func (r *rewriter) graph(old *network.Graph) *network.Graph {
	serving, into, derived := r.serving, r.into, r.derived
	defer func() { r.serving, r.into, r.derived = serving, into, derived }()
	r.into, r.derived = &network.Graph{Inputs: old.Inputs}, maps.Clone(derived)
	for _, node := range old.Nodes {
		r.node(node)
	}
	for _, output := range old.Outputs {
		r.serving = cmp.Or(output.Node, &network.Node{Name: output.Name})
		r.into.Outputs = append(r.into.Outputs, r.as(output, output.DType))
	}
	return r.into
}

func (r *rewriter) node(old *network.Node) {
	r.serving = old
	c := r.chosen[old]
	if c.spelled {
		r.versions[old.Outputs[0]] = r.spell(old)
		return
	}
	node := &network.Node{Op: old.Op, Domain: old.Domain, Name: old.Name, Attrs: maps.Clone(old.Attrs), Origin: old.Origin}
	for i := range old.Inputs {
		node.Inputs = append(node.Inputs, r.input(old, i, c))
	}
	for _, name := range slices.Sorted(maps.Keys(old.Attrs)) {
		if inner, ok := old.Attrs[name].(*network.Graph); ok {
			node.Attrs[name] = r.graph(inner)
		}
	}
	for _, output := range old.Outputs {
		var value *network.Value
		if output != nil {
			value = like(output, output.DType, node)
			r.versions[output] = value
		}
		if isReal(value) && c.dtype != tensor.Unknown {
			value.DType = c.dtype
			if node.Op == "Cast" {
				node.Attrs["to"] = c.dtype
			}
		}
		node.Outputs = append(node.Outputs, value)
	}
	r.sources[node], r.into.Nodes = old, append(r.into.Nodes, node)
}

func (r *rewriter) input(old *network.Node, i int, c choice) *network.Value {
	input := old.Inputs[i]
	switch {
	case !isReal(input) || readsOnlyShape(old) || old.Op == "Cast":
		return r.version(input)
	case !isOperand(old, i):
		return r.as(input, input.DType)
	case i == 1 && c.weight != nil:
		return r.quantizedWeight(c.weight, cmp.Or(c.dtype, input.DType))
	case i == 0 && c.inputPeak > 0:
		return r.quantizedInput(r.as(input, cmp.Or(c.dtype, input.DType)), c.inputPeak)
	default:
		return r.as(input, cmp.Or(c.dtype, input.DType))
	}
}

// version returns the new value for an old one. Inputs and constants are shared by both networks.
func (r *rewriter) version(old *network.Value) *network.Value { return cmp.Or(r.versions[old], old) }

// as returns the new value for an old one, in a given type.
func (r *rewriter) as(old *network.Value, dtype tensor.DType) *network.Value {
	return r.cast(r.version(old), dtype)
}

func (r *rewriter) cast(value *network.Value, dtype tensor.DType) *network.Value {
	key := derivation{from: value, dtype: dtype}
	switch {
	case value.DType == dtype:
		return value
	case r.derived[key] != nil:
	case value.Data != nil:
		r.derived[key] = network.NewConstant(value.Name, r.weights.convert(value.Data, dtype))
	default:
		r.derived[key] = r.add("Cast", dtype, network.Attrs{"to": dtype}, value)
	}
	return r.derived[key]
}

// add appends a node whose result has the name and shape of its first input.
func (r *rewriter) add(op string, dtype tensor.DType, attrs network.Attrs, inputs ...*network.Value) *network.Value {
	node := &network.Node{
		Op: op, Name: r.names.Unique(r.serving.Name + "/" + op), Inputs: inputs, Attrs: attrs, Origin: r.serving.Origin,
	}
	node.Outputs = []*network.Value{like(inputs[0], dtype, node)}
	r.sources[node], r.into.Nodes = r.serving, append(r.into.Nodes, node)
	return node.Outputs[0]
}

func like(v *network.Value, dtype tensor.DType, node *network.Node) *network.Value {
	return &network.Value{Name: v.Name, DType: dtype, Shape: v.Shape, Unranked: v.Unranked, Node: node}
}
