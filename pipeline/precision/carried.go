package precision

import (
	"slices"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// carriesScales reports whether a model was quantised before it was saved.
func carriesScales(net *network.Network) bool { return uses(net, "DequantizeLinear") }

// dequantizer returns the DequantizeLinear whose result a value is or rearranges, or nil.
func dequantizer(v *network.Value) *network.Node {
	for v != nil && v.Node != nil && classOf(v.Node) == moves {
		v = v.Node.Inputs[0]
	}
	if v == nil || v.Node == nil || v.Node.Op != "DequantizeLinear" {
		return nil
	}
	return v.Node
}

func hasCarriedScales(node *network.Node, chosen choices) bool {
	return classOf(node) == multiplies && slices.ContainsFunc(node.Inputs, func(v *network.Value) bool {
		source := dequantizer(v)
		return source != nil && source.Inputs[0].DType == tensor.Int8 && !chosen[source].spelled
	})
}

// fitCarriedScales finds the quantisation in the model that TensorRT cannot build. Floating-point arithmetic then
// does the same rounding.
func (j *job) fitCarriedScales(chosen choices) {
	if !carriesScales(j.net) {
		return
	}
	const instead = "that rounding is done in floating point, with the same results"
	f, convolves := newFlow(j.net), uses(j.net, "Conv", "ConvTranspose")
	for _, node := range f.nodes {
		if node.Op != "DequantizeLinear" || !canSpell(node) {
			continue
		}
		isLinear := func(reader *network.Node) bool { return reader.Op == "MatMul" || reader.Op == "Gemm" }
		switch levels := node.Inputs[0]; {
		case levels.DType == tensor.Int32: // a bias, which TensorRT takes as floating point
		case levels.DType != tensor.Int8 || slices.ContainsFunc(zeroPoints(node), func(z float32) bool { return z != 0 }):
			j.fallBack("TensorRT takes only signed int8 with a zero point of 0, and the model has other quantisation", instead)
		case j.Target.NoINT8:
			j.fallBack(j.targetName()+" cannot do int8", instead)
		case j.Target.NoINT8Convolution && convolves && !f.isFixed(levels) && !every(f.readersOf(node), isLinear):
			j.fallBack(j.targetName()+" cannot build a convolution whose input is int8", instead)
		default:
			continue
		}
		chosen[node] = choice{spelled: true, reason: "TensorRT cannot build this quantisation"}
	}
}

// canSpell reports whether a DequantizeLinear reads a constant or a QuantizeLinear, and both have constant scales.
func canSpell(node *network.Node) bool {
	plain := func(node *network.Node) bool {
		x, scale := node.Inputs[0], node.Inputs[1]
		return every(node.Inputs[1:], func(v *network.Value) bool { return v == nil || v.Data != nil }) &&
			(scale.Data.Len() == 1 || len(scale.Shape) == 1 && !x.Unranked)
	}
	levels := node.Inputs[0]
	if !levels.DType.IsInt() || !isReal(node.Outputs[0]) || !plain(node) {
		return false
	}
	return levels.Data != nil || levels.DType.Size() == 1 && levels.Node != nil && levels.Node.Op == "QuantizeLinear" && plain(levels.Node)
}

func zeroPoints(node *network.Node) []float32 {
	if len(node.Inputs) < 3 || node.Inputs[2] == nil {
		return []float32{0}
	}
	return tensor.Elements[float32](node.Inputs[2].Data)
}

// spell returns the result of a DequantizeLinear, computed in float32.
func (r *rewriter) spell(node *network.Node) *network.Value {
	apply := func(op string, inputs ...*network.Value) *network.Value {
		return r.add(op, tensor.Float32, nil, inputs...)
	}
	var levels *network.Value
	if stored := node.Inputs[0]; stored.Data != nil {
		levels = r.cast(stored, tensor.Float32)
	} else {
		low := float32(0)
		if stored.DType == tensor.Int8 {
			low = -128
		}
		scale, zero := scaleAndZero(stored.Node)
		levels = apply("Add", apply("Round", apply("Div", r.as(stored.Node.Inputs[0], tensor.Float32), scale)), zero)
		levels = apply("Min", apply("Max", levels, number(low)), number(low+255))
	}
	scale, zero := scaleAndZero(node)
	result := r.cast(apply("Mul", apply("Sub", levels, zero), scale), node.Outputs[0].DType)
	result.Name = node.Outputs[0].Name
	return result
}

// scaleAndZero returns the constants of a quantisation node, shaped to broadcast along its axis.
func scaleAndZero(node *network.Node) (scale, zero *network.Value) {
	along := func(values []float32) *network.Value {
		if len(values) == 1 {
			return number(values[0])
		}
		axis, given := node.Attrs["axis"].(int64)
		if !given {
			axis = 1
		}
		rank := int64(len(node.Inputs[0].Shape))
		shape := slices.Repeat([]int64{1}, int(rank))
		shape[(axis+rank)%rank] = int64(len(values))
		return network.NewConstant("", tensor.Of(tensor.Float32, shape, values))
	}
	return along(tensor.Elements[float32](node.Inputs[1].Data)), along(zeroPoints(node))
}

func number(value float32) *network.Value {
	return network.NewConstant("", tensor.Of(tensor.Float32, nil, []float32{value}))
}
