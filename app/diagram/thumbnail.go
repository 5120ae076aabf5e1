package diagram

import (
	"image"
	"image/color"
	"image/draw"
)

// Thumbnail paints the boxes of the whole picture, stretched to a size in pixels, on nothing. Those with problems
// are painted last and thicker, so that they show however large the picture is.
func (p *Picture) Thumbnail(width, height int, scene Scene) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	size := p.Bounds.Size()
	pixel := func(at Point) image.Point {
		return image.Pt(int(at.X/size.X*float64(width)), int(at.Y/size.Y*float64(height)))
	}
	paint := func(r Rect, c color.NRGBA, thickness int) {
		area := image.Rectangle{pixel(r.Min), pixel(r.Max)}
		area.Max = image.Pt(max(area.Max.X, area.Min.X+thickness), max(area.Max.Y, area.Min.Y+thickness))
		draw.Draw(img, area, image.NewUniform(c), image.Point{}, draw.Src)
	}
	var alarming []Box
	for _, box := range p.Boxes {
		if box.Open {
			continue
		}
		paint(box.Rect, scene.hue(box.Node), 1)
		if scene.alarm(box.Node) != none {
			alarming = append(alarming, box)
		}
	}
	for _, box := range alarming {
		paint(box.Rect, scene.alarm(box.Node), 3)
	}
	return img
}
