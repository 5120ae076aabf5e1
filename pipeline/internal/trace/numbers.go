package trace

import (
	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/aten"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// Number is a Python bool, int or float that the engine computes, and that no sym.Expr of the inputs' sizes gives.
type Number struct {
	value *value
	born  int // the tracer's clock
}

func (n Number) kind() string {
	return map[tensor.DType]string{tensor.Bool: "bool", tensor.Int64: "int", tensor.Float64: "float"}[n.value.DType]
}

// NumberType returns Bool, Int64 or Float64 for a Python number, known or not, and otherwise Unknown.
func NumberType(v any) tensor.DType {
	switch v := v.(type) {
	case bool:
		return tensor.Bool
	case int64, sym.Expr:
		return tensor.Int64
	case float64:
		return tensor.Float64
	case Number:
		return v.value.DType
	default:
		return tensor.Unknown
	}
}

// Compute applies an ATen operator to Python numbers, and returns one.
func (t *Tracer) Compute(name string, args ...any) any {
	return t.Item(t.quietly(func() *Tensor { return t.Do(name, args...) }))
}

// Item returns the one element of a tensor as a Python number, as far as possible a known one.
func (t *Tracer) Item(x *Tensor) any {
	if !IsUnknown(x) && (len(x.Shape) > 0 || x.DType != aten.NumberType(x.DType)) {
		x = t.quietly(func() *Tensor { return t.Do("item", x) })
	}
	if IsUnknown(x) {
		return x
	}
	v := t.read(x)
	if known, ok := literal(v); ok {
		return known
	}
	return Number{v, t.clock}
}

// Convert is Python's bool(), int() or float(), of a number or a tensor.
func (t *Tracer) Convert(v any, dtype tensor.DType) any {
	if x, ok := v.(*Tensor); ok {
		v = t.Item(x)
	}
	if NumberType(v) == dtype || IsUnknown(v) {
		return v
	}
	return t.Compute("tensor", v, dtype)
}

// quietly forgets the node that work adds if its result is known, so that index arithmetic leaves no trace.
func (t *Tracer) quietly(work func() *Tensor) *Tensor {
	x := work()
	v, block := t.read(x), t.region.block
	if _, known := literal(v); known && block.Nodes[len(block.Nodes)-1] == v.Node {
		block.Nodes = block.Nodes[:len(block.Nodes)-1]
		t.nodes--
		t.releaseName(v.Node.Name)
	}
	return x
}

// literal returns the Python number that a value of rank 0 is known to be.
func literal(v *value) (any, bool) {
	if v.built == nil || len(v.Shape) > 0 {
		return nil, false
	}
	sizes, isSymbolic := v.built.Elements()
	switch data := v.built.Data(); {
	case isSymbolic:
		return sizeArg(sizes[0]), sizes[0].Source() == sym.FromInput
	case data == nil:
		return nil, false
	case v.DType == tensor.Bool:
		return tensor.Elements[int64](data)[0] == 1, true
	default:
		return tensor.Elements[float64](data)[0], true
	}
}

// Size returns one of a tensor's sizes.
func (t *Tracer) Size(x *Tensor, dim int64) any {
	if IsUnknown(x) {
		return x
	}
	if dim < -int64(len(x.Shape)) || dim >= int64(len(x.Shape)) {
		fault.Raise("the model asks for dimension %d of a tensor of shape %s; check the inputs' shapes", dim, sym.Format(x.Shape))
	}
	if size := x.Shape[(int(dim)+len(x.Shape))%len(x.Shape)]; size.Source() == sym.FromInput {
		return sizeArg(size)
	}
	return t.Compute("sym_size", x, dim)
}

// Len returns the number of a tensor's elements.
func (t *Tracer) Len(x *Tensor) any {
	if IsUnknown(x) {
		return x
	}
	var count any = int64(1)
	for axis := range x.Shape {
		count = t.Compute("mul", count, t.Size(x, int64(axis)))
	}
	return count
}

func sizeArg(size sym.Expr) any {
	if n, known := size.Int(); known {
		return n
	}
	return size
}

func sizesArg(shape []sym.Expr) []any {
	sizes := make([]any, len(shape))
	for i, size := range shape {
		sizes[i] = sizeArg(size)
	}
	return sizes
}
