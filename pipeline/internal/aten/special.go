package aten

import "math"

func specialFunctions(r *registry) {
	r.op("erfc|special_erfc(self)", widenedUnary(erfc))
	r.op("erfinv|special_erfinv(self)", widenedUnary(inverseErf))
	r.op("special_ndtr(self)", widenedUnary(func(b *Builder, x Value) Value { return b.Mul(erfc(b, b.Mul(x, -1/math.Sqrt2)), 0.5) }))
	r.op("special_entr(self)", widenedUnary(entropy))
	r.op("lgamma|special_gammaln(self)", widenedUnary(logGamma))
}

// erfc takes Laplace's continued fraction in the tail, where 1 - erf(x) has no digits left.
func erfc(b *Builder, x Value) Value {
	const tailStart, depth = 1.5, 16
	fraction := x
	for k := depth; k > 0; k-- {
		fraction = b.Add(x, b.Div(float64(k)/2, fraction))
	}
	tail := b.Div(b.Exp(b.Neg(b.Mul(x, x))), b.Mul(fraction, math.SqrtPi))
	return b.Where(b.Greater(x, tailStart), tail, b.Sub(1, b.Math("Erf", x)))
}

func entropy(b *Builder, x Value) Value {
	return b.Where(b.Less(x, 0), math.Inf(-1), b.Neg(timesLog(b, x, x, b.Log(x))))
}

// inverseErf improves Winitzki's estimate, which has three digits, by two of Newton's steps.
func inverseErf(b *Builder, x Value) Value {
	const a = 0.147
	size := b.Abs(x)
	rest := b.Sub(1, size)
	depth := b.Neg(b.Where(b.Less(size, 0.5), log1p(b, b.Neg(b.Mul(x, x))), b.Log(b.Mul(rest, b.Add(size, 1)))))
	shift := b.Sub(2/(math.Pi*a), b.Mul(depth, 0.5))
	root := b.Sqrt(b.Max(b.Sub(b.Sqrt(b.Add(b.Mul(shift, shift), b.Div(depth, a))), shift), 0))
	for range 2 {
		excess := b.Where(b.Less(size, 0.5), b.Sub(b.Math("Erf", root), size), b.Sub(rest, erfc(b, root)))
		root = b.Sub(root, b.Mul(excess, b.Mul(b.Exp(b.Mul(root, root)), math.SqrtPi/2)))
	}
	return copySign(b, b.Where(b.Less(size, 1), root, b.Neg(b.Log(rest))), x)
}

// logGamma takes Stirling's series four further on, where it is exact in float32, and reflects what is negative.
func logGamma(b *Builder, x Value) Value {
	const ahead = 4
	isNegative := b.Less(x, 0)
	z := b.Where(isNegative, b.Sub(1, x), x)
	far := b.Add(z, ahead)
	series := b.Div(polynomial(b, b.Div(1, b.Mul(far, far)), 1.0/1260, -1.0/360, 1.0/12), far)
	result := b.Add(b.Sub(b.Mul(b.Sub(far, 0.5), b.Log(far)), far), b.Add(series, math.Log(2*math.Pi)/2))
	for i := range ahead {
		result = b.Sub(result, b.Log(b.Add(z, i)))
	}
	sine := b.Abs(b.Math("Sin", b.Mul(b.Sub(x, b.Round(x)), math.Pi)))
	result = b.Where(isNegative, b.Sub(b.Log(b.Div(math.Pi, sine)), result), result)
	return b.Where(isInfinite(b, x), math.Inf(1), b.Where(b.Or(b.Equal(x, 1), b.Equal(x, 2)), 0, result))
}
