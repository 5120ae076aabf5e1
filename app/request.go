package app

import (
	"fmt"
	"slices"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/trt"
)

// ranges bounds the dynamic inputs, and those outputs whose sizes follow from the inputs'.
func ranges(net *network.Network, maxBatch int) map[string]trt.Range {
	batches := map[*sym.Symbol]bool{}
	for _, input := range net.Inputs {
		if len(input.Shape) > 0 {
			for _, symbol := range input.Shape[0].Symbols() {
				batches[symbol] = true
			}
		}
	}
	greatest := func(s *sym.Symbol) int64 {
		switch {
		case s.Max != sym.Unbounded:
			return s.Max
		case batches[s]:
			return max(s.Opt, int64(maxBatch))
		default:
			return s.Opt
		}
	}
	shapes := map[string]trt.Range{}
	for _, value := range slices.Concat(net.Inputs, net.Outputs) {
		_, fixed := sym.Ints(value.Shape)
		if fixed || slices.ContainsFunc(value.Shape, func(size sym.Expr) bool { return size.Source() != sym.FromInput }) {
			continue
		}
		var r trt.Range
		r.Min, r.Opt, _ = value.Range()
		for _, size := range value.Shape {
			r.Max = append(r.Max, size.Eval(greatest))
		}
		shapes[value.Name] = r
	}
	return shapes
}

// explain words TensorRT's refusal in terms of the model's own nodes.
func explain(refusal *trt.BuildError, net *network.Network) program.Problems {
	nodes := map[string]*network.Node{}
	for node := range net.All() {
		nodes[node.Name] = node
	}
	faults := refusal.Faults
	if len(faults) == 0 {
		faults = []trt.Fault{{Text: "it gave no reason"}}
	}
	var problems program.Problems
	for _, fault := range faults {
		problem := program.Problem{
			Topic: program.AboutBuild, Cause: fmt.Sprintf("TensorRT's %s failed: %s", refusal.Stage, fault.Text),
			Advice: "The builder's log may say more (--verbose). Another precision, a larger workspace or another TensorRT may build it.",
		}
		if index := slices.IndexFunc(fault.Nodes, func(name string) bool { return nodes[name] != nil }); index >= 0 {
			node := nodes[fault.Nodes[index]]
			problem.Subject, problem.Node = node.Name, node.Origin
			if node.Origin != nil {
				problem.Subject = fmt.Sprintf("%s (%s)", node.Origin.Name, node.Origin.Op)
			}
		}
		problems = append(problems, problem)
	}
	return problems
}
