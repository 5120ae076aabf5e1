package workbench

import (
	"cmp"
	"slices"
	"time"

	"torchkiln/trt"
)

// Phase is a row of the build monitor. The builder repeats some phases thousands of times, so the runs of one
// phase under one parent share a row, which shows the steps of the latest and the time of all.
type Phase struct {
	Name        string
	Depth       int
	Runs        int
	Done, Steps int
	Finished    bool
	Elapsed     time.Duration
}

type phaseRow struct {
	latest   trt.Phase
	runs     int
	earlier  time.Duration
	children []*phaseRow
}

type phases struct {
	root phaseRow
	open map[int]*phaseRow // by the ID of a phase that has not finished
}

func (p *phases) update(phase trt.Phase) {
	if p.open == nil {
		p.open = map[int]*phaseRow{0: &p.root}
	}
	row := p.open[phase.ID]
	if row == nil {
		row = cmp.Or(p.open[phase.Parent], &p.root).child(phase.Name)
		if row.runs++; !row.latest.Finished.IsZero() {
			row.earlier += row.latest.Finished.Sub(row.latest.Started)
		}
	}
	row.latest, p.open[phase.ID] = phase, row
	if !phase.Finished.IsZero() {
		delete(p.open, phase.ID)
	}
}

// prepare gives a row to work that comes before the builder's.
func (p *phases) prepare(task string, done, total int) {
	row := p.root.child(task)
	started := cmp.Or(row.latest.Started, time.Now())
	row.runs, row.latest = 1, trt.Phase{Name: task, Done: done, Steps: total, Started: started}
	if done >= total {
		row.latest.Finished = time.Now()
	}
}

func (r *phaseRow) child(name string) *phaseRow {
	if i := slices.IndexFunc(r.children, func(child *phaseRow) bool { return child.latest.Name == name }); i >= 0 {
		return r.children[i]
	}
	r.children = append(r.children, &phaseRow{})
	return r.children[len(r.children)-1]
}

// Phases lists the phases so far, each before those within it.
func (b *Build) Phases() (rows []Phase) {
	now := b.Started.Add(b.Elapsed())
	var list func(parent *phaseRow, depth int)
	list = func(parent *phaseRow, depth int) {
		for _, row := range parent.children {
			latest := row.latest
			rows = append(rows, Phase{
				Name: latest.Name, Depth: depth, Runs: row.runs, Done: latest.Done, Steps: latest.Steps,
				Finished: !latest.Finished.IsZero() || b.Outcome == Succeeded,
				Elapsed:  row.earlier + max(0, cmp.Or(latest.Finished, now).Sub(latest.Started)),
			})
			list(row, depth+1)
		}
	}
	list(&b.phases.root, 0)
	return rows
}
