package precision

import (
	"cmp"
	"fmt"
	"slices"

	"torchkiln/pipeline/tensor"
)

// Target says what the chosen TensorRT and GPU cannot do. The zero value can do everything.
type Target struct {
	// Name stands in messages, as in "TensorRT-RTX 1.6.1" or "DLA".
	Name   string
	NoBF16 bool
	NoINT8 bool
	// NoINT8Convolution marks a builder that takes a convolution's weights in INT8, but not its input.
	NoINT8Convolution bool
}

func (j *job) fitTarget() {
	const firstBFloat16Opset = 13
	if j.Precision == BF16 && j.Target.NoBF16 || j.Precision == INT8 && j.Target.NoINT8 {
		j.fallBack(fmt.Sprintf("%s cannot do %s", j.targetName(), j.Precision), "the engine has fp16 instead")
		j.Precision = FP16
	}
	if opset := j.net.Opsets[""]; j.Precision == BF16 && opset < firstBFloat16Opset {
		j.fallBack(fmt.Sprintf("the model's ONNX opset %d has no bf16", opset), "the engine has fp16 instead")
		j.Precision = FP16
	}
}

// fitBFloat16 widens the operators that TensorRT builds in float16 but not in bfloat16.
func (j *job) fitBFloat16(chosen choices) {
	for node := range j.net.All() {
		if slices.Contains([]string{"ConvTranspose", "GRU", "HardSwish"}, node.Op) && cmp.Or(chosen[node].dtype, ownType(node)) == tensor.BFloat16 {
			chosen[node] = choice{dtype: ifRetypable(node, tensor.Float32), reason: "TensorRT has no " + node.Op + " in bf16"}
		}
	}
}

func (j *job) targetName() string { return cmp.Or(j.Target.Name, "this TensorRT") }

// fallBack reports that something is not done as asked.
func (j *job) fallBack(cause, instead string) {
	if j.Strict {
		refuse("precision", cause, "Choose another precision, or leave out --strict-types: then "+instead+".")
	}
	j.warn(cause+", so "+instead, "")
}
