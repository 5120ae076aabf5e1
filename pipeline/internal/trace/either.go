package trace

import "slices"

// Either is what a branch leaves where its two sides give values that no one tensor can hold: a tensor or None,
// two strings, lists of different lengths. Whatever is done with it is done with each side, in another branch.
type Either struct {
	Condition Number
	Yes, No   any
}

func (e Either) parts() Tuple { return Tuple{Items: []any{e.Condition, e.Yes, e.No}} }

// A fork is the pattern of an Either.
type fork struct {
	parts any  // the pattern of the condition and the two sides
	isNew bool // the branch that is being merged makes it; otherwise it only passes through
}

// open returns the parts that a value has in a fork, at the end of the first or second side of a branch.
func (f fork) open(v any, isFirst bool) any {
	switch either, isEither := v.(Either); {
	case v == Uninitialized{}:
		return v
	case !f.isNew && isEither:
		return either.parts()
	case isFirst:
		return Tuple{Items: []any{true, v, Uninitialized{}}}
	default:
		return Tuple{Items: []any{false, Uninitialized{}, v}}
	}
}

// Distribute calls work with arguments among which there is no Either, and no list or dict that holds one in place of its
// items.
func (t *Tracer) Distribute(args []any, work func(args []any) any) any {
	for i, arg := range args {
		var container *Cell
		switch given := arg.(type) {
		case *List:
			container, arg = given.Cell, given.Get()
		case *Dict:
			container, arg = given.Cell, given.Get()
		}
		either, ok := arg.(Either)
		if !ok {
			continue
		}
		with := func(side any) func() any {
			return func() any {
				chosen := slices.Clone(args)
				if container != nil {
					t.Set(container, side)
				} else {
					chosen[i] = side
				}
				result := t.Distribute(chosen, work)
				if container != nil && Identical(container.Get(), side) {
					t.Set(container, either)
				}
				return result
			}
		}
		return t.Choose(either.Condition, with(either.Yes), with(either.No))
	}
	return work(args)
}
