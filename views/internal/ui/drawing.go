package ui

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// Drawing is a widget made of plain shapes, drawn anew when its size or the theme changes, and on Refresh.
type Drawing struct {
	widget.BaseWidget
	least fyne.Size
	draw  func(fyne.Size) []fyne.CanvasObject
}

// NewDrawing returns a drawing that is at least as large as least.
func NewDrawing(least fyne.Size, draw func(fyne.Size) []fyne.CanvasObject) *Drawing {
	drawing := &Drawing{least: least, draw: draw}
	drawing.ExtendBaseWidget(drawing)
	return drawing
}

// CreateRenderer implements fyne.Widget.
func (d *Drawing) CreateRenderer() fyne.WidgetRenderer { return &drawingRenderer{drawing: d} }

type drawingRenderer struct {
	drawing *Drawing
	shapes  []fyne.CanvasObject
}

func (r *drawingRenderer) Layout(size fyne.Size)        { r.shapes = r.drawing.draw(size) }
func (r *drawingRenderer) MinSize() fyne.Size           { return r.drawing.least }
func (r *drawingRenderer) Objects() []fyne.CanvasObject { return r.shapes }
func (r *drawingRenderer) Destroy()                     {}

func (r *drawingRenderer) Refresh() {
	r.Layout(r.drawing.Size())
	canvas.Refresh(r.drawing)
}

// Box returns a filled rectangle.
func Box(fill color.Color, x, y, width, height float32) *canvas.Rectangle {
	box := canvas.NewRectangle(fill)
	box.Move(fyne.NewPos(x, y))
	box.Resize(fyne.NewSize(width, height))
	return box
}

// Band puts content on the colour of the window's bars.
func Band(content fyne.CanvasObject) fyne.CanvasObject {
	return container.NewStack(NewDrawing(fyne.Size{}, func(size fyne.Size) []fyne.CanvasObject {
		return []fyne.CanvasObject{Box(theme.Color(theme.ColorNameHeaderBackground), 0, 0, size.Width, size.Height)}
	}), content)
}

// Card puts content in a rounded frame of the named colour.
func Card(frame fyne.ThemeColorName, content fyne.CanvasObject) *fyne.Container {
	return container.NewStack(NewDrawing(fyne.Size{}, func(size fyne.Size) []fyne.CanvasObject {
		box := Box(theme.Color(theme.ColorNameHeaderBackground), 0, 0, size.Width, size.Height)
		box.CornerRadius, box.StrokeWidth, box.StrokeColor = 6, 1, theme.Color(frame)
		return []fyne.CanvasObject{box}
	}), Inset(6, 6, content))
}

// Histogram returns a bar for each count.
func Histogram(counts []int64) *Drawing {
	return NewDrawing(fyne.NewSize(0, 72), func(size fyne.Size) []fyne.CanvasObject {
		tallest := int64(1)
		for _, count := range counts {
			tallest = max(tallest, count)
		}
		width := size.Width / float32(len(counts))
		shapes := []fyne.CanvasObject{Box(theme.Color(theme.ColorNameSeparator), 0, size.Height-1, size.Width, 1)}
		for i, count := range counts {
			if count > 0 { // even one outlier shows
				height := max(2, size.Height*float32(count)/float32(tallest))
				bar := Box(theme.Color(theme.ColorNamePrimary), float32(i)*width, size.Height-height, width-1, height)
				shapes = append(shapes, bar)
			}
		}
		return shapes
	})
}

// Meter is a thin progress bar.
type Meter struct {
	*Drawing
	share float32
	color fyne.ThemeColorName
}

// NewMeter returns an empty meter.
func NewMeter() *Meter {
	meter := &Meter{color: theme.ColorNamePrimary}
	meter.Drawing = &Drawing{least: fyne.NewSize(40, theme.TextSize()+3*theme.InnerPadding()), draw: meter.draw}
	meter.ExtendBaseWidget(meter)
	return meter
}

// Set fills a share of the meter, from 0 to 1, with the named colour.
func (m *Meter) Set(share float32, color fyne.ThemeColorName) {
	m.share, m.color = min(max(share, 0), 1), color
	m.Refresh()
}

func (m *Meter) draw(size fyne.Size) []fyne.CanvasObject {
	const thickness = 6
	top := (size.Height - thickness) / 2
	track := Box(theme.Color(theme.ColorNameSeparator), 0, top, size.Width, thickness)
	fill := Box(theme.Color(m.color), 0, top, size.Width*m.share, thickness)
	track.CornerRadius, fill.CornerRadius = thickness/2, thickness/2
	return []fyne.CanvasObject{track, fill}
}
