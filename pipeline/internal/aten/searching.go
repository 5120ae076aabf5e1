package aten

import (
	"math/bits"

	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/tensor"
)

func searching(r *registry) {
	r.op("bucketize(self, boundaries, out_int32=False, right=False)", searchIn("boundaries"))
	r.op("searchsorted(sorted_sequence, self, out_int32=False, right=False, side=None, sorter=None)", searchIn("sorted_sequence"))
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
