package build

import (
	"math"
	"slices"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// Sum adds along axes, in x's own type. Like the other reductions it does nothing for no axes, and keeps them
// with size 1 if asked to.
func (b *Builder) Sum(x *Value, axes []int, keep bool) *Value {
	return b.reduce("ReduceSum", add, 0, x, axes, keep)
}

// Prod multiplies along axes.
func (b *Builder) Prod(x *Value, axes []int, keep bool) *Value {
	return b.reduce("ReduceProd", multiply, 1, x, axes, keep)
}

// Greatest takes the maximum along axes; of bools, whether any is true.
func (b *Builder) Greatest(x *Value, axes []int, keep bool) *Value {
	return b.reduce("ReduceMax", maximum, 0, x, axes, keep)
}

// Least takes the minimum along axes; of bools, whether all are true.
func (b *Builder) Least(x *Value, axes []int, keep bool) *Value {
	return b.reduce("ReduceMin", minimum, 1, x, axes, keep)
}

// Mean averages floats along axes.
func (b *Builder) Mean(x *Value, axes []int, keep bool) *Value {
	if _, ok := foldable(x.Shape, x); ok {
		return b.Div(b.Sum(x, axes, keep), x.Count(axes))
	}
	return b.reduce("ReduceMean", nil, math.NaN(), x, axes, keep)
}

// Count is the number of elements that a reduction over axes combines.
func (v *Value) Count(axes []int) sym.Expr {
	count := sym.Const(1)
	for axis, size := range v.Shape {
		if slices.Contains(axes, axis) {
			count = count.Mul(size)
		}
	}
	return count
}

// AllAxes returns 0, 1, ... up to the rank.
func (v *Value) AllAxes() []int {
	axes := make([]int, v.Rank())
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// Reduced returns the shape after a reduction.
func (v *Value) Reduced(axes []int, keep bool) []sym.Expr {
	var shape []sym.Expr
	for axis, size := range v.Shape {
		if !slices.Contains(axes, axis) {
			shape = append(shape, size)
		} else if keep {
			shape = append(shape, sym.Const(1))
		}
	}
	return shape
}

func (b *Builder) reduce(op string, kind *binary, ofNothing float64, x *Value, axes []int, keep bool) *Value {
	shape := x.Reduced(axes, keep)
	_, isKnown := foldable(x.Shape, x)
	switch count := x.Count(axes); {
	case count.Is(1):
		return b.Reshape(x, shape).Copy()
	case count.Is(0):
		return b.Full(x.DType, shape, ofNothing)
	case x.DType == tensor.Bool:
		return b.Cast(b.reduce(op, kind, ofNothing, b.Cast(x, tensor.Int32), axes, keep), tensor.Bool)
	case isKnown && x.DType.IsFloat():
		return Constant(foldAxes(kind.floats, x, axes, shape))
	case isKnown:
		return Constant(foldAxes(kind.ints, x, axes, shape))
	}
	result := b.Emit(op, x.DType, shape, network.Attrs{"keepdims": boolToInt(keep)}, x, Vector(tensor.Int64, Int64s(axes)...))
	if kind != nil && kind.wraps {
		return b.wrap(result)
	}
	return result
}

func foldAxes[T tensor.Number](f func(a, b T) T, x *Value, axes []int, shape []sym.Expr) *tensor.Tensor {
	kept := slices.DeleteFunc(x.AllAxes(), func(axis int) bool { return slices.Contains(axes, axis) })
	count, _ := x.Count(axes).Int()
	var results []T
	for row := range slices.Chunk(tensor.Elements[T](x.data.Permute(append(kept, axes...)...)), int(count)) {
		results = append(results, fold(row[1:], row[0], f))
	}
	sizes, _ := sym.Ints(shape)
	return tensor.Of(x.DType, sizes, results)
}

func fold[T any](items []T, start T, f func(a, b T) T) T {
	for _, item := range items {
		start = f(start, item)
	}
	return start
}

// Int64s returns axes in the type that ONNX's attributes have.
func Int64s(axes []int) []int64 {
	wide := make([]int64, len(axes))
	for i, axis := range axes {
		wide[i] = int64(axis)
	}
	return wide
}
