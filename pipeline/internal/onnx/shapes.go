package onnx

import (
	"slices"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
)

// Families of operators, by how their result's shape follows from their inputs.
const (
	alike = ` Abs Acos Acosh Asin Asinh Atan Atanh BatchNormalization BitwiseNot Ceil Celu Clip Cos Cosh CumSum Elu Erf
		Exp Floor Gelu GroupNormalization HardSigmoid HardSwish Hardmax Identity InstanceNormalization LeakyRelu Log
		LogSoftmax LpNormalization LRN MeanVarianceNormalization Mish Neg Not PRelu Reciprocal Relu ReverseSequence
		RMSNormalization RotaryEmbedding Round Scatter ScatterElements ScatterND Selu Shrink Sigmoid Sign Sin Sinh
		Softmax Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu Trilu`
	broadcasting = " Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Max Mean Min Mod Mul Or Pow Sub Sum Xor"
	comparing    = " Equal Greater GreaterOrEqual Less LessOrEqual"
	reducing     = ` ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
		ReduceSumSquare`
)

var one = sym.Const(1)

var shapeRules = table(map[string]func(s site){
	alike + " Cast CastLike DequantizeLinear Dropout IsInf IsNaN LayerNormalization QuantizeLinear": func(s site) {
		s.set(0, s.shape(0))
	},
	broadcasting + comparing + " Where": func(s site) {
		var shape []sym.Expr
		for i := range s.Inputs {
			shape = broadcast(shape, s.shape(i))
		}
		s.set(0, shape)
	},
	reducing: func(s site) {
		if axes := s.list("axes", 1); len(axes) > 0 || s.int("noop_with_empty_axes", 0) == 0 {
			s.reduce(axes)
		}
	},
	"ArgMax ArgMin":   func(s site) { s.reduce([]int64{s.int("axis", 0)}) },
	"Shape":           func(s site) { s.set(0, sym.Consts(int64(len(s.shapePart())))) },
	"Size":            func(s site) { s.set(0, nil) },
	"Constant":        func(s site) { s.set(0, sym.Consts(s.Attrs["value"].(*Packed).Shape...)) },
	"ConstantOfShape": func(s site) { s.set(0, s.sizes(0)) },
	"Expand":          func(s site) { s.set(0, broadcast(s.shape(0), s.sizes(1))) },
	"GatherElements":  func(s site) { s.set(0, s.shape(1)) },
	"Range":           func(s site) { s.set(0, unknowns(1)) },
	"Gather": func(s site) {
		shape := s.shape(0)
		axis := s.axis(0, len(shape))
		s.set(0, slices.Concat(shape[:axis], s.shape(1), shape[axis+1:]))
	},
	"Flatten": func(s site) {
		shape := s.shape(0)
		axis := s.axis(1, len(shape))
		s.set(0, []sym.Expr{sym.Product(shape[:axis]), sym.Product(shape[axis:])})
	},
	"Gemm": func(s site) {
		s.set(0, []sym.Expr{s.shape(0)[s.int("transA", 0)], s.shape(1)[1-s.int("transB", 0)]})
	},
	"GlobalAveragePool GlobalLpPool GlobalMaxPool": func(s site) {
		shape := s.shape(0)
		s.set(0, append(shape[:2], slices.Repeat([]sym.Expr{one}, len(shape)-2)...))
	},
	"AveragePool Conv ConvTranspose MaxPool": site.window,
	"Concat":                                 site.concat, "If": site.branches, "MatMul": site.matMul, "Pad": site.pad, "Reshape": site.reshape,
	"Resize": site.resize, "Slice": site.slice, "Split": site.split, "Squeeze": site.squeeze,
	"Transpose": site.transpose, "Unsqueeze": site.unsqueeze,
})

func broadcast(a, b []sym.Expr) []sym.Expr {
	if len(a) < len(b) {
		a, b = b, a
	}
	for i, size := range b {
		_, known := size.Int()
		switch at := len(a) - len(b) + i; {
		case size.Is(1) || size.Equal(a[at]):
		case a[at].Is(1) || known:
			a[at] = size
		case len(a[at].Symbols()) > 0:
			a[at] = unknown()
		}
	}
	return a
}

// marks returns which of rank axes are listed.
func marks(axes []int64, rank int) []bool {
	marked := make([]bool, rank)
	for _, axis := range axes {
		marked[index(axis, rank)] = true
	}
	return marked
}

func (s site) reduce(axes []int64) {
	var shape []sym.Expr
	from := s.shape(0)
	for axis, reduced := range marks(axes, len(from)) {
		if !reduced && len(axes) > 0 {
			shape = append(shape, from[axis])
		} else if s.int("keepdims", 1) != 0 {
			shape = append(shape, one)
		}
	}
	s.set(0, shape)
}

func (s site) matMul() {
	a, b := s.shape(0), s.shape(1)
	rows, columns := a[max(len(a)-2, 0):len(a)-1], b[len(b)-min(len(b)-1, 1):]
	s.set(0, slices.Concat(broadcast(a[:max(len(a)-2, 0)], b[:max(len(b)-2, 0)]), rows, columns))
}

func (s site) window() {
	shape := s.shape(0)
	rank := len(shape) - 2
	kernel := sym.Consts(s.list("kernel_shape", len(s.Inputs))...)
	switch s.Op {
	case "Conv":
		shape[1], kernel = s.shape(1)[0], s.shape(1)[2:]
	case "ConvTranspose":
		shape[1], kernel = s.shape(1)[1].Times(s.int("group", 1)), s.shape(1)[2:]
	}
	at := func(name string, i int, otherwise int64) int64 {
		if values, ok := s.Attrs[name].([]int64); ok {
			return values[i]
		}
		return otherwise
	}
	padding, _ := s.Attrs["auto_pad"].(string)
	for i, size := range shape[2:] {
		stride, pads := at("strides", i, 1), at("pads", i, 0)+at("pads", rank+i, 0)
		span := kernel[i].Plus(-1).Times(at("dilations", i, 1)).Plus(1)
		switch {
		case padding != "" && padding != "NOTSET" || s.int("ceil_mode", 0) != 0 || s.Attrs["output_shape"] != nil:
			shape[2+i] = unknown()
		case s.Op == "ConvTranspose":
			shape[2+i] = size.Plus(-1).Times(stride).Add(span).Plus(at("output_padding", i, 0) - pads)
		default:
			shape[2+i] = size.Plus(pads).Sub(span).FloorDiv(sym.Const(stride)).Plus(1)
		}
	}
	s.set(0, shape)
	s.set(1, shape)
}

func (s site) branches() {
	then, otherwise := s.Attrs["then_branch"].(*network.Graph), s.Attrs["else_branch"].(*network.Graph)
	for i, a := range then.Outputs {
		if b := otherwise.Outputs[i]; !a.Unranked && !b.Unranked && len(a.Shape) == len(b.Shape) {
			shape := unknowns(len(a.Shape))
			for axis, size := range a.Shape {
				if size.Equal(b.Shape[axis]) {
					shape[axis] = size
				}
			}
			s.set(i, shape)
		}
	}
}
