package aten

import (
	"torchkiln/internal/fault"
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
	differences := b.Sub(b.Unsqueeze(x, xRows+1), b.Unsqueeze(y, yRows))
	return vectorNorm(b, differences, p, []int{differences.Rank() - 1}, false)
}

func distancesByProduct(b *Builder, x, y Value) Value {
	squares := func(x Value) Value { return b.Sum(b.Mul(x, x), []int{x.Rank() - 1}, true) }
	products := matrixProduct(b, b.Mul(x, -2), transposeMatrix(b, y))
	return b.Sqrt(b.Max(b.Add(b.Add(products, squares(x)), transposeMatrix(b, squares(y))), 0))
}

func pdist(b *Builder, a Args) Value {
	const mostPoints = 1 << 12
	x := a.Tensor("self")
	count := x.Static(x.Axis(-2))
	if count > mostPoints {
		fault.Raise("it takes at most %d points, not %d; use torch.cdist", mostPoints, count)
	}
	var firsts, seconds []int64
	for first := range count {
		for second := first + 1; second < count; second++ {
			firsts, seconds = append(firsts, first), append(seconds, second)
		}
	}
	rows := func(picks []int64) Value { return b.Gather(x, 0, build.Vector(tensor.Int64, picks...)) }
	return vectorNorm(b, b.Sub(rows(firsts), rows(seconds)), a.Float("p"), []int{1}, false)
}
