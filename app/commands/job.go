package commands

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"torchkiln/app"
)

func jobCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "job MODEL -o OUT.toml",
		Short: "Save a model's settings as a job file",
		Long: `Save the model's path and the given flags as a job file, which --job and the window read.
Its paths are relative, so the folder can move to another machine.`,
		Example: `  torchkiln job model.pt2 -o model.toml --precision int8 --calibration images
  torchkiln job --job model.toml -o model.toml --dla-core 1`,
	}
	output := outputFlag(command, "the job `FILE` to write")
	return takeJob(command, func(_ context.Context, c *console, job app.Job) error {
		if err := needExtension(*output, app.JobExtension); err != nil {
			return err
		}
		if _, err := os.Stat(job.Model); err != nil {
			return err
		}
		if err := job.Save(*output); err != nil {
			return err
		}
		c.printf("Wrote %s", *output)
		return nil
	}, app.ModelFlags, app.PrecisionFlags, app.BuilderFlags)
}
