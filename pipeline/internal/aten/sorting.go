package aten

import (
	"math"
	"math/bits"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

func sorting(r *registry) {
	r.ops("sort(self, dim=-1, descending=False, stable=None)", sortAlong)
	r.op("argsort(self, dim=-1, descending=False, stable=None)", func(b *Builder, a Args) Value { return sortAlong(b, a)[1] })
	r.op("msort(self, dim=0)", func(b *Builder, a Args) Value { return sortAlong(b, a)[0] })
	r.ops("topk(self, k, dim=-1, largest=True, sorted=True)", func(b *Builder, a Args) []Value {
		return firstRanks(b, a, a.Size("k"), a.Bool("largest"))
	})
	r.ops("kthvalue(self, k, dim=-1, keepdim=False)", func(b *Builder, a Args) []Value {
		x := a.Tensor("self")
		axis := a.Axis("dim", x)
		return entryAt(b, a, kthPosition(b, withLeastRank(b, x, 1), axis, a.Size("k")))
	})
	r.op("median(self)", func(b *Builder, a Args) Value {
		x := b.Flatten(a.Tensor("self"))
		return b.Reshape(gatherElements(b, x, 0, medianPosition(b, x, 0)), nil)
	})
	r.ops("median(self, dim, keepdim=False)", func(b *Builder, a Args) []Value {
		x := a.Tensor("self")
		return entryAt(b, a, medianPosition(b, withLeastRank(b, x, 1), a.Axis("dim", x)))
	})
	r.op("bucketize(self, boundaries, out_int32=False, right=False)", searchIn("boundaries"))
	r.op("searchsorted(sorted_sequence, self, out_int32=False, right=False, side=None, sorter=None)", searchIn("sorted_sequence"))
	r.ops("_unique|_unique2(self, sorted=True, return_inverse=False, return_counts=False)", dataDependent)
	r.ops("unique_dim|unique_dim_consecutive(self, dim, sorted=True, return_inverse=False, return_counts=False)", dataDependent)
	r.ops("unique_consecutive(self, return_inverse=False, return_counts=False, dim=None)", dataDependent)
}

// mostRanks is the greatest k of TensorRT's TopK.
const mostRanks = 3840

func sortAlong(b *Builder, a Args) []Value {
	x := a.Tensor("self")
	return firstRanks(b, a, withLeastRank(b, x, 1).Shape[a.Axis("dim", x)], a.Bool("descending"))
}

// firstRanks returns the k largest or smallest entries of self, and their positions.
func firstRanks(b *Builder, a Args, k Size, largest bool) []Value {
	x := a.Tensor("self")
	axis := a.Axis("dim", x)
	if x.Rank() == 0 {
		return []Value{x.Copy(), b.Full(tensor.Int64, nil, 0)}
	}
	positions := rankPositions(b, x, axis, k, largest)
	return []Value{gatherElements(b, x, int64(axis), positions), positions}
}

// entryAt returns the one entry of self that a position names along dim, and that position.
func entryAt(b *Builder, a Args, position Value) []Value {
	x := a.Tensor("self")
	shape := x.Reduced(a.Axes("dim", x), a.Bool("keepdim"))
	return []Value{b.Reshape(gatherElements(b, x, a.Int("dim"), position), shape), b.Reshape(position, shape)}
}

func kthPosition(b *Builder, x Value, axis int, k Size) Value {
	return b.Narrow(rankPositions(b, x, axis, k, false), axis, k.Plus(-1), sym.Const(1))
}

// medianPosition finds the lower of two middle entries, or else the first NaN.
func medianPosition(b *Builder, x Value, axis int) Value {
	middle := kthPosition(b, x, axis, x.Shape[axis].CeilDiv(sym.Const(2)))
	if !x.DType.IsFloat() {
		return middle
	}
	isNaN := b.IsNaN(x)
	return b.Where(b.Greatest(isNaN, []int{axis}, true), argExtreme(b, isNaN, axis, true), middle)
}

// rankPositions returns the positions of the k largest or smallest entries, in order. Of equal entries the earlier
// comes first, and NaN counts as infinity.
func rankPositions(b *Builder, x Value, axis int, k Size, largest bool) Value {
	if size := x.Shape[axis]; size.Less(k) {
		fault.Raise("k is %s, but the dimension has only %s entries", k, size)
	}
	keys := b.Cast(x, max(x.DType, tensor.Int32))
	if x.DType.IsFloat() {
		keys = b.Where(b.IsNaN(x), math.Inf(1), x)
	}
	switch {
	case k.Is(0) || x.Len().Is(0) || x.Shape[axis].Is(1):
		return b.Full(tensor.Int64, x.ShapeWith(axis, k), 0)
	case k.AtMost(sym.Const(mostRanks)) || x.Shape[axis].AtMost(sym.Const(mostRanks)):
		return topK(b, keys, axis, k, largest)[1]
	case largest && x.DType.IsFloat():
		keys = b.Neg(keys)
	case largest:
		keys = b.Sub(-1, keys)
	}
	last := x.Rank() - 1
	return b.Narrow(b.MoveAxis(mergeSort(b, b.MoveAxis(keys, axis, last)), last, axis), axis, sym.Const(0), k)
}

func topK(b *Builder, x Value, axis int, k Size, largest bool) []Value {
	shape, attrs := x.ShapeWith(axis, k), network.Attrs{"axis": int64(axis), "largest": int64(0)}
	if largest {
		attrs["largest"] = int64(1)
	}
	return b.EmitMany("TopK", []program.Type{{DType: x.DType, Shape: shape}, {DType: tensor.Int64, Shape: shape}}, attrs, x, build.Sizes(k))
}

// mergeSort returns the rising order of the last axis, followed by padding. It sorts runs that TopK can take; an
// entry's rank is then the number of entries that go before it in all the runs.
func mergeSort(b *Builder, keys Value) Value {
	axis, width := keys.Rank()-1, sym.Const(mostRanks)
	runs := keys.Shape[axis].CeilDiv(width)
	total := runs.Mul(width)
	greatest := build.Operand(math.Inf(1))
	if !keys.DType.IsFloat() {
		_, high := build.IntRange(keys.DType)
		greatest = build.Operand(high)
	}
	padded := b.Concat([]Value{keys, b.Full(keys.DType, keys.ShapeWith(axis, width), greatest)}, axis)
	padded = b.Reshape(b.Narrow(padded, axis, sym.Const(0), total), keys.ShapeWith(axis, runs, width))
	sorted := topK(b, padded, axis+1, width, false)

	flat, run, place := keys.ShapeWith(axis, total), b.Unsqueeze(b.Iota(runs), 1), b.Iota(total)
	ownRun := b.TruncDiv(place, width)
	entries := b.Expand(b.Unsqueeze(b.Reshape(sorted[0], flat), axis), keys.ShapeWith(axis, runs, total))
	before := b.Where(b.Equal(run, ownRun), b.Mod(place, width), bisect(b, sorted[0], entries, b.Less(run, ownRun)))
	origins := b.Reshape(b.Add(sorted[1], b.Mul(run, width)), flat)
	return b.ScatterElements(origins, axis, b.Sum(before, []int{axis}, false), origins)
}

func searchIn(name string) converter {
	return func(b *Builder, a Args) Value {
		sequence, x := b.Promote(a.Tensor(name), a.Tensor("self"))
		if sorter := a.Tensor("sorter"); sorter != nil {
			sequence = gatherElements(b, sequence, -1, sorter)
		}
		places := bisect(b, sequence, x, build.Operand(a.Bool("right") || a.String("side") == "right"))
		if a.Bool("out_int32") {
			return b.Cast(places, tensor.Int32)
		}
		return places
	}
}

// bisect finds where x belongs along the last axis of a sequence: after equal entries where right holds.
func bisect(b *Builder, sequence, x, right Value) Value {
	axis := sequence.Rank() - 1
	size := sequence.Shape[axis]
	_, longest := size.Bounds()
	low, high := b.Full(tensor.Int64, x.Shape, 0), build.Operand(size)
	for range bits.Len64(uint64(longest)) {
		middle := b.TruncDiv(b.Add(low, high), 2)
		var entry Value
		if probe := b.Min(middle, size.Plus(-1)); axis == 0 {
			entry = b.Gather(sequence, 0, probe)
		} else {
			entry = gatherElements(b, sequence, int64(axis), probe)
		}
		isPast := b.Where(right, b.Greater(entry, x), b.GreaterOrEqual(entry, x))
		low, high = b.Where(isPast, low, b.Min(b.Add(middle, 1), high)), b.Where(isPast, middle, high)
	}
	return low
}
