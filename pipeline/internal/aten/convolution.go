package aten

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/sym"
)

func convolutions(r *registry) {
	r.op("conv1d|conv2d|conv3d|_convolution_mode(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)", convolution)
	r.op("conv_transpose1d|conv_transpose2d|conv_transpose3d(input, weight, bias=None, stride=1, padding=0, "+
		"output_padding=0, groups=1, dilation=1)", transposedConvolution)
	r.op("convolution|_convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups, "+
		"benchmark=False, deterministic=False, cudnn_enabled=True, allow_tf32=True)", eitherConvolution)
	r.op("conv_tbc(self, weight, bias, pad=0)", timeFirstConvolution)
}

func eitherConvolution(b *Builder, a Args) Value {
	if a.Bool("transposed") {
		return transposedConvolution(b, a)
	}
	return convolution(b, a)
}

func convolution(b *Builder, a Args) Value {
	weight := a.Tensor("weight")
	w := filterWindow(a, weight)
	x, restore := batched(b, a.Tensor("input"), len(w.kernel))
	return restore(convolve(b, x, weight, a.Tensor("bias"), w, a.Int("groups")))
}

func timeFirstConvolution(b *Builder, a Args) Value {
	x, weight := b.Permute(a.Tensor("self"), 1, 2, 0), b.Permute(a.Tensor("weight"), 2, 1, 0)
	w := filterWindow(a, weight)
	w.before, w.after = a.Ints("pad"), a.Ints("pad")
	return b.Permute(convolve(b, x, weight, a.Tensor("bias"), w, 1), 2, 0, 1)
}

func convolve(b *Builder, x, weight, bias Value, w window, groups int64) Value {
	build.Same(x.Shape[1], weight.Shape[1].Times(groups), "the channels of the input and of the weight")
	shape := w.shape(x)
	shape[1] = weight.Shape[0]
	return emitConvolution(b, "Conv", shape, x, weight, bias, w, groups)
}

// filterWindow reads the window of a convolution, whose padding may be "same" or "valid".
func filterWindow(a Args, weight Value) window {
	n := weight.Rank() - 2
	if n < 1 || n > 3 {
		fault.Raise("the weight must have 3 to 5 dimensions, but has the shape %s", sym.Format(weight.Shape))
	}
	w := window{stride: perAxis(a, "stride", n, 1), dilation: perAxis(a, "dilation", n, 1), before: make([]int64, n), after: make([]int64, n)}
	for i := range n {
		w.kernel = append(w.kernel, weight.Static(2+i))
	}
	switch a.raw("padding") {
	case "valid":
	case "same":
		for i := range n {
			w.before[i], w.after[i] = (w.span(i)-1)/2, w.span(i)/2
		}
	default:
		w.before, w.after = perAxis(a, "padding", n, 0), perAxis(a, "padding", n, 0)
	}
	return w
}

func transposedConvolution(b *Builder, a Args) Value {
	weight, bias, groups := a.Tensor("weight"), a.Tensor("bias"), a.Int("groups")
	w := filterWindow(a, weight)
	n := len(w.kernel)
	x, restore := batched(b, a.Tensor("input"), n)
	build.Same(x.Shape[1], weight.Shape[0], "the channels of the input and of the weight")
	if w.isDilated() && slices.Max(w.stride) > 1 {
		weight, w = undilate(b, weight, w) // TensorRT cannot do both
	}
	// Padding cuts the result. Output padding gives back what was cut at the end, and then adds zeros.
	shape, zeros := x.ShapeWith(1, weight.Shape[1].Times(groups)), make([]int64, n)
	for i, extra := range perAxis(a, "output_padding", n, 0) {
		w.after[i], zeros[i] = max(w.after[i]-extra, 0), max(extra-w.after[i], 0)
		shape[2+i] = shape[2+i].Plus(-1).Times(w.stride[i]).Plus(w.span(i) - w.before[i] - w.after[i])
	}
	if slices.Max(zeros) == 0 {
		return restore(emitConvolution(b, "ConvTranspose", shape, x, weight, bias, w, groups))
	}
	y := padLastAxes(b, emitConvolution(b, "ConvTranspose", shape, x, weight, nil, w, groups), make([]int64, n), zeros)
	return restore(scaleChannels(b, y, nil, bias))
}

// undilate fills the gaps of a dilated kernel with zeros.
func undilate(b *Builder, weight Value, w window) (Value, window) {
	for i, dilation := range w.dilation {
		axis, span := 2+i, w.span(i)
		gaps := make([]int64, weight.Rank()-axis)
		gaps[0] = dilation - 1
		spread := padLastAxes(b, b.Unsqueeze(weight, axis+1), make([]int64, len(gaps)), gaps)
		spread = b.Reshape(spread, weight.ShapeWith(axis, weight.Shape[axis].Times(dilation)))
		weight, w.kernel[i], w.dilation[i] = b.Narrow(spread, axis, sym.Const(0), sym.Const(span)), span, 1
	}
	return weight, w
}

func emitConvolution(b *Builder, op string, shape []Size, x, weight, bias Value, w window, groups int64) Value {
	if _, isFixed := sym.Ints(weight.Shape); isFixed && weight.DependsOnData() { // TensorRT must see that it is fixed
		weight = native(b, "Reshape", weight, nil, build.Sizes(weight.Shape...))
	}
	attrs, inputs := w.attrs(), []Value{floatsOnly(x), b.Cast(weight, x.DType)}
	attrs["group"] = groups
	if bias != nil {
		inputs = append(inputs, b.Cast(bias, x.DType))
	}
	return b.Emit(op, x.DType, shape, attrs, inputs...)
}
