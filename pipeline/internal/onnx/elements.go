package onnx

import (
	"slices"

	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// mostElements bounds the vectors of integers that are followed through the graph.
const mostElements = 64

// elementRules computes the small integer vectors from which models make their shapes.
var elementRules = table(map[string]func(s site) []sym.Expr{
	"Cast Identity Reshape Squeeze Unsqueeze": func(s site) []sym.Expr { return s.values(0) },
	"Shape": site.shapePart,
	"Concat": func(s site) (joined []sym.Expr) {
		for i := range s.Inputs {
			joined = append(joined, s.values(i)...)
		}
		return joined
	},
	"Gather": func(s site) (picked []sym.Expr) {
		from := s.values(0)
		for _, at := range s.list("", 1) {
			picked = append(picked, from[index(at, len(from))])
		}
		return picked
	},
	"Slice": func(s site) []sym.Expr {
		from, steps := s.values(0), s.list("", 4)
		need(steps == nil || steps[0] == 1)
		within := func(at int64) int { return min(max(index(at, len(from)), 0), len(from)) }
		return from[within(s.list("starts", 1)[0]):within(s.list("ends", 2)[0])]
	},
	"Add": pairwise(sym.Expr.Add),
	"Sub": pairwise(sym.Expr.Sub),
	"Mul": pairwise(sym.Expr.Mul),
	"Div": pairwise(func(a, b sym.Expr) sym.Expr {
		need(sym.Const(0).AtMost(a) && sym.Const(0).Less(b)) // ONNX rounds towards zero
		return a.FloorDiv(b)
	}),
})

func pairwise(combine func(a, b sym.Expr) sym.Expr) func(site) []sym.Expr {
	return func(s site) (results []sym.Expr) {
		a, b := s.values(0), s.values(1)
		for i := range max(len(a), len(b)) {
			results = append(results, combine(a[i%len(a)], b[i%len(b)]))
		}
		return results
	}
}

// values returns a copy of the elements of an input that is an integer or a short vector of them.
func (s site) values(input int) []sym.Expr {
	value := s.Inputs[input]
	if data := value.Data; data != nil && data.DType.IsInt() && len(data.Shape) <= 1 && data.Len() <= mostElements {
		return sym.Consts(tensor.Elements[int64](data)...)
	}
	need(s.elements[value] != nil)
	return slices.Clone(s.elements[value])
}

// sizes is like values, but makes do with knowing how many there are.
func (s site) sizes(input int) []sym.Expr {
	if value := s.Inputs[input]; value.Data != nil || s.elements[value] != nil {
		return s.values(input)
	}
	count, known := s.shape(input)[0].Int()
	need(known && count <= mostElements)
	return unknowns(int(count))
}

// shapePart returns the result of a Shape node.
func (s site) shapePart() []sym.Expr {
	shape := s.shape(0)
	within := func(at int64) int { return min(max(index(at, len(shape)), 0), len(shape)) }
	return shape[within(s.int("start", 0)):within(s.int("end", int64(len(shape))))]
}
