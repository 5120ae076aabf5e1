package build

import (
	"torchkiln/internal/fault"
	"torchkiln/pipeline/sym"
)

// TruncDiv divides integers, rounding towards zero. Floats it only divides.
func (b *Builder) TruncDiv(x, y any) *Value { return b.binary(divide, x, y) }

// TruncMod returns the remainder with the sign of x.
func (b *Builder) TruncMod(left, right any) *Value {
	x, y := b.Promote(left, right)
	if !x.DType.IsFloat() {
		return b.Sub(x, b.Mul(b.TruncDiv(x, y), y))
	}
	// TensorRT subtracts a multiple of y, which is NaN for an infinite one.
	return b.Where(b.Less(b.Abs(x), b.Abs(y)), x, b.apply(fmod, x, y))
}

// Mod returns the remainder with the sign of y.
func (b *Builder) Mod(left, right any) *Value {
	x, y := b.Promote(left, right)
	if !x.DType.IsFloat() {
		return b.binary(modulo, x, y)
	}
	rest := b.TruncMod(x, y)
	return b.Where(b.opposes(rest, y), b.Add(rest, y), rest)
}

// opposes is true where a remainder is not zero and its sign is not the divisor's.
func (b *Builder) opposes(rest, divisor *Value) *Value {
	return b.Where(b.Less(divisor, 0), b.Greater(rest, 0), b.Less(rest, 0))
}

// FloorDiv divides, rounding down.
func (b *Builder) FloorDiv(left, right any) *Value {
	x, y := b.Promote(left, right)
	if x.DType.IsFloat() {
		return b.floorDivFloats(x, y)
	}
	if folded := foldSizes(&binary{sizes: always(sym.Expr.FloorDiv)}, x, y); folded != nil {
		return folded
	}
	// The quotient is corrected afterwards, since moving x to a multiple of y could overflow.
	quotient := b.TruncDiv(x, y)
	return b.Sub(quotient, b.Cast(b.opposes(b.Sub(x, b.Mul(quotient, y)), y), quotient.DType))
}

// floorDivFloats goes by the remainder, as Python does: 1 // 0.1 is 9, though 1 / 0.1 rounds to 10.
func (b *Builder) floorDivFloats(x, y *Value) *Value {
	quotient := b.Div(x, y)
	if quotient.ratio != nil {
		return b.Floor(quotient)
	}
	rest := b.TruncMod(x, y)
	whole := b.Sub(b.Round(b.Div(b.Sub(x, rest), y)), b.Cast(b.opposes(rest, y), x.DType))
	return b.Where(b.Equal(y, 0), quotient, whole)
}

func intDiv(a, b int64) int64 {
	if b == 0 {
		fault.Raise("an integer is divided by zero")
	}
	return a / b
}

func intMod(a, b int64) int64 {
	rest := a - intDiv(a, b)*b
	if rest != 0 && (rest < 0) != (b < 0) {
		return rest + b
	}
	return rest
}
