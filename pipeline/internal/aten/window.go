package aten

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// A window slides over the spatial axes, which follow batch and channels. Each field has one entry an axis.
type window struct {
	kernel, stride, dilation []int64
	before, after            []int64 // padding
}

// span is the distance that the window covers, gaps included.
func (w window) span(i int) int64 { return (w.kernel[i]-1)*w.dilation[i] + 1 }

func (w window) isDilated() bool { return slices.Max(w.dilation) > 1 }

// shape is that of x with one entry for each place of the window.
func (w window) shape(x Value) []Size {
	shape := slices.Clone(x.Shape)
	for i, size := range x.Shape[2:] {
		room := size.Plus(w.before[i] + w.after[i] - w.span(i))
		if room.Less(sym.Const(0)) {
			fault.Raise("a window of %d does not fit into a dimension of size %s; check the inputs' shapes", w.span(i), size)
		}
		shape[2+i] = room.FloorDiv(sym.Const(w.stride[i])).Plus(1)
	}
	return shape
}

func (w window) attrs() network.Attrs {
	attrs := network.Attrs{"kernel_shape": w.kernel, "strides": w.stride, "pads": slices.Concat(w.before, w.after)}
	if w.isDilated() {
		attrs["dilations"] = w.dilation
	}
	return attrs
}

// perAxis returns an argument that has one entry for each of n axes, or one for all. None and [] mean least.
func perAxis(a Args, name string, n int, least int64) []int64 {
	values := a.Ints(name)
	if len(values) == 0 {
		values = []int64{least}
	}
	if len(values) == 1 {
		values = slices.Repeat(values, n)
	}
	if len(values) != n || slices.Min(values) < least {
		fault.Raise("%s must be %d numbers of at least %d, not %v", name, n, least, values)
	}
	return values
}

// batched gives an input with n spatial axes the batch axis that it may lack. restore takes it from a result again.
func batched(b *Builder, input Value, n int) (x Value, restore func(Value) Value) {
	if input.Rank() == n+1 {
		return b.Unsqueeze(input, 0), func(y Value) Value { return b.Squeeze(y, 0) }
	}
	if input.Rank() != n+2 {
		fault.Raise("the input must have %d or %d dimensions, but has the shape %s", n+1, n+2, sym.Format(input.Shape))
	}
	return input, Value.Copy
}

// alongAxis reshapes x so that, broadcast to a tensor of the given rank, its first axis meets that axis.
func alongAxis(b *Builder, x Value, axis, rank int) Value {
	return b.Reshape(x, slices.Concat(x.Shape, slices.Repeat(sym.Consts(1), rank-axis-x.Rank())))
}

// padLastAxes adds zeros at both ends of as many of the last axes as there are amounts.
func padLastAxes(b *Builder, x Value, before, after []int64) Value {
	shape, untouched := slices.Clone(x.Shape), make([]int64, x.Rank()-len(before))
	for i := range before {
		shape[len(untouched)+i] = shape[len(untouched)+i].Plus(before[i] + after[i])
	}
	if build.SameShape(shape, x.Shape) {
		return x
	}
	return b.Emit("Pad", x.DType, shape, nil, x, build.Vector(tensor.Int64, slices.Concat(untouched, before, untouched, after)...))
}

// floatsOnly returns x, which must be a tensor of floats.
func floatsOnly(x Value) Value {
	if !x.DType.IsFloat() {
		fault.Raise("TensorRT does this only with floats, not with %s; convert the input with float()", x.DType)
	}
	return x
}
