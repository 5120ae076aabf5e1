package build

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// Expand broadcasts x to a shape.
func (b *Builder) Expand(x *Value, shape []sym.Expr) *Value {
	if SameShape(x.Shape, shape) {
		return x
	}
	target := slices.Clone(shape)
	for axis, size := range x.Shape {
		at := len(shape) - x.Rank() + axis
		if at < 0 || size.Differs(shape[at]) && size.Differs(sym.Const(1)) {
			fault.Raise("the shape %s does not broadcast to %s", sym.Format(x.Shape), sym.Format(shape))
		}
		if size.Equal(shape[at]) {
			target[at] = sym.Const(1)
		}
	}
	if folded := b.rearrange(shape, []*Value{x}, func(sizes []int64, ts []*tensor.Tensor) *tensor.Tensor { return ts[0].Expand(sizes) }); folded != nil {
		return folded
	}
	return b.Emit("Expand", x.DType, shape, nil, x, Sizes(target...))
}

// Full returns a tensor that is fill everywhere.
func (b *Builder) Full(dtype tensor.DType, shape []sym.Expr, fill any) *Value {
	return b.Expand(b.Cast(fill, dtype), shape).Copy()
}

// Iota returns the int64 vector 0, 1, ... of a given length.
func (b *Builder) Iota(count sym.Expr) *Value {
	shape := []sym.Expr{count}
	if sizes, ok := b.folds(shape); ok {
		return Constant(positions(0, sizes))
	}
	return b.Emit("Range", tensor.Int64, shape, nil, Operand(0), Operand(count), Operand(1))
}

// Concat joins tensors of one rank along an axis, in their common type.
func (b *Builder) Concat(xs []*Value, axis int) *Value {
	dtype, shape := xs[0].DType, xs[0].ShapeWith(axis, sym.Const(0))
	for _, x := range xs {
		if x.Rank() != len(shape) {
			fault.Raise("the shapes %s and %s cannot be joined", sym.Format(xs[0].Shape), sym.Format(x.Shape))
		}
		dtype = promoteTypes(dtype, x.DType)
		for i, size := range x.Shape {
			if i == axis {
				shape[i] = shape[i].Add(size)
			} else {
				shape[i] = Same(shape[i], size, "the tensors to join")
			}
		}
	}
	var parts []*Value
	for _, x := range xs {
		if !x.Shape[axis].Is(0) {
			parts = append(parts, b.Cast(x, dtype))
		}
	}
	switch len(parts) {
	case 0:
		return b.Full(dtype, shape, 0)
	case 1:
		return parts[0].Copy()
	}
	if folded := b.rearrange(shape, parts, func(sizes []int64, ts []*tensor.Tensor) *tensor.Tensor { return concat(sizes, ts, axis) }); folded != nil {
		return folded
	}
	return b.Emit("Concat", dtype, shape, network.Attrs{"axis": int64(axis)}, parts...)
}

// Stack joins tensors of one shape along a new axis.
func (b *Builder) Stack(xs []*Value, axis int) *Value {
	parts := make([]*Value, len(xs))
	for i, x := range xs {
		parts[i] = b.Unsqueeze(x, axis)
	}
	return b.Concat(parts, axis)
}

// Gather replaces an axis by the entries that an integer tensor of any shape names. No index may be negative.
func (b *Builder) Gather(x *Value, axis int, index *Value) *Value {
	CheckIndex(index, 0, x.Shape[axis])
	shape := x.ShapeWith(axis, index.Shape...)
	if _, ok := foldable(index.Shape, index); ok {
		picks := tensor.Elements[int64](index.data)
		folded := b.rearrange(shape, []*Value{x}, func(sizes []int64, ts []*tensor.Tensor) *tensor.Tensor {
			return gather(sizes, ts[0], axis, picks)
		})
		if folded != nil {
			return folded
		}
	}
	return b.Emit("Gather", x.DType, shape, network.Attrs{"axis": int64(axis)}, x, index)
}

// rearrange folds an operator that only moves elements, or returns nil. Where they are expressions, it moves
// their positions.
func (b *Builder) rearrange(shape []sym.Expr, xs []*Value, move func([]int64, []*tensor.Tensor) *tensor.Tensor) *Value {
	sources := make([]*tensor.Tensor, len(xs))
	if sizes, ok := b.folds(shape, xs...); ok {
		for i, x := range xs {
			sources[i] = x.data
		}
		return Constant(move(sizes, sources))
	}
	sizes, ok := foldable(shape)
	if !ok || tensor.Count(sizes) > maxSymbolic {
		return nil
	}
	var all, moved []sym.Expr
	for i, x := range xs {
		elements, known := x.Elements()
		if !known {
			return nil
		}
		static, _ := sym.Ints(x.Shape)
		sources[i], all = positions(int64(len(all)), static), append(all, elements...)
	}
	for _, position := range tensor.Elements[int64](move(sizes, sources)) {
		moved = append(moved, all[position])
	}
	return symbolic(xs[0].DType, shape, moved)
}

func positions(first int64, shape []int64) *tensor.Tensor {
	values := make([]int64, tensor.Count(shape))
	for i := range values {
		values[i] = first + int64(i)
	}
	return tensor.Of(tensor.Int64, shape, values)
}

func concat(shape []int64, parts []*tensor.Tensor, axis int) *tensor.Tensor {
	rows, packed := int(tensor.Count(shape[:axis])), make([][]byte, len(parts))
	for i, part := range parts {
		packed[i] = part.Bytes()
	}
	var joined []byte
	for row := range rows {
		for _, data := range packed {
			joined = append(joined, data[row*len(data)/rows:][:len(data)/rows]...)
		}
	}
	return tensor.New(parts[0].DType, shape, joined)
}

func gather(shape []int64, x *tensor.Tensor, axis int, picks []int64) *tensor.Tensor {
	data, entry := x.Bytes(), tensor.Count(x.Shape[axis+1:])*x.DType.Size()
	var picked []byte
	for row := range tensor.Count(x.Shape[:axis]) {
		for _, pick := range picks {
			picked = append(picked, data[(row*x.Shape[axis]+pick)*entry:][:entry]...)
		}
	}
	return tensor.New(x.DType, shape, picked)
}

// MatMul is torch.matmul, for floats of rank 2 or more.
func (b *Builder) MatMul(left, right *Value) *Value {
	x, y := b.Promote(left, right)
	xRows, yRows := x.Rank()-2, y.Rank()-2
	if x.Shape[xRows+1].Differs(y.Shape[yRows]) {
		fault.Raise("matrices of shapes %s and %s cannot be multiplied; check the inputs' shapes", sym.Format(x.Shape), sym.Format(y.Shape))
	}
	shape := append(Broadcast(x.Shape[:xRows], y.Shape[:yRows]), x.Shape[xRows], y.Shape[yRows+1])
	if y.Shape[yRows].Is(0) {
		return b.Full(x.DType, shape, 0)
	}
	return b.Emit("MatMul", x.DType, shape, nil, x, y)
}
