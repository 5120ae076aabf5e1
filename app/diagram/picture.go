package diagram

import "math"

// Point is a place in a picture, in units that are pixels at zoom 1.
type Point struct{ X, Y float64 }

// Add returns p + q.
func (p Point) Add(q Point) Point { return Point{p.X + q.X, p.Y + q.Y} }

// Sub returns p - q.
func (p Point) Sub(q Point) Point { return Point{p.X - q.X, p.Y - q.Y} }

// Mul returns p * factor.
func (p Point) Mul(factor float64) Point { return Point{p.X * factor, p.Y * factor} }

// Rect is an upright rectangle.
type Rect struct{ Min, Max Point }

func rect(x, y, width, height float64) Rect { return Rect{Point{x, y}, Point{x + width, y + height}} }

// Size returns the width and height.
func (r Rect) Size() Point { return r.Max.Sub(r.Min) }

// Centre returns the middle.
func (r Rect) Centre() Point { return r.Min.Add(r.Max).Mul(0.5) }

// Grow returns r with a margin on every side.
func (r Rect) Grow(margin float64) Rect {
	return Rect{r.Min.Sub(Point{margin, margin}), r.Max.Add(Point{margin, margin})}
}

// Overlaps reports whether two rectangles touch.
func (r Rect) Overlaps(s Rect) bool {
	return r.Min.Y <= s.Max.Y && s.Min.Y <= r.Max.Y && r.Min.X <= s.Max.X && s.Min.X <= r.Max.X
}

// Has reports whether a point lies in r.
func (r Rect) Has(p Point) bool { return r.Overlaps(Rect{p, p}) }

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

// BoxOf returns the box of a node, or of the nearest that hides it or has it as a row.
func (p *Picture) BoxOf(n *Node) (found Box, ok bool) {
	if n == nil {
		return Box{}, false
	}
	for _, box := range p.Boxes {
		if box.Node.Contains(n) {
			found, ok = box, true
		}
	}
	return found, ok
}

// Hit is what lies at a point.
type Hit struct {
	// Node is the innermost node, or nil.
	Node *Node
	// Icon is set on the sign that folds or unfolds the node.
	Icon bool
	// Inside is set in an open node, away from its title.
	Inside bool
	// Far is set on a stub, and Node is then at the other end of the cut edge.
	Far bool
}

// At returns what lies at a point.
func (p *Picture) At(at Point) (hit Hit) {
	for _, s := range p.stubs {
		if s.Has(at) {
			return Hit{Node: s.values[min(int((at.Y-s.Min.Y)/rowHeight), len(s.values)-1)].from, Far: true}
		}
	}
	for _, l := range p.labels {
		if l.Has(at) && l.label != l.value.label {
			return Hit{Node: l.value.users[len(l.value.users)-1], Far: true}
		}
	}
	for _, box := range p.Boxes {
		if !box.Has(at) {
			continue
		}
		onHead := box.Head().Has(at)
		hit = Hit{Node: box.Node, Icon: onHead && box.Node.Foldable() && at.X < box.Min.X+inset+iconWidth, Inside: box.Open && !onHead}
		for i, weight := range shownRows(box.Node) {
			if box.row(i).Has(at) {
				hit.Node = weight
			}
		}
	}
	return hit
}

// Next returns the nearest closed box from a node's in a direction, such as {0, 1} for down, or nil.
// Up and down, it follows an edge if it can.
func (p *Picture) Next(n *Node, direction Point) *Node {
	from, ok := p.BoxOf(n)
	if !ok {
		return nil
	}
	var best *Node
	least := math.Inf(1)
	for _, box := range p.Boxes {
		step := box.Head().Centre().Sub(from.Head().Centre())
		along := step.X*direction.X + step.Y*direction.Y
		across := math.Abs(step.X*direction.Y - step.Y*direction.X)
		if box.Open || along < 1 || direction.X != 0 && across > 2*along {
			continue
		}
		distance := along + 2*across
		if direction.Y > 0 && !feeds(from.Node, box.Node) && !from.Open || direction.Y < 0 && !feeds(box.Node, from.Node) {
			distance += p.Bounds.Size().Y + 2*p.Bounds.Size().X
		}
		if distance < least {
			best, least = box.Node, distance
		}
	}
	return best
}

func feeds(source, user *Node) bool {
	for _, v := range user.uses {
		if source.Contains(v.from) {
			return true
		}
	}
	return false
}
