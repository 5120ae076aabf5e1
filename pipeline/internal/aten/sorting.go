package aten

import (
	"math"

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
