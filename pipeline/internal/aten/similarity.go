package aten

import (
	"math"
	"slices"

	"torchkiln/pipeline/internal/build"
)

// weightNorm also returns the norms of v.
func weightNorm(b *Builder, a Args) []Value {
	v := a.Tensor("v")
	norms := normExceptDim(b, atLeastFloat32(b, v), 2, a.Int("dim"))
	return []Value{b.Cast(b.Mul(v, b.Div(a.Tensor("g"), norms)), v.DType), norms}
}

// normExceptDim returns the norm of each entry along a dimension. -1 means the norm of all.
func normExceptDim(b *Builder, x Value, order float64, dim int64) Value {
	if dim == -1 {
		return lengthAlong(b, x, order, x.AllAxes(), false)
	}
	return lengthAlong(b, x, order, slices.Delete(x.AllAxes(), x.Axis(dim), x.Axis(dim)+1), true)
}

func cosineSimilarity(b *Builder, a Args) Value {
	x, y := b.Promote(a.Tensor("x1"), a.Tensor("x2"))
	shape := build.Broadcast(x.Shape, y.Shape)
	axes := []int{build.Axis(a.Int("dim"), len(shape))}
	unit := func(v Value) Value {
		v = b.Expand(atLeastFloat32(b, v), shape)
		return b.Div(v, b.Max(lengthAlong(b, v, 2, axes, true), a.Float("eps")))
	}
	return b.Cast(b.Sum(b.Mul(unit(x), unit(y)), axes, false), x.DType)
}

func pairwiseDistance(b *Builder, a Args) Value {
	gap := b.Add(b.Sub(a.Tensor("x1"), a.Tensor("x2")), a.Float("eps"))
	return b.Cast(lengthAlong(b, atLeastFloat32(b, gap), a.Float("p"), []int{gap.Axis(-1)}, a.Bool("keepdim")), gap.DType)
}

func lengthAlong(b *Builder, x Value, order float64, axes []int, keep bool) Value {
	switch order {
	case 0:
		return b.Sum(b.Cast(b.NotEqual(x, 0), x.DType), axes, keep)
	case 2:
		return b.Sqrt(b.Sum(b.Mul(x, x), axes, keep))
	case math.Inf(1):
		return b.Greatest(b.Abs(x), axes, keep)
	case math.Inf(-1):
		return b.Least(b.Abs(x), axes, keep)
	default:
		return b.Pow(b.Sum(b.Pow(b.Abs(x), order), axes, keep), 1/order)
	}
}
