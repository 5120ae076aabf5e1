package graph

import (
	"math"

	"fyne.io/fyne/v2"

	"torchkiln/app/diagram"
)

// Zoom goes by whole levels, since Fyne keeps a texture for each size of each text.
const (
	levelsToDouble = 6
	zoomStep       = 2
	farthest       = -20 // unless the picture needs more to fit
	nearest        = 12
	readable       = -2 // the least at which a first picture is shown, and to which a jump zooms in
	border         = 16 // pixels around a picture
)

// camera says what part of the picture is in view.
type camera struct {
	top   diagram.Point // the point at the middle of the board's upper edge
	level float64
	// Until it has been moved, the camera follows the board's size.
	moved bool
}

func (c camera) zoom() float64 { return math.Exp2(math.Round(c.level) / levelsToDouble) }

func point(v fyne.Vector2) diagram.Point {
	x, y := v.Components()
	return diagram.Point{X: float64(x), Y: float64(y)}
}

func (b *board) view() diagram.Rect {
	size := point(b.Size()).Mul(1 / b.zoom())
	corner := b.top.Sub(diagram.Point{X: size.X / 2})
	return diagram.Rect{Min: corner, Max: corner.Add(size)}
}

func (b *board) middle() fyne.Position { return fyne.NewPos(b.Size().Width/2, b.Size().Height/2) }

// under returns the picture's point at a position on the board.
func (b *board) under(at fyne.Position) diagram.Point {
	return b.view().Min.Add(point(at).Mul(1 / b.zoom()))
}

// shift moves the view by a distance in the picture.
func (b *board) shift(by diagram.Point) {
	b.top, b.moved, b.hovered = b.top.Add(by), true, diagram.Hit{}
	b.Refresh()
}

// pan moves the picture by a distance on the board.
func (b *board) pan(by fyne.Delta) { b.shift(point(by).Mul(-1 / b.zoom())) }

func (b *board) centreOn(at diagram.Point) { b.shift(at.Sub(b.view().Centre())) }

// zoomBy zooms about a position, which keeps its place.
func (b *board) zoomBy(levels float64, about fyne.Position) {
	if b.picture == nil {
		return
	}
	before := b.under(about)
	b.level = min(max(b.level+levels, min(farthest, b.fittingLevel())), nearest)
	b.shift(before.Sub(b.under(about)))
}

// fittingLevel is the nearest level, up to actual size, at which the whole picture is in view.
func (b *board) fittingLevel() float64 {
	size, room := b.picture.Bounds.Size(), point(b.Size().SubtractWidthHeight(border, border).Max(fyne.NewSquareSize(1)))
	return min(math.Floor(levelsToDouble*math.Log2(min(room.X/size.X, room.Y/size.Y))), 0)
}

// frame shows the whole picture at a level, or its beginning if it does not fit.
func (b *board) frame(level float64) {
	b.level = level
	bounds := b.picture.Bounds
	b.top = diagram.Point{X: bounds.Centre().X, Y: min((bounds.Size().Y-b.view().Size().Y)/2, 0)}
	if bounds.Size().X > b.view().Size().X && len(b.picture.Boxes) > 0 {
		b.top.X = b.picture.Boxes[0].Centre().X
	}
}

func (b *board) fit() {
	if b.picture != nil {
		b.frame(b.fittingLevel())
		b.shift(diagram.Point{})
	}
}

// settle frames a picture that the user has not moved, and keeps any other from leaving the view.
func (b *board) settle() {
	if b.picture == nil {
		return
	}
	if !b.moved {
		level := b.fittingLevel()
		if level < readable {
			level = 0
		}
		b.frame(level)
	}
	size, bounds := b.view().Size(), b.picture.Bounds
	kept := 4 * border / b.zoom()
	b.top.X = min(max(b.top.X, bounds.Min.X-size.X/2+kept), bounds.Max.X+size.X/2-kept)
	b.top.Y = min(max(b.top.Y, bounds.Min.Y-size.Y+kept), bounds.Max.Y-kept)
}

// reveal brings a node into view, near enough to read, unless it is there already.
func (b *board) reveal(node *diagram.Node) {
	box, ok := b.picture.BoxOf(node)
	if !ok {
		return
	}
	if box.Open {
		box.Max.Y = min(box.Max.Y, box.Min.Y+float64(b.Size().Height)/2)
		box.Max.X = min(box.Max.X, box.Min.X+float64(b.Size().Width)*0.8)
	}
	if view := b.view(); b.level < 2*readable || !view.Has(box.Min) || !view.Has(box.Max) {
		b.level = max(b.level, readable)
		b.centreOn(box.Centre())
	}
}

// replacePicture shows another picture, with the top of the anchor where it was. Without an anchor, that is the
// selection if it is in view, or else the box nearest to the middle.
func (b *board) replacePicture(d *diagram.Diagram, picture *diagram.Picture, anchor *diagram.Node) {
	if b.picture == nil || !b.moved && anchor == nil && b.viewer.selected == nil {
		b.setPicture(d, picture)
		b.Refresh()
		return
	}
	top := func(box diagram.Box) diagram.Point { return diagram.Point{X: box.Centre().X, Y: box.Min.Y} }
	var by diagram.Point
	if before, ok := b.anchorBox(anchor); ok {
		if anchor = before.Node; d != b.diagram {
			anchor = d.Counterpart(anchor)
		}
		if after, ok := picture.BoxOf(anchor); ok {
			by = top(after).Sub(top(before))
			if !after.Open && before.Max.Y > b.top.Y && before.Min.Y < b.top.Y { // it was folded from within
				by.Y = after.Centre().Y - b.view().Centre().Y
			}
		}
	}
	b.setPicture(d, picture)
	b.shift(by)
}

func (b *board) anchorBox(anchor *diagram.Node) (diagram.Box, bool) {
	view := b.view()
	for _, node := range []*diagram.Node{anchor, b.diagram.Counterpart(b.viewer.selected)} {
		if box, ok := b.picture.BoxOf(node); ok && box.Overlaps(view) {
			return box, true
		}
	}
	var closest diagram.Box
	least := math.Inf(1)
	for _, box := range b.picture.Boxes {
		if step := box.Centre().Sub(view.Centre()); !box.Open && math.Hypot(step.X, step.Y) < least {
			closest, least = box, math.Hypot(step.X, step.Y)
		}
	}
	return closest, closest.Node != nil
}
