package aten

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
)

func padding(r *registry) {
	r.op("pad(self, pad, mode='constant', value=None)", padOperator("pad", ""))
	r.op("constant_pad_nd(self, pad, value=0)", padOperator("pad", "constant"))
	r.op("reflection_pad1d|reflection_pad2d|reflection_pad3d(self, padding)", padOperator("padding", "reflect"))
	r.op("replication_pad1d|replication_pad2d|replication_pad3d(self, padding)", padOperator("padding", "replicate"))
	r.op("_pad_circular(self, pad)", padOperator("pad", "circular"))
	r.op("pad_sequence(sequences:list, batch_first=False, padding_value=0.0, padding_side='right')", padSequence)
}

func padSequence(b *Builder, a Args) Value {
	sequences, longest := someTensors(a, "sequences"), sym.Const(0)
	for _, x := range sequences {
		longest = longest.Max(x.Shape[0])
	}
	for i, x := range sequences {
		amounts, side := make([]Size, 2*x.Rank()), 2*x.Rank()-1
		if a.String("padding_side") == "left" {
			side--
		}
		amounts[side] = longest.Sub(x.Shape[0])
		sequences[i] = padWith(b, x, amounts, "constant", a.Tensor("padding_value"))
	}
	if a.Bool("batch_first") {
		return b.Stack(sequences, 0)
	}
	return b.Stack(sequences, 1)
}

// padOperator pads in a given mode, or else in the one that an argument names.
func padOperator(amounts, mode string) converter {
	return func(b *Builder, a Args) Value {
		var fill any = 0
		if a.Has("value") {
			fill = a.Tensor("value")
		}
		return padWith(b, a.Tensor("self"), a.Sizes(amounts), mode+a.String("mode"), fill)
	}
}

// onnxPadModes are the modes that ONNX's Pad is used for.
var onnxPadModes = map[string]string{"constant": "constant", "reflect": "reflect", "replicate": "edge"}

// padWith is torch.nn.functional.pad: pairs of amounts from the last axis backwards, where a negative one crops.
func padWith(b *Builder, x Value, amounts []Size, mode string, fill any) Value {
	if len(amounts)%2 != 0 || len(amounts) > 2*x.Rank() {
		fault.Raise("the padding %s does not fit a tensor of shape %s", sym.Format(amounts), sym.Format(x.Shape))
	}
	if onnxPadModes[mode] == "" && mode != "circular" {
		fault.Raise("the padding mode %q is unknown", mode)
	}
	added, cropped := make([]margins, x.Rank()), make([]margins, x.Rank())
	for i, amount := range amounts {
		axis, zero := x.Rank()-1-i/2, sym.Const(0)
		added[axis][i%2], cropped[axis][i%2] = amount.Max(zero), amount.Times(-1).Max(zero)
	}
	// A circle closes around what cropping leaves. The other modes go by the whole tensor.
	if mode == "circular" {
		return addMargins(b, cropMargins(b, x, cropped), added, mode, nil)
	}
	return cropMargins(b, addMargins(b, x, added, mode, b.Cast(fill, x.DType)), cropped)
}

// margins are the numbers of entries before and after an axis.
type margins [2]Size

func (m margins) total() Size { return m[0].Add(m[1]) }

func cropMargins(b *Builder, x Value, all []margins) Value {
	for axis, m := range all {
		x = b.Narrow(x, axis, m[0], x.Shape[axis].Sub(m.total()))
	}
	return x
}

func addMargins(b *Builder, x Value, all []margins, mode string, fill Value) Value {
	shape, pads := slices.Clone(x.Shape), make([]Size, 2*x.Rank())
	for axis, m := range all {
		widest, size := m[0].Max(m[1]), x.Shape[axis]
		if !widest.Is(0) && (mode == "reflect" && size.AtMost(widest) || mode == "circular" && size.Less(widest)) {
			fault.Raise("a padding of %s is too wide for a dimension of size %s in the mode %s", widest, size, mode)
		}
		shape[axis], pads[axis], pads[x.Rank()+axis] = size.Add(m.total()), m[0], m[1]
	}
	// Pad neither folds nor takes every type.
	if x.DType.IsFloat() && x.Data() == nil && mode != "circular" && !build.SameShape(x.Shape, shape) {
		return b.Emit("Pad", x.DType, shape, network.Attrs{"mode": onnxPadModes[mode]}, x, build.Sizes(pads...), fill)
	}
	for axis, m := range all {
		if !m.total().Is(0) {
			x = extendAxis(b, x, axis, m, mode, fill)
		}
	}
	return x
}

func extendAxis(b *Builder, x Value, axis int, m margins, mode string, fill Value) Value {
	size := x.Shape[axis]
	switch mode {
	case "constant":
		return b.Concat([]Value{b.Expand(fill, x.ShapeWith(axis, m[0])), x, b.Expand(fill, x.ShapeWith(axis, m[1]))}, axis)
	case "circular":
		return b.Concat([]Value{b.Narrow(x, axis, size.Sub(m[0]), m[0]), x, b.Narrow(x, axis, sym.Const(0), m[1])}, axis)
	}
	place, last := b.Sub(b.Iota(size.Add(m.total())), m[0]), size.Plus(-1)
	if mode == "reflect" {
		return b.Gather(x, axis, b.Sub(last, b.Abs(b.Sub(last, b.Abs(place)))))
	}
	return b.Gather(x, axis, b.Min(b.Max(place, 0), last))
}
