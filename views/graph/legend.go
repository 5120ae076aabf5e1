package graph

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"torchkiln/app/diagram"
)

// legend explains the colours: an overlay's from when it is set, and the usual ones when asked.
type legend struct {
	widget.BaseWidget
	overlay *diagram.Overlay
	content *fyne.Container
}

func newLegend() *legend {
	l := &legend{content: container.NewWithoutLayout()}
	l.Hidden = true
	l.ExtendBaseWidget(l)
	return l
}

func (l *legend) CreateRenderer() fyne.WidgetRenderer { return widget.NewSimpleRenderer(l.content) }

func (l *legend) update(overlay *diagram.Overlay) {
	if overlay != l.overlay {
		l.overlay = overlay
		l.setShown(overlay != nil)
	}
}

func (l *legend) setShown(shown bool) {
	if shown {
		l.Show()
		l.Refresh()
	} else {
		l.Hide()
	}
}

func (l *legend) Refresh() {
	const line, swatch = 17, 10
	title, marks := "Kinds of operator", diagram.Legend()
	if l.overlay != nil {
		title, marks = l.overlay.Title, l.overlay.Legend
	}
	plate := canvas.NewRectangle(nil)
	stylePlate(plate, l)
	l.content.Objects = []fyne.CanvasObject{plate}
	size := fyne.NewSize(0, margin)
	add := func(content string, x float32, bold bool) {
		text := canvas.NewText(content, theme.ColorForWidget(theme.ColorNameForeground, l))
		text.TextSize, text.TextStyle.Bold = 11, bold
		text.Move(fyne.NewPos(x, size.Height))
		text.Resize(text.MinSize())
		l.content.Objects = append(l.content.Objects, text)
		size = fyne.NewSize(max(size.Width, x+text.Size().Width+margin), size.Height+line)
	}
	add(title, margin, true)
	for _, mark := range marks {
		square := &canvas.Rectangle{FillColor: mark.Color, CornerRadius: 2}
		square.Move(fyne.NewPos(margin, size.Height+3))
		square.Resize(fyne.NewSquareSize(swatch))
		l.content.Objects = append(l.content.Objects, square)
		add(mark.Note, margin+swatch+6, false)
	}
	plate.Resize(size.AddWidthHeight(0, margin-2))
	l.Resize(plate.Size())
	l.BaseWidget.Refresh()
}
