package dla

import (
	"strings"
	"testing"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
	"torchkiln/trt"
)

type (
	attrs  = network.Attrs
	values = []*network.Value
	list   = []int64
)

func value(shape ...int64) *network.Value {
	return &network.Value{DType: tensor.Float32, Shape: sym.Consts(shape...)}
}

func filled(with float32, shape ...int64) *network.Value {
	return network.NewConstant("", tensor.Of(tensor.Float32, nil, []float32{with}).Expand(shape))
}

func integers(elements ...int64) *network.Value {
	return network.NewConstant("", tensor.Of(tensor.Int64, list{int64(len(elements))}, elements))
}

type builder struct{ network.Graph }

// add appends a node whose result is like its first input.
func (b *builder) add(op string, a attrs, inputs ...*network.Value) *network.Value {
	n := &network.Node{Op: op, Attrs: a, Inputs: inputs}
	n.Outputs = values{{DType: inputs[0].DType, Shape: inputs[0].Shape, Node: n}}
	b.Nodes = append(b.Nodes, n)
	return n.Outputs[0]
}

func (b *builder) predict(precision trt.Precision) Prediction {
	return Predict(&network.Network{Graph: &b.Graph}, precision)
}

func TestLimits(t *testing.T) {
	image, kernel := value(2, 4, 16, 16), filled(1, 4, 4, 3, 3)
	dynamic := &network.Value{DType: tensor.Float32, Shape: []sym.Expr{sym.New(&sym.Symbol{Name: "n", Min: 1, Max: 8})}}
	linear, scaled := attrs{"mode": "linear"}, values{image, nil, filled(1, 4)}
	for _, c := range []struct {
		op     string
		attrs  attrs
		inputs values
		result list   // where it differs from the first input and matters
		limit  string // empty for DLA
	}{
		{"Relu", nil, values{value(64, 64, 8192, 1, 1)}, nil, ""},
		{"Relu", nil, values{value(64, 65, 1, 1, 1)}, nil, "batch of 4160"},
		{"Relu", nil, values{value(1, 8193, 1, 1)}, nil, "dimension is 8193"},
		{"Relu", nil, values{dynamic}, nil, "fixed shapes"},
		{"Add", nil, values{{DType: tensor.Int64}, integers(1)}, nil, "int64"},
		{"Gather", nil, values{image, integers(0)}, nil, "no Gather"},
		{"Conv", attrs{"strides": list{8, 8}, "pads": list{2, 2, 2, 2}}, values{image, kernel}, nil, ""},
		{"Conv", attrs{"strides": list{1, 9}}, values{image, kernel}, nil, "stride is 9"},
		{"Conv", attrs{"pads": list{0, 0, 0, 3}}, values{image, kernel}, nil, "smaller than the kernel"},
		{"Conv", nil, values{image, filled(1, 4, 4, 1, 33)}, nil, "kernel is 33"},
		{"Conv", nil, values{value(1, 4, 16), filled(1, 4, 4, 3)}, nil, "two dimensions"},
		{"Conv", nil, values{image, value(4, 4, 3, 3)}, nil, "constant"},
		{"ConvTranspose", attrs{"strides": list{64, 1}}, values{image, filled(1, 4, 4, 64, 1)}, nil, ""},
		{"ConvTranspose", attrs{"strides": list{64, 2}}, values{image, kernel}, nil, "stride is 64"},
		{"ConvTranspose", attrs{"pads": list{1, 1, 1, 1}}, values{image, kernel}, nil, "padding is 1"},
		{"ConvTranspose", attrs{"group": int64(2)}, values{image, kernel}, nil, "groups is 2"},
		{"MaxPool", attrs{"kernel_shape": list{8, 8}, "strides": list{16, 16}}, values{image}, nil, ""},
		{"AveragePool", attrs{"kernel_shape": list{9, 1}}, values{image}, nil, "window is 9"},
		{"GlobalAveragePool", nil, values{image}, nil, "window is 16"},
		{"ReduceMean", nil, values{value(1, 4, 7, 7), integers(-1, -2)}, nil, ""},
		{"ReduceMean", nil, values{image, integers(1)}, nil, "height and width"},
		{"MatMul", nil, values{image, filled(1, 16, 16)}, nil, ""},
		{"MatMul", nil, values{image, image}, nil, "constant matrix"},
		{"Clip", nil, values{image, filled(0), filled(6)}, nil, ""},
		{"Clip", nil, values{image, filled(-1), filled(1)}, nil, "from 0"},
		{"Less", nil, values{image, image}, nil, "only in int8"},
		{"Concat", attrs{"axis": int64(-3)}, values{image, image}, nil, ""},
		{"Concat", attrs{"axis": int64(2)}, values{image, image}, nil, "channels"},
		{"LRN", attrs{"size": int64(5)}, values{image}, nil, ""},
		{"LRN", attrs{"size": int64(4)}, values{image}, nil, "3, 5, 7 or 9"},
		{"Softmax", nil, values{value(4, 8192)}, nil, ""},
		{"Softmax", nil, values{value(1, 2, 2, 1025)}, nil, "length is 1025"},
		{"Softmax", attrs{"axis": int64(0)}, values{image}, nil, "batch"},
		{"Resize", nil, scaled, list{2, 4, 512, 16}, ""},
		{"Resize", nil, scaled, list{2, 4, 24, 24}, "whole numbers"},
		{"Resize", linear, scaled, list{2, 4, 80, 80}, "scale is 5"},
		{"Resize", attrs{"mode": "linear", "coordinate_transformation_mode": "align_corners"}, scaled, nil, "half-pixel"},
		{"Slice", nil, values{image, integers(0), integers(2), integers(1)}, list{2, 2, 16, 16}, ""},
		{"Slice", nil, values{image, integers(0), integers(1), integers(0)}, list{1, 4, 16, 16}, "batch"},
		{"Slice", nil, values{image, integers(0), integers(4), integers(1), integers(2)}, nil, "step is 2"},
	} {
		var b builder
		if result := b.add(c.op, c.attrs, c.inputs...); c.result != nil {
			result.Shape = sym.Consts(c.result...)
		}
		got := b.predict(trt.FP16).Placements[0]
		if got.OnDLA() != (c.limit == "") || !strings.Contains(got.Limit, c.limit) {
			t.Errorf("%s %v: got %q, want %q", c.op, c.attrs, got.Limit, c.limit)
		}
	}
}

