package commands

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"torchkiln/app"
	"torchkiln/app/diagram"
	"torchkiln/internal/atomicfile"
)

func graphCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "graph MODEL -o OUT.svg",
		Short: "Draw the converted graph",
		Long: `Draw the converted graph, folded by module, with any problems marked on their nodes.
The headless executable writes only DOT.`,
		Example: `  torchkiln graph model.pt2 -o model.svg
  torchkiln graph model.pt2 -o network.png --network --unfold --precision fp16`,
	}
	output := outputFlag(command, "the `FILE` to write: .svg, .png or .dot")
	asNetwork := command.Flags().Bool("network", false, "draw the network that TensorRT receives, and not PyTorch's operators")
	unfold := command.Flags().Bool("unfold", false, "draw every node")
	return takeJob(command, func(ctx context.Context, c *console, job app.Job) error {
		return graph(ctx, c, job, *output, *asNetwork, *unfold)
	}, app.ModelFlags, app.PrecisionFlags)
}

func graph(ctx context.Context, c *console, job app.Job, output string, asNetwork, unfold bool) error {
	format, err := diagram.FormatOf(output)
	if err != nil {
		return usageError{err}
	}
	if err := job.CheckOutput(output); err != nil {
		return err
	}
	prepared, problems := prepare(ctx, c, job)
	var picture *diagram.Diagram
	switch {
	case prepared != nil && prepared.Conversion.Program != nil && !asNetwork:
		picture = diagram.FromProgram(prepared.Conversion.Program)
	case problems == nil:
		picture = diagram.FromNetwork(prepared.Network, prepared.Conversion.Program)
	default:
		return problems
	}
	if problems != nil {
		c.notef("warning: %v", problems)
	}
	folding := picture.Overview()
	if unfold {
		folding = picture.Unfolded()
	}
	err = atomicfile.Write(output, func(file io.Writer) error {
		if err := picture.Export(ctx, file, format, folding, prepared.Problems); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err == nil {
		c.printf("Wrote %s", output)
	}
	return err
}
