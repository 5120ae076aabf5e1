package build

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// Scatter undoes Gather: it replaces the entries along an axis that a vector names by those of updates, which
// has x's type. No index may be negative.
func (b *Builder) Scatter(x *Value, axis int, index, updates *Value) *Value {
	updates = b.Expand(updates, x.ShapeWith(axis, index.Shape[0]))
	if _, ok := foldable(x.Shape, x, index, updates); ok {
		CheckIndex(index, 0, x.Shape[axis])
		size := x.Static(axis)
		picks := tensor.Elements[int64](positions(0, []int64{size}))
		for from, to := range tensor.Elements[int64](index.data) {
			picks[to] = size + int64(from)
		}
		return b.Gather(b.Concat([]*Value{x, updates}, axis), axis, Vector(tensor.Int64, picks...))
	}
	if axis == 0 {
		return b.scatter("ScatterND", nil, x, b.Unsqueeze(index, 1), updates)
	}
	return b.ScatterElements(x, axis, b.Expand(b.Along(index, axis, x.Rank()), updates.Shape), updates)
}

// ScatterElements is torch.scatter, for updates of x's type and the index's shape.
func (b *Builder) ScatterElements(x *Value, axis int, index, updates *Value) *Value {
	return b.scatter("ScatterElements", network.Attrs{"axis": int64(axis)}, x, index, updates)
}

func (b *Builder) scatter(op string, attrs network.Attrs, x, index, updates *Value) *Value {
	switch {
	case updates.Len().Is(0):
		return x.Copy()
	case x.DType == tensor.Bool:
		return b.Cast(b.scatter(op, attrs, b.Cast(x, tensor.Int32), index, b.Cast(updates, tensor.Int32)), tensor.Bool)
	default:
		return b.Emit(op, x.DType, x.Shape, attrs, x, b.Cast(index, tensor.Int64), updates)
	}
}

// Along gives a vector axes of size 1 around it, so that it lies along one axis of a tensor of the given rank.
func (b *Builder) Along(vector *Value, axis, rank int) *Value {
	shape := slices.Repeat(sym.Consts(1), rank)
	shape[axis] = vector.Len()
	return b.Reshape(vector, shape)
}

// Unexpanded returns what Expand made x from, with x's rank, or else x itself.
func (b *Builder) Unexpanded(x *Value) *Value {
	if x.net == nil || x.net.Node == nil || x.net.Node.Op != "Expand" {
		return x
	}
	source := x.net.Node.Inputs[0]
	ones := slices.Repeat(sym.Consts(1), x.Rank()-len(source.Shape))
	return b.Reshape(&Value{DType: x.DType, Shape: source.Shape, net: source, onData: x.onData}, append(ones, source.Shape...))
}

// CheckIndex raises unless an index holds integers and, where they are known, all lie from least to below size.
func CheckIndex(index *Value, least int64, size sym.Expr) {
	if !index.DType.IsInt() {
		fault.Raise("indices must be integers, not %s", index.DType)
	}
	if _, ok := foldable(index.Shape, index); !ok {
		return
	}
	_, most := size.Bounds()
	for _, pick := range tensor.Elements[int64](index.data) {
		if pick < least || pick >= most {
			fault.Raise("index %d is out of range for a dimension of size %s", pick, size)
		}
	}
}
