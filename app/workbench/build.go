package workbench

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"torchkiln/app"
	"torchkiln/pipeline/program"
	"torchkiln/trt"
)

// pulse is how often the views hear of a running build, however much or little it says.
const pulse = 250 * time.Millisecond

// Outcome is how a build stands.
type Outcome int

// The outcomes.
const (
	Running Outcome = iota
	Succeeded
	Failed
	Cancelled
)

// Build is one run of the builder.
type Build struct {
	Outcome        Outcome
	Started, Ended time.Time
	Log            []trt.LogLine
	// CPU is in percent of one core, Memory and GPUMemory in bytes. They are sampled four times a second.
	CPU, Memory, GPUMemory []float64
	// Problems are the warnings, and why the build failed.
	Problems program.Problems
	Engine   *app.Engine
	// Exported is where the engine was last written.
	Exported string

	phases phases
	job    app.Job
	reads  int
	// ctx lasts as long as the worker, which holds the engine. gone is closed when that has ended.
	ctx  context.Context
	drop context.CancelFunc
	gone chan struct{}
}

// Elapsed is the time that the build has taken.
func (b *Build) Elapsed() time.Duration {
	if b.Outcome == Running {
		return time.Since(b.Started)
	}
	return b.Ended.Sub(b.Started)
}

// Building reports whether a build is running.
func (w *Workbench) Building() bool { return w.Build != nil && w.Build.Outcome == Running }

// OutOfDate reports whether anything has changed since the latest build started.
func (w *Workbench) OutOfDate() bool {
	return w.Build != nil && (w.Build.reads != w.reads || !w.Build.job.Equal(w.Job))
}

// StartBuild builds the job, unless BuildBlocked, and drops the engine before.
func (w *Workbench) StartBuild() {
	if w.BuildBlocked() != "" {
		return
	}
	if w.Build != nil {
		w.Build.drop()
	}
	b := &Build{Started: time.Now(), job: w.Prepared.Job, reads: w.reads, gone: make(chan struct{})}
	b.ctx, b.drop = context.WithCancel(context.Background())
	w.Build = b
	w.changed(Built)
	go w.run(b, w.Prepared)
	w.beat(b)
}

// beat tells the views of a build's progress until it ends.
func (w *Workbench) beat(b *Build) {
	if b.Outcome == Running && b.ctx.Err() == nil {
		w.changed(Advanced)
		time.AfterFunc(pulse, func() { w.post(func() { w.beat(b) }) })
	}
}

func (w *Workbench) run(b *Build, prepared *app.Prepared) {
	defer close(b.gone)
	post := func(apply func()) {
		w.post(func() {
			if b.ctx.Err() == nil {
				apply()
			}
		})
	}
	var engine *app.Engine
	builder, err := app.StartBuilder(prepared.Job)
	if err == nil {
		defer builder.Close()
		engine, err = builder.Build(b.ctx, prepared, b.observer(post))
	}
	post(func() {
		if b.Engine = engine; err == nil {
			w.end(Succeeded)
			return
		}
		problems, ok := errors.AsType[program.Problems](err)
		if !ok {
			problems = program.Problems{{Topic: program.AboutBuild, Cause: err.Error()}}
		}
		b.Problems = append(b.Problems, problems...)
		w.end(Failed)
	})
	if err == nil {
		<-b.ctx.Done()
	}
}

func (b *Build) observer(post func(func())) app.Observer {
	return app.Observer{
		Preparing: func(task string, done, total int) { post(func() { b.phases.prepare(task, done, total) }) },
		Warning:   func(warning program.Problem) { post(func() { b.Problems = append(b.Problems, warning) }) },
		Observer: trt.Observer{
			Log:      func(line trt.LogLine) { post(func() { b.Log = append(b.Log, line) }) },
			Progress: func(phase trt.Phase) { post(func() { b.phases.update(phase) }) },
			Usage: func(usage trt.Usage) {
				gpus, _ := trt.GPUs()
				post(func() {
					b.CPU, b.Memory = append(b.CPU, usage.CPU), append(b.Memory, float64(usage.Memory))
					if device := b.job.Builder.Device; device < len(gpus) && gpus[device].Memory > 0 {
						b.GPUMemory = append(b.GPUMemory, float64(gpus[device].MemoryUsed))
					}
				})
			},
		},
	}
}

func (w *Workbench) end(outcome Outcome) {
	w.Build.Outcome, w.Build.Ended = outcome, time.Now()
	w.changed(Built)
}

// CancelBuild ends the running build at once.
func (w *Workbench) CancelBuild() {
	if w.Building() {
		w.Build.drop()
		w.end(Cancelled)
	}
}

// Export writes the engine in the format that path's extension chooses, unless ExportBlocked.
func (w *Workbench) Export(path string) {
	if reason := w.ExportBlocked(); reason != "" {
		w.OnError("Cannot export "+filepath.Base(path), errors.New(reason))
		return
	}
	b, engine := w.Build, w.Build.Engine
	w.write("Cannot export "+filepath.Base(path), func() error { return engine.Export(b.ctx, path) }, func() {
		b.Exported = path
		w.changed(Advanced)
	})
}
