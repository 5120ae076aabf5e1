package trace

import (
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/aten"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// Tensor is a tensor as the model sees it: a base, and the way to it if it is a view. A write through any view
// gives the base a new value, from which the other views are made again when they are read.
type Tensor struct {
	program.Type
	base   *base
	view   *view
	layout layout
}

// A base is the memory that views share. Its cell holds a *value, or is overwritten.
type base struct {
	*Cell
	// doubles is the bases, this one among them, that may be the same memory. It is nil if none may be.
	doubles *[]*base
}

// overwritten is the state of a base after a write to one of its doubles.
type overwritten struct{}

// A view is one result of a call whose first argument is its parent.
type view struct {
	call   *bound
	result int
	// last is the view's value while its parent's is still from, within region.
	last, from *value
	region     *region
}

func (v *view) parent() *Tensor { return v.call.args[0].(*Tensor) }

// IsUnknown reports whether a value is the result of an operator that failed.
func IsUnknown(v any) bool {
	x, ok := v.(*Tensor)
	return ok && x.DType == tensor.Unknown
}

func (t *Tracer) newTensor(v *value, layout layout) *Tensor {
	return &Tensor{Type: v.Type, base: &base{Cell: t.NewCell(v)}, layout: layout}
}

// read returns the value that a tensor has now.
func (t *Tracer) read(x *Tensor) *value {
	if x.view == nil {
		current, ok := x.base.Get().(*value)
		if !ok {
			fault.Raise("a tensor is read after a write to another that may or may not share its memory; " +
				"call clone() before the write")
		}
		return current
	}
	v, from := x.view, t.read(x.view.parent())
	if from != v.from || !t.region.isWithin(v.region) {
		again := t.record(v.call)
		v.last, v.from, v.region = again[min(v.result, len(again)-1)], from, t.region
	}
	return v.last
}

// resultOf makes a call's result a view of its first argument, or a tensor of its own.
func (t *Tracer) resultOf(c *bound, index int, result *value, isCopy bool) *Tensor {
	if c.Aliasing == aten.Never || isCopy || result.built == nil {
		return t.newTensor(result, layoutOfNew(c, result.Shape))
	}
	parent, isOne := c.args[0].(*Tensor)
	if !isOne { // views of a list's tensors, as meshgrid makes
		x := t.newTensor(result, layout{})
		for _, source := range tensorsIn(c.args[:1]) {
			x.base.mayBe(source.(*Tensor).base)
		}
		return x
	}
	from := t.read(parent)
	steps, followed := build.Path(from.built, result.built)
	layout, shares := parent.layout.after(steps, result.Shape), certainly
	if !followed {
		layout = parent.layout.afterOther(c.Op)
	}
	switch c.Aliasing {
	case aten.IfUnchanged:
		shares = verdictOf(from.built == result.built)
	case aten.IfPacked:
		shares = parent.layout.isPacked()
	case aten.IfStrided:
		shares = parent.layout.allowsView(parent.Shape, result.Shape)
	}
	if changesFormat(c) && shares != never {
		shares = perhaps
	}
	if shares == certainly {
		call, asItIs := *c, *parent // becomeView may change the parent later
		call.args = slices.Concat([]any{&asItIs}, c.args[1:])
		return &Tensor{result.Type, parent.base, &view{&call, index, result, from, t.region}, layout}
	}
	x := t.newTensor(result, layoutOfNew(c, result.Shape))
	if shares == perhaps {
		x.base.mayBe(parent.base)
	}
	return x
}

// mayBe notes that two bases may be the same memory.
func (b *base) mayBe(other *base) {
	for _, each := range []*base{b, other} {
		if each.doubles == nil {
			each.doubles = &[]*base{each}
		}
	}
	if b.doubles != other.doubles {
		for _, double := range *b.doubles {
			double.doubles, *other.doubles = other.doubles, append(*other.doubles, double)
		}
	}
}

// store writes a result into x, as an in-place operator does, and returns x.
func (t *Tracer) store(x, result *Tensor) *Tensor {
	if IsUnknown(x) || IsUnknown(result) {
		return result
	}
	if result.DType != x.DType || !build.SameShape(result.Shape, x.Shape) {
		result = t.Do("copy", x, result)
	}
	target := x
	for ; target.view != nil; target = target.view.parent() {
		result = t.scatter(target, result)
	}
	t.Set(target.base.Cell, t.read(result))
	if doubles := x.base.doubles; doubles != nil {
		for _, double := range *doubles {
			if double != x.base {
				t.Set(double.Cell, overwritten{})
			}
		}
	}
	return x
}

// scatter returns what the parent of a view becomes when the view is overwritten.
func (t *Tracer) scatter(x, written *Tensor) *Tensor {
	parent := x.view.parent()
	steps, followed := build.Path(t.read(parent).built, t.read(x).built)
	isPart := func(step *build.Step) bool { return step.Kind == build.Sliced || step.Kind == build.Selected }
	if !followed || len(steps) > 1 && slices.ContainsFunc(steps[1:], isPart) {
		return t.scatterByPositions(x, written)
	}
	for _, step := range slices.Backward(steps) {
		switch axis := int64(step.Axis); step.Kind {
		case build.Reshaped:
			written = t.Do("reshape", written, sizesArg(step.Parent.Shape))
		case build.Permuted:
			inverse := make([]any, len(step.Order))
			for to, from := range step.Order {
				inverse[from] = int64(to)
			}
			written = t.Do("permute", written, inverse)
		case build.Selected:
			written = t.Do("select_scatter", parent, written, axis, sizeArg(step.Start))
		case build.Sliced:
			end := step.Start.Add(step.Count.Times(step.Stride))
			written = t.Do("slice_scatter", parent, written, axis, sizeArg(step.Start), sizeArg(end), step.Stride)
		}
	}
	return written
}

// scatterByPositions serves any view: taking the same view of the parent's positions says where each element goes.
func (t *Tracer) scatterByPositions(x, written *Tensor) *Tensor {
	parent, call := x.view.parent(), *x.view.call
	positions := t.Do("reshape", t.Do("arange", t.Len(parent)), sizesArg(parent.Shape))
	call.args = slices.Concat([]any{positions}, call.args[1:])
	return t.Do("put", parent, t.newTensor(t.record(&call)[x.view.result], layout{}), written)
}

// becomeView does what squeeze_ and transpose_ do: x stays the same object, and is now a view of what it was.
func (t *Tracer) becomeView(x, result *Tensor) *Tensor {
	if result.view == nil {
		return result
	}
	if build.SameShape(x.Shape, result.Shape) && result.view.last.built == result.view.from.built {
		return x
	}
	if x.base.born < t.region.began {
		fault.Raise("a branch or loop changes a tensor's shape in place; use the operator without the underscore")
	}
	*x = *result
	return x
}

// Overwrite gives the first tensor of each pair the value that the second has now, all at once.
func (t *Tracer) Overwrite(pairs [][2]*Tensor) {
	values := make([]*Tensor, len(pairs))
	for i, pair := range pairs {
		values[i] = t.newTensor(t.read(pair[1]), layout{})
	}
	for i, pair := range pairs {
		t.store(pair[0], values[i])
	}
}
