package precision

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize/english"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

const (
	// mostPins bounds the pins that Check suggests.
	mostPins = 32
	// fewPins is the most pins of which each is tried for whether it is needed.
	fewPins = 8
)

// nodeErrors computes each narrowed node twice from the same exact inputs: as chosen, and in FP32.
func (c *checker) nodeErrors(chosen choices) []NodeError {
	exact, f := c.inFP32(), newFlow(c.net)
	r := newRewriter(c.job, exact)
	r.into.Inputs = c.net.Inputs
	var errors []NodeError
	for _, node := range c.net.Nodes {
		at := slices.IndexFunc(node.Outputs, isReal)
		if at < 0 || f.isFixed(node.Outputs[at]) || !isNarrowed(node, chosen) {
			r.node(node)
			continue
		}
		output := node.Outputs[at]
		r.chosen = chosen
		r.node(node)
		got := r.as(output, tensor.Float32)
		r.chosen = exact
		r.node(node)
		want := r.as(output, tensor.Float32)
		finite := r.add("Less", tensor.Bool, nil, r.add("Abs", tensor.Float32, nil, want), number(1e30))
		norm := func(v *network.Value) *network.Value {
			return r.reduce("ReduceL2", r.add("Where", tensor.Float32, nil, finite, v, number(0)))
		}
		r.report(norm(r.add("Sub", tensor.Float32, nil, got, want)), norm(want))
		errors = append(errors, NodeError{Node: node})
	}
	if len(errors) == 0 {
		return nil
	}
	c.run("Comparing nodes", r.probe(), c.samples, func(_ int, outputs []*tensor.Tensor) {
		norms := numbers(outputs)
		for i := range errors {
			errors[i].Error = max(errors[i].Error, ratio(norms[2*i], norms[2*i+1]))
		}
	})
	slices.SortStableFunc(errors, func(a, b NodeError) int { return cmp.Compare(b.Error, a.Error) })
	return errors
}

// isNarrowed reports whether a node, or one in its graphs, computes in less than FP32.
func isNarrowed(outer *network.Node, chosen choices) bool {
	for node := range (&network.Graph{Nodes: []*network.Node{outer}}).All() {
		if dtype := cmp.Or(chosen[node].dtype, ownType(node)); widened(dtype) != dtype || chosen[node].weight != nil {
			return true
		}
	}
	return false
}

// suggest pins ever more of the nodes with the largest errors until the tolerance is met, then drops those that
// turn out not to matter.
func (c *checker) suggest(nodes []NodeError, tolerance float64) (pins []string, reached float64) {
	var candidates []string
	for _, node := range nodes {
		if pin := Pin(node.Node); node.Error > 0 && len(candidates) < mostPins && !slices.Contains(candidates, pin) {
			candidates = append(candidates, pin)
		}
	}
	suffice := func(tried []string) bool {
		net := newRewriter(c.job, c.choose(slices.Concat(c.KeepFP32, tried))).network()
		_, worst := c.outputErrors("Trying "+english.Plural(len(tried), "pin", ""), net)
		if worst <= tolerance {
			pins, reached = tried, worst
		}
		return worst <= tolerance
	}
	if len(candidates) == 0 || !suffice(candidates) {
		return nil, 0
	}
	for tooFew := 0; len(pins) > tooFew+1; {
		if middle := (tooFew + len(pins)) / 2; !suffice(candidates[:middle]) {
			tooFew = middle
		}
	}
	for i := len(pins) - 2; i >= 0 && len(pins) <= fewPins; i-- {
		suffice(slices.Concat(pins[:i], pins[i+1:]))
	}
	return pins, reached
}
