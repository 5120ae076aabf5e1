package precision

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/dustin/go-humanize/english"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// Plan is a network in its precision, and the reasons.
type Plan struct {
	// Network is the one that Apply was given, if nothing had to change.
	Network *network.Network
	// Precision is what the network really has: the chosen one, or the nearest that the target can do.
	Precision Precision
	// Nodes has the nodes that compute with floating-point numbers, both of Network and of the network given.
	Nodes map[*network.Node]Decision
	// Origins has the same for the nodes of the program.
	Origins map[*program.Node]Decision
	// Counts is the number of the given network's nodes in each precision.
	Counts   map[Precision]int
	Warnings program.Problems
}

// Decision is a node's precision.
type Decision struct {
	Precision Precision
	// Reason says why it is not simply the chosen one, as in "a normalisation". It may be empty.
	Reason string
	// Pinned marks a node that Options.KeepFP32 names.
	Pinned bool
}

// String gives the counts, as in "fp16: 290 nodes in fp16, 22 in fp32".
func (p *Plan) String() string {
	var parts []string
	for _, precision := range []Precision{INT8, FP16, BF16, FP32} {
		if count := p.Counts[precision]; count > 0 && parts == nil {
			parts = append(parts, fmt.Sprintf("%s in %s", english.Plural(count, "node", ""), precision))
		} else if count > 0 {
			parts = append(parts, fmt.Sprintf("%d in %s", count, precision))
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", p.Precision, strings.Join(parts, ", ")), ": ")
}

func (j *job) plan(chosen choices) *Plan {
	p := &Plan{
		Network: j.net, Precision: j.Precision, Nodes: map[*network.Node]Decision{},
		Origins: map[*program.Node]Decision{}, Counts: map[Precision]int{},
	}
	changed, telling := false, map[*program.Node]int{}
	for node := range j.net.All() {
		c, own := chosen[node], ownType(node)
		changed = changed || c.spelled || c.weight != nil || c.dtype != tensor.Unknown && c.dtype != own
		if own == tensor.Unknown {
			continue
		}
		decision := Decision{precisions[cmp.Or(c.dtype, own)], c.reason, c.pinned}
		if c.weight != nil {
			decision.Precision = INT8
		} else if hasCarriedScales(node, chosen) {
			decision = Decision{Precision: INT8, Reason: "the model carries its scales"}
		}
		p.Nodes[node] = decision
		p.Counts[decision.Precision]++
		if rank := tellingness(node, decision); node.Origin != nil && rank > telling[node.Origin] {
			p.Origins[node.Origin], telling[node.Origin] = decision, rank
		}
	}
	if changed {
		r := newRewriter(j, chosen)
		p.Network = r.network()
		for node := range p.Network.All() {
			if decision, ok := p.Nodes[r.sources[node]]; ok {
				p.Nodes[node] = decision
			}
		}
	}
	if j.Precision != FP32 && p.Counts[j.Precision] == 0 {
		j.warn(fmt.Sprintf("no node of this model runs in %s", j.Precision), "")
	}
	p.Warnings = j.warnings
	return p
}

// tellingness ranks the nodes that one operator became by how much they say about it.
func tellingness(node *network.Node, decision Decision) int {
	switch {
	case classOf(node) == multiplies:
		return 4
	case classOf(node) == moves:
		return 1
	case decision.Reason != "":
		return 3
	default:
		return 2
	}
}

// opsets returns the operator sets of the rewritten network. Convolutions and pools take bfloat16 only from
// version 22 on, which differs from 20 in nothing but types and GroupNormalization.
func (j *job) opsets() map[string]int64 {
	opsets := maps.Clone(j.net.Opsets)
	if j.half == tensor.BFloat16 && (opsets[""] == 21 || opsets[""] == 20 && !uses(j.net, "GroupNormalization")) {
		opsets[""] = 22
	}
	return opsets
}
