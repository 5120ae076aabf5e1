package sym

import (
	"flag"
	"math"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000")
	os.Exit(m.Run())
}

// draw returns a random expression, and its value by plain arithmetic.
func draw(r *rapid.T, symbols []Expr, depth int) (Expr, int64) {
	if depth == 0 || rapid.IntRange(0, 5).Draw(r, "leaf") == 0 {
		leaf := Const(rapid.Int64Range(-7, 7).Draw(r, "constant"))
		if rapid.Bool().Draw(r, "is a symbol") {
			leaf = rapid.SampledFrom(symbols).Draw(r, "symbol")
		}
		return leaf, leaf.Usual()
	}
	a, x := draw(r, symbols, depth-1)
	b, y := draw(r, symbols, depth-1)
	switch op, quotient := rapid.IntRange(0, 6).Draw(r, "operation"), int64(math.Floor(float64(x)/float64(y))); {
	case op == 0:
		return a.Mul(b), x * y
	case op == 1:
		return a.Min(b), min(x, y)
	case op == 2:
		return a.Max(b), max(x, y)
	case op == 3 && y != 0:
		return a.FloorDiv(b), quotient
	case op == 4 && y != 0:
		return a.Mod(b), x - y*quotient
	case op == 5:
		return a.Sub(b), x - y
	default:
		return a.Add(b), x + y
	}
}

func TestSimplifyingKeepsValues(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var symbols []Expr
		for _, name := range []string{"a", "b"} {
			low := rapid.Int64Range(-2, 5).Draw(r, "min")
			usual := low + rapid.Int64Range(0, 9).Draw(r, "opt")
			symbols = append(symbols, New(&Symbol{Name: name, Min: low, Opt: usual, Max: usual + rapid.Int64Range(0, 9).Draw(r, "max")}))
		}
		a, x := draw(r, symbols, 3)
		b, y := draw(r, symbols, 2)
		if low, high := a.Bounds(); a.Usual() != x || x < low || x > high {
			r.Fatalf("%s is %d within %d to %d, want %d", a, a.Usual(), low, high, x)
		}
		if a.AtMost(b) && x > y || a.Less(b) && x >= y || a.Equal(b) && x != y {
			r.Fatalf("%s (%d) and %s (%d) are compared wrongly", a, x, b, y)
		}
	})
}

func TestEqualSizesLookEqual(t *testing.T) {
	n, m := New(&Symbol{Name: "n", Min: 1, Max: 64}), New(&Symbol{Name: "m", Min: 1, Max: Unbounded})
	for want, got := range map[string]Expr{
		"12*m":     n.Mul(m).Times(768).FloorDiv(n.Times(64)),
		"m":        n.Plus(1).Mul(m).FloorDiv(n.Plus(1)),
		"(n+3)//4": n.CeilDiv(Const(2)).CeilDiv(Const(2)),
		"n//2":     n.FloorDiv(Const(2)).Min(n),
		"n":        n.Min(Const(512)),
		"1":        m.Times(4).Plus(5).Mod(Const(4)),
	} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestScaleAgreesWithFloat64(t *testing.T) {
	n := New(&Symbol{Name: "n", Min: 1, Max: 500})
	for _, factor := range []float64{0.5, 1.5, 0.3, 1.7, 1.0 / 3, math.Sqrt2} {
		scaled, ok := n.Scale(factor)
		for size := int64(1); size <= 500; size++ {
			if got, want := scaled.Eval(func(*Symbol) int64 { return size }), int64(float64(size)*factor); !ok || got != want {
				t.Fatalf("%d * %g gives %d (found: %t), want %d", size, factor, got, ok, want)
			}
		}
	}
}
