package graph

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"torchkiln/internal/sketch"
	"torchkiln/pipeline"
	"torchkiln/pipeline/program"
)

const (
	// modelsVariable lists model files as PATH does. The others are compared with the first.
	modelsVariable  = "TORCHKILN_BENCH_MODELS"
	sittingVariable = "TORCHKILN_BENCH_SITTING"
)

// sketches stand in for ResNet-50 and for a model of 10,000 operators when no files are given.
var sketches = map[string]func() *program.Program{
	"resnet50": func() *program.Program { return sketch.Residual(3, 4, 6, 3) },
	"deep":     func() *program.Program { return sketch.Transformer(400) },
}

// sitting is what one process measured. Pictures are painted by Fyne's software painter, at 1280 by 720.
type sitting struct {
	Converted    time.Time
	FirstPicture time.Time
	Unfold       time.Duration // from Unfold all to the painted picture
	Layout       time.Duration // the same without painting
	Stall        time.Duration // the longest that the UI thread was kept meanwhile
	Frame        time.Duration // one step of a pan through the unfolded graph, painted; the mean
	Scene        time.Duration // the same without painting
}

// BenchmarkViewer opens each model in a new process, unfolds it and pans through it. It reports the least of each
// time, and its ratio to the first model's.
func BenchmarkViewer(b *testing.B) {
	if model := os.Getenv(sittingVariable); model != "" {
		sit(b, model)
	}
	models := filepath.SplitList(os.Getenv(modelsVariable))
	if len(models) == 0 {
		models = []string{"resnet50", "deep"}
	}
	peer := map[string]time.Duration{}
	for i, model := range models {
		b.Run(filepath.Join(filepath.Base(filepath.Dir(model)), filepath.Base(model)), func(b *testing.B) {
			times := map[string][]time.Duration{}
			for b.Loop() {
				for name, took := range measure(b, model) {
					times[name] = append(times[name], took)
				}
			}
			b.ReportMetric(0, "ns/op")
			for name, all := range times {
				least := slices.Min(all)
				b.ReportMetric(least.Seconds()*1000, name+"-ms")
				if i == 0 {
					peer[name] = least
				} else if peer[name] > 0 {
					b.ReportMetric(float64(least)/float64(peer[name]), name+"-ratio")
				}
			}
		})
	}
}

func measure(b *testing.B, model string) map[string]time.Duration {
	child := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkViewer$")
	child.Env = append(os.Environ(), sittingVariable+"="+model)
	start := time.Now()
	out, err := child.Output()
	var s sitting
	if err != nil || json.Unmarshal(out, &s) != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return map[string]time.Duration{
		"converted": s.Converted.Sub(start), "first": s.FirstPicture.Sub(start),
		"unfold": s.Unfold, "layout": s.Layout, "stall": s.Stall, "frame": s.Frame, "scene": s.Scene,
	}
}

// sit prints a sitting with a model, and ends the process.
func sit(b *testing.B, model string) {
	const frames = 10
	r := newRig(b)
	if sketched, ok := sketches[model]; ok {
		r.SetModel(sketched(), nil)
	} else {
		opened, err := pipeline.Open(model)
		if err != nil {
			b.Fatal(err)
		}
		conversion := opened.Convert(b.Context(), pipeline.Options{})
		if err := conversion.Problems.Err(); err != nil {
			b.Fatal(err)
		}
		r.SetModel(conversion.Program, conversion.Network)
	}
	s := sitting{Converted: time.Now()}
	r.wait()
	r.window.Canvas().Capture()
	s.FirstPicture = time.Now()

	r.stall = 0
	r.UnfoldAll()
	r.wait()
	s.Layout, s.Stall = time.Since(s.FirstPicture), r.stall
	r.window.Canvas().Capture()
	s.Unfold = time.Since(s.FirstPicture)

	for range frames {
		start := time.Now()
		r.board.Dragged(&fyne.DragEvent{Dragged: fyne.NewDelta(0, -300)})
		s.Scene += time.Since(start) / frames
		r.window.Canvas().Capture()
		s.Frame += time.Since(start) / frames
	}
	if err := json.NewEncoder(os.Stdout).Encode(s); err != nil {
		b.Fatal(err)
	}
	os.Exit(0)
}
