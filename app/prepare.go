package app

import (
	"context"
	"slices"

	"torchkiln/pipeline"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/trt"
)

// Progress is told that done of total steps of a long task are complete. It may be nil.
type Progress func(task string, done, total int)

// Prepared is a job, taken as far as it goes without TensorRT. It never changes.
type Prepared struct {
	Model *pipeline.Model
	Job   Job
	// Conversion is the model in its own types.
	Conversion *pipeline.Conversion
	// Network is nil if a problem stops the job. After Prepare it has the job's precision.
	Network *network.Network
	// Problems are those of every step so far.
	Problems program.Problems

	target target
}

// Convert converts the model for a job, and leaves its precision to a later step. It never returns nil.
func Convert(ctx context.Context, model *pipeline.Model, job Job) *Prepared {
	conversion := model.Convert(ctx, job.Options)
	p := &Prepared{
		Model: model, Job: job.Clone(), Conversion: conversion,
		Network: conversion.Network, Problems: slices.Clone(conversion.Problems), target: target{precision: trt.FP32},
	}
	if err := job.Builder.Validate(); err != nil {
		p.stop(program.AboutSettings, err)
	}
	return p
}

// Prepare converts the model and writes the job's precision into its network. It never returns nil.
func Prepare(ctx context.Context, model *pipeline.Model, job Job, progress Progress) *Prepared {
	return Convert(ctx, model, job).lowered(ctx, target{precision: job.Builder.Precision}, progress)
}

func (p *Prepared) stop(topic program.Topic, err error) {
	p.Network = nil
	p.Problems = append(p.Problems, program.Problem{Topic: topic, Cause: err.Error()})
}

// lowered returns p with a network for the target.
func (p *Prepared) lowered(ctx context.Context, to target, progress Progress) *Prepared {
	if p.Network == nil || p.target == to {
		return p
	}
	result := *p
	result.Problems = append(slices.Clone(p.Problems), program.Problem{Topic: program.AboutSettings, Cause: "only fp32 can be had"})
	result.Network = nil
	return &result
}

// WriteONNX saves the network as an ONNX file, whole or not at all.
func (p *Prepared) WriteONNX(ctx context.Context, path string) error {
	for _, err := range []error{ctx.Err(), p.Problems.Err(), p.Job.CheckOutput(path), p.Model.Unchanged()} {
		if err != nil {
			return err
		}
	}
	return pipeline.WriteONNX(path, p.Network)
}
