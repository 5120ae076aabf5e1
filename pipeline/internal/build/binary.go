package build

import (
	"cmp"
	"maps"
	"math"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// A binary is an elementwise operator of two operands, and the ways to fold it.
type binary struct {
	op      string
	attrs   network.Attrs
	onBools *binary // what it means for bools, if not the same as for 0 and 1
	ints    func(a, b int64) int64
	floats  func(a, b float64) float64
	sizes   func(a, b sym.Expr) (sym.Expr, bool)
	compare bool // the result is bool
	wraps   bool // the result may overflow
}

var (
	and      = &binary{op: "And", ints: func(a, b int64) int64 { return a & b }}
	or       = &binary{op: "Or", ints: func(a, b int64) int64 { return a | b }}
	xor      = &binary{op: "Xor", ints: func(a, b int64) int64 { return a ^ b }}
	add      = &binary{op: "Add", onBools: or, ints: sum[int64], floats: sum[float64], sizes: always(sym.Expr.Add), wraps: true}
	subtract = &binary{op: "Sub", onBools: xor, ints: difference[int64], floats: difference[float64], sizes: always(sym.Expr.Sub), wraps: true}
	multiply = &binary{op: "Mul", onBools: and, ints: product[int64], floats: product[float64], sizes: always(sym.Expr.Mul), wraps: true}
	minimum  = &binary{op: "Min", onBools: and, ints: least[int64], floats: least[float64], sizes: always(sym.Expr.Min)}
	maximum  = &binary{op: "Max", onBools: or, ints: greatest[int64], floats: greatest[float64], sizes: always(sym.Expr.Max)}
	power    = &binary{op: "Pow", floats: math.Pow}
	modulo   = &binary{op: "Mod", ints: intMod, sizes: always(sym.Expr.Mod)}
	fmod     = &binary{op: "Mod", attrs: network.Attrs{"fmod": int64(1)}, floats: math.Mod}
	divide   = &binary{
		op: "Div", ints: intDiv, floats: func(a, b float64) float64 { return a / b },
		sizes: func(a, b sym.Expr) (sym.Expr, bool) { return truncDiv(a, b), sym.Const(0).Less(b) },
	}
	equal = &binary{
		op: "Equal", compare: true, ints: isEqual[int64], floats: isEqual[float64],
		sizes: func(a, b sym.Expr) (sym.Expr, bool) { return decide(a.Equal(b), a.Differs(b)) },
	}
	less = &binary{
		op: "Less", compare: true, ints: isLess[int64], floats: isLess[float64],
		sizes: func(a, b sym.Expr) (sym.Expr, bool) { return decide(a.Less(b), b.AtMost(a)) },
	}
	lessOrEqual = &binary{
		op: "LessOrEqual", compare: true, ints: isAtMost[int64], floats: isAtMost[float64],
		sizes: func(a, b sym.Expr) (sym.Expr, bool) { return decide(a.AtMost(b), b.Less(a)) },
	}
)

// Add returns x + y. Like all operators here, it promotes and broadcasts as PyTorch does.
func (b *Builder) Add(x, y any) *Value { return b.binary(add, x, y) }

// Sub returns x - y.
func (b *Builder) Sub(x, y any) *Value { return b.binary(subtract, x, y) }

// Mul returns x * y.
func (b *Builder) Mul(x, y any) *Value { return b.binary(multiply, x, y) }

// Div returns x / y as a float.
func (b *Builder) Div(x, y any) *Value { return b.floatBinary(divide, x, y) }

// Pow returns x ** y as a float.
func (b *Builder) Pow(x, y any) *Value { return b.floatBinary(power, x, y) }

// Min returns the lesser of x and y.
func (b *Builder) Min(x, y any) *Value { return b.binary(minimum, x, y) }

// Max returns the greater of x and y.
func (b *Builder) Max(x, y any) *Value { return b.binary(maximum, x, y) }

// Equal returns x == y.
func (b *Builder) Equal(x, y any) *Value { return b.binary(equal, x, y) }

// NotEqual returns x != y.
func (b *Builder) NotEqual(x, y any) *Value { return b.Not(b.Equal(x, y)) }

// Less returns x < y.
func (b *Builder) Less(x, y any) *Value { return b.binary(less, x, y) }

// LessOrEqual returns x <= y.
func (b *Builder) LessOrEqual(x, y any) *Value { return b.binary(lessOrEqual, x, y) }

// Greater returns x > y.
func (b *Builder) Greater(x, y any) *Value { return b.Less(y, x) }

// GreaterOrEqual returns x >= y.
func (b *Builder) GreaterOrEqual(x, y any) *Value { return b.LessOrEqual(y, x) }

// And is true where both are not zero.
func (b *Builder) And(x, y any) *Value { return b.logical(and, x, y) }

// Or is true where either is not zero.
func (b *Builder) Or(x, y any) *Value { return b.logical(or, x, y) }

// Xor is true where exactly one is not zero.
func (b *Builder) Xor(x, y any) *Value { return b.logical(xor, x, y) }

func (b *Builder) logical(kind *binary, left, right any) *Value {
	x, y := b.Cast(left, tensor.Bool), b.Cast(right, tensor.Bool)
	if x.data != nil {
		x, y = y, x
	}
	// One known flag decides the result, or leaves the other operand as it is.
	if y.data != nil && y.Rank() == 0 && kind != xor {
		if isTrue := tensor.Elements[int64](y.data)[0] == 1; isTrue == (kind == and) {
			return x.Copy()
		}
		return b.Expand(y, x.Shape).Copy()
	}
	return b.apply(kind, x, y)
}

func (b *Builder) floatBinary(kind *binary, x, y any) *Value {
	dtype := ResultType(x, y)
	if !dtype.IsFloat() {
		dtype = ResultType(b.Float(x), b.Float(y))
	}
	return b.castAndApply(kind, dtype, Operand(x), Operand(y))
}

func (b *Builder) binary(kind *binary, left, right any) *Value {
	dtype := ResultType(left, right)
	switch {
	case dtype == tensor.Bool && kind.onBools != nil:
		return b.logical(kind.onBools, left, right)
	case dtype == tensor.Bool || kind.compare && dtype.IsInt():
		dtype = max(dtype, tensor.Int32)
	}
	return b.castAndApply(kind, dtype, Operand(left), Operand(right))
}

// castAndApply computes in dtype. But like PyTorch it multiplies and divides in float32 by a number that float16
// cannot hold.
func (b *Builder) castAndApply(kind *binary, dtype tensor.DType, x, y *Value) *Value {
	if dtype == tensor.Float16 && (kind == multiply || kind == divide) && (x.exceedsHalf() || y.exceedsHalf()) {
		return b.Cast(b.castAndApply(kind, tensor.Float32, x, y), dtype)
	}
	return b.apply(kind, b.Cast(x, dtype), b.Cast(y, dtype))
}

// exceedsHalf reports whether v is a number that may lie outside the normal range of float16.
func (v *Value) exceedsHalf() bool {
	if v.Rank() > 0 || v.DType == tensor.Float16 {
		return false
	}
	if v.data == nil {
		return true
	}
	magnitude := math.Abs(tensor.Elements[float64](v.data)[0])
	return magnitude > 65504 || magnitude > 0 && magnitude < 0x1p-14
}

// apply takes operands of one type.
func (b *Builder) apply(kind *binary, x, y *Value) *Value {
	dtype, shape := x.DType, Broadcast(x.Shape, y.Shape)
	if kind.compare {
		dtype = tensor.Bool
	}
	if sizes, ok := b.folds(shape, x, y); ok && x.DType.IsFloat() {
		return Constant(zip(kind.floats, dtype, sizes, x.data, y.data))
	} else if ok {
		return Constant(zip(kind.ints, dtype, sizes, x.data, y.data))
	}
	if folded := foldSizes(kind, x, y); folded != nil {
		return folded
	}
	result := b.Emit(kind.op, dtype, shape, maps.Clone(kind.attrs), x, y)
	if dtype.IsFloat() {
		result.ratio = x.asRatio().combine(kind.op, y.asRatio())
	}
	if dtype == tensor.Float64 {
		result.formula = x.asFormula().combine(kind.floats, y.asFormula())
	}
	if kind.wraps {
		return b.wrap(result)
	}
	return result
}

func zip[T tensor.Number](f func(a, b T) T, dtype tensor.DType, shape []int64, x, y *tensor.Tensor) *tensor.Tensor {
	left, right := tensor.Elements[T](x.Expand(shape)), tensor.Elements[T](y.Expand(shape))
	for i := range left {
		left[i] = f(left[i], right[i])
	}
	return tensor.Of(dtype, shape, left)
}

// foldSizes applies an operator to elements that are expressions, or returns nil.
func foldSizes(kind *binary, x, y *Value) *Value {
	left, leftKnown := x.Elements()
	right, rightKnown := y.Elements()
	shape := Broadcast(x.Shape, y.Shape)
	count, _ := sym.Product(shape).Int()
	fits := func(sizes []sym.Expr) bool { return len(sizes) == 1 || len(sizes) == int(count) }
	if kind.sizes == nil || !leftKnown || !rightKnown || !fits(left) || !fits(right) || carrier(x.DType) != x.DType {
		return nil
	}
	results := make([]sym.Expr, count)
	for i := range results {
		result, ok := kind.sizes(left[i%len(left)], right[i%len(right)])
		if !ok {
			return nil
		}
		results[i] = result
	}
	if kind.compare {
		return symbolic(tensor.Bool, shape, results)
	}
	return symbolic(x.DType, shape, results)
}

func always(f func(a, b sym.Expr) sym.Expr) func(a, b sym.Expr) (sym.Expr, bool) {
	return func(a, b sym.Expr) (sym.Expr, bool) { return f(a, b), true }
}

func decide(isTrue, isFalse bool) (sym.Expr, bool) {
	return sym.Const(boolToInt(isTrue)), isTrue || isFalse
}

func sum[T tensor.Number](a, b T) T        { return a + b }
func difference[T tensor.Number](a, b T) T { return a - b }
func product[T tensor.Number](a, b T) T    { return a * b }
func least[T cmp.Ordered](a, b T) T        { return min(a, b) }
func greatest[T cmp.Ordered](a, b T) T     { return max(a, b) }
func isEqual[T tensor.Number](a, b T) T    { return T(boolToInt(a == b)) }
func isLess[T tensor.Number](a, b T) T     { return T(boolToInt(a < b)) }
func isAtMost[T tensor.Number](a, b T) T   { return T(boolToInt(a <= b)) }
