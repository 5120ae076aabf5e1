package torchscript

import (
	"slices"
	"strings"

	"torchkiln/pipeline/internal/aten"
	"torchkiln/pipeline/internal/trace"
	"torchkiln/pipeline/tensor"
)

// Within autocast, TorchScript gives these operators operands of the narrow type, and those operands of float32.
var (
	narrowed = strings.Fields("_convolution convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d " +
		"prelu addmm addmv addr matmul mm mv linear addbmm baddbmm bmm lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell")
	widened = strings.Fields("acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow softplus gelu " +
		"layer_norm native_layer_norm group_norm cosine_similarity dist pdist cdist renorm logsumexp prod cumprod cumsum sum")
)

// autocastOf returns the narrow type within a with statement, or Unknown if autocast is off. Like all that a model
// asks of its device, autocast is taken as on a CPU.
func (in *interpreter) autocastOf(manager any) tensor.DType {
	made, _ := manager.(*trace.Dict)
	switch {
	case made == nil || made.Class.(*class).name != "autocast" || in.attribute(made, "device") != string(device):
		return in.autocast
	case in.attribute(made, "_enabled") == true:
		return in.t.Do("to", in.t.Do("tensor", 0.0), in.attribute(made, "fast_dtype")).DType
	default:
		return tensor.Unknown
	}
}

// autocasted returns an operator's arguments as autocast passes them.
func (in *interpreter) autocasted(name string, args []any) []any {
	dtype := in.autocast
	switch {
	case dtype != tensor.Unknown && slices.Contains(widened, name):
		dtype = tensor.Float32
	case dtype == tensor.Unknown || !slices.Contains(narrowed, name):
		return args
	}
	return each(args, func(arg any) any {
		if x, ok := arg.(*trace.Tensor); ok && x.DType.IsFloat() && x.DType != tensor.Float64 && x.DType != dtype {
			return in.t.Do("to", x, aten.ScalarType(dtype))
		}
		return arg
	})
}

// autocastType is the narrow type that autocast has by default on a device.
func autocastType(_ *trace.Tracer, args []any) any {
	if args[0] == string(device) {
		return aten.ScalarType(tensor.BFloat16)
	}
	return aten.ScalarType(tensor.Float16)
}
