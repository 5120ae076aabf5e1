package diagram

import (
	"image/color"
	"math"
	"slices"

	"torchkiln/pipeline/program"
)

// Surface is what a picture is drawn on. Places and sizes are the picture's. The zero colour draws nothing.
type Surface interface {
	Rect(r Rect, radius float64, fill, stroke color.NRGBA, strokeWidth float64)
	// Curve draws the cubic curve that leaves one point and reaches the other straight down, with both its
	// control points halfway down.
	Curve(from, to Point, c color.NRGBA, width float64)
	// Arrow draws an arrowhead that points down.
	Arrow(tip Point, size float64, c color.NRGBA)
	// Text draws a line whose middle is at.Y, and of whose width the share anchor lies left of at.X.
	Text(at Point, anchor float64, text string, font Font, c color.NRGBA)
}

// Scene says what part of a picture to draw, and how.
type Scene struct {
	View Rect
	// Zoom is the number of pixels to a unit. Details that would be too small to read are left out.
	Zoom float64
	Palette
	Selected, Hovered *Node
	Problems          map[*Node]program.Problems
	// Marks, unless nil, replaces the colours of the operators' kinds.
	Marks map[*Node]Mark
}

// The zooms below which small text, titles, and edges are left out.
const (
	detailZoom = 0.55
	titleZoom  = 0.3
	edgeZoom   = 0.1
)

const leastFrame = 8 // pixels

var none color.NRGBA

// Draw draws what lies in a scene's view.
func (p *Picture) Draw(surface Surface, scene Scene) {
	d := drawing{surface, scene}
	view := scene.View.Grow(headHeight)
	var closed []*Box
	var last Point // the pixel of the last closed box; others on it would not be seen
	for i := range p.Boxes {
		switch box := &p.Boxes[i]; {
		case !box.Overlaps(view):
		case box.Open:
			if box.Size().Y*scene.Zoom >= leastFrame {
				d.frame(box)
			}
		default:
			at := box.Min.Mul(scene.Zoom)
			if pixel := (Point{math.Floor(at.X / 2), math.Floor(at.Y)}); pixel != last || closed == nil || d.alarm(box.Node) != none {
				closed, last = append(closed, box), pixel
			}
		}
	}
	if scene.Zoom >= edgeZoom {
		d.edges(p.segments, view)
	}
	if scene.Zoom >= detailZoom {
		for i := range p.labels {
			if l := &p.labels[i]; l.Overlaps(view) {
				d.label(l)
			}
		}
	}
	for _, s := range p.stubs {
		if scene.Zoom >= edgeZoom && s.Overlaps(view) {
			d.stub(s)
		}
	}
	for _, box := range closed {
		d.box(box)
	}
}

type drawing struct {
	Surface
	Scene
}

// hairline is a width of so many units, but at least one pixel.
func (d drawing) hairline(width float64) float64 { return max(width, 1/d.Zoom) }

// ground is the colour inside so many frames.
func (d drawing) ground(depth int32) color.NRGBA {
	if depth == 0 {
		return d.Background
	}
	return mix(d.Background, d.line, 0.11-0.07*float64(1-depth%2))
}

func (d drawing) touchesSelection(v *value) bool {
	return d.Selected != nil && (slices.Contains(d.Selected.uses, v) || slices.Contains(d.Selected.makes, v))
}

// edges draws the selection's edges last, over the others.
func (d drawing) edges(segments []segment, view Rect) {
	var selected []*segment
	for i := range segments {
		switch s := &segments[i]; {
		case s.to.Y < view.Min.Y || s.from.Y > view.Max.Y || max(s.from.X, s.to.X) < view.Min.X || min(s.from.X, s.to.X) > view.Max.X:
		case d.touchesSelection(s.value):
			selected = append(selected, s)
		default:
			d.segment(s, d.line, d.hairline(1.1))
		}
	}
	for _, s := range selected {
		d.segment(s, d.Accent, 1.8*d.hairline(1))
	}
}

func (d drawing) segment(s *segment, c color.NRGBA, width float64) {
	const arrow = 7
	to := s.to
	if s.arrow && d.Zoom >= titleZoom {
		to.Y -= arrow - 1
		d.Arrow(s.to, arrow, c)
	}
	d.Curve(s.from, to, c, width)
}

func (d drawing) label(l *label) {
	c := d.muted
	if d.touchesSelection(l.value) {
		c = d.Accent
	}
	d.Rect(rect(l.Centre().X-3, l.Min.Y, 6, l.Size().Y), 0, d.ground(l.depth), none, 0)
	d.Text(l.Centre(), 0.5, l.label, smallFont, c)
}

func (d drawing) stub(s stub) {
	stroke := d.line
	if slices.ContainsFunc(s.values, func(from source) bool { return d.touchesSelection(from.value) }) {
		stroke = d.Accent
	}
	d.Rect(s.Rect, 10, d.Background, stroke, d.hairline(1))
	if d.Zoom >= detailZoom {
		for i, line := range stubLines(s.values) {
			d.Text(Point{s.Centre().X, s.Min.Y + 2 + (float64(i)+0.5)*rowHeight}, 0.5, line, smallFont, d.muted)
		}
	}
}
