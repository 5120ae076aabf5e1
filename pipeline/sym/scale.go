package sym

import "math"

// Scale returns floor(e * factor) as float64 arithmetic gives it, for a size e and a positive factor.
// An engine has no float64, so it finds a fraction that agrees for every value that e can take, and reports
// false if there is none.
func (e Expr) Scale(factor float64) (Expr, bool) {
	scaled := func(n int64) int64 { return int64(math.Floor(float64(n) * factor)) }
	if n, known := e.Int(); known {
		return Const(scaled(n)), true
	}
	const binaryPlaces, mostTried = 1 << 10, 1 << 20
	if whole := factor * binaryPlaces; whole == math.Trunc(whole) && math.Abs(whole) < exact {
		numerator, denominator := int64(whole), int64(binaryPlaces)
		for denominator > 1 && numerator%2 == 0 {
			numerator, denominator = numerator/2, denominator/2
		}
		return e.Times(numerator).FloorDiv(Const(denominator)), true
	}
	low, high := e.Bounds()
	if low < 0 || !(factor > 0 && factor < mostTried) {
		return Expr{}, false
	}
	low, high = max(low, 1), min(high, mostTried)
	numerator, denominator := int64(0), int64(1)
	for n := low; n <= high; n++ {
		if scaled(n)*denominator > numerator*n {
			numerator, denominator = scaled(n), n
		}
	}
	for n := low; n <= high; n++ {
		if n*numerator/denominator != scaled(n) {
			return Expr{}, false
		}
	}
	return e.Times(numerator).FloorDiv(Const(denominator)), low <= high
}
