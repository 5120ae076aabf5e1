package aten

import (
	"fmt"
	"math"
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

func pooling(r *registry) {
	const sliding = "(self, kernel_size, stride=[], padding=0, "
	for n := 1; n <= 3; n++ {
		named := func(signature string) string { return fmt.Sprintf(signature, n) }
		r.op(named("max_pool%dd"+sliding+"dilation=1, ceil_mode=False)"), firstResult(pool(n, maxPool)))
		r.ops(named("max_pool%dd_with_indices"+sliding+"dilation=1, ceil_mode=False)"), pool(n, maxPoolWithIndices))
		r.op(named("avg_pool%dd"+sliding+"ceil_mode=False, count_include_pad=True, divisor_override=None)"), firstResult(pool(n, averagePool)))
		r.ops(named("adaptive_max_pool%dd(self, output_size)"), pool(n, adaptiveMaxPool))
		r.op(named("adaptive_avg_pool%[1]dd|_adaptive_avg_pool%[1]dd(self, output_size)"), firstResult(pool(n, adaptiveAveragePool)))
	}
	r.op("max_unpool2d(self, indices, output_size)", maxUnpool)
	r.op("max_unpool3d(self, indices, output_size, stride, padding)", maxUnpool)
}

// pool makes a converter for n spatial axes out of one that needs a batch axis.
func pool(n int, convert func(b *Builder, a Args, x Value) []Value) func(*Builder, Args) []Value {
	return func(b *Builder, a Args) []Value {
		x, restore := batched(b, a.Tensor("self"), n)
		results := convert(b, a, x)
		for i, result := range results {
			results[i] = restore(result)
		}
		return results
	}
}

// poolWindow reads a pool's window. Runtimes disagree on ceil_mode, so it becomes the padding at the end that
// admits a last window which is cut short, but none that starts outside the input.
func poolWindow(a Args, x Value) window {
	n := x.Rank() - 2
	w := window{kernel: perAxis(a, "kernel_size", n, 1), dilation: perAxis(a, "dilation", n, 1), before: perAxis(a, "padding", n, 0)}
	w.stride, w.after = w.kernel, slices.Clone(w.before)
	if len(a.Ints("stride")) > 0 {
		w.stride = perAxis(a, "stride", n, 1)
	}
	for i, padding := range w.before {
		if padding > w.span(i)/2 {
			fault.Raise("the padding %d is more than half of the window", padding)
		}
		if !a.Bool("ceil_mode") {
			continue
		}
		w.after[i] = min(padding+w.stride[i]-1, w.span(i)-1)
		if size, known := x.Shape[2+i].Int(); known {
			unused := (size + padding + w.after[i] - w.span(i)) % w.stride[i]
			w.after[i] = max(padding, w.after[i]-max(unused, 0))
		}
	}
	return w
}

// dynamicKernelAxes returns the axes that a pool reduces, if its kernel is dynamic and along each axis is 1 or the
// whole size, as in avg_pool2d(x, x.shape[2:]).
func dynamicKernelAxes(a Args, x Value) []int {
	kernel, n := a.Sizes("kernel_size"), x.Rank()-2
	isPlain := slices.Max(perAxis(a, "padding", n, 0)) == 0 && slices.Max(perAxis(a, "dilation", n, 1)) == 1 && !a.Has("divisor_override")
	if _, isFixed := sym.Ints(kernel); isFixed || !isPlain {
		return nil
	}
	var axes []int
	for i, size := range x.Shape[2:] {
		switch width, strides := kernel[i%len(kernel)], a.Sizes("stride"); {
		case width.Equal(size):
			axes = append(axes, 2+i)
		case !width.Is(1) || len(strides) > 0 && !strides[i%len(strides)].Is(1):
			return nil
		}
	}
	return axes
}

func maxPool(b *Builder, a Args, x Value) []Value {
	if axes := dynamicKernelAxes(a, x); axes != nil {
		return []Value{b.Greatest(x, axes, true)}
	}
	w := poolWindow(a, x)
	if w.isDilated() || !x.DType.IsFloat() {
		return greatestOfTaps(b, x, w.taps(b, x))[:1]
	}
	return []Value{b.Emit("MaxPool", x.DType, w.shape(x), w.attrs(), x)}
}

func maxPoolWithIndices(b *Builder, a Args, x Value) []Value {
	return append(maxPool(b, a, x), greatestOfTaps(b, x, poolWindow(a, x).taps(b, x))[1])
}

func averagePool(b *Builder, a Args, x Value) []Value {
	if axes := dynamicKernelAxes(a, floatsOnly(x)); axes != nil {
		return []Value{b.Mean(x, axes, true)}
	}
	w := poolWindow(a, x)
	shape, isWhole := w.shape(x), slices.Equal(w.before, w.after)
	countsPadding := a.Bool("count_include_pad") || a.Has("divisor_override")
	var mean Value
	if attrs := w.attrs(); isWhole {
		if countsPadding {
			attrs["count_include_pad"] = int64(1)
		}
		mean = b.Emit("AveragePool", x.DType, shape, attrs, x)
	} else {
		delete(attrs, "pads")
		mean = b.Emit("AveragePool", x.DType, shape, attrs, padLastAxes(b, x, w.before, w.after))
	}
	switch {
	case a.Has("divisor_override"):
		mean = b.Mul(mean, float64(tensor.Count(w.kernel))/a.Float("divisor_override"))
	case !isWhole:
		mean = b.Div(mean, b.Cast(w.countedShare(b, x, countsPadding), x.DType))
	}
	return []Value{mean}
}

// countedShare returns how much of the window an average counts, at each of its places.
func (w window) countedShare(b *Builder, x Value, countsPadding bool) Value {
	share := build.Operand(1)
	for i, places := range w.shape(x)[2:] {
		var margin int64
		if countsPadding {
			margin = w.before[i]
		}
		start := b.Sub(b.Mul(b.Iota(places), w.stride[i]), w.before[i])
		count := b.Sub(b.Min(b.Add(start, w.kernel[i]), x.Shape[2+i].Plus(margin)), b.Max(start, -margin))
		share = b.Mul(share, alongAxis(b, b.Div(count, w.kernel[i]), 2+i, x.Rank()))
	}
	return share
}

func adaptiveMaxPool(b *Builder, a Args, x Value) []Value {
	sizes := adaptiveSizes(a, x)
	all := make([]taps, len(sizes))
	for i, size := range sizes {
		all[i] = adaptiveTaps(b, x.Shape[2+i], size)
	}
	results := greatestOfTaps(b, x, all)
	if sym.Product(sizes).Is(1) {
		results[0] = b.Greatest(x, x.AllAxes()[2:], true)
	} else if w, ok := evenWindow(x, sizes); ok && x.DType.IsFloat() {
		results[0] = b.Emit("MaxPool", x.DType, w.shape(x), w.attrs(), x)
	}
	return results
}

func adaptiveAveragePool(b *Builder, a Args, x Value) []Value {
	sizes := adaptiveSizes(a, floatsOnly(x))
	whole := slices.DeleteFunc(x.AllAxes()[2:], func(axis int) bool { return !sizes[axis-2].Is(1) })
	x = b.Mean(x, whole, true)
	if w, ok := evenWindow(x, sizes); ok && tensor.Count(w.kernel) > 1 {
		return []Value{b.Emit("AveragePool", x.DType, w.shape(x), w.attrs(), x)}
	}
	for i, size := range sizes {
		if axis := 2 + i; !size.Equal(x.Shape[axis]) {
			t := adaptiveTaps(b, x.Shape[axis], size)
			share := b.Mean(b.Cast(t.valid, x.DType), []int{1}, false)
			x = b.Div(b.Mean(t.take(b, x, axis, 0), []int{axis + 1}, false), alongAxis(b, share, axis, x.Rank()))
		}
	}
	return []Value{x}
}

func adaptiveSizes(a Args, x Value) []Size {
	sizes := a.Sizes("output_size")
	if len(sizes) == 1 {
		return slices.Repeat(sizes, x.Rank()-2)
	}
	if len(sizes) != x.Rank()-2 {
		fault.Raise("output_size must have %d entries, not %d", x.Rank()-2, len(sizes))
	}
	return sizes
}

// evenWindow returns the window that pools x to the given sizes, if they divide its own.
func evenWindow(x Value, sizes []Size) (window, bool) {
	const maxVolume = 100_000 // TensorRT's limit
	kernel, none := make([]int64, len(sizes)), make([]int64, len(sizes))
	for i, size := range sizes {
		if kernel[i], _ = x.Shape[2+i].FloorDiv(size).Int(); kernel[i] == 0 || !size.Times(kernel[i]).Equal(x.Shape[2+i]) {
			return window{}, false
		}
	}
	return window{kernel, kernel, slices.Repeat([]int64{1}, len(sizes)), none, none}, tensor.Count(kernel) < maxVolume
}

// greatestOfTaps returns the maximum of each window, and its first position among all spatial ones.
func greatestOfTaps(b *Builder, x Value, all []taps) []Value {
	const nowhere = math.MaxInt32
	var lowest any = math.Inf(-1)
	if !x.DType.IsFloat() {
		lowest, _ = build.IntRange(x.DType)
	}
	position := b.Cast(b.Iota(sym.Product(x.Shape[2:])), tensor.Int32)
	position = b.Reshape(position, slices.Concat(sym.Consts(1, 1), x.Shape[2:]))
	for i, t := range all {
		axis, within := 2+i, []int{3 + i}
		candidates := t.take(b, x, axis, lowest)
		greatest := b.Greatest(candidates, within, true)
		position = b.Least(b.Where(b.Less(candidates, greatest), nowhere, t.take(b, position, axis, nowhere)), within, false)
		x = b.Squeeze(greatest, axis+1)
	}
	return []Value{x, b.Cast(position, tensor.Int64)}
}

func maxUnpool(b *Builder, a Args) Value {
	x, sizes := a.Tensor("self"), a.Sizes("output_size")
	planes := x.Shape[:x.Rank()-len(sizes)]
	rows := []Size{sym.Product(planes), sym.Product(x.Shape[len(planes):])}
	zeros := b.Full(x.DType, []Size{rows[0], sym.Product(sizes)}, 0)
	y := b.Emit("ScatterElements", x.DType, zeros.Shape, network.Attrs{"axis": int64(1)}, zeros, b.Reshape(a.Tensor("indices"), rows), b.Reshape(x, rows))
	return b.Reshape(y, slices.Concat(planes, sizes))
}
