package onnx

import (
	"math"
	"slices"

	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// The shape rules of the operators that rearrange elements.

func (s site) concat() {
	shape := s.shape(0)
	axis := s.axis(0, len(shape))
	for i := 1; i < len(s.Inputs); i++ {
		shape[axis] = shape[axis].Add(s.shape(i)[axis])
	}
	s.set(0, shape)
}

func (s site) split() {
	shape, sizes := s.shape(0), s.list("split", 1)
	axis := s.axis(0, len(shape))
	whole := shape[axis]
	each := whole.CeilDiv(sym.Const(int64(len(s.Outputs))))
	for i := range s.Outputs {
		if shape[axis] = each.Min(whole.Sub(each.Times(int64(i)))); sizes != nil {
			shape[axis] = sym.Const(sizes[i])
		}
		s.set(i, shape)
	}
}

func (s site) reshape() {
	shape, rest := s.sizes(1), -1
	for axis, size := range shape {
		switch {
		case size.Is(-1):
			shape[axis], rest = one, axis
		case size.Is(0) && s.int("allowzero", 0) == 0:
			shape[axis] = s.shape(0)[axis]
		}
	}
	if rest >= 0 && s.Inputs[0].Unranked {
		shape[rest] = unknown()
	} else if rest >= 0 {
		shape[rest] = sym.Product(s.shape(0)).FloorDiv(sym.Product(shape))
	}
	s.set(0, shape)
}

func (s site) squeeze() {
	var shape []sym.Expr
	from, axes := s.shape(0), s.list("axes", 1)
	for axis, dropped := range marks(axes, len(from)) {
		if axes == nil {
			dropped = from[axis].Is(1)
			need(dropped || from[axis].Differs(one))
		}
		if !dropped {
			shape = append(shape, from[axis])
		}
	}
	s.set(0, shape)
}

func (s site) unsqueeze() {
	shape, axes := s.shape(0), s.list("axes", 1)
	for axis, added := range marks(axes, len(shape)+len(axes)) {
		if added {
			shape = slices.Insert(shape, axis, one)
		}
	}
	s.set(0, shape)
}

func (s site) transpose() {
	from, shape := s.shape(0), s.shape(0)
	slices.Reverse(shape)
	for to, axis := range s.list("perm", 1) {
		shape[to] = from[axis]
	}
	s.set(0, shape)
}

func (s site) slice() {
	shape := s.shape(0)
	s.set(0, unknowns(len(shape)))
	starts, axes, steps := s.list("starts", 1), s.list("axes", 3), s.list("", 4)
	ends := sym.Consts(s.list("ends", len(s.Inputs))...)
	if s.has(2) {
		ends = s.sizes(2)
	}
	for i, start := range starts {
		axis, step := i, int64(1)
		if axes != nil {
			axis = index(axes[i], len(shape))
		}
		if steps != nil {
			step = steps[i]
		}
		size := shape[axis]
		if shape[axis] = unknown(); step > 0 && step < math.MaxInt32 && ends[i].Source() == sym.FromInput {
			length := position(ends[i], size).Sub(position(sym.Const(start), size))
			shape[axis] = length.Max(sym.Const(0)).CeilDiv(sym.Const(step))
		}
	}
	s.set(0, shape)
}

// position returns where a slice's bound lies in an axis.
func position(bound, size sym.Expr) sym.Expr {
	n, known := bound.Int()
	if known {
		bound = sym.Const(min(max(n, -sym.Unbounded), sym.Unbounded))
	}
	if n < 0 && known {
		return size.Add(bound).Max(sym.Const(0))
	}
	need(sym.Const(0).AtMost(bound))
	return bound.Min(size)
}

func (s site) pad() {
	shape := s.shape(0)
	s.set(0, unknowns(len(shape)))
	pads := s.list("pads", 1)
	need(!s.has(3))
	for axis, size := range shape {
		shape[axis] = size.Plus(pads[axis] + pads[len(shape)+axis])
	}
	s.set(0, shape)
}

func (s site) resize() {
	shape := s.shape(0)
	s.set(0, unknowns(len(shape)))
	policy := s.Attrs["keep_aspect_ratio_policy"]
	need(s.Attrs["axes"] == nil && (policy == nil || policy == "stretch"))
	if s.has(3) {
		s.set(0, s.sizes(3))
		return
	}
	need(s.Attrs["coordinate_transformation_mode"] != "tf_crop_and_resize")
	scales := tensor.Elements[float64](s.Inputs[min(2, len(s.Inputs)-1)].Data)
	for axis, size := range shape {
		if shape[axis] = unknown(); scales[axis] == math.Trunc(scales[axis]) {
			shape[axis] = size.Times(int64(scales[axis]))
		}
	}
	s.set(0, shape)
}
