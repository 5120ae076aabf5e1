package app

import (
	"reflect"
	"testing"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/trt"
)

func TestRanges(t *testing.T) {
	batch := sym.New(&sym.Symbol{Name: "batch", Min: 1, Opt: 2, Max: sym.Unbounded})
	length := sym.New(&sym.Symbol{Name: "length", Min: 4, Opt: 8, Max: 16})
	found := sym.New(&sym.Symbol{Name: "found", Opt: 1, Max: sym.Unbounded, Source: sym.FromData})
	value := func(name string, shape ...sym.Expr) *network.Value { return &network.Value{Name: name, Shape: shape} }
	net := &network.Network{Graph: &network.Graph{
		Inputs:  []*network.Value{value("ids", batch, length), value("fixed", sym.Const(3))},
		Outputs: []*network.Value{value("flat", batch.Mul(length)), value("hits", found)},
	}}
	want := map[string]trt.Range{
		"ids":  {Min: []int64{1, 4}, Opt: []int64{2, 8}, Max: []int64{5, 16}},
		"flat": {Min: []int64{4}, Opt: []int64{16}, Max: []int64{80}},
	}
	if got := ranges(net, 5); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRefusalNamesTheModelsNode(t *testing.T) {
	origin := &program.Node{Op: "aten.max_pool2d", Name: "pool", Place: program.Place{Module: "stem", File: "net.py", Line: 7}}
	net := &network.Network{Graph: &network.Graph{Nodes: []*network.Node{{Name: "pool/MaxPool", Origin: origin}, {Name: "plain"}}}}
	problems := explain(&trt.BuildError{Stage: "parser", Faults: []trt.Fault{
		{Text: "dilation", Nodes: []string{"unheard of", "pool/MaxPool"}}, {Text: "rank", Nodes: []string{"plain"}},
	}}, net)
	wantError(t, problems, "pool (aten.max_pool2d) in stem (net.py:7): TensorRT's parser failed: dilation", "plain: ")
	if problems[0].Node != origin {
		t.Errorf("the problem is at %v", problems[0].Node)
	}
	wantError(t, explain(&trt.BuildError{Stage: "builder"}, net).Err(), "no reason")
}

func TestMultiplyAdds(t *testing.T) {
	for _, c := range []struct {
		op, equation string
		shapes       [][]int64 // the output last
		want         int64
	}{
		{"Conv", "", [][]int64{{1, 4, 9, 9}, {6, 2, 3, 3}, {1, 6, 7, 7}}, 6 * 49 * 2 * 9},
		{"ConvTranspose", "", [][]int64{{1, 4, 5, 5}, {4, 3, 2, 2}, {1, 3, 10, 10}}, 4 * 25 * 3 * 4},
		{"MatMul", "", [][]int64{{2, 3, 5}, {5, 7}, {2, 3, 7}}, 2 * 3 * 5 * 7},
		{"Gemm", "", [][]int64{{3, 5}, {7, 5}, {3, 7}}, 3 * 5 * 7},
		{"Einsum", "...ik,...kj->...ij", [][]int64{{2, 2, 3, 5}, {2, 2, 5, 7}, {2, 2, 3, 7}}, 4 * 3 * 5 * 7},
		{"Einsum", "ik,kj", [][]int64{{3, 5}, {5, 7}, {3, 7}}, 3 * 5 * 7},
		{"LSTM", "", [][]int64{{5, 2, 3}, {1, 16, 3}, {1, 16, 4}, {5, 1, 2, 4}}, 5 * 2 * 16 * (3 + 4)},
	} {
		var values []*network.Value
		for _, shape := range c.shapes {
			values = append(values, &network.Value{Shape: sym.Consts(shape...)})
		}
		last := len(values) - 1
		node := &network.Node{Op: c.op, Inputs: values[:last], Outputs: values[last:], Attrs: network.Attrs{"equation": c.equation}}
		if got := multiplyAdds(&network.Network{Graph: &network.Graph{Nodes: []*network.Node{node}}}); got != c.want {
			t.Errorf("%s %s: got %d, want %d", c.op, c.equation, got, c.want)
		}
	}
}
