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

// Scope is the graph of a branch or of a loop's body. One that no If or Loop takes is forgotten.
type Scope struct {
	graph *network.Graph
	cache map[string]*network.Value // sizes that it has computed
	// resizes marks a scope with an If whose branches give different shapes.
	resizes bool
}

// NewScope returns an empty scope.
func NewScope() *Scope { return &Scope{graph: &network.Graph{}, cache: map[string]*network.Value{}} }

func (b *Builder) scope() *Scope { return b.scopes[len(b.scopes)-1] }

// Within has work add its nodes to a scope.
func (b *Builder) Within(scope *Scope, work func()) {
	b.scopes = append(b.scopes, scope)
	defer func() { b.scopes = b.scopes[:len(b.scopes)-1] }()
	work()
}

// Inline moves a scope's nodes into the current one.
func (b *Builder) Inline(scope *Scope) {
	graph := b.scope().graph
	graph.Nodes = append(graph.Nodes, scope.graph.Nodes...)
	b.scope().resizes = b.scope().resizes || scope.resizes
}

// cached computes sizes once. Those of the inputs are computed outside all branches and loops, where TensorRT can
// work them out before it runs the engine.
func (b *Builder) cached(key string, sizes []sym.Expr, compute func() *network.Value) *network.Value {
	for _, scope := range b.scopes {
		if value := scope.cache[key]; value != nil {
			return value
		}
	}
	scope := b.scopes[0]
	if slices.ContainsFunc(sizes, func(size sym.Expr) bool { return size.Source() != sym.FromInput }) {
		scope = b.scope()
	}
	b.Within(scope, func() { scope.cache[key] = compute() })
	return scope.cache[key]
}

func (b *Builder) yield(scope *Scope, results []*Value) *network.Graph {
	b.Within(scope, func() {
		for _, result := range results {
			scope.graph.Outputs = append(scope.graph.Outputs, b.net(result))
		}
	})
	return scope.graph
}

// If returns the results of one of two scopes. They must agree in type and rank, and in shape too if the
// condition depends on data.
func (b *Builder) If(condition *Value, yes, no *Scope, yesResults, noResults []*Value) []*Value {
	results := make([]*Value, len(yesResults))
	var xs, ys []*Value
	for i, x := range yesResults {
		if y := noResults[i]; yes.computes(x) || no.computes(y) || !SameShape(x.Shape, y.Shape) {
			xs, ys = append(xs, x), append(ys, y)
		} else {
			results[i] = b.Where(condition, x, y) // a mere choice needs no branch
		}
	}
	if len(xs) > 0 {
		for _, computed := range b.branch(condition, yes, no, xs, ys) {
			results[slices.Index(results, nil)] = computed
		}
	}
	return results
}

func (s *Scope) computes(x *Value) bool {
	if x.net == nil {
		return x.data == nil
	}
	return slices.Contains(s.graph.Nodes, x.net.Node)
}

func (b *Builder) branch(condition *Value, yes, no *Scope, yesResults, noResults []*Value) []*Value {
	types := make([]program.Type, len(yesResults))
	for i, x := range yesResults {
		y := noResults[i]
		types[i] = program.Type{DType: x.DType, Shape: slices.Clone(x.Shape)}
		for axis := range x.Shape {
			types[i].Shape[axis] = b.eitherSize(x.Shape[axis], y.Shape[axis])
		}
	}
	if yes.resizes || no.resizes {
		fault.Raise("TensorRT cannot build a branch that decides a tensor's size within another branch")
	}
	if !sameShapes(yesResults, noResults) {
		b.scope().resizes = true
	} else if yes.upsetsIf() || no.upsetsIf() {
		return b.once(b.Not(condition), no, noResults, b.once(condition, yes, yesResults, nil))
	}
	attrs := network.Attrs{"then_branch": b.yield(yes, yesResults), "else_branch": b.yield(no, noResults)}
	results := b.EmitMany("If", types, attrs, condition)
	for i, result := range results {
		result.onData = result.onData || yesResults[i].onData || noResults[i].onData
		b.bindSizes(result.net)
	}
	return results
}

func sameShapes(xs, ys []*Value) bool {
	return slices.EqualFunc(xs, ys, func(x, y *Value) bool { return SameShape(x.Shape, y.Shape) })
}

// upsetsIf finds what makes TensorRT's builder fail an assertion when it stands in an If: another If that has
// dynamic shapes, or one that is nested more deeply.
func (s *Scope) upsetsIf() bool {
	isDynamic := func(x *network.Value) bool { _, known := sym.Ints(x.Shape); return !known }
	for node := range s.graph.All() {
		if node.Op == "If" && (slices.ContainsFunc(node.Outputs, isDynamic) || !slices.Contains(s.graph.Nodes, node)) {
			return true
		}
	}
	return false
}

// once spells half an If as a loop of one round or none, which gives its results or else the others.
func (b *Builder) once(condition *Value, scope *Scope, results, others []*Value) []*Value {
	for _, result := range results[len(others):] {
		others = append(others, b.Full(result.DType, result.Shape, 0))
	}
	b.Within(scope, func() {
		b.LoopIndex(nil)
		for _, result := range results {
			b.Carried(result.Type())
		}
	})
	return b.Loop(nil, condition, others, scope, append([]*Value{Operand(false)}, results...))
}

// eitherSize is a size of a branch's result: a new symbol, unless both branches agree.
func (b *Builder) eitherSize(x, y sym.Expr) sym.Expr {
	if x.Equal(y) && x.Source() == sym.FromInput {
		return x
	}
	xLow, xHigh := x.Bounds()
	yLow, yHigh := y.Bounds()
	name := fmt.Sprintf("n%d_%d", len(b.sources), b.nodes)
	return sym.New(&sym.Symbol{Name: name, Min: max(min(xLow, yLow), 0), Opt: x.Usual(), Max: max(xHigh, yHigh), Source: sym.FromSizes})
}

// LoopIndex begins a loop's body in the current scope. It returns the iteration number, which stays below count
// unless that is nil.
func (b *Builder) LoopIndex(count *sym.Expr) *Value {
	index := b.Carried(program.Type{DType: tensor.Int64})
	b.Carried(program.Type{DType: tensor.Bool}) // ONNX passes the condition too
	return Operand(b.unknown(index, &sym.Symbol{Max: sym.Unbounded, Below: count})).Weak(false)
}

// Carried adds a value that the loop's body in the current scope takes from its previous round.
func (b *Builder) Carried(t program.Type) *Value {
	value := Opaque(t)
	graph := b.scope().graph
	graph.Inputs = append(graph.Inputs, value.net)
	return value
}

// Loop runs body while the condition holds, and at most count times unless that is nil. The body's results are
// the next condition, the next carried values, and values to collect. Loop returns the last carried values and
// the collected ones, stacked.
func (b *Builder) Loop(count *sym.Expr, condition *Value, carried []*Value, body *Scope, results []*Value) []*Value {
	var types []program.Type
	for _, value := range carried {
		types = append(types, value.Type())
	}
	for _, value := range results[1+len(carried):] {
		if count == nil {
			DataDependent()
		}
		types = append(types, program.Type{DType: value.DType, Shape: slices.Concat([]sym.Expr{*count}, value.Shape)})
	}
	var limit *Value
	if count != nil {
		limit = Operand(*count)
	}
	attrs := network.Attrs{"body": b.yield(body, results)}
	outputs := b.EmitMany("Loop", types, attrs, slices.Concat([]*Value{limit, condition}, carried)...)
	for _, output := range outputs {
		output.onData = true
	}
	return outputs
}
