package aten

import (
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/tensor"
)

// What PyTorch leaves uninitialised is zero here.
func creation(r *registry) {
	r.op("zeros|empty|_efficientzerotensor(size, dtype=None)", filled(0))
	r.op("ones(size, dtype=None)", filled(1))
	r.op("full(size, fill_value, dtype=None)", full("fill_value"))
	r.op("scalar_tensor(s, dtype=None)", scalarTensor)
	r.op("empty_strided(size, stride, dtype=None)", filled(0))
	r.op("empty_permuted(size, physical_layout, dtype=None)", filled(0))
	r.op("zeros_like|empty_like|zero(self, dtype=None)", filled(0))
	r.op("ones_like(self, dtype=None)", filled(1))
	r.op("full_like(self, fill_value, dtype=None)", full("fill_value"))
	r.op("new_zeros|new_empty(self, size, dtype=None)", filled(0))
	r.op("new_ones(self, size, dtype=None)", filled(1))
	r.op("new_full(self, size, fill_value, dtype=None)", full("fill_value"))
	r.op("new_empty_strided(self, size, stride, dtype=None)", filled(0))
	r.op("fill(self, value)", fillWith("value"))
	r.op("eye(n, m=None, dtype=None)", eye)
}

// tensorType is the type of a tensor that is made from the operands. Python floats make float32.
func tensorType(operands ...any) tensor.DType {
	return build.ResultType(append(operands, build.Scalar(tensor.Bool, int64(0)))...)
}

// create fills a tensor whose type and shape are given as arguments, or else are those of self.
func create(b *Builder, a Args, fill Value, dtype tensor.DType) Value {
	shape := a.Sizes("size")
	if like := a.Tensor("self"); like != nil {
		dtype = like.DType
		if !a.Has("size") {
			shape = like.Shape
		}
	}
	return b.Full(a.DType("dtype", dtype), shape, fill)
}

func filled(fill int) converter {
	return func(b *Builder, a Args) Value { return create(b, a, build.Operand(fill), tensor.Float32) }
}

func full(name string) converter {
	return func(b *Builder, a Args) Value { return create(b, a, a.Tensor(name), tensorType(a.Tensor(name))) }
}

func scalarTensor(b *Builder, a Args) Value { return create(b, a, a.Tensor("s"), tensor.Float32) }

// fillWith converts an operator that replaces all of self by a broadcast argument.
func fillWith(name string) converter {
	return func(b *Builder, a Args) Value {
		x := a.Tensor("self")
		return b.Full(x.DType, x.Shape, a.Tensor(name))
	}
}

func eye(b *Builder, a Args) Value {
	rows := a.Size("n")
	diagonal := b.Equal(b.Unsqueeze(b.Iota(rows), 1), b.Iota(a.SizeOr("m", rows)))
	return b.Cast(diagonal, a.DType("dtype", tensor.Float32))
}
