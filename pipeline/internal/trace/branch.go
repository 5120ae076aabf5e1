package trace

import (
	"errors"
	"slices"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// Exception is the error of a model that raises, with the model's own message.
type Exception string

func (e Exception) Error() string { return "the model raises, for these inputs: " + string(e) }

// If runs the branch that a known condition chooses. Otherwise it records both, and every cell that either changes
// ends up with the result of an If node. An engine cannot raise, so a branch that does is dropped.
func (t *Tracer) If(condition any, yes, no func()) {
	condition = t.Convert(condition, tensor.Bool)
	switch condition {
	case true:
		yes()
		return
	case false:
		no()
		return
	}
	place := t.Place
	first, firstErr := t.attempt(yes)
	second, secondErr := t.attempt(no)
	switch {
	case firstErr != nil && secondErr != nil:
		fault.Check(secondErr)
	case firstErr != nil:
		t.commit(second)
	case secondErr != nil:
		t.commit(first)
	default:
		t.Place = place
		t.merge(t.valueFor(&slot{}, condition), first, second)
	}
}

// Choose is Python's "yes() if condition else no()".
func (t *Tracer) Choose(condition any, yes, no func() any) any {
	result := t.NewCell(nil)
	t.If(condition, func() { t.Set(result, yes()) }, func() { t.Set(result, no()) })
	return result.Get()
}

// attempt records a branch, and returns the model's exception if it ends in one.
func (t *Tracer) attempt(branch func()) (*region, error) {
	r, before := t.begin(), len(t.problems)
	err := fault.Catch(func() { t.within(r, branch) })
	if err != nil && !errors.As(err, new(Exception)) {
		t.commit(r) // the problems so far point at its nodes
		fault.Check(err)
	}
	if err != nil {
		t.problems = t.problems[:before]
	}
	return r, err
}

func (t *Tracer) merge(condition *value, yes, no *region) {
	cells := slices.Clone(yes.changed)
	for _, cell := range no.changed {
		if _, seen := yes.other[cell]; !seen {
			cells = append(cells, cell)
		}
	}
	yes.isFirst = true
	onData := condition.built != nil && condition.built.DependsOnData()
	j, patterns := joiner{left: yes.get, right: no.get, since: yes.began, forks: true, strict: onData}, Tuple{}
	for _, cell := range cells {
		patterns.Items = append(patterns.Items, j.join(yes.get(cell), no.get(cell)))
	}
	var built [2][]*build.Value
	for i, r := range []*region{yes, no} {
		t.within(r, func() { r.block.Results, built[i] = split(t.collect(patterns, contents(cells))) })
	}
	node := t.addNode(program.If, "if", []program.Arg{{Name: "condition", Value: condition.Value}})
	node.Blocks = []*program.Block{yes.block, no.block}
	results := make([]*build.Value, len(yes.block.Results))
	if condition.built != nil && built[0] != nil && built[1] != nil {
		t.convertControl(node, func() { results = t.builder.If(condition.built, yes.scope, no.scope, built[0], built[1]) })
	}
	t.assign(cells, t.fill(patterns, queue(addResults(node, results))))
}

func (t *Tracer) convertControl(node *program.Node, convert func()) {
	if err := fault.Catch(convert); err != nil {
		t.Report(program.Problem{Topic: program.AboutOperator, Subject: node.Op, Node: node, Cause: err.Error()})
	}
}

func contents(cells []*Cell) Tuple {
	all := Tuple{Items: make([]any, len(cells))}
	for i, cell := range cells {
		all.Items[i] = cell.content
	}
	return all
}

func (t *Tracer) assign(cells []*Cell, all any) {
	for i, cell := range cells {
		t.Set(cell, all.(Tuple).Items[i])
	}
}