func TestSegments(t *testing.T) {
	var b builder
	x := value(1, 4, 8, 8)
	weights := b.add("Transpose", nil, b.add("DequantizeLinear", nil, filled(1, 4, 4, 3, 3), filled(1)))
	first := b.add("Conv", nil, b.add("Cast", nil, x), weights)
	beside := b.add("Erf", nil, x) // on the GPU, but it splits nothing
	joined := b.add("Add", nil, b.add("Cast", nil, first), beside)
	b.add("Cast", nil, b.add("Less", nil, joined, joined))
	for precision, want := range map[trt.Precision]string{
		trt.INT8: "3 of 4 nodes would run on DLA; segments: 1",
		trt.FP16: "2 of 4 nodes would run on DLA; segments: 1",
		trt.FP32: "0 of 4 nodes would run on DLA; segments: 0",
	} {
		if got := b.predict(precision).String(); got != want {
			t.Errorf("in %s: %s", precision, got)
		}
	}

	for range maxSegments {
		var branch builder
		branch.Outputs = values{branch.add("Relu", nil, joined)}
		joined = b.add("Relu", nil, b.add("If", attrs{"then_branch": &branch.Graph}, value()))
	}
	if got := b.predict(trt.FP16).String(); got != "18 of 52 nodes would run on DLA; segments: 17, where a core takes 16" {
		t.Errorf("with branches: %s", got)
	}
}
