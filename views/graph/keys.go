package graph

import (
	"fyne.io/fyne/v2"

	"torchkiln/app/diagram"
)

var directions = map[fyne.KeyName]diagram.Point{
	fyne.KeyUp: {Y: -1}, fyne.KeyDown: {Y: 1}, fyne.KeyLeft: {X: -1}, fyne.KeyRight: {X: 1},
}

func (b *board) FocusGained() {}
func (b *board) FocusLost()   {}

func (b *board) TypedRune(r rune) {
	switch v := b.viewer; r {
	case '+', '=':
		v.ZoomIn()
	case '-':
		v.ZoomOut()
	case '0', '1':
		b.zoomBy(-b.level, b.middle())
	case 'f', 'F':
		v.Fit()
	case 'n', 'N':
		v.ShowNetwork(!v.ShowsNetwork())
	case '/':
		v.FocusSearch()
	}
}

func (b *board) TypedKey(event *fyne.KeyEvent) {
	if !b.current() {
		return
	}
	v, page := b.viewer, 0.9*b.view().Size().Y
	switch event.Name {
	case fyne.KeyUp, fyne.KeyDown, fyne.KeyLeft, fyne.KeyRight:
		if v.selected == nil || held(fyne.KeyModifierShift) {
			b.shift(directions[event.Name].Mul(page / 8))
		} else {
			v.goTo(b.picture.Next(v.selected, directions[event.Name]))
		}
	case fyne.KeyPageUp:
		b.shift(diagram.Point{Y: -page})
	case fyne.KeyPageDown:
		b.shift(diagram.Point{Y: page})
	case fyne.KeyHome, fyne.KeyEnd:
		if boxes := b.picture.Boxes; len(boxes) > 0 && event.Name == fyne.KeyHome {
			v.goTo(boxes[0].Node)
		} else if len(boxes) > 0 {
			v.goTo(boxes[len(boxes)-1].Node)
		}
	case fyne.KeyReturn, fyne.KeyEnter, fyne.KeySpace:
		if box, ok := b.picture.BoxOf(v.selected); ok {
			v.setOpen(box.Node, !box.Open, held(fyne.KeyModifierShift))
		}
	case fyne.KeyBackspace:
		if box, ok := b.picture.BoxOf(v.selected); ok && box.Node.Parent.Foldable() {
			v.setSelected(box.Node.Parent)
			v.setOpen(box.Node.Parent, false, false)
		}
	case fyne.KeyEscape:
		if v.Busy() {
			v.cancelLayout()
		} else {
			v.setSelected(nil)
		}
	}
}
