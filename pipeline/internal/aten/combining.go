package aten

import (
	"math"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// combineAt is torch.scatter_reduce for an index of src's rank that broadcasts to it; one outside x is skipped.
// TensorRT-RTX has no such scatter, so every entry of the axis looks through the whole index for its own updates.
func combineAt(b *Builder, x Value, axis int, index, src Value, how string, withSelf bool) Value {
	if x.DType == tensor.Bool {
		return b.Cast(combineAt(b, b.Cast(x, tensor.Int32), axis, index, b.Cast(src, tensor.Int32), how, withSelf), tensor.Bool)
	}
	if src.Len().Is(0) {
		return x
	}
	index = b.Expand(index, index.ShapeWith(axis, src.Shape[axis]))
	hits := b.Equal(b.Along(b.Iota(x.Shape[axis]), axis, x.Rank()+1), b.Unsqueeze(index, axis))
	count := b.Sum(b.Cast(hits, tensor.Int32), []int{axis + 1}, false)
	result, join := reduceHits(b, hits, src, axis, how)
	if withSelf {
		result, count = join(x, result), b.Add(count, 1)
	}
	if divisor := b.Cast(b.Max(count, 1), x.DType); how == "mean" && x.DType.IsFloat() {
		result = b.Div(result, divisor)
	} else if how == "mean" {
		result = b.FloorDiv(result, divisor)
	}
	if withSelf {
		return result
	}
	return b.Where(b.Greater(count, 0), result, x)
}

// reduceHits reduces, for each entry along an axis of hits, the updates that it marks along the next. It also
// returns the reduction of two operands.
func reduceHits(b *Builder, hits, src Value, axis int, how string) (Value, func(x, y any) Value) {
	over := []int{axis + 1}
	marked := func(neutral any) Value { return b.Where(hits, b.Unsqueeze(src, axis), b.Cast(neutral, src.DType)) }
	var lowest, highest any = math.Inf(-1), math.Inf(1)
	if src.DType.IsInt() {
		lowest, highest = build.IntRange(src.DType)
	}
	// Whether a maximum or minimum passes on NaN differs between runtimes.
	keepNaN := func(result Value) Value {
		if src.DType.IsInt() {
			return result
		}
		return b.Where(b.Greatest(b.And(hits, b.Unsqueeze(b.IsNaN(src), axis)), over, false), math.NaN(), result)
	}
	switch how {
	case "sum", "add", "mean":
		wholeEntries := hits.Count([]int{axis, axis + 1}).Equal(hits.Len()) && !src.Len().Equal(src.Shape[axis])
		if wholeEntries && src.DType.IsFloat() {
			return sumByProduct(b, b.Reshape(hits, hits.Shape[axis:axis+2]), src, axis), b.Add
		}
		return b.Sum(marked(0), over, false), b.Add
	case "prod", "multiply":
		return b.Prod(marked(1), over, false), b.Mul
	case "amax":
		return keepNaN(b.Greatest(marked(lowest), over, false)), b.Max
	case "amin":
		return keepNaN(b.Least(marked(highest), over, false)), b.Min
	}
	fault.Raise("the reduction %q is unknown", how)
	return nil, nil
}

// sumByProduct adds whole entries by a matrix product, which needs far less memory than masking them. Zero times
// infinity would spoil every sum, so infinities are counted apart, and NaN as one of each sign.
func sumByProduct(b *Builder, hits, src Value, axis int) Value {
	src = b.MoveAxis(src, axis, 0)
	rows := b.Reshape(src, []Size{src.Shape[0], sym.Product(src.Shape[1:])})
	weights, inf := b.Cast(hits, src.DType), math.Inf(1)
	belowTop, aboveBottom := b.Less(rows, inf), b.Greater(rows, -inf)
	sums := b.MatMul(weights, b.Where(b.And(belowTop, aboveBottom), rows, 0))
	addWhereAny := func(flags Value, value float64) {
		sums = b.Where(b.Greater(b.MatMul(weights, b.Cast(flags, src.DType)), 0), b.Add(sums, value), sums)
	}
	addWhereAny(b.Not(belowTop), inf)
	addWhereAny(b.Not(aboveBottom), -inf)
	return b.MoveAxis(b.Reshape(sums, src.ShapeWith(0, hits.Shape[0])), 0, axis)
}
