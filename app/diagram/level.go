package diagram

import (
	"cmp"
	"slices"
)

// An edge is cut into stubs if it would add more than longEdge ranks to its value's line, or more than shortEdge
// where crowded lines pass already, or if its user takes as many much-used values from further up. Such edges are
// what makes Graphviz slow, and no eye can follow them.
const (
	longEdge  = 32
	shortEdge = 3
	crowded   = 5
)

// level is the inside of one unfolded node, in ranks from top to bottom. The first rank has a point for each value
// that enters and the last for each that leaves. Links join neighbouring ranks only; a longer edge has a point in
// each rank that it passes, which it shares with all edges of its value.
type level struct {
	ranks          [][]*slot
	entries, exits []*slot
	// tops and bottoms bound the ranks.
	tops, bottoms []float64
	width, height float64
}

// slot is a place in a rank: a child, a stub, or a point of an edge.
type slot struct {
	node    *Node
	inner   *level   // of an unfolded child
	stub    []source // values that come from far away
	shared  int      // the number of much-used values that it takes from further up
	rank    int
	index   int // in its rank
	in      []link
	out     []tail
	x       float64 // of the centre
	width   float64 // with labels
	height  float64
	box     Point  // the size without labels
	through *value // of a point
	border  bool   // an entry or an exit
}

// link is an edge from the rank above. head is its distance from the middle of the slot that it enters.
type link struct {
	from  *slot
	value *value
	head  float64
}

// tail is where a value leaves a slot, from its middle.
type tail struct {
	value  *value
	x      float64
	label  string
	linked bool // an edge goes on from it
}

func (s *slot) tailOf(v *value) float64 {
	for _, t := range s.out {
		if t.value == v {
			return t.x
		}
	}
	return 0
}

func (s *slot) leave(v *value, linked bool) {
	if !slices.ContainsFunc(s.out, func(t tail) bool { return t.value == v }) {
		s.out = append(s.out, tail{value: v, linked: linked})
	}
}

// edge is a value's way from its source in a level to one user.
type edge struct {
	from, to *slot
	value    *value
}

// newLevel ranks and links a group's children, given the values that enter and leave it by an edge.
// It counts in far the users that each value does not reach.
func newLevel(group *Node, entering, leaving []*value, open Folding, far map[*value]int) *level {
	l := &level{}
	sources := make(map[*value]*slot, len(group.Children)+len(entering))
	for _, v := range entering {
		sources[v] = &slot{through: v, border: true}
		l.entries = append(l.entries, sources[v])
	}
	children := make([]slot, len(group.Children))
	edges := make([]edge, 0, 2*len(children))
	for i, child := range group.Children {
		children[i].node = child
		for _, v := range child.uses {
			if from := sources[v]; from != nil {
				edges = append(edges, edge{from, &children[i], v})
			}
		}
		for _, v := range child.makes {
			sources[v] = &children[i]
		}
	}
	last := assignRanks(children, edges) + 1
	l.ranks = make([][]*slot, last+1)
	for _, entry := range l.entries {
		l.add(entry)
	}
	for i := range children {
		l.add(&children[i])
	}
	for _, v := range leaving {
		exit := l.add(&slot{through: v, border: true, rank: last})
		l.exits, edges = append(l.exits, exit), append(edges, edge{sources[v], exit, v})
	}
	l.route(edges, far)
	for i := range children {
		if !open.IsOpen(children[i].node) {
			l.addStub(&children[i])
		}
	}
	return l
}

func (l *level) add(s *slot) *slot {
	s.index = len(l.ranks[s.rank])
	l.ranks[s.rank] = append(l.ranks[s.rank], s)
	return s
}

// assignRanks puts each child just below its sources, or just above its users if it has no sources or would wait
// long for them. The edges are in the order of their users. It returns the greatest rank.
func assignRanks(children []slot, edges []edge) int {
	const longWait = 8
	type degree struct {
		in, out, latest int
		anchored        bool // it depends on an input or an entry
	}
	degrees := make([]degree, len(children))
	for i := range children {
		children[i].rank, children[i].index = 1, i
		degrees[i] = degree{latest: len(children) + 1, anchored: children[i].node.Kind == Input}
	}
	last := min(len(children), 1)
	for _, e := range edges {
		e.to.rank = max(e.to.rank, e.from.rank+1)
		last = max(last, e.to.rank)
		to := &degrees[e.to.index]
		to.in++
		to.anchored = to.anchored || e.from.node == nil || degrees[e.from.index].anchored
	}
	for i := len(children) - 1; i >= 0; i-- {
		child, d := &children[i], degrees[i]
		if d.out > 0 && child.node.Kind != Input && (!d.anchored || d.in <= d.out && d.latest-child.rank > longWait) {
			child.rank = d.latest
		}
		for ; len(edges) > 0 && edges[len(edges)-1].to == child; edges = edges[:len(edges)-1] {
			if from := edges[len(edges)-1].from; from.node != nil {
				degrees[from.index].out++
				degrees[from.index].latest = min(degrees[from.index].latest, child.rank-1)
			}
		}
	}
	return last
}

// route links the edges, short ones first, and cuts those that are too long. No entry or exit is left without one.
func (l *level) route(edges []edge, far map[*value]int) {
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.to.rank-a.from.rank, b.to.rank-b.from.rank) })
	ends := map[*value]*slot{} // of the lines that are longer than one link
	passing := make([]int, len(l.ranks))
	shared := func(e edge) bool { return e.to.rank-e.from.rank > 1 && len(e.value.users) > 2 }
	for _, e := range edges {
		if shared(e) {
			e.to.shared++
		}
	}
	for _, e := range edges {
		end := cmp.Or(ends[e.value], e.from)
		passed := passing[end.rank+1 : e.to.rank]
		needed := e.to.node == nil || e.from.node == nil && len(e.from.out) == 0
		inCrowd := e.to.rank-e.from.rank > shortEdge && len(passed) > 0 && slices.Max(passed) >= crowded
		if !needed && (len(passed) > longEdge || inCrowd || shared(e) && e.to.shared >= crowded) {
			far[e.value]++
			continue
		}
		e.from.leave(e.value, true)
		for i := range passed {
			passed[i]++
			end = l.add(&slot{through: e.value, rank: end.rank + 1, in: []link{{from: end, value: e.value}}})
			ends[e.value] = end
		}
		e.to.in = append(e.to.in, link{from: end, value: e.value})
	}
}

// addStub puts a stub above a child for the values that no edge brings it.
func (l *level) addStub(child *slot) {
	if len(child.in) == len(child.node.uses) {
		return
	}
	stub := l.add(&slot{rank: child.rank - 1})
	for _, v := range child.node.uses {
		if !slices.ContainsFunc(child.in, func(in link) bool { return in.value == v }) {
			stub.stub = append(stub.stub, sourceOf(v, child.node))
		}
	}
	child.in = append(child.in, link{from: stub, value: stub.stub[0].value})
}

// source is a value that comes by a stub, and the name of where from.
type source struct {
	*value
	name string
}

// sourceOf names the outermost module that a value leaves on its way to a user, or else the node that makes it.
func sourceOf(v *value, user *Node) source {
	name := v.from.Name
	for above := v.from.Parent; !above.contains(user); above = above.Parent {
		if above.Kind == Module && !above.run {
			name = above.Title
		}
	}
	return source{v, tidy(name)}
}
