package build

import (
	"bytes"
	"math"

	"torchkiln/pipeline/tensor"
)

// functions folds the ONNX operators that map one float to another.
var functions = map[string]func(float64) float64{
	"Exp": math.Exp, "Log": math.Log, "Sqrt": math.Sqrt, "Erf": math.Erf,
	"Sin": math.Sin, "Cos": math.Cos, "Tan": math.Tan, "Asin": math.Asin, "Acos": math.Acos, "Atan": math.Atan,
	"Sinh": math.Sinh, "Cosh": math.Cosh, "Tanh": math.Tanh, "Asinh": math.Asinh, "Acosh": math.Acosh,
	"Atanh": math.Atanh, "Floor": math.Floor, "Ceil": math.Ceil, "Round": math.RoundToEven, "Abs": math.Abs,
	"Trunc":      math.Trunc,
	"Neg":        func(x float64) float64 { return -x },
	"Relu":       func(x float64) float64 { return max(x, 0) },
	"Reciprocal": func(x float64) float64 { return 1 / x },
	"Sigmoid":    func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
}

// Math applies an ONNX function of one float, such as Exp or Tanh. Integers become floats first.
func (b *Builder) Math(op string, operand any) *Value {
	x := b.Float(operand)
	if shape, ok := b.folds(x.Shape, x); ok && functions[op] != nil {
		values := tensor.Elements[float64](x.data)
		for i, value := range values {
			values[i] = functions[op](value)
		}
		return Constant(tensor.Of(x.DType, shape, values))
	}
	result := b.Emit(op, x.DType, x.Shape, nil, x)
	result.formula = x.formula.then(functions[op])
	return result
}

// Exp returns e ** x.
func (b *Builder) Exp(x any) *Value { return b.Math("Exp", x) }

// Log returns the natural logarithm.
func (b *Builder) Log(x any) *Value { return b.Math("Log", x) }

// Sqrt returns the square root.
func (b *Builder) Sqrt(x any) *Value { return b.Math("Sqrt", x) }

// Tanh returns the hyperbolic tangent.
func (b *Builder) Tanh(x any) *Value { return b.Math("Tanh", x) }

// Sigmoid returns 1 / (1 + exp(-x)).
func (b *Builder) Sigmoid(x any) *Value { return b.Math("Sigmoid", x) }

// Neg returns -x.
func (b *Builder) Neg(x *Value) *Value {
	if !x.DType.IsFloat() || x.ratio != nil {
		return b.Mul(x, -1)
	}
	return b.Math("Neg", x)
}

// Abs returns the magnitude.
func (b *Builder) Abs(x *Value) *Value {
	switch {
	case x.DType.IsFloat():
		return b.Math("Abs", x)
	case x.DType == tensor.Bool || x.DType == tensor.Uint8:
		return x.Copy()
	default:
		return b.Max(x, b.Neg(x))
	}
}

// Floor rounds down. Like Ceil, Round and Trunc it leaves integers as they are.
func (b *Builder) Floor(x *Value) *Value { return b.round("Floor", x) }

// Ceil rounds up.
func (b *Builder) Ceil(x *Value) *Value { return b.round("Ceil", x) }

// Round rounds to the nearest whole number, and to the even one of two.
func (b *Builder) Round(x *Value) *Value { return b.round("Round", x) }

// Trunc rounds towards zero.
func (b *Builder) Trunc(x *Value) *Value { return b.round("Trunc", x) }

func (b *Builder) round(how string, x *Value) *Value {
	whole, isOfSizes := b.whole(how, x)
	switch {
	case !x.DType.IsFloat():
		return x.Copy()
	case isOfSizes:
		return b.Cast(whole, x.DType)
	case how == "Trunc":
		return b.Where(b.Less(x, 0), b.Ceil(x), b.Floor(x))
	default:
		return b.Math(how, x)
	}
}

// Not is true where x is zero.
func (b *Builder) Not(operand any) *Value {
	x := b.Cast(operand, tensor.Bool)
	if _, ok := foldable(x.Shape, x); ok {
		return b.Xor(x, true)
	}
	return b.Emit("Not", tensor.Bool, x.Shape, nil, x)
}

// IsNaN is true where x is not a number.
func (b *Builder) IsNaN(x *Value) *Value {
	if _, ok := foldable(x.Shape, x); ok || !x.DType.IsFloat() {
		return b.NotEqual(x, x)
	}
	return b.Emit("IsNaN", tensor.Bool, x.Shape, nil, x)
}

// Where takes yes where the condition holds and no elsewhere.
func (b *Builder) Where(condition *Value, yes, no any) *Value {
	condition = b.Cast(condition, tensor.Bool)
	x, y := b.Promote(yes, no)
	shape := Broadcast(condition.Shape, x.Shape, y.Shape)
	if _, ok := foldable(condition.Shape, condition); ok {
		flags := tensor.Elements[int64](condition.data)
		if count := int(fold(flags, 0, sum[int64])); count == len(flags) {
			return b.Expand(x, shape).Copy()
		} else if count == 0 {
			return b.Expand(y, shape).Copy()
		}
	}
	if sizes, ok := b.folds(shape, condition, x, y); ok {
		return Constant(choose(condition.data.Expand(sizes), x.data.Expand(sizes), y.data.Expand(sizes)))
	}
	// TensorRT's builder fails on a choice between equal constants.
	if sizes, ok := foldable(Broadcast(x.Shape, y.Shape), x, y); ok && bytes.Equal(x.data.Expand(sizes).Bytes(), y.data.Expand(sizes).Bytes()) {
		return b.Expand(x, shape).Copy()
	}
	if x.DType == tensor.Bool {
		return b.Or(b.And(condition, x), b.And(b.Not(condition), y))
	}
	return b.Emit("Where", x.DType, shape, nil, condition, x, y)
}

func choose(condition, yes, no *tensor.Tensor) *tensor.Tensor {
	size, chosen := int(yes.DType.Size()), make([]byte, 0, yes.ByteSize())
	sides := [2][]byte{no.Bytes(), yes.Bytes()}
	for i, flag := range tensor.Elements[int64](condition) {
		chosen = append(chosen, sides[flag][i*size:][:size]...)
	}
	return tensor.New(yes.DType, yes.Shape, chosen)
}
