package trace

import (
	"slices"

	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
)

// rounds returns the length of a loop of the form "while i < n: i += step", where i starts at a size, n is one and
// step is fixed. The other three comparisons serve too. For any other loop it returns nil.
func (l *loop) rounds(condition any) *sym.Expr {
	first, again := comparisonOf(condition), comparisonOf(l.goesOn)
	if first == nil || again == nil || first.Op != again.Op || !Identical(first.Args[1].Value, again.Args[1].Value) {
		return nil
	}
	for i, cell := range l.carried {
		before, wasNumber := l.starts.Items[i].(Number)
		after, isNumber := l.body.get(cell).(Number)
		if !wasNumber || !isNumber || again.Args[0].Value != any(after.value.Value) || !Identical(first.Args[0].Value, cell.content) {
			continue
		}
		start, startsAtSize := asSize(cell.content)
		end, endsAtSize := asSize(first.Args[1].Value)
		step, way := stepOf(before.value.Value, after.value.Value), comparisons[first.Op]
		if startsAtSize && endsAtSize && step*way.sign > 0 {
			count := end.Sub(start).Times(way.sign).Plus(way.included).CeilDiv(sym.Const(step * way.sign)).Max(sym.Const(0))
			return &count
		}
	}
	return nil
}

// comparisons gives the sign of a step towards the end, and 1 if the end is included.
var comparisons = map[string]struct{ sign, included int64 }{"aten.lt": {1, 0}, "aten.le": {1, 1}, "aten.gt": {-1, 0}, "aten.ge": {-1, 1}}

func comparisonOf(condition any) *program.Node {
	if n, ok := condition.(Number); ok && n.value.Node != nil && comparisons[n.value.Node.Op].sign != 0 {
		return n.value.Node
	}
	return nil
}

// stepOf returns the fixed number by which after exceeds before, or 0.
func stepOf(before, after *program.Value) int64 {
	node := after.Node
	if node == nil || !slices.Contains([]string{"aten.add", "aten.sub"}, node.Op) || len(node.Args) != 2 || node.Args[0].Value != any(before) {
		return 0
	}
	step, _ := node.Args[1].Value.(int64)
	if node.Op == "aten.sub" {
		return -step
	}
	return step
}

func asSize(v any) (sym.Expr, bool) {
	if n, ok := v.(int64); ok {
		return sym.Const(n), true
	}
	size, ok := v.(sym.Expr)
	return size, ok
}
