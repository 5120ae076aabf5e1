package aten

import "torchkiln/pipeline/sym"

// taps are the entries along one axis that each entry of a result is made from. They spell, an axis at a time, the
// pools and resizings that TensorRT lacks.
type taps struct {
	index Value // [results, taps]; may lie outside the axis
	valid Value // which of them count
}

// take replaces an axis of x by the two of the taps, with fill for those that do not count.
func (t taps) take(b *Builder, x Value, axis int, fill any) Value {
	return b.Where(alongAxis(b, t.valid, axis, x.Rank()+1), gatherClamped(b, x, axis, t.index), fill)
}

// gatherClamped is Gather with the nearest entry for an index that lies outside.
func gatherClamped(b *Builder, x Value, axis int, index Value) Value {
	return b.Gather(x, axis, b.Min(b.Max(index, 0), x.Shape[axis].Plus(-1)))
}

func isWithin(b *Builder, index Value, size Size) Value {
	return b.And(b.LessOrEqual(0, index), b.Less(index, size))
}

// taps returns those of each spatial axis of x.
func (w window) taps(b *Builder, x Value) []taps {
	all := make([]taps, len(w.kernel))
	for i, places := range w.shape(x)[2:] {
		start := b.Sub(b.Mul(b.Iota(places), w.stride[i]), w.before[i])
		index := b.Add(b.Unsqueeze(start, 1), b.Mul(b.Iota(sym.Const(w.kernel[i])), w.dilation[i]))
		all[i] = taps{index, isWithin(b, index, x.Shape[2+i])}
	}
	return all
}

// adaptiveTaps gives result i the entries from floor(i * from / to) up to ceil((i + 1) * from / to).
func adaptiveTaps(b *Builder, from, to Size) taps {
	longest := from.CeilDiv(to).Add(from.Mod(to).Min(sym.Const(1)))
	scaled := b.Unsqueeze(b.Mul(b.Iota(to), from), 1)
	index := b.Add(b.TruncDiv(scaled, to), b.Iota(longest))
	return taps{index, b.Less(b.Mul(index, to), b.Add(scaled, from))}
}
