package graph

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// searchBox is an entry whose keys step through the hits.
type searchBox struct {
	widget.Entry
	pane *pane
}

func newSearchBox(p *pane) *searchBox {
	s := &searchBox{pane: p}
	s.PlaceHolder, s.Icon = "Name, operator, weight", theme.SearchIcon()
	s.Wrapping = fyne.TextWrap(fyne.TextTruncateClip)
	s.OnChanged = func(string) { p.find() }
	s.ExtendBaseWidget(s)
	return s
}

func (s *searchBox) TypedKey(event *fyne.KeyEvent) {
	switch event.Name {
	case fyne.KeyReturn, fyne.KeyEnter, fyne.KeyDown:
		s.pane.step(1)
	case fyne.KeyUp:
		s.pane.step(-1)
	case fyne.KeyEscape:
		s.SetText("")
		focus(s.pane.viewer.board)
	default:
		s.Entry.TypedKey(event)
	}
}
