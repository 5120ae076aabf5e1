package commands

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"torchkiln/app"
	"torchkiln/pipeline"
)

func convertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert MODEL -o OUT.onnx",
		Short: "Write the ONNX file that TensorRT would receive",
		Long:  "Write the network that TensorRT would receive as a self-contained ONNX file. This needs no TensorRT.",
		Example: `  torchkiln convert model.pt2 -o model.onnx
  torchkiln convert traced.pt -o model.onnx --sample arguments.pt --precision fp16`,
	}
	output := outputFlag(command, "the ONNX `FILE` to write")
	return takeJob(command, func(ctx context.Context, c *console, job app.Job) error {
		if err := cmp.Or(needExtension(*output, ".onnx"), job.CheckOutput(*output)); err != nil {
			return err
		}
		prepared, err := prepare(ctx, c, job)
		if err != nil {
			return err
		}
		if err := prepared.WriteONNX(ctx, *output); err != nil {
			return err
		}
		c.printf("Wrote %s in %s", *output, prepared.Plan.Precision)
		return nil
	}, app.ModelFlags, app.PrecisionFlags)
}

// prepare prints the job's warnings, and returns its other problems as an error.
func prepare(ctx context.Context, c *console, job app.Job) (*app.Prepared, error) {
	model, err := pipeline.Open(job.Model)
	if err != nil {
		return nil, err
	}
	prepared := app.Prepare(ctx, model, job, c.progress)
	c.warn(prepared.Problems.Warnings()...)
	if err := prepared.Problems.Err(); err != nil {
		return prepared, fmt.Errorf("%s: %w", job.Model, err)
	}
	return prepared, nil
}
