package onnx

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// Model is what an ONNX file holds. Its functions are inlined, and its Constant nodes are constants.
type Model struct {
	Producer string
	Network  *network.Network
	// Weights is the initializers, in the file's order.
	Weights []*network.Value
}

// Source is an ONNX file, and what else reading it takes.
type Source struct {
	// File is the whole file. External data is looked for beside its Path.
	File *tensor.Storage
	// Map returns a whole file of external data.
	Map func(path string) (*tensor.Storage, error)
	// Bind, if set, may change the shapes of the network's inputs before all others are inferred from them.
	// An open size is a symbol from 1 to sym.Unbounded, which is the same one wherever its name stands.
	Bind func(inputs []*network.Value)
}

// Sniff reports whether data begins as an ONNX file does.
func Sniff(data []byte) bool {
	const newestVersion, lastField = 100, 26
	all, _ := split(data[:min(len(data), 1<<16)])
	if len(all) < 2 || all.int(modelIRVersion) < 1 || all.int(modelIRVersion) > newestVersion {
		return false
	}
	if at := slices.IndexFunc(all, func(f field) bool { return f.number == modelGraph }); at >= 0 {
		all = all[:at+1]
	}
	return !slices.ContainsFunc(all, func(f field) bool {
		isNumber := f.number == modelIRVersion || f.number == modelVersion
		return f.number > lastField || isNumber != (f.wire == protowire.VarintType)
	})
}

// Read decodes a model. Weights stay where they are, so it is cheap to read a model again with another Bind.
func Read(source Source) (model *Model, err error) {
	r := &reader{
		Source: source, names: Names{}, symbols: map[string]sym.Expr{}, files: map[string]*tensor.Storage{},
		functions: map[[3]string]fields{}, opsets: map[string]int64{}, elements: map[*network.Value][]sym.Expr{},
	}
	err = fault.Catch(func() { model = r.model() })
	return model, err
}

type reader struct {
	Source
	names     Names // of nodes
	symbols   map[string]sym.Expr
	files     map[string]*tensor.Storage
	functions map[[3]string]fields // by domain, name and overload
	opsets    map[string]int64
	weights   []*network.Value
	elements  map[*network.Value][]sym.Expr // of the values that compute with shapes
	budget    int                           // the nodes that may still be read
}

func (r *reader) model() *Model {
	model, err := split(r.File.Bytes)
	if errors.Is(err, io.ErrUnexpectedEOF) || err == nil && !model.has(modelGraph) {
		fault.Check(errCutShort)
	} else if err != nil {
		damaged("%v", err)
	}
	r.budget = 1<<12 + 8*min(len(r.File.Bytes), 1<<17) + len(r.File.Bytes)/8
	for _, function := range model.messages(modelFunction) {
		r.functions[[3]string{domain(function.text(functionDomain)), function.text(functionName), function.text(functionOverload)}] = function
		r.importOpsets(function.messages(functionOpset))
	}
	if r.importOpsets(model.messages(modelOpset)); len(r.opsets) == 0 {
		fault.Check(errCutShort) // they stand last
	}
	graph := r.graph(model.message(modelGraph), nil)
	if len(graph.Outputs) == 0 {
		fault.Raise("the ONNX model has no outputs")
	}
	for key := range r.functions {
		if key[0] != "" && !usesDomain(graph, key[0]) {
			delete(r.opsets, key[0])
		}
	}
	if r.opsets[""] == 0 {
		r.opsets[""] = network.Opset
	}
	producer := strings.TrimSpace(model.text(modelProducer) + " " + model.text(modelProducerVersion))
	return &Model{producer, &network.Network{Graph: graph, Opsets: r.opsets}, r.weights}
}

func (r *reader) importOpsets(opsets []fields) {
	for _, opset := range opsets {
		r.opsets[domain(opset.text(opsetDomain))] = opset.int(opsetVersion)
	}
}

func domain(name string) string {
	if name == "ai.onnx" {
		return ""
	}
	return name
}

func usesDomain(g *network.Graph, domain string) bool {
	for node := range g.All() {
		if node.Domain == domain {
			return true
		}
	}
	return false
}

func (r *reader) graph(graph fields, outer *scope) *network.Graph {
	if graph.has(graphSparse) {
		fault.Raise("the ONNX model has sparse weights, which TensorRT cannot read; save them as ordinary ones")
	}
	s := r.newScope(&network.Graph{}, outer)
	for _, info := range slices.Concat(graph.messages(graphValueInfo), graph.messages(graphOutput)) {
		s.declared[info.text(infoName)] = info
	}
	for _, initializer := range graph.messages(graphInitializer) {
		name := initializer.text(tensorName)
		value := s.constant(name, r.tensor(initializer))
		if s.define(name, value); value.Data != nil {
			r.weights = append(r.weights, value)
		}
	}
	for _, info := range graph.messages(graphInput) {
		if name := info.text(infoName); s.values[name] == nil { // an initializer may be listed too
			input := r.declaration(info, outer == nil)
			s.define(name, input)
			s.graph.Inputs = append(s.graph.Inputs, input)
		}
	}
	if outer == nil {
		r.bind(s.graph.Inputs)
	}
	s.readNodes(graph.messages(graphNode))
	for _, info := range graph.messages(graphOutput) {
		name := info.text(infoName)
		output := s.value(name)
		if outer == nil && info.has(infoType) && output.DType == tensor.Unknown {
			refuseType("output", name)
		}
		if outer == nil && output.Name != name {
			output = s.add(&network.Node{Op: "Identity", Inputs: []*network.Value{output}}, []string{name})[0]
		}
		s.graph.Outputs = append(s.graph.Outputs, output)
	}
	return s.graph
}

func refuseType(role, name string) {
	fault.Raise("the %s %q of the ONNX model is no tensor of booleans, signed integers, uint8 or floating-point "+
		"numbers of 16 bits or more; convert it inside the model", role, name)
}

// bind lets the caller shape the inputs, and makes the names of their open sizes stand for what they became.
func (r *reader) bind(inputs []*network.Value) {
	var before [][]sym.Expr
	for _, input := range inputs {
		if before = append(before, slices.Clone(input.Shape)); input.DType == tensor.Unknown {
			refuseType("input", input.Name)
		}
	}
	if r.Bind == nil {
		return
	}
	r.Bind(inputs)
	for i, input := range inputs {
		for axis, size := range before[i][:min(len(before[i]), len(input.Shape))] {
			if _, known := size.Int(); !known {
				r.symbols[size.String()] = input.Shape[axis]
			}
		}
	}
}

// declaration returns a value as the file describes it. Only the network's inputs bring new symbols.
func (r *reader) declaration(info fields, isInput bool) *network.Value {
	kind := info.message(infoType).message(typeTensor)
	value := &network.Value{Name: info.text(infoName), DType: DType(kind.int(typeElement)), Unranked: !kind.has(typeShape)}
	for axis, dimension := range kind.message(typeShape).messages(shapeDimension) {
		name := dimension.text(dimParam)
		if isInput && (name == "" || name == "?") {
			name = value.Name + "_" + strconv.Itoa(axis)
		}
		size, named := r.symbols[name]
		switch n := dimension.int(dimensionSize); {
		case dimension.has(dimensionSize) && n >= 0:
			size = sym.Const(n)
		case named:
		case isInput:
			size = sym.New(&sym.Symbol{Name: name, Min: 1, Opt: 1, Max: sym.Unbounded})
			r.symbols[name] = size
		default:
			size = unknown()
		}
		value.Shape = append(value.Shape, size)
	}
	return value
}
