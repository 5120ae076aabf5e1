package aten

import (
	"math"

	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

func distances(r *registry) {
	r.op("cdist|_cdist_forward(x1, x2, p=2.0, compute_mode=None)", cdist)
	r.op("_euclidean_dist(x1, x2)", func(b *Builder, a Args) Value { return distancesByProduct(b, a.Tensor("x1"), a.Tensor("x2")) })
	r.op("pdist|_pdist_forward(self, p=2.0)", pdist)
}

// cdist takes the matrix product where PyTorch does: if told to, or by default for more than 25 points.
func cdist(b *Builder, a Args) Value {
	x, y, p := a.Tensor("x1"), a.Tensor("x2"), a.Float("p")
	xRows, yRows := x.Axis(-2), y.Axis(-2)
	mode := a.SizeOr("compute_mode", sym.Const(0))
	if p == 2 && (mode.Is(1) || mode.Is(0) && x.Shape[xRows].Max(y.Shape[yRows]).Usual() > 25) {
		return distancesByProduct(b, x, y)
	}
	return lengthOf(b, b.Sub(b.Unsqueeze(x, xRows+1), b.Unsqueeze(y, yRows)), p)
}

func distancesByProduct(b *Builder, x, y Value) Value {
	squares := func(x Value) Value { return b.Sum(b.Mul(x, x), []int{x.Rank() - 1}, true) }
	products := matrixProduct(b, b.Mul(x, -2), transposeMatrix(b, y))
	return b.Sqrt(b.Max(b.Add(b.Add(products, squares(x)), transposeMatrix(b, squares(y))), 0))
}

func pdist(b *Builder, a Args) Value {
	x := a.Tensor("self")
	count := x.Static(x.Axis(-2))
	newPieces(count)
	var firsts, seconds []int64
	for first := range count {
		for second := first + 1; second < count; second++ {
			firsts, seconds = append(firsts, first), append(seconds, second)
		}
	}
	rows := func(picks []int64) Value { return b.Gather(x, 0, build.Vector(tensor.Int64, picks...)) }
	return lengthOf(b, b.Sub(rows(firsts), rows(seconds)), a.Float("p"))
}

// lengthOf returns the p-norm along the last axis.
func lengthOf(b *Builder, x Value, p float64) Value {
	last := []int{x.Rank() - 1}
	switch p {
	case 0:
		return b.Sum(b.Cast(b.NotEqual(x, 0), x.DType), last, false)
	case 1:
		return b.Sum(b.Abs(x), last, false)
	case 2:
		return b.Sqrt(b.Sum(b.Mul(x, x), last, false))
	case math.Inf(1):
		return b.Greatest(b.Abs(x), last, false)
	case math.Inf(-1):
		return b.Least(b.Abs(x), last, false)
	default:
		return b.Pow(b.Sum(b.Pow(b.Abs(x), p), last, false), 1/p)
	}
}
