package trace

import (
	"torchkiln/internal/fault"
	"torchkiln/pipeline/tensor"
)

// For runs body for each index below count: unrolled if count is known, and otherwise as a Loop node.
func (t *Tracer) For(count any, body func(index any)) {
	if n, known := count.(int64); known {
		for i := range n {
			body(i)
		}
		return
	}
	if IsUnknown(count) {
		body(count)
		return
	}
	from := func(first int64) func() {
		return func() {
			rest := t.Compute("maximum", t.Compute("sub", count, first), int64(0))
			t.recordLoop(rest, true, func(index any) any {
				body(t.Compute("add", index, first))
				return true
			})
		}
	}
	ways := []func(){from(0)}
	if t.Compute("gt", count, int64(0)) == true {
		// The first round is often special: it replaces None, or broadcasts a starting value.
		ways = append(ways, func() { body(int64(0)); from(1)() })
	}
	t.firstThatWorks(append(ways, func() {
		t.unroll(0, func(round int64) any { return t.Compute("lt", round, count) }, func(round int64) { body(round) })
	})...)
}

// While runs body while condition holds: unrolled while that is known, and from then on as a Loop node.
func (t *Tracer) While(condition func() any, body func()) {
	test := func() any { return t.Convert(condition(), tensor.Bool) }
	holds := test()
	for ; holds == true; holds = test() {
		body()
	}
	if holds != false {
		t.firstThatWorks(
			func() { t.recordLoop(nil, holds, func(any) any { body(); return test() }) },
			func() { t.unroll(0, func(int64) any { return test() }, func(int64) { body() }) },
		)
	}
}

// maxRounds bounds the branches that a loop of dynamic length may be unrolled into.
const maxRounds = 64

// unroll serves a loop whose sizes change from round to round, if the ranges of the inputs' sizes end it soon.
func (t *Tracer) unroll(round int64, goesOn func(round int64) any, body func(round int64)) {
	condition := goesOn(round)
	if number, ok := condition.(Number); round > maxRounds || IsUnknown(condition) || ok && number.value.built.DependsOnData() {
		fault.Raise("the loop has no end in sight")
	}
	t.If(condition, func() {
		body(round)
		t.unroll(round+1, goesOn, body)
	}, func() {})
}

// firstThatWorks takes the first way that adds no problem, and else the very first, so that its problems are seen.
func (t *Tracer) firstThatWorks(ways ...func()) {
	for _, way := range ways {
		r, before := t.begin(), len(t.problems)
		if t.Failed() {
			break
		}
		if err := fault.Catch(func() { t.within(r, way) }); err == nil && !t.Failed() {
			t.commit(r)
			return
		}
		t.problems = t.problems[:before]
	}
	ways[0]()
}
