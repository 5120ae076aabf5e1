package aten

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/sym"
)

func patches(r *registry) {
	r.op("im2col(self, kernel_size, dilation, padding, stride)", im2col)
	r.op("col2im(self, output_size, kernel_size, dilation, padding, stride)", col2im)
}

// A patchAxis says how patches lie along an image's height or width.
type patchAxis struct {
	size, kernel, dilation, padding, stride Size
	count                                   Size // of patches
}

func patchAxes(a Args, image []Size) (height, width patchAxis) {
	along := func(axis int) patchAxis {
		of := func(sizes []Size) Size {
			if len(sizes) != 1 && len(sizes) != 2 {
				fault.Raise("%s is not a height and a width", sym.Format(sizes))
			}
			return sizes[axis%len(sizes)]
		}
		p := patchAxis{
			size: of(image), kernel: of(a.Sizes("kernel_size")), dilation: of(a.Sizes("dilation")),
			padding: of(a.Sizes("padding")), stride: of(a.Sizes("stride")),
		}
		p.count = p.size.Add(p.padding.Times(2)).Sub(p.dilation.Mul(p.kernel.Plus(-1))).Plus(-1).FloorDiv(p.stride).Plus(1)
		if p.count.Min(p.stride).AtMost(sym.Const(0)) {
			fault.Raise("no patch of size %s fits an image of size %s", p.kernel, p.size)
		}
		return p
	}
	return along(0), along(1)
}

// cut replaces a padded axis by two: the place in the patch, and the patch.
func (p patchAxis) cut(b *Builder, x Value, axis int) Value {
	return b.Gather(x, axis, b.Add(b.Unsqueeze(b.Mul(b.Iota(p.kernel), p.dilation), 1), b.Mul(b.Iota(p.count), p.stride)))
}

// paste undoes cut and the padding. Each pixel adds up what every place in a patch gives it, or else a zero.
func (p patchAxis) paste(b *Builder, x Value, axis int) Value {
	entries, place := p.kernel.Mul(p.count), b.Unsqueeze(b.Iota(p.kernel), 1)
	x = b.Reshape(x, slices.Concat(x.Shape[:axis], []Size{entries}, x.Shape[axis+2:]))
	x = b.Concat([]Value{x, b.Full(x.DType, x.ShapeWith(axis, sym.Const(1)), 0)}, axis)
	start := b.Sub(b.Add(b.Iota(p.size), p.padding), b.Mul(place, p.dilation))
	patch := b.Min(b.TruncDiv(b.Max(start, 0), p.stride), p.count.Plus(-1))
	source := b.Where(b.Equal(b.Mul(patch, p.stride), start), b.Add(b.Mul(place, p.count), patch), entries)
	return b.Sum(b.Gather(x, axis, source), []int{axis}, false)
}

func im2col(b *Builder, a Args) Value {
	x := a.Tensor("self")
	at := x.Axis(-3)
	height, width := patchAxes(a, x.Shape[at+1:])
	shape := slices.Concat(x.Shape[:at], []Size{x.Shape[at].Mul(height.kernel).Mul(width.kernel), height.count.Mul(width.count)})
	x = padWith(b, x, []Size{width.padding, width.padding, height.padding, height.padding}, "constant", 0)
	return b.Reshape(b.Transpose(height.cut(b, width.cut(b, x, at+2), at+1), at+2, at+3), shape)
}

func col2im(b *Builder, a Args) Value {
	x := a.Tensor("self")
	at := x.Axis(-2)
	height, width := patchAxes(a, a.Sizes("output_size"))
	channels := x.Shape[at].FloorDiv(height.kernel.Mul(width.kernel))
	x = b.Reshape(x, slices.Concat(x.Shape[:at], []Size{channels, height.kernel, width.kernel, height.count, width.count}))
	return height.paste(b, width.paste(b, b.Transpose(x, at+2, at+3), at+3), at+1)
}
