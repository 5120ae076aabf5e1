package onnx

import (
	"cmp"
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// deepest bounds the nesting of graphs and functions.
const deepest = 64

// scope reads the nodes of one graph or one call of a function.
type scope struct {
	*reader
	graph    *network.Graph
	outer    *scope // nil in a function, which sees only its arguments
	depth    int
	values   map[string]*network.Value
	declared map[string]fields
	waiting  map[string]*fields // the unread nodes, by their outputs
	// In a function, prefix begins the nodes' names, and arguments holds the attributes of the call.
	prefix    string
	arguments network.Attrs
}

func (r *reader) newScope(graph *network.Graph, outer *scope) *scope {
	s := &scope{
		reader: r, graph: graph, outer: outer,
		values: map[string]*network.Value{}, declared: map[string]fields{}, waiting: map[string]*fields{},
	}
	if outer != nil {
		s.depth, s.prefix, s.arguments = outer.depth+1, outer.prefix, outer.arguments
	}
	if s.depth > deepest {
		damaged("its graphs or functions are nested more than %d deep", deepest)
	}
	return s
}

func (s *scope) define(name string, value *network.Value) {
	if _, taken := s.values[name]; taken {
		damaged("two values are named %q", name)
	}
	if name != "" {
		s.values[name] = value
	}
}

// value finds a value by its name. If its node stands later in the file, it is read now.
func (s *scope) value(name string) *network.Value {
	for ; s != nil; s = s.outer {
		if node := s.waiting[name]; node != nil {
			s.readOnce(node)
		}
		if value, ok := s.values[name]; ok {
			return value
		}
	}
	damaged("nothing computes the value %q before it is used", name)
	return nil
}

func (s *scope) readNodes(nodes []fields) {
	for i, node := range nodes {
		for _, output := range node.texts(nodeOutput) {
			s.waiting[output] = &nodes[i]
		}
	}
	for i := range nodes {
		s.readOnce(&nodes[i])
	}
}

func (s *scope) readOnce(unread *fields) {
	if node := *unread; node != nil {
		*unread = nil
		s.node(node)
	}
}

func (s *scope) node(encoded fields) {
	if s.budget--; s.budget < 0 {
		fault.Raise("the functions of the ONNX model expand to too many nodes")
	}
	node := &network.Node{Op: encoded.text(nodeOp), Domain: domain(encoded.text(nodeDomain)), Name: encoded.text(nodeName)}
	for _, name := range encoded.texts(nodeInput) {
		if node.Inputs = append(node.Inputs, nil); name != "" {
			node.Inputs[len(node.Inputs)-1] = s.value(name)
		}
	}
	node.Attrs = s.attributes(encoded.messages(nodeAttr))
	names := encoded.texts(nodeOutput)
	var outputs []*network.Value
	if function := s.functions[[3]string{node.Domain, node.Op, encoded.text(nodeOverload)}]; function != nil {
		outputs = s.call(function, node, names)
	} else if node.Op == "Constant" && node.Domain == "" && len(names) == 1 {
		outputs = append(outputs, s.constant(s.prefix+names[0], constantOf(node)))
	} else {
		outputs = s.add(node, names)
	}
	for i, name := range names {
		s.define(name, outputs[i])
	}
}

// add appends a node, and returns its outputs with their types.
func (s *scope) add(node *network.Node, names []string) []*network.Value {
	node.Name = s.names.Unique(s.prefix + cmp.Or(node.Name, node.Op))
	for _, name := range names {
		node.Outputs = append(node.Outputs, &network.Value{Name: s.prefix + name, Unranked: true, Node: node})
	}
	s.infer(node)
	for i, name := range names {
		if name == "" {
			node.Outputs[i] = nil
		} else if info := s.declared[name]; info != nil {
			complete(node.Outputs[i], s.declaration(info, false))
		}
	}
	s.graph.Nodes = append(s.graph.Nodes, node)
	return node.Outputs
}

// call inlines a function.
func (s *scope) call(function fields, call *network.Node, names []string) (outputs []*network.Value) {
	body := s.newScope(s.graph, s)
	body.outer, body.prefix = nil, s.prefix+cmp.Or(call.Name, call.Op)+"/"
	body.arguments = s.attributes(function.messages(functionDefault))
	for name, value := range call.Attrs {
		body.arguments[name] = value
	}
	parameters, results := function.texts(functionInput), function.texts(functionOutput)
	if len(call.Inputs) > len(parameters) || len(names) > len(results) {
		damaged("a call of %s has more inputs or outputs than that function", call.Op)
	}
	for i, input := range slices.Concat(call.Inputs, make([]*network.Value, len(parameters)))[:len(parameters)] {
		body.define(parameters[i], input)
	}
	body.readNodes(function.messages(functionNode))
	for i, name := range names {
		output := body.value(results[i])
		if info := s.declared[name]; info != nil && output.Node != nil {
			complete(output, s.declaration(info, false))
		}
		outputs = append(outputs, output)
	}
	return outputs
}

func (s *scope) attributes(encoded []fields) network.Attrs {
	attrs := network.Attrs{}
	for _, attribute := range encoded {
		name := attribute.text(attrName)
		if reference := attribute.text(attrReference); reference == "" {
			attrs[name] = s.attribute(attribute)
		} else if value, given := s.arguments[reference]; given {
			attrs[name] = value
		}
	}
	return attrs
}

func (s *scope) attribute(a fields) any {
	switch a.int(attrKind) {
	case kindFloat:
		return append(a.floats(attrFloat), 0)[0]
	case kindInt:
		return a.int(attrInt)
	case kindString:
		return a.text(attrString)
	case kindTensor:
		return s.tensor(a.message(attrTensor))
	case kindGraph:
		return s.reader.graph(a.message(attrGraph), s)
	case kindFloats:
		return a.floats(attrFloats)
	case kindInts:
		return a.ints(attrInts)
	case kindStrings:
		return a.texts(attrStrings)
	}
	fault.Raise("the attribute %q in the ONNX model is of a kind (%d) that TensorRT does not read", a.text(attrName), a.int(attrKind))
	return nil
}

// constantOf returns the *tensor.Tensor or *Packed that a Constant node holds.
func constantOf(node *network.Node) any {
	for name, value := range node.Attrs {
		if len(node.Attrs) > 1 {
			break
		}
		switch value := value.(type) {
		case *tensor.Tensor, *Packed:
			return value
		case int64:
			return tensor.Of(tensor.Int64, nil, []int64{value})
		case float32:
			return tensor.Of(tensor.Float32, nil, []float32{value})
		case []int64:
			return tensor.Of(tensor.Int64, []int64{int64(len(value))}, value)
		case []float32:
			return tensor.Of(tensor.Float32, []int64{int64(len(value))}, value)
		}
		fault.Raise("the ONNX model has a constant of text (%s), which TensorRT cannot hold", name)
	}
	damaged("the constant %q has not exactly one value", node.Name)
	return nil
}

// constant returns the value for a *tensor.Tensor or a *Packed.
func (s *scope) constant(name string, data any) *network.Value {
	if plain, ok := data.(*tensor.Tensor); ok {
		return network.NewConstant(name, plain)
	}
	value := s.add(&network.Node{Op: "Constant", Attrs: network.Attrs{"value": data}}, []string{name})[0]
	value.Name = name
	return value
}
