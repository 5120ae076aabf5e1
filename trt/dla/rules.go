package dla

import (
	"cmp"
	"slices"

	"torchkiln/pipeline/network"
	"torchkiln/trt"
)

// rules has each operator that DLA knows. A rule returns the first limit that a layer breaks, or nothing.
var rules = map[string]func(layer) string{
	"Conv": convolution, "ConvTranspose": deconvolution, "MatMul": matrixProduct, "Gemm": matrixProduct,

	"MaxPool": pooling, "AveragePool": pooling,
	"GlobalAveragePool": globalPooling, "GlobalMaxPool": globalPooling, "ReduceMean": reduction, "ReduceMax": reduction,

	"Relu": always, "Sigmoid": always, "Tanh": always, "LeakyRelu": always, "Abs": always,
	"PRelu": constantParameters, "Clip": clip, "BatchNormalization": constantParameters,

	"Add": always, "Sub": always, "Mul": always, "Max": always, "Min": always, "Div": always, "Pow": always,
	"Equal": comparison, "Greater": comparison, "Less": comparison,

	"Concat": concatenation, "LRN": responseNormalisation, "Softmax": softmax, "Resize": resize, "Slice": slice,
	"Reshape": constantParameters, "Squeeze": constantParameters, "Unsqueeze": constantParameters,
	"Flatten": always, "Transpose": always,
}

func always(layer) string { return "" }

func constantParameters(l layer) string {
	varies := func(v *network.Value) bool { return !l.constant(v) }
	return require(!slices.ContainsFunc(l.Inputs[1:], varies), "DLA needs all but the first input of "+l.Op+" constant")
}

func planar(l layer) string {
	return require(len(l.shape(0)) == 4, "DLA has "+l.Op+" only in two dimensions")
}

func matrixProduct(l layer) string {
	return require(l.constant(l.input(1)), "DLA multiplies only by a constant matrix")
}

func convolution(l layer) string {
	if broken := cmp.Or(planar(l), constantParameters(l)); broken != "" {
		return broken
	}
	kernel, pads := l.kernel(), l.ints("pads", 0, 0, 0, 0)
	underKernel := true
	for i, pad := range pads {
		underKernel = underKernel && (len(kernel) != 2 || pad < kernel[i%2])
	}
	return cmp.Or(
		within("the kernel", kernel, 1, 32),
		within("the stride", l.ints("strides"), 1, 8),
		within("the dilation", l.ints("dilations"), 1, 32),
		within("the padding", pads, 0, 31),
		require(underKernel, "the padding must be smaller than the kernel"))
}

func deconvolution(l layer) string {
	long := func(sizes []int64) bool {
		return len(sizes) == 2 && slices.Min(sizes) == 1 && slices.Contains([]int64{64, 96, 128}, slices.Max(sizes))
	}
	limited := func(name string, sizes []int64) string {
		if long(sizes) {
			return ""
		}
		return within(name, sizes, 1, 32)
	}
	return cmp.Or(planar(l), constantParameters(l),
		within("the padding", slices.Concat(l.ints("pads"), l.ints("output_padding")), 0, 0),
		within("the number of groups", l.ints("group"), 1, 1),
		within("the dilation", l.ints("dilations"), 1, 1),
		limited("the kernel", l.kernel()), limited("the stride", l.ints("strides")))
}

func pooling(l layer) string {
	return cmp.Or(planar(l),
		within("the window", l.ints("kernel_shape"), 1, 8),
		within("the stride", l.ints("strides"), 1, 16),
		within("the padding", l.ints("pads"), 0, 7),
		within("the dilation", l.ints("dilations"), 1, 1))
}

func globalPooling(l layer) string {
	if broken := planar(l); broken != "" {
		return broken
	}
	return within("the window", l.shape(0)[2:], 1, 8)
}

// reduction lets pass what is a pooling of the whole image, which TensorRT makes of it.
func reduction(l layer) string {
	axes := l.axes(l.ints("axes", l.values(1)...))
	slices.Sort(axes)
	return cmp.Or(require(len(l.shape(0)) == 4 && slices.Equal(axes, []int64{2, 3}), "DLA reduces only over height and width together"),
		globalPooling(l))
}

func clip(l layer) string {
	low := l.floats(1)
	if attribute, ok := l.Attrs["min"].(float32); ok {
		low = []float64{float64(attribute)}
	}
	return cmp.Or(constantParameters(l), require(slices.Equal(low, []float64{0}), "DLA clips only from 0 upwards"))
}

func isComparison(n *network.Node) bool {
	return n.Op == "Equal" || n.Op == "Greater" || n.Op == "Less"
}

func comparison(l layer) string {
	users := l.users[l.Outputs[0]]
	cast := len(users) > 0 && !slices.ContainsFunc(users, func(n *network.Node) bool { return n.Op != "Cast" })
	return cmp.Or(require(l.precision == trt.INT8, "DLA compares only in int8"),
		require(cast, "the result of a comparison must be cast at once"))
}

func concatenation(l layer) string {
	channels := int64(len(l.shape(0)) - 3)
	return require(slices.Equal(l.axes(l.ints("axis")), []int64{channels}), "DLA concatenates only along the channels")
}

func responseNormalisation(l layer) string {
	return require(slices.Contains([]int64{3, 5, 7, 9}, cmp.Or(l.ints("size")...)), "the window must be 3, 5, 7 or 9")
}

func softmax(l layer) string {
	shape, axis := l.shape(0), int(cmp.Or(l.axes(l.ints("axis", -1))...))
	if axis < max(len(shape)-3, 1) || axis >= len(shape) {
		return "DLA has no softmax over the batch"
	}
	if product(shape[max(len(shape)-3, 1):]) == shape[axis] {
		return "" // The general limit on a dimension holds.
	}
	return within("the length", shape[axis:axis+1], 1, 1024)
}

func resize(l layer) string {
	if broken := cmp.Or(planar(l), constantParameters(l)); broken != "" {
		return broken
	}
	from, to := l.shape(0), shapeOf(l.Outputs[0])
	if len(to) != 4 || !slices.Equal(from[:2], to[:2]) || to[2]%from[2] != 0 || to[3]%from[3] != 0 {
		return "DLA scales only height and width, by whole numbers"
	}
	scales := []int64{to[2] / from[2], to[3] / from[3]}
	coordinates := l.text("coordinate_transformation_mode", "half_pixel")
	switch l.text("mode", "nearest") {
	case "nearest":
		return cmp.Or(within("the scale", scales, 1, 32), require(coordinates != "align_corners", "DLA does not align corners"))
	case "linear":
		return cmp.Or(within("the scale", scales, 1, 4),
			require(coordinates == "half_pixel" || coordinates == "pytorch_half_pixel", "DLA interpolates only with half-pixel coordinates"))
	}
	return "DLA resizes only by nearest or linear"
}

func slice(l layer) string {
	from, to := l.shape(0), shapeOf(l.Outputs[0])
	if len(from) != 4 || len(to) != 4 {
		return "DLA slices only tensors of four dimensions"
	}
	return cmp.Or(constantParameters(l), within("the step", l.values(4), 1, 1),
		require(from[0] == to[0], "DLA does not slice along the batch"))
}
