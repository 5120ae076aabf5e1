package tensor

import "slices"

// Permute returns a view whose axis i is t's axis order[i].
func (t *Tensor) Permute(order ...int) *Tensor {
	view := t.clone()
	for to, from := range order {
		view.Shape[to], view.Strides[to] = t.Shape[from], t.Strides[from]
	}
	return view
}

// Slice returns a view of count entries along an axis, from start on and step apart.
func (t *Tensor) Slice(axis int, start, count, step int64) *Tensor {
	view := t.clone()
	view.Offset += start * t.Strides[axis]
	view.Shape[axis], view.Strides[axis] = count, step*t.Strides[axis]
	return view
}

// Expand returns a view that is broadcast to shape.
func (t *Tensor) Expand(shape []int64) *Tensor {
	view := &Tensor{t.DType, shape, make([]int64, len(shape)), t.Offset, t.Storage}
	for axis, size := range t.Shape {
		if size != 1 {
			view.Strides[len(shape)-len(t.Shape)+axis] = t.Strides[axis]
		}
	}
	return view
}

// Reshape returns the same elements in another shape. It copies only a tensor that is not contiguous.
func (t *Tensor) Reshape(shape []int64) *Tensor {
	if !t.IsContiguous() {
		return New(t.DType, shape, t.Bytes())
	}
	return &Tensor{t.DType, shape, RowMajor(shape), t.Offset, t.Storage}
}

func (t *Tensor) clone() *Tensor {
	return &Tensor{t.DType, slices.Clone(t.Shape), slices.Clone(t.Strides), t.Offset, t.Storage}
}
