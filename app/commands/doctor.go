package commands

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"torchkiln/trt"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "List GPUs, DLA cores and every TensorRT, and say what is missing",
		Long:  "List GPUs, DLA cores and every TensorRT, and say what is missing. It fails if no engine can be built.",
		Example: `  torchkiln doctor
  torchkiln doctor --tensorrt /opt/TensorRT-10.7.0.23`,
		Args: cobra.NoArgs,
	}
	chosen := command.Flags().String("tensorrt", "", "also try the TensorRT at this `PATH`")
	command.RunE = interruptible(func(ctx context.Context, c *console, _ []string) error {
		listGPUs(c)
		err := listInstallations(ctx, c, *chosen)
		library, missing := trt.ONNXRuntimeLibrary()
		if missing != nil {
			library = fmt.Sprintf("missing, and needed only to calibrate and to check: %v", missing)
		}
		c.table("ONNX Runtime", [][]string{{library}})
		return err
	})
	return command
}

func listGPUs(c *console) {
	gpus, err := trt.GPUs()
	var rows [][]string
	for device, gpu := range gpus {
		rows = append(rows, []string{strconv.Itoa(device), describeGPU(gpu)})
	}
	if err != nil {
		rows = [][]string{{fmt.Sprintf("none: %v", err)}, {"TensorRT-RTX builds without one; TensorRT 10 and 11 do not."}}
	}
	c.printf("GPUs")
	c.table("", rows)
}

func describeGPU(gpu trt.GPU) string {
	text := fmt.Sprintf("%s, compute capability %d.%d", gpu.Name, gpu.Capability/10, gpu.Capability%10)
	if gpu.Memory > 0 {
		text += ", " + humanize.IBytes(gpu.Memory)
	}
	return text
}

// listInstallations loads each in turn, and returns what keeps the one in use from building.
func listInstallations(ctx context.Context, c *console, chosen string) error {
	installations := trt.Installations()
	used, verdict := trt.Find(chosen)
	if verdict == nil && !slices.ContainsFunc(installations, func(i trt.Installation) bool { return i.Library == used.Library }) {
		installations = slices.Insert(installations, 0, used)
	}
	for _, installation := range installations {
		title, rows := string(installation.Family), [][]string{{"library", installation.Library}, {"found by", installation.Origin}}
		can, err := trt.Probe(ctx, installation, 0)
		if err != nil {
			rows = append(rows, []string{"cannot build", err.Error()})
		} else {
			title += " " + can.Version
			rows = append(rows, []string{"precisions", describePrecisions(can)}, []string{"DLA cores", strconv.Itoa(can.DLACores)})
		}
		if installation.Library == used.Library {
			title, verdict = title+" (in use)", err
		}
		c.table(title, rows)
	}
	return verdict
}

func describePrecisions(can trt.Capabilities) string {
	var names []string
	for _, precision := range can.Precisions {
		if precision == trt.INT8 && can.WeightOnlyINT8 {
			precision += " (for convolutions, their weights only)"
		}
		names = append(names, string(precision))
	}
	return english.WordSeries(names, "and")
}
