package aten

import "torchkiln/pipeline/tensor"

func conversion(r *registry) {
	const options = "non_blocking:bool=False, copy:bool=False, memory_format=None)"
	r.view("to(self, other:Tensor, "+options, IfUnchanged, convertTo)
	r.view("to(self, dtype:dtype=None, "+options, IfUnchanged, convertTo)
	r.view("to(self, device:device=None, dtype:dtype=None, "+options, IfUnchanged, convertTo)
	r.view("to(self, "+options, IfUnchanged, convertTo)
	r.view("type_as(self, other)", IfUnchanged, convertTo)
	r.view("cpu|cuda|pin_memory|to_dense(self)", IfUnchanged, self)
	r.op("_to_copy(self, dtype=None)", func(b *Builder, a Args) Value { return convertTo(b, a).Copy() })
	r.op("prims.convert_element_type(a, dtype)", func(b *Builder, a Args) Value {
		return b.Cast(a.Tensor("a"), a.DType("dtype", tensor.Float32)).Copy()
	})
	r.op("clone|lift_fresh_copy|_lazy_clone|conj_physical(self)", unary(func(_ *Builder, x Value) Value { return x.Copy() }))
	r.op("copy(self, src, non_blocking=False)", fillWith("src"))
	for name, dtype := range map[string]tensor.DType{
		"Byte": tensor.Uint8, "Char": tensor.Int8, "Short": tensor.Int16, "Int": tensor.Int32, "Long": tensor.Int64,
		"Half": tensor.Float16, "Float": tensor.Float32, "Double": tensor.Float64,
	} {
		r.view("_cast_"+name+"(self, non_blocking=False)", IfUnchanged, unary(func(b *Builder, x Value) Value { return b.Cast(x, dtype) }))
	}
}

func convertTo(b *Builder, a Args) Value {
	x := a.Tensor("self")
	dtype := a.DType("dtype", x.DType)
	if a.Has("other") {
		dtype = a.Tensor("other").DType
	}
	if a.Bool("copy") {
		x = x.Copy()
	}
	return b.Cast(x, dtype)
}
