package diagram

import (
	"context"
	"fmt"
	"image/color"
	"image/png"
	"io"
	"math"

	"github.com/fogleman/gg"
	"golang.org/x/image/font"
)

// The limits of a PNG file that viewers still open.
const (
	longestSide = 65000
	mostPixels  = 64e6
)

// writePNG draws at twice the size, or as large as the limits allow.
func writePNG(ctx context.Context, w io.Writer, p *Picture, scene Scene) error {
	size := scene.View.Size()
	scene.Zoom = min(2, longestSide/max(size.X, size.Y), math.Sqrt(mostPixels/(size.X*size.Y)))
	if scene.Zoom < detailZoom {
		return fmt.Errorf("the graph, at %.0f by %.0f pixels, is too large to be readable as PNG: write SVG, or fold modules", size.X, size.Y)
	}
	r := raster{gg.NewContext(int(size.X*scene.Zoom), int(size.Y*scene.Zoom)), scene, map[Font]font.Face{}}
	r.image.SetColor(scene.Background)
	r.image.Clear()
	p.Draw(r, scene)
	if err := ctx.Err(); err != nil {
		return err
	}
	return png.Encode(w, r.image.Image())
}

type raster struct {
	image *gg.Context
	scene Scene
	faces map[Font]font.Face
}

func (r raster) pixel(p Point) (x, y float64) {
	p = p.Sub(r.scene.View.Min).Mul(r.scene.Zoom)
	return p.X, p.Y
}

func (r raster) stroke(c color.NRGBA, width float64) {
	r.image.SetColor(c)
	r.image.SetLineWidth(width * r.scene.Zoom)
	r.image.Stroke()
}

func (r raster) Rect(area Rect, radius float64, fill, stroke color.NRGBA, strokeWidth float64) {
	x, y := r.pixel(area.Min)
	size := area.Size().Mul(r.scene.Zoom)
	r.image.DrawRoundedRectangle(x, y, size.X, size.Y, radius*r.scene.Zoom)
	r.image.SetColor(fill)
	r.image.FillPreserve()
	if stroke != none {
		r.stroke(stroke, strokeWidth)
	}
	r.image.ClearPath()
}

func (r raster) Curve(from, to Point, c color.NRGBA, width float64) {
	x0, y0 := r.pixel(from)
	x1, y1 := r.pixel(to)
	r.image.MoveTo(x0, y0)
	r.image.CubicTo(x0, (y0+y1)/2, x1, (y0+y1)/2, x1, y1)
	r.stroke(c, width)
}

func (r raster) Arrow(tip Point, size float64, c color.NRGBA) {
	r.image.MoveTo(r.pixel(tip))
	r.image.LineTo(r.pixel(tip.Add(Point{-size / 2, -size})))
	r.image.LineTo(r.pixel(tip.Add(Point{size / 2, -size})))
	r.image.SetColor(c)
	r.image.Fill()
}

func (r raster) Text(at Point, anchor float64, text string, f Font, c color.NRGBA) {
	if r.faces[f] == nil {
		r.faces[f] = newFace(Font{f.Size * r.scene.Zoom, f.Bold})
	}
	r.image.SetFontFace(r.faces[f])
	r.image.SetColor(c)
	x, y := r.pixel(at.Add(Point{0, baseline * f.Size}))
	r.image.DrawStringAnchored(text, x, y, anchor, 0)
}
