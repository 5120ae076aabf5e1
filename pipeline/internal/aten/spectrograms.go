package aten

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

func spectrograms(r *registry) {
	const framed = "(self, n_fft, hop_length=None, win_length=None, window=None, "
	r.add("stft"+framed+"normalized=False, onesided=None, return_complex=None, align_to_window=None)", Overload{Complex: true, convert: stft})
	r.add("istft"+framed+"center=True, normalized=False, onesided=None, length=None, return_complex=False)", Overload{Complex: true, convert: istft})
}

// framing returns the length of a frame, the distance between frames, and the window at the length of a frame.
func framing(b *Builder, a Args, dtype tensor.DType) (n, hop Size, window Value) {
	n = sym.Const(a.Int("n_fft"))
	length := a.SizeOr("win_length", n)
	if window = b.Full(dtype, []Size{length}, 1); a.Has("window") {
		window = b.Cast(a.Tensor("window"), dtype)
	}
	if a.Bool("align_to_window") {
		fault.Raise("align_to_window is not supported; pad the signal instead")
	}
	before := n.Sub(length).FloorDiv(sym.Const(2))
	window = padWith(b, window, []Size{before, n.Sub(length).Sub(before)}, "constant", 0)
	return n, a.SizeOr("hop_length", n.FloorDiv(sym.Const(4))), window
}

func stft(b *Builder, a Args) []Value {
	x := floatsOnly(a.Tensor("self"))
	n, hop, window := framing(b, a, x.DType)
	axis := x.Rank() - 1
	starts := b.Mul(b.Iota(x.Shape[axis].Sub(n).FloorDiv(hop).Plus(1)), hop)
	frames := b.Mul(b.Gather(x, axis, b.Add(b.Unsqueeze(starts, 1), b.Iota(n))), window)
	t := transform{fromReal: !a.Has("onesided") || a.Bool("onesided")}
	z := t.along(b, pair{re: frames}, axis+1, n, a.Float("normalized")/2)
	parts := z.each(func(x Value) Value { return b.Transpose(x, axis, axis+1) }).values(b)
	if a.Bool("return_complex") {
		return parts
	}
	return []Value{b.Stack(parts, axis+2)}
}

func istft(b *Builder, a Args) []Value {
	if a.Bool("return_complex") {
		fault.Raise("a complex signal is not supported")
	}
	z := a.pair("self")
	n, hop, window := framing(b, a, z.re.DType)
	axis := z.re.Axis(-2)
	z = z.each(func(x Value) Value { return b.Transpose(x, axis, axis+1) })
	frames := transform{inverse: true, toReal: true}.along(b, z, axis+1, n, 1-a.Float("normalized")/2).re
	signal := overlapAndAdd(b, b.Mul(frames, window), hop)
	envelope := overlapAndAdd(b, b.Expand(b.Mul(window, window), frames.Shape[axis:]), hop)

	start, total := sym.Const(0), frames.Shape[axis].Plus(-1).Mul(hop).Add(n)
	if a.Bool("center") {
		start = n.FloorDiv(sym.Const(2))
	}
	length := a.SizeOr("length", total.Sub(start.Times(2)))
	covered := length.Min(total.Sub(start))
	signal = b.Div(b.Narrow(signal, axis, start, covered), b.Narrow(envelope, 0, start, covered))
	return []Value{padWith(b, signal, []Size{{}, length.Sub(covered)}, "constant", 0)}
}

// overlapAndAdd sums frames that start a hop apart, and fills the result up to a whole number of hops.
func overlapAndAdd(b *Builder, frames Value, hop Size) Value {
	last := frames.Rank() - 1
	pieces, known := frames.Shape[last].Add(hop).Plus(-1).FloorDiv(hop).Int()
	if !known {
		notFixed("hop_length")
	}
	frames = padWith(b, frames, []Size{{}, hop.Times(pieces).Sub(frames.Shape[last])}, "constant", 0)
	sum := build.Operand(0)
	for i := range pieces {
		piece := b.Narrow(frames, last, hop.Times(i), hop)
		sum = b.Add(sum, padWith(b, piece, sym.Consts(0, 0, i, pieces-1-i), "constant", 0))
	}
	return b.Reshape(sum, slices.Concat(sum.Shape[:last-1], []Size{sym.Product(sum.Shape[last-1:])}))
}
