package commands

import (
	"context"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"torchkiln/app"
	"torchkiln/pipeline"
	"torchkiln/pipeline/precision"
	"torchkiln/trt"
)

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check MODEL --precision TYPE",
		Short: "Show the error that a precision adds, node by node",
		Long: `Run the chosen precision against FP32 on the CPU, with the samples of --sample and --calibration.
Show each output's error, the nodes where it arises, and the pins that would bring it within the tolerance.
With --tolerance, an error above it makes the command fail.`,
		Example: `  torchkiln check model.pt2 --precision fp16 --sample arguments.pt
  torchkiln check model.pt2 --precision int8 --calibration samples --tolerance 0.02`,
	}
	tolerance := command.Flags().Float64("tolerance", 0.01, "the relative `ERROR` that is acceptable")
	nodes := command.Flags().Uint("nodes", 10, "list the `N` nodes with the largest error")
	return takeJob(command, func(ctx context.Context, c *console, job app.Job) error {
		if job.Builder.Precision == trt.FP32 {
			return usagef("fp32 is what the others are measured against; give --precision fp16, bf16 or int8")
		}
		if !(*tolerance > 0) {
			return usagef("the tolerance must be above 0, such as 0.01")
		}
		model, err := pipeline.Open(job.Model)
		if err != nil {
			return err
		}
		prepared := app.Convert(ctx, model, job)
		c.warn(prepared.Problems.Warnings()...)
		report, err := prepared.Check(ctx, *tolerance, c.progress)
		if err != nil {
			return fmt.Errorf("%s: %w", job.Model, err)
		}
		c.warn(report.Plan.Warnings...)
		printReport(c, report, *tolerance, *nodes)
		if command.Flags().Changed("tolerance") && report.Error > *tolerance {
			return fmt.Errorf("the error of %s is above the tolerance of %s", percent(report.Error), percent(*tolerance))
		}
		return nil
	}, app.ModelFlags, app.PrecisionFlags)
}

func percent(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }

func printReport(c *console, report *precision.Report, tolerance float64, limit uint) {
	c.printf("%s", report.Plan)
	var outputs, nodes [][]string
	for _, output := range report.Outputs {
		outputs = append(outputs, []string{output.Name, percent(output.Error), fmt.Sprintf("largest difference %.3g", output.Largest)})
	}
	c.table("Relative error against fp32, the worst of "+english.Plural(report.Samples, "sample", ""), outputs)
	for _, entry := range report.Nodes[:min(uint(len(report.Nodes)), limit)] {
		row := []string{entry.Node.Name, percent(entry.Error), entry.Node.Op}
		if origin := entry.Node.Origin; origin != nil {
			row = append(row, origin.Place.String())
		}
		nodes = append(nodes, row)
	}
	c.table("Where it arises", nodes)

	switch {
	case report.Error <= tolerance:
		c.printf("\nThat is within %s.", percent(tolerance))
	case len(report.Pins) > 0:
		var flags []string
		for _, pin := range report.Pins {
			flags = append(flags, "--keep-fp32", pin)
		}
		c.printf("\nThat is above %s. These pins bring it to %s:\n  %s", percent(tolerance), percent(report.PinnedError),
			oneLine(shellescape.QuoteCommand(flags)))
	default:
		c.printf("\nThat is above %s, and a few pins do not mend it; choose a wider precision.", percent(tolerance))
	}
	c.printf("%s", precision.Simulated)
}
