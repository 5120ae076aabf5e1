package build

import (
	"fmt"
	"math"
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// Sizes returns an int64 vector of sizes, as ONNX's operators take shapes and paddings.
func Sizes(sizes ...sym.Expr) *Value {
	return symbolic(tensor.Int64, sym.Consts(int64(len(sizes))), sizes)
}

// symbolic returns a value whose elements are expressions. No node computes it until one needs it.
func symbolic(dtype tensor.DType, shape, sizes []sym.Expr) *Value {
	if known, ok := sym.Ints(sizes); ok {
		static, _ := sym.Ints(shape)
		return Constant(tensor.Of(dtype, static, known))
	}
	onData := slices.ContainsFunc(sizes, func(size sym.Expr) bool { return size.Source() == sym.FromData })
	return &Value{DType: dtype, Shape: shape, sizes: sizes, onData: onData}
}

// Elements returns the elements of a small integer tensor as expressions, if they are known as such.
func (v *Value) Elements() ([]sym.Expr, bool) {
	if v.data != nil && v.DType.IsInt() && v.data.Len() <= maxSymbolic {
		return sym.Consts(tensor.Elements[int64](v.data)...), true
	}
	return v.sizes, v.sizes != nil
}

// Size returns the one element of x as an expression: a new symbol, if nothing is known of it.
func (b *Builder) Size(x *Value) sym.Expr {
	x = b.Cast(b.Reshape(x, nil), tensor.Int64)
	if sizes, ok := x.Elements(); ok {
		return sizes[0]
	}
	return b.unknown(x, &sym.Symbol{Min: math.MinInt64, Max: math.MaxInt64})
}

// unknown makes a symbol stand for the value of an int64 of rank 0.
func (b *Builder) unknown(x *Value, symbol *sym.Symbol) sym.Expr {
	symbol.Name, symbol.Source = fmt.Sprintf("n%d", len(b.sources)), sym.FromSizes
	if x.onData {
		symbol.Source = sym.FromData
	}
	b.sources[symbol] = func() *network.Value { return b.net(b.Unsqueeze(x, 0)) }
	return sym.New(symbol)
}

// bindSizes lets x's shape give every new symbol that one of its sizes is a linear function of.
func (b *Builder) bindSizes(x *network.Value) {
	for axis, size := range x.Shape {
		symbols := size.Symbols()
		if len(symbols) != 1 || b.sources[symbols[0]] != nil {
			continue
		}
		at := func(n int64) int64 { return size.Eval(func(*sym.Symbol) int64 { return n }) }
		offset, factor := at(0), at(1)-at(0)
		if factor == 0 || at(1000) != offset+1000*factor {
			continue
		}
		b.sources[symbols[0]] = func() *network.Value {
			shape := b.node("Shape", tensor.Int64, sym.Consts(int64(len(x.Shape))), nil, x)
			value := b.sizeNode("Gather", shape, b.computeSize(sym.Const(int64(axis))))
			if offset != 0 || factor != 1 {
				value = b.sizeNode("Sub", value, b.computeSize(sym.Const(offset)))
				value = b.sizeNode("Div", value, b.computeSize(sym.Const(factor)))
			}
			return value
		}
	}
}

// computeSizes adds the nodes that compute a symbolic value.
func (b *Builder) computeSizes(x *Value) *network.Value {
	key := x.Type().String()
	for _, size := range x.sizes {
		key += " " + size.Key()
	}
	return b.cached(key, x.sizes, func() *network.Value {
		parts := make([]*network.Value, len(x.sizes))
		for i, size := range x.sizes {
			parts[i] = b.computeSize(size)
		}
		value := parts[0]
		if len(parts) > 1 {
			value = b.node("Concat", tensor.Int64, sym.Consts(int64(len(parts))), network.Attrs{"axis": int64(0)}, parts...)
		}
		if x.Rank() != 1 {
			value = b.node("Reshape", tensor.Int64, x.Shape, nil, value, b.net(Sizes(x.Shape...)))
		}
		if x.DType != tensor.Int64 {
			value = b.convert(value, carrier(x.DType))
		}
		return value
	})
}

// computeSize returns one expression as an int64[1].
func (b *Builder) computeSize(size sym.Expr) *network.Value {
	return b.cached(size.Key(), []sym.Expr{size}, func() *network.Value {
		switch op, left, right := size.Split(); op {
		case sym.OpConst:
			return b.net(Sizes(size))
		case sym.OpSymbol:
			source := b.sources[size.Symbols()[0]]
			if source == nil {
				fault.Raise("the size %s is no dimension of any input", size)
			}
			return source()
		case sym.OpFloorDiv:
			dividend, divisor := b.computeSize(left), b.computeSize(right)
			if zero := sym.Const(0); !zero.AtMost(left) || !zero.AtMost(right) {
				dividend = b.sizeNode("Sub", dividend, b.sizeNode("Mod", dividend, divisor))
			}
			return b.sizeNode("Div", dividend, divisor)
		default:
			return b.sizeNode(sizeOps[op], b.computeSize(left), b.computeSize(right))
		}
	})
}

var sizeOps = map[sym.Op]string{sym.OpAdd: "Add", sym.OpMul: "Mul", sym.OpMod: "Mod", sym.OpMin: "Min", sym.OpMax: "Max"}

func (b *Builder) sizeNode(op string, x, y *network.Value) *network.Value {
	return b.node(op, tensor.Int64, sym.Consts(1), nil, x, y)
}

// Broadcast returns the shape that PyTorch broadcasts the given ones to.
func Broadcast(shapes ...[]sym.Expr) []sym.Expr {
	var result []sym.Expr
	one := sym.Const(1)
	for _, shape := range shapes {
		before := result
		result = slices.Concat(slices.Repeat([]sym.Expr{one}, max(len(shape)-len(result), 0)), result)
		for i, size := range shape {
			switch at := &result[len(result)-len(shape)+i]; {
			case size.Is(1) || size.Equal(*at):
			case at.Is(1):
				*at = size
			case size.Differs(*at) && size.Differs(one) && at.Differs(one):
				fault.Raise("the shapes %s and %s do not broadcast", sym.Format(before), sym.Format(shape))
			case size.Differs(one) && (!at.Differs(one) || len(size.Symbols()) < len(at.Symbols())):
				*at = size
			case !at.Differs(one):
				*at = at.Max(size)
			}
		}
	}
	return result
}

// Same returns the simpler of two sizes that PyTorch requires to be equal, and raises if they cannot be.
func Same(a, b sym.Expr, what string) sym.Expr {
	if a.Differs(b) {
		fault.Raise("%s must have equal sizes, but have %s and %s; check the inputs' shapes", what, a, b)
	}
	if len(b.Symbols()) < len(a.Symbols()) {
		return b
	}
	return a
}
