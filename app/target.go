package app

import (
	"fmt"

	"torchkiln/pipeline/program"
	"torchkiln/trt"
)

// target is the form in which a network is wanted.
type target struct {
	precision trt.Precision
	// weightsOnly keeps the activations of INT8 convolutions in floating point.
	weightsOnly bool
}

var nearest = map[trt.Precision]trt.Precision{trt.INT8: trt.FP16, trt.BF16: trt.FP16, trt.FP16: trt.FP32}

// fallBack returns the nearest precision that a TensorRT has, and the problem if that is not the one wanted.
func fallBack(settings trt.Settings, can trt.Capabilities) (trt.Precision, program.Problems) {
	precision := settings.Precision
	for precision != trt.FP32 && !can.Supports(precision) {
		precision = nearest[precision]
	}
	if precision == settings.Precision {
		return precision, nil
	}
	problem := program.Problem{
		Topic: program.AboutSettings, Subject: "precision", Warning: !settings.StrictTypes,
		Cause: fmt.Sprintf("%s %s cannot compute in %s on this GPU", can.Family, can.Version, settings.Precision),
	}
	if settings.StrictTypes {
		problem.Advice = fmt.Sprintf("Choose %s, or leave out --strict-types to fall back to it.", precision)
	} else {
		problem.Cause += fmt.Sprintf(", so the engine has %s", precision)
	}
	return precision, program.Problems{problem}
}
