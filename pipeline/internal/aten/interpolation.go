package aten

import (
	"math"

	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// A filter gives an entry's weight from its distance to a result, which is never negative.
type filter func(b *Builder, distance Value) Value

func triangleFilter(b *Builder, distance Value) Value { return b.Max(b.Sub(1, distance), 0) }

// cubicFilter is Keys' cubic convolution.
func cubicFilter(a float64) filter {
	return func(b *Builder, d Value) Value {
		near := b.Add(b.Mul(b.Sub(b.Mul(d, a+2), a+3), b.Mul(d, d)), 1)
		pastEnd := b.Min(b.Sub(d, 2), 0)
		return b.Where(b.Less(d, 1), near, b.Mul(b.Mul(b.Sub(d, 1), a), b.Mul(pastEnd, pastEnd)))
	}
}

// around returns, along a new last axis, the entries up to a radius from each place, and their weights.
func (f filter) around(b *Builder, places Value, radius int64) (index, weights Value) {
	places = b.Unsqueeze(places, places.Rank())
	entries := b.Add(b.Floor(places), b.Add(b.Iota(sym.Const(2*radius)), 1-radius))
	return b.Cast(entries, tensor.Int64), f(b, b.Abs(b.Sub(places, entries)))
}

// weightedSum adds up the taps that an axis of x has been replaced by.
func weightedSum(b *Builder, taken Value, axis int, weights Value) Value {
	return b.Sum(b.Mul(taken, alongAxis(b, weights, axis, taken.Rank())), []int{axis + 1}, false)
}

func resizeNearest(b *Builder, x Value, s stretch) Value {
	index := b.Cast(s.steps(b, 0), tensor.Int64)
	if len(s.result) == 2 && !s.followsSizes() {
		// For a small image, PyTorch's CPU kernel ignores a scale factor that leaves a size the same or doubles it.
		const small = 128
		isSimple := b.And(b.LessOrEqual(s.result[0].Add(s.result[1]), small), b.Or(b.Equal(s.to, s.from), b.Equal(s.to, s.from.Times(2))))
		index = b.Where(isSimple, b.TruncDiv(b.Mul(b.Iota(s.to), s.from), s.to), index)
	}
	return gatherClamped(b, x, s.axis, index)
}

func resizeNearestExact(b *Builder, x Value, s stretch) Value {
	return gatherClamped(b, x, s.axis, b.Cast(s.steps(b, 0.5), tensor.Int64))
}

func resizeLinear(b *Builder, x Value, s stretch) Value {
	if s.from.Equal(s.to) {
		return x
	}
	index, weights := filter(triangleFilter).around(b, s.unlessSame(b, s.places(b)), 1)
	return weightedSum(b, gatherClamped(b, x, s.axis, index), s.axis, weights)
}

func resizeCubic(b *Builder, x Value, s stretch) Value {
	index, weights := cubicFilter(-0.75).around(b, s.places(b), 2)
	return weightedSum(b, gatherClamped(b, x, s.axis, index), s.axis, weights)
}

// resizeAntialiased widens a filter of the given radius by as much as the axis shrinks.
func resizeAntialiased(radius int64, f filter) func(*Builder, Value, stretch) Value {
	return func(b *Builder, x Value, s stretch) Value {
		if s.from.Equal(s.to) {
			return x
		}
		width := b.Max(s.step(b), 1)
		centres := b.Unsqueeze(s.unlessSame(b, b.Sub(s.steps(b, 0.5), 0.5)), 1)
		first := b.Add(b.Floor(b.Sub(centres, b.Mul(width, radius))), 1)
		entries := b.Add(first, b.Iota(s.widestStep().Times(2*radius)))
		index := b.Cast(entries, tensor.Int64)
		weights := f(b, b.Div(b.Abs(b.Sub(entries, centres)), b.Where(b.Equal(s.from, s.to), 1, width)))
		weights = b.Where(isWithin(b, index, s.from), weights, 0)
		total := b.Sum(weights, []int{1}, true)
		weights = b.Div(weights, b.Where(b.Equal(total, 0), 1, total))
		return weightedSum(b, gatherClamped(b, x, s.axis, index), s.axis, weights)
	}
}

// widestStep is a whole number that is at least the step, and at least 1.
func (s stretch) widestStep() Size {
	switch {
	case s.aligned:
		return s.from.CeilDiv(s.to.Plus(-1).Max(sym.Const(1)))
	case s.factor > 0:
		return sym.Const(int64(math.Ceil(1 / s.factor)))
	default:
		return s.from.CeilDiv(s.to)
	}
}
