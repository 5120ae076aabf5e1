package diagram

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	slotGap   = 18
	mostDrift = 150
	// A band ends at the first rank with one slot, or else at a narrow rank once it has bandSlots, or else at
	// any once it has twice as many. That bounds the time of a call to Graphviz, which cannot be interrupted.
	bandSlots  = 150
	narrowRank = 3
)

// placeAcross orders the slots of each rank and gives them their x. Graphviz does that for one band of ranks at a
// time, each sharing its first rank with the band above. A band that repeats is laid out once.
func placeAcross(ctx context.Context, ranks [][]*slot) error {
	for len(ranks) > 0 && len(ranks[0]) == 0 {
		ranks = ranks[1:]
	}
	for len(ranks) > 0 && len(ranks[len(ranks)-1]) == 0 {
		ranks = ranks[:len(ranks)-1]
	}
	var axis *slot
	for start := 0; start == 0 && len(ranks) > 0 || start < len(ranks)-1; {
		end := bandEnd(ranks, start)
		if err := placeBand(ctx, ranks[start:end+1], start > 0); err != nil {
			return err
		}
		// Blocks that each end a little to one side would lead ever further from the first.
		if last := ranks[end]; len(last) == 1 && last[0].node != nil {
			if axis = cmp.Or(axis, last[0]); math.Abs(last[0].x-axis.x) > mostDrift {
				last[0].x = axis.x
			}
		}
		start = max(end, 1)
	}
	return nil
}

func bandEnd(ranks [][]*slot, start int) int {
	count := 0
	for end := start + 1; end < len(ranks); end++ {
		size := len(ranks[end])
		if count += size; size == 1 || count >= bandSlots && size <= narrowRank || count >= 2*bandSlots {
			return end
		}
	}
	return len(ranks) - 1
}

// placeBand places a band. If it is joined, its first rank has been placed already and stays where it is.
func placeBand(ctx context.Context, band [][]*slot, joined bool) error {
	if len(band) == 2 && len(band[0]) == 1 && len(band[1]) == 1 && len(band[1][0].in) == 1 {
		s := band[1][0]
		s.x = s.in[0].from.x + s.in[0].from.tailOf(s.in[0].value) - s.in[0].head
		return nil
	}
	xs, err := centres(ctx, bandGraph(band))
	if err != nil {
		return err
	}
	shift := 0.0
	if joined && len(band[0]) > 0 {
		for i, s := range band[0] {
			shift += (s.x - xs[i]) / float64(len(band[0]))
		}
		xs, band = xs[len(band[0]):], band[1:]
	}
	for _, rank := range band {
		for i, s := range rank {
			s.x = xs[i] + shift
		}
		xs = xs[len(rank):]
	}
	straighten(band)
	return nil
}

// straighten removes the kinks that Graphviz's rounding to whole points leaves.
func straighten(band [][]*slot) {
	for _, rank := range band {
		for _, s := range rank {
			for _, in := range s.in {
				if x := in.from.x + in.from.tailOf(in.value) - in.head; math.Abs(x-s.x) < 3 {
					s.x = x
					break
				}
			}
		}
	}
}

// bandGraph writes a band in DOT, with nodes numbered in order. It holds no text of the model.
func bandGraph(band [][]*slot) string {
	text := make([]byte, 0, 1024)
	number := func(before string, n int) { text = strconv.AppendInt(append(text, before...), int64(n), 10) }
	number(`digraph{splines=none;nodesep="`, slotGap*1000/72)
	text = append(text, `e-3";node[shape=box,fixedsize=true,height=0.4,label=" ",fontsize=1,margin=0];`...)
	first, above := 0, 0 // the numbers of the first slots of this rank and of the one above
	for r, rank := range band {
		text = append(text, "{rank=same"...)
		for i, s := range rank {
			number(";", first+i)
			if ports := portsOf(s); ports != nil {
				text = append(text, "[shape=plain,fixedsize=false,label=<"+portTable(s.width, ports)+">]"...)
			} else {
				number(`[width="`, int(max(s.width, 2)*1000/72))
				text = append(text, `e-3"]`...)
			}
		}
		text = append(text, '}')
		for i, s := range rank {
			for _, in := range s.in {
				if r == 0 {
					break
				}
				number(" ", above+in.from.index)
				if portsOf(in.from) != nil {
					number(":p", port(in.from, in.from.tailOf(in.value)))
				}
				number("->", first+i)
				if portsOf(s) != nil {
					number(":p", port(s, in.head))
				}
				number("[weight=", weight(in.from, s))
				text = append(text, ']')
			}
		}
		first, above = first+len(rank), first
	}
	return string(append(text, '}'))
}

// weight says how much it matters that a link is straight: most along a passing line and a chain of boxes, least
// where a line leaves or joins the way of the boxes.
func weight(from, to *slot) int {
	passing := func(s *slot) bool { return s.through != nil && !s.border }
	switch {
	case passing(from) && passing(to):
		return 8
	case passing(from) && to.border, from.border && passing(to) && len(from.through.users) == 1:
		return 2
	case passing(from) || passing(to) || from.stub != nil:
		return 1
	case len(to.in) == 1 && len(to.in[0].value.users) == 1:
		return 6
	}
	return 4
}

// port numbers a place on a slot, in steps of two points from its left.
func port(s *slot, x float64) int { return int((x + s.width/2) / 2) }

// portsOf returns the places where edges meet a slot, in order, or nil if they all meet its middle.
func portsOf(s *slot) []int {
	const widestTable = 60000
	if s.inner == nil && len(s.out) < 2 || s.width > widestTable {
		return nil
	}
	var ports []int
	for _, in := range s.in {
		ports = append(ports, port(s, in.head))
	}
	for _, out := range s.out {
		ports = append(ports, port(s, out.x))
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// portTable writes a row of cells, which is Graphviz's only way to put a port at a given place.
func portTable(width float64, ports []int) string {
	var text strings.Builder
	cell := func(port string, width int) {
		if width > 0 {
			fmt.Fprintf(&text, `<td%s width="%d" height="14" fixedsize="true"></td>`, port, width)
		}
	}
	used := 0
	for _, p := range ports {
		cell("", 2*p-used)
		cell(fmt.Sprintf(` port="p%d"`, p), 2)
		used = 2*p + 2
	}
	cell("", int(width)-used)
	return `<table border="0" cellborder="0" cellspacing="0" cellpadding="0"><tr>` + text.String() + `</tr></table>`
}
