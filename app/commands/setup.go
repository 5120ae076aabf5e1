package commands

import (
	"context"

	"github.com/spf13/cobra"

	"torchkiln/trt"
)

func setupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "setup [WHEEL...]",
		Short: "Install TensorRT-RTX and ONNX Runtime for this user",
		Long: `Install TensorRT-RTX, which builds engines, and ONNX Runtime, which calibrates and checks them.
They are fetched through your pip or uv, or taken from the wheel files that you name, and their hashes are checked.
It is safe to interrupt and to repeat.`,
		Example: `  torchkiln setup
  torchkiln setup downloads/*.whl`,
		RunE: interruptible(func(ctx context.Context, c *console, wheels []string) error {
			installed, err := trt.Setup(ctx, wheels, func(p trt.SetupProgress) {
				c.progress("Installing "+p.Name, int(p.Fraction*barSteps), barSteps)
			})
			for _, library := range installed {
				state := "installed"
				if library.Already {
					state = "already installed"
				}
				c.printf("%s %s is %s. Using it accepts its licence:\n  %s", library.Name, library.Version, state, library.Licence)
			}
			return err
		}),
	}
}
