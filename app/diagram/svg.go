package diagram

import (
	"bufio"
	"fmt"
	"html"
	"image/color"
)

func writeSVG(out *bufio.Writer, p *Picture, scene Scene) {
	s, size := svg{printer{out}}, scene.View.Size()
	s.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="%.0f %.0f %.0f %.0f" font-family="Helvetica, Arial, sans-serif">`+"\n",
		size.X, size.Y, scene.View.Min.X, scene.View.Min.Y, size.X, size.Y)
	s.Rect(scene.View, 0, scene.Background, none, 0)
	p.Draw(s, scene)
	s.printf("</svg>\n")
}

type svg struct{ printer }

func hex(c color.NRGBA) string {
	if c == none {
		return "none"
	}
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}

func (s svg) Rect(r Rect, radius float64, fill, stroke color.NRGBA, strokeWidth float64) {
	s.printf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="%g" fill="%s"`, r.Min.X, r.Min.Y, r.Size().X, r.Size().Y, radius, hex(fill))
	if stroke != none {
		s.printf(` stroke="%s" stroke-width="%g"`, hex(stroke), strokeWidth)
	}
	s.printf("/>\n")
}

func (s svg) Curve(from, to Point, c color.NRGBA, width float64) {
	middle := (from.Y + to.Y) / 2
	s.printf(`<path d="M%.1f %.1fC%.1f %.1f %.1f %.1f %.1f %.1f" fill="none" stroke="%s" stroke-width="%g"/>`+"\n",
		from.X, from.Y, from.X, middle, to.X, middle, to.X, to.Y, hex(c), width)
}

func (s svg) Arrow(tip Point, size float64, c color.NRGBA) {
	s.printf(`<path d="M%.1f %.1fl%g %gh%gz" fill="%s"/>`+"\n", tip.X, tip.Y, -size/2, -size, size, hex(c))
}

// baseline is how far below the middle of a line its letters stand, as a share of the font's size.
const baseline = 0.35

func (s svg) Text(at Point, anchor float64, text string, font Font, c color.NRGBA) {
	s.printf(`<text x="%.1f" y="%.1f" font-size="%g" fill="%s" text-anchor="%s"`,
		at.X, at.Y+baseline*font.Size, font.Size, hex(c), [...]string{"start", "middle", "end"}[int(2*anchor)])
	if font.Bold {
		s.printf(` font-weight="bold"`)
	}
	s.printf(">%s</text>\n", html.EscapeString(text))
}
