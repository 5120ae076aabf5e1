package app

import (
	"strings"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// multiplyAdds counts those of convolutions, matrix products and recurrent layers at the usual shapes, with each
// branch and loop body once. It returns 0 if a shape that it needs is not known.
func multiplyAdds(net *network.Network) (total int64) {
	err := fault.Catch(func() {
		for node := range net.All() {
			if cost, ok := costs[node.Op]; ok {
				total += cost(node)
			}
		}
	})
	if err != nil {
		return 0
	}
	return total
}

var costs = map[string]func(*network.Node) int64{
	"Conv":          func(n *network.Node) int64 { return count(n.Outputs[0]) * tensor.Count(usual(n.Inputs[1])[1:]) },
	"ConvTranspose": func(n *network.Node) int64 { return count(n.Inputs[0]) * tensor.Count(usual(n.Inputs[1])[1:]) },
	"MatMul": func(n *network.Node) int64 {
		left := usual(n.Inputs[0])
		return count(n.Outputs[0]) * left[len(left)-1]
	},
	"Gemm":   func(n *network.Node) int64 { return count(n.Inputs[0]) * usual(n.Outputs[0])[1] },
	"Einsum": einsumCost,
	"LSTM":   recurrentCost,
	"GRU":    recurrentCost,
	"RNN":    recurrentCost,
}

func usual(value *network.Value) []int64 {
	if value.Unranked {
		fault.Raise("the shape of %s is not known", value.Name)
	}
	_, shape, _ := value.Range()
	return shape
}

func count(value *network.Value) int64 { return tensor.Count(usual(value)) }

// recurrentCost uses every weight once for each step of each sequence.
func recurrentCost(n *network.Node) int64 {
	return tensor.Count(usual(n.Inputs[0])[:2]) * (count(n.Inputs[1]) + count(n.Inputs[2]))
}

// einsumCost is the size of the result times the sizes that are summed over.
func einsumCost(n *network.Node) int64 {
	if len(n.Inputs) < 2 {
		return 0
	}
	equation, _ := n.Attrs["equation"].(string)
	operands, result, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	summed := map[rune]int64{}
	for i, term := range strings.Split(operands, ",") {
		shape := usual(n.Inputs[i])
		term = strings.Replace(term, "...", strings.Repeat(".", max(len(shape)-len(term)+3, 0)), 1)
		for axis, label := range term {
			kept := strings.ContainsRune(result, label) || !explicit && strings.Count(operands, string(label)) == 1
			if label != '.' && !kept {
				summed[label] = max(summed[label], shape[axis])
			}
		}
	}
	total := count(n.Outputs[0])
	for _, size := range summed {
		total *= size
	}
	return total
}
