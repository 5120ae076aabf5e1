package commands

import (
	"torchkiln/app"
	"torchkiln/pipeline/program"
	"torchkiln/trt"
	"torchkiln/trt/dla"
)

// reportVersion changes when a key of inspect's JSON changes its meaning or goes.
const reportVersion = 1

type modelReport struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	app.Summary
	Weights  []weightReport  `json:"weights"`
	Problems []problemReport `json:"problems"`
	DLA      *dlaReport      `json:"dla,omitempty"`
}

type dlaReport struct {
	Segments int               `json:"segments"`
	Nodes    []placementReport `json:"nodes"`
	verdict  string
}

type placementReport struct {
	Node  string `json:"node"`
	Limit string `json:"limit,omitempty"`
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
	report := modelReport{reportVersion, "model", p.Summary(), []weightReport{}, []problemReport{}, nil}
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
	if p.Network != nil && p.Job.Builder.DLACore != trt.NoDLA {
		prediction := dla.Predict(p.Network, p.Job.Builder.Precision)
		report.DLA = &dlaReport{prediction.Segments, []placementReport{}, prediction.String()}
		for _, placement := range prediction.Placements {
			report.DLA.Nodes = append(report.DLA.Nodes, placementReport{placement.Node.Name, placement.Limit})
		}
	}
	return report
}
