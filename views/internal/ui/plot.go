package ui

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/theme"
)

// Series is one quantity over time, which starts from zero and is never negative.
type Series struct {
	Caption string
	Color   fyne.ThemeColorName
	Values  []float64
}

// Plot returns a drawing of series, one under the other, each on its own scale.
func Plot(series func() []Series) *Drawing {
	return NewDrawing(fyne.NewSize(200, 60), func(size fyne.Size) (shapes []fyne.CanvasObject) {
		all := series()
		for i, each := range all {
			height := size.Height / float32(len(all))
			shapes = append(shapes, each.draw(float32(i)*height, fyne.NewSize(size.Width, height-4))...)
		}
		return shapes
	})
}

func (s Series) draw(top float32, size fyne.Size) []fyne.CanvasObject {
	frame := Box(theme.Color(theme.ColorNameHeaderBackground), 0, top, size.Width, size.Height)
	frame.CornerRadius = 4
	caption := canvas.NewText(s.Caption, theme.Color(theme.ColorNameForeground))
	caption.TextSize = theme.CaptionTextSize()
	caption.Move(fyne.NewPos(6, top+2))
	shapes := []fyne.CanvasObject{frame, caption}

	values := append([]float64{0}, peaks(s.Values, max(2, int(size.Width/4)))...)
	highest, room := max(slices.Max(values), 1e-9), max(size.Height-caption.MinSize().Height-8, 1)
	point := func(i int) fyne.Position {
		x := 4 + (size.Width-8)*float32(i)/float32(len(values)-1)
		return fyne.NewPos(x, top+size.Height-3-room*float32(values[i]/highest))
	}
	for i := range values[1:] {
		shapes = append(shapes, &canvas.Line{
			Position1: point(i), Position2: point(i + 1), StrokeColor: theme.Color(s.Color), StrokeWidth: 1.5,
		})
	}
	return shapes
}

// peaks thins values out to at most limit, and loses no peak.
func peaks(values []float64, limit int) (kept []float64) {
	for run := range slices.Chunk(values, len(values)/limit+1) {
		kept = append(kept, slices.Max(run))
	}
	return kept
}
