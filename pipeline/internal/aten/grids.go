package aten

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// PyTorch's numbers for the modes of grid_sample.
const (
	sampleLinear, sampleNearest, sampleCubic = 0, 1, 2
	outsideZeros, outsideReflection          = 0, 2
)

var outsideNames = []string{"zeros", "border", "reflection"}

// A sampler reads a tensor at the places that a grid gives, from -1 to 1 along each spatial axis.
type sampler struct {
	mode, outside int64
	aligned       bool
}

func gridSample(b *Builder, a Args) Value {
	x, grid := floatsOnly(a.Tensor("input")), a.Tensor("grid")
	s, n := sampler{a.Int("interpolation_mode"), a.Int("padding_mode"), a.Bool("align_corners")}, x.Rank()-2
	if n < 2 || n > 3 || grid.Rank() != x.Rank() || !grid.Shape[n+1].Is(int64(n)) {
		fault.Raise("a grid of shape %s does not suit an input of shape %s", sym.Format(grid.Shape), sym.Format(x.Shape))
	}
	shape := slices.Concat([]Size{build.Same(x.Shape[0], grid.Shape[0], "the batches of input and grid"), x.Shape[1]}, grid.Shape[1:n+1])
	// TensorRT has only images, and its parser does not know opset 20's names of the modes, so only the default is safe.
	if n == 2 && s.mode == sampleLinear {
		attrs := network.Attrs{"padding_mode": outsideNames[s.outside], "align_corners": int64(a.Float("align_corners"))}
		return b.Emit("GridSample", x.DType, shape, attrs, x, b.Cast(grid, x.DType))
	}
	points := b.Reshape(widen(b, grid), []Size{shape[0], sym.Product(shape[2:]), sym.Const(int64(n))})
	return b.Reshape(b.Cast(s.sample(b, x, points), x.DType), shape)
}

// sample turns points [batch, points, axes] into values [batch, channels, points].
func (s sampler) sample(b *Builder, x, points Value) Value {
	row := alongAxis(b, b.Iota(x.Shape[0]), 0, 3)
	weights := b.Cast(1, points.DType)
	// Each axis multiplies the taps of a point, which lie along the last axis.
	combine := func(op func(x, y any) Value, earlier, next Value) Value {
		both := op(b.Unsqueeze(earlier, earlier.Rank()), b.Unsqueeze(next, 2))
		return b.Reshape(both, []Size{both.Shape[0], both.Shape[1], sym.Product(both.Shape[2:])})
	}
	for i, size := range x.Shape[2:] {
		index, shares := s.taps(b, b.Select(points, 2, sym.Const(int64(-1-i))), size)
		row, weights = combine(b.Add, b.Mul(row, size), index), combine(b.Mul, weights, shares)
	}
	rows := b.Reshape(b.MoveAxis(x, 1, x.Rank()-1), []Size{x.Shape[0].Mul(sym.Product(x.Shape[2:])), x.Shape[1]})
	weights = b.Unsqueeze(weights, 3)
	taken := b.Where(b.Equal(weights, 0), 0, b.Gather(rows, 0, row))
	return b.Transpose(b.Sum(b.Mul(taken, weights), []int{2}, false), 1, 2)
}

// taps returns the entries that each coordinate reads along an axis of the given size, and their weights.
func (s sampler) taps(b *Builder, coordinates Value, size Size) (index, weights Value) {
	places := b.Div(b.Sub(b.Mul(b.Add(coordinates, 1), size), 1), 2)
	if s.aligned {
		places = b.Mul(b.Div(b.Add(coordinates, 1), 2), size.Plus(-1))
	}
	switch s.mode {
	case sampleCubic:
		index, weights = cubicFilter(-0.75).around(b, places, 2)
		index = b.Cast(s.foldBack(b, b.Cast(index, places.DType), size), tensor.Int64)
	case sampleNearest:
		index = b.Cast(b.Round(b.Unsqueeze(s.foldBack(b, places, size), 2)), tensor.Int64)
		weights = b.Full(places.DType, index.Shape, 1)
	default:
		index, weights = filter(triangleFilter).around(b, s.foldBack(b, places, size), 1)
	}
	return b.Min(b.Max(index, 0), size.Plus(-1)), b.Where(isWithin(b, index, size), weights, 0)
}

// foldBack brings places that lie outside an axis back into it, unless they are to read zeros.
func (s sampler) foldBack(b *Builder, places Value, size Size) Value {
	switch s.outside {
	case outsideZeros:
		return places
	case outsideReflection:
		mirror, span := -0.5, size
		if s.aligned {
			mirror, span = 0, size.Plus(-1).Max(sym.Const(1))
		}
		distance := b.Sub(places, mirror)
		periods := b.Round(b.Div(distance, span.Times(2)))
		places = b.Add(b.Abs(b.Sub(distance, b.Mul(periods, span.Times(2)))), mirror)
	}
	return b.Min(b.Max(places, 0), size.Plus(-1))
}

// affineGrid applies the matrices theta to the coordinates of every entry, last axis first.
func affineGrid(b *Builder, a Args) Value {
	theta, sizes := floatsOnly(a.Tensor("theta")), a.Sizes("size")[2:]
	n := len(sizes)
	if theta.Rank() != 3 || !build.SameShape(theta.Shape[1:], sym.Consts(int64(n), int64(n+1))) {
		fault.Raise("theta must have the shape [batch, %d, %d], not %s", n, n+1, sym.Format(theta.Shape))
	}
	column := func(i int) Value {
		shape := slices.Concat(theta.Shape[:1], slices.Repeat(sym.Consts(1), n), theta.Shape[1:2])
		return b.Reshape(b.Select(widen(b, theta), 2, sym.Const(int64(i))), shape)
	}
	grid := column(n)
	for i, size := range sizes {
		extent := size
		if a.Bool("align_corners") {
			extent = size.Plus(-1).Max(sym.Const(1))
		}
		coordinates := b.Div(b.Sub(b.Mul(b.Iota(size), 2), size.Plus(-1)), extent)
		grid = b.Add(grid, b.Mul(alongAxis(b, coordinates, 1+i, n+2), column(n-1-i)))
	}
	return b.Cast(grid, theta.DType)
}
