package diagram

import "math"

// Picture is a diagram laid out with one folding. It never changes.
type Picture struct {
	Bounds Rect
	// Boxes has the nodes that show, each after those around it.
	Boxes    []Box
	segments []segment
	labels   []label
	stubs    []stub
}

// Box is where a node stands. That of an open node is a frame around its children.
type Box struct {
	Rect
	Node  *Node
	Open  bool
	depth int32
}

// segment is a piece of an edge, which leaves and arrives straight down.
type segment struct {
	from, to Point
	value    *value
	arrow    bool
}

type label struct {
	Rect
	tail
	depth int32
}

type stub struct {
	Rect
	values []source
}

// add adds a level whose frame has the given corner.
func (p *Picture) add(l *level, corner Point, depth int32) {
	for r, rank := range l.ranks {
		top, bottom := corner.Y+l.tops[r], corner.Y+l.bottoms[r]
		for _, s := range rank {
			x := corner.X + s.x
			for _, in := range s.in {
				from := Point{corner.X + in.from.x + in.from.tailOf(in.value), corner.Y + l.bottoms[r-1]}
				p.addSegment(segment{from, Point{x + in.head, top}, in.value, s.node != nil && s.inner == nil})
			}
			box := rect(x-s.box.X/2, top, s.box.X, s.box.Y)
			switch {
			case s.stub != nil:
				p.stubs = append(p.stubs, stub{rect(box.Min.X, bottom-s.height, s.width, s.height), s.stub})
			case s.node == nil && r == 0:
				p.addSegment(segment{from: Point{x, corner.Y}, to: Point{x, bottom}, value: s.through})
			case s.node == nil:
				p.addSegment(segment{from: Point{x, top}, to: Point{x, bottom}, value: s.through})
			default:
				p.Boxes = append(p.Boxes, Box{box, s.node, s.inner != nil, depth})
				if s.inner != nil {
					p.add(s.inner, box.Min, depth+1)
				}
				p.addTails(s, box, bottom, depth)
			}
		}
	}
}

// addTails leads a box's results down to the bottom of its rank, and labels them.
func (p *Picture) addTails(s *slot, box Rect, bottom float64, depth int32) {
	for _, t := range s.out {
		from := Point{box.Centre().X + t.x, box.Max.Y}
		to := Point{from.X, bottom}
		if !t.linked {
			to.Y = from.Y + labelHeight/2
		}
		p.addSegment(segment{from: from, to: to, value: t.value})
		if t.label != "" {
			width := smallFont.width(t.label)
			p.labels = append(p.labels, label{rect(from.X-width/2, from.Y+6, width, labelHeight-6), t, depth})
		}
	}
}

// addSegment adds a segment, as part of the last one if it goes straight on from that.
func (p *Picture) addSegment(s segment) {
	straight := func(s segment) bool { return math.Abs(s.from.X-s.to.X) < 0.01 }
	if s.from.Y == s.to.Y {
		return
	}
	if n := len(p.segments); n > 0 {
		if last := &p.segments[n-1]; last.value == s.value && last.to == s.from && straight(*last) && straight(s) {
			last.to, last.arrow = s.to, s.arrow
			return
		}
	}
	p.segments = append(p.segments, s)
}

// row is the place of a box's i-th line below its head.
func (b Box) row(i int) Rect {
	return rect(b.Min.X, b.Min.Y+headHeight+2+float64(i)*rowHeight, b.Size().X, rowHeight)
}

// Head returns the strip of a box that has its title.
func (b Box) Head() Rect { return rect(b.Min.X, b.Min.Y, b.Size().X, headHeight) }
