package app

import (
	"context"
	"fmt"

	"torchkiln/pipeline/precision"
	"torchkiln/pipeline/program"
	"torchkiln/trt"
)

func targetOf(can trt.Capabilities) precision.Target {
	return precision.Target{
		Name:   fmt.Sprintf("%s %s", can.Family, can.Version),
		NoBF16: !can.Supports(trt.BF16), NoINT8: !can.Supports(trt.INT8), NoINT8Convolution: can.WeightOnlyINT8,
	}
}

// planFor writes the nearest precision that the builder has into the network.
func (p *Prepared) planFor(ctx context.Context, b *Builder, progress Progress) (*precision.Plan, error) {
	can, err := b.worker.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	if !b.installation.PrecisionByFlags(p.Job.Builder) {
		return p.plan(ctx, p.Job.precisionOptions(), targetOf(can), progress)
	}

	// The builder narrows an FP32 network by itself, and takes neither scales nor pins from it.
	plan, err := p.plan(ctx, precision.Options{Precision: precision.FP32}, targetOf(can), progress)
	if err != nil {
		return nil, err
	}
	plan.Precision = precision.FP16
	unmet := func(subject, cause string) {
		plan.Warnings = append(plan.Warnings, program.Problem{
			Topic: program.AboutSettings, Warning: !p.Job.Builder.StrictTypes, Subject: subject,
			Cause: fmt.Sprintf("%s takes no %s", can.Family, cause), Advice: "Build for the GPU, or with TensorRT 11.",
		})
	}
	if p.Job.Builder.Precision == trt.INT8 {
		unmet("precision", "int8 scales from a network for DLA, so the nearest precision is fp16")
	}
	if len(p.Job.KeepFP32) > 0 {
		unmet("keep-fp32", "pins for DLA, so those nodes may be fp16 too")
	}
	return plan, plan.Warnings.Err()
}
