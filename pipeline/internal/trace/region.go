package trace

import (
	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/program"
)

// Cell is one place that a model can change: a variable, an attribute, a container's content or a tensor's memory.
// Keeping all such state in cells lets a branch be run, undone, and merged with the other.
type Cell struct {
	content any
	born    int // the tracer's clock
	// doubles is the cells, this one among them, that may be the same place. It is nil if none may be.
	doubles *[]*Cell
}

// overwritten is the state of a cell after a change to one of its doubles.
type overwritten struct{}

// NewCell returns a cell that belongs to the code now running.
func (t *Tracer) NewCell(content any) *Cell { return &Cell{content: content, born: t.clock} }

// Lasting returns a cell that was there before the model began to run.
func Lasting(content any) *Cell { return &Cell{content: content} }

// Get returns what the cell holds now.
func (c *Cell) Get() any { return c.content }

// Set changes a cell.
func (t *Tracer) Set(cell *Cell, content any) {
	if r := t.region; cell.born < r.began {
		if _, seen := r.other[cell]; !seen {
			r.changed, r.other[cell] = append(r.changed, cell), cell.content
		}
	}
	cell.content = content
}

// Change is Set for what the model does to a tensor's memory or a container, which may have doubles.
func (t *Tracer) Change(cell *Cell, content any) {
	if cell.doubles != nil {
		for _, double := range *cell.doubles {
			t.Set(double, overwritten{})
		}
	}
	t.Set(cell, content)
}

// mayBe notes that two cells may be the same place.
func (c *Cell) mayBe(other *Cell) {
	for _, each := range []*Cell{c, other} {
		if each.doubles == nil {
			each.doubles = &[]*Cell{each}
		}
	}
	if c.doubles != other.doubles {
		for _, double := range *c.doubles {
			double.doubles, *other.doubles = other.doubles, append(*other.doubles, double)
		}
	}
}

// A region is the whole model, a branch, or a loop's body: its nodes, and what it did to older cells.
type region struct {
	parent *region
	began  int
	// For a side of a branch: its condition, and whether that holds there.
	condition *program.Value
	isFirst   bool
	block     *program.Block
	scope     *build.Scope
	changed   []*Cell
	// other has the changed cells' contents outside the region while it is entered, and inside it while it is not.
	other map[*Cell]any
}

func newRegion(parent *region, began int) *region {
	return &region{parent: parent, began: began, block: &program.Block{}, scope: build.NewScope(), other: map[*Cell]any{}}
}

func (t *Tracer) begin() *region {
	t.clock++
	return newRegion(t.region, t.clock)
}

// within runs work in a region, from the state in which it was left. Afterwards the older cells are as before.
func (t *Tracer) within(r *region, work func()) {
	swap := func() {
		for _, cell := range r.changed {
			cell.content, r.other[cell] = r.other[cell], cell.content
		}
	}
	swap()
	t.region = r
	defer func() {
		swap()
		t.region = r.parent
	}()
	t.builder.Within(r.scope, work)
}

// Rehearse runs work, until it ends or fails, and forgets all that it did.
func (t *Tracer) Rehearse(work func()) {
	before := len(t.problems)
	_ = fault.Catch(func() { t.within(t.begin(), work) })
	t.problems = t.problems[:before]
}

// get returns what a cell holds at the end of a region that is not entered.
func (r *region) get(cell *Cell) any {
	if content, ok := r.other[cell]; ok {
		return content
	}
	return cell.content
}

// commit makes a region's nodes and changes the current region's own.
func (t *Tracer) commit(r *region) {
	t.region.block.Nodes = append(t.region.block.Nodes, r.block.Nodes...)
	t.builder.Inline(r.scope)
	for _, cell := range r.changed {
		t.Set(cell, r.other[cell])
	}
}

func (r *region) isWithin(outer *region) bool {
	for r != nil && r != outer {
		r = r.parent
	}
	return r != nil
}

// Always runs work, which must add no nodes, as if before the model began: no branch or loop undoes it.
func (t *Tracer) Always(work func()) {
	outer, clock := t.region, t.clock
	t.region, t.clock = newRegion(nil, 0), 0
	defer func() { t.region, t.clock = outer, clock }()
	work()
	if len(t.region.block.Nodes) > 0 {
		fault.Raise("the model computes tensors while it is being loaded, in __setstate__; freeze or trace it first")
	}
}
