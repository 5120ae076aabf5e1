package sketch

import (
	"fmt"

	"torchkiln/pipeline/program"
)

// Residual has the structure of a ResNet with so many bottleneck blocks in each stage. ResNet-50 has 3, 4, 6, 3.
func Residual(stages ...int) *program.Program {
	s := New()
	unit := func(conv, norm string, x *program.Value) *program.Value {
		x = s.Call(conv, "conv2d", x, s.Input(program.Parameter, conv+".weight"))
		return s.Call(norm, "batch_norm", x, s.Input(program.Parameter, norm+".weight"), s.Input(program.Buffer, norm+".running_mean"))
	}
	x := s.Call("pool", "max_pool2d", s.Call("act", "relu", unit("conv1", "bn1", s.Input(program.UserInput, "image"))))
	for stage, blocks := range stages {
		for block := range blocks {
			m, y := fmt.Sprintf("layer%d.%d", stage+1, block), x
			y = s.Call(m+".relu", "relu", unit(m+".conv1", m+".bn1", y))
			y = s.Call(m+".relu", "relu", unit(m+".conv2", m+".bn2", y))
			y = unit(m+".conv3", m+".bn3", y)
			if block == 0 {
				x = unit(m+".downsample.0", m+".downsample.1", x)
			}
			x = s.Call(m+".relu", "relu", s.Call(m, "add", y, x))
		}
	}
	return s.Return(s.Layer("fc", "linear", s.Call("drop", "dropout", s.Call("", "mean", x))))
}

// Transformer has so many layers of 25 operators, which all use one mask.
func Transformer(layers int) *program.Program {
	s := New()
	x, mask := s.Input(program.UserInput, "tokens"), s.Input(program.UserInput, "mask")
	for layer := range layers {
		m := fmt.Sprint("layers.", layer)
		normed := s.Layer(m+".before", "layer_norm", x)
		var heads []*program.Value
		for _, name := range []string{"query", "key", "value"} {
			head := s.Layer(m+".attention."+name, "linear", normed)
			heads = append(heads, s.Call(m+".attention", "transpose", s.Call(m+".attention", "view", head)))
		}
		y := s.Call(m+".attention", "scaled_dot_product_attention", append(heads, mask)...)
		for _, op := range []string{"transpose", "contiguous", "flatten"} {
			y = s.Call(m+".attention", op, y)
		}
		x = s.Call(m, "add", x, s.Call(m, "mul", s.Call(m, "dropout", s.Layer(m+".merge", "linear", y))))
		y = s.Call(m+".mlp", "gelu", s.Layer(m+".mlp.up", "linear", s.Layer(m+".between", "layer_norm", x)))
		x = s.Call(m, "add", x, s.Call(m, "mul", s.Call(m, "dropout", s.Layer(m+".mlp.down", "linear", y))))
	}
	return s.Return(x)
}

// Dense has so many layers, each of which uses all before it.
func Dense(layers int) *program.Program {
	s := New()
	features := []*program.Value{s.Input(program.UserInput, "image")}
	for layer := range layers {
		m := fmt.Sprint("dense", layer)
		features = append(features, s.Layer(m+".conv", "conv2d", s.Call(m, "relu", s.Call(m, "cat", features...))))
	}
	return s.Return(s.Call("", "cat", features...))
}

// Control has a branch with an empty side, and a loop in a module.
func Control() *program.Program {
	s := New()
	x := s.Input(program.UserInput, "x")
	y := s.If("", s.Call("", "any", x),
		func() *program.Value { return s.Call("", "relu", s.Layer("head", "linear", x)) },
		func() *program.Value { return x })
	return s.Return(s.Loop("cell", y, func(h *program.Value) *program.Value {
		return s.Call("cell", "tanh", s.Call("cell", "add", s.Layer("cell.step", "linear", h), x, s.Input(program.Constant, "offset")))
	}))
}
