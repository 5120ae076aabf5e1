package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"torchkiln/app"
	"torchkiln/pipeline"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/trt"
)

// reportVersion changes when a key of the JSON changes its meaning or goes.
const reportVersion = 1

func inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe a model, an engine or a blob",
		Long: `Describe a model: its signature, weights and operators, and the problems that would stop a build.
Of an engine, blob or .pte, show what built it and its bindings. It fails only if the file cannot be read.`,
		Example: `  torchkiln inspect model.pt2
  torchkiln inspect traced.pt --input 1,3,224,224 --program
  torchkiln inspect model.engine --json`,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON, with every weight")
	asProgram := command.Flags().Bool("program", false, "also print the converted program")
	command.MarkFlagsMutuallyExclusive("json", "program")
	return takeJob(command, func(ctx context.Context, c *console, job app.Job) error {
		if description, err := trt.Describe(job.Model); err == nil {
			return inspectEngine(c, job.Model, description, *asJSON)
		} else if !errors.Is(err, trt.ErrNotEngine) {
			return err
		}
		model, err := pipeline.Open(job.Model)
		if err != nil {
			return err
		}
		prepared := app.Convert(ctx, model, job)
		if err := ctx.Err(); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(c, newModelReport(prepared))
		}
		printModel(c, prepared)
		if *asProgram && prepared.Conversion.Program != nil {
			c.printf("\n%s", prepared.Conversion.Program)
		}
		return nil
	}, app.ModelFlags)
}

func printJSON(c *console, report any) error {
	encoder := json.NewEncoder(c.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

type modelReport struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	app.Summary
	Weights  []weightReport  `json:"weights"`
	Problems []problemReport `json:"problems"`
}

type weightReport struct {
	Name   string       `json:"name"`
	Kind   program.Kind `json:"kind"`
	DType  string       `json:"dtype"`
	Shape  []int64      `json:"shape"`
	Origin string       `json:"origin"`
}

type problemReport struct {
	Topic   program.Topic `json:"topic"`
	Warning bool          `json:"warning"`
	Subject string        `json:"subject,omitempty"`
	Node    string        `json:"node,omitempty"`
	Module  string        `json:"module,omitempty"`
	File    string        `json:"file,omitempty"`
	Line    int           `json:"line,omitempty"`
	Cause   string        `json:"cause"`
	Advice  string        `json:"advice,omitempty"`
}

func newModelReport(p *app.Prepared) modelReport {
	report := modelReport{reportVersion, "model", p.Summary(), []weightReport{}, []problemReport{}}
	for _, w := range p.Weights() {
		origin := "file"
		if w.Supplied {
			origin = "supplied"
		} else if w.Data == nil {
			origin = "missing"
		}
		report.Weights = append(report.Weights, weightReport{w.Name, w.Kind, w.DType.String(), append([]int64{}, w.Shape...), origin})
	}
	for _, problem := range p.Problems {
		entry := problemReport{
			Topic: problem.Topic, Warning: problem.Warning, Subject: problem.Subject, Cause: problem.Cause, Advice: problem.Advice,
		}
		if node := problem.Node; node != nil {
			entry.Node, entry.Module, entry.File, entry.Line = node.Name, node.Module, node.File, node.Line
		}
		report.Problems = append(report.Problems, entry)
	}
	return report
}

func printModel(c *console, p *app.Prepared) {
	report := newModelReport(p)
	c.printf("%s", oneLine(p.Job.Model))
	c.table("", slices.DeleteFunc([][]string{
		{"format", string(report.Format)},
		{"producer", report.Producer},
		{"file", humanize.Bytes(uint64(report.FileSize))},
		{"parameters", humanize.Comma(report.Parameters)},
		{"weights", fmt.Sprintf("%s in %d tensors", humanize.Bytes(uint64(report.WeightBytes)), len(report.Weights))},
		{"nodes", humanize.Comma(int64(report.Nodes))},
		{"multiply-adds", humanize.Comma(report.MultiplyAdds)},
	}, func(row []string) bool { return row[1] == "" || row[1] == "0" }))
	c.table("Inputs", portRows(report.Inputs))
	c.table("Outputs", portRows(report.Outputs))

	var weights, operators [][]string
	for _, w := range report.Weights {
		if w.Origin != "file" {
			weights = append(weights, []string{w.Name, w.DType + shapeText(w.Shape), w.Origin})
		}
	}
	c.table("Weights that do not come from the file", weights)
	for _, operator := range report.Operators {
		operators = append(operators, []string{operator.Name, strconv.Itoa(operator.Count)})
	}
	c.table("Operators", operators)

	if warnings := p.Problems.Warnings(); len(warnings) > 0 {
		c.printf("\nWarnings: %v", warnings)
	}
	if err := p.Problems.Err(); err != nil {
		c.printf("\nIt cannot be built yet: %v", err)
	}
}

func portRows(ports []app.Port) (rows [][]string) {
	for _, port := range ports {
		rows = append(rows, []string{port.Name, port.Type, rangeText(trt.Range{Min: port.Min, Opt: port.Opt, Max: port.Max})})
	}
	return rows
}

func shapeText(shape []int64) string { return sym.Format(sym.Consts(shape...)) }

func rangeText(r trt.Range) string {
	if r.Min == nil || slices.Equal(r.Min, r.Max) {
		return ""
	}
	return fmt.Sprintf("from %s to %s, usually %s", shapeText(r.Min), shapeText(r.Max), shapeText(r.Opt))
}
