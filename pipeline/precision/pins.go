package precision

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// Pin returns the entry of Options.KeepFP32 that names a node, with the others that its operator became.
func Pin(node *network.Node) string {
	if node.Origin != nil {
		return node.Origin.Name
	}
	return node.Name
}

// matcher returns a test for the nodes that a pattern names. A path includes all that is below it.
func matcher(pattern string) func(*network.Node) bool {
	wild := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.TrimRight(pattern, "./")))
	path := fault.Must(regexp.Compile(`(?s)^/?` + wild + `($|[./])`))
	return func(node *network.Node) bool {
		origin := node.Origin
		if origin == nil {
			return path.MatchString(node.Name)
		}
		return node.Name == pattern || path.MatchString(origin.Name) || origin.Module != "" && path.MatchString(origin.Module)
	}
}

func (j *job) pin(chosen choices, patterns []string) {
	var unmatched program.Problems
	for _, pattern := range patterns {
		matches := matcher(pattern)
		nodes := slices.DeleteFunc(slices.Collect(j.net.All()), func(node *network.Node) bool { return !matches(node) })
		if len(nodes) == 0 {
			unmatched = append(unmatched, program.Problem{
				Topic: program.AboutSettings, Subject: "keep-fp32",
				Cause:  fmt.Sprintf("%q names no module or node that the engine computes", pattern),
				Advice: "Give a module's dotted path or a node's name, as the graph shows them; * matches any text.",
			})
		}
		for node := range (&network.Graph{Nodes: nodes}).All() {
			chosen[node] = choice{dtype: ifRetypable(node, tensor.Float32), reason: "pinned by " + pattern, pinned: true}
		}
	}
	fault.Check(unmatched.Err())
}
