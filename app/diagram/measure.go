package diagram

import (
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
)

// Font is a size and weight of sans-serif text.
type Font struct {
	Size float64
	Bold bool
}

var (
	titleFont = Font{12, true}
	smallFont = Font{Size: 10.5}
)

// The sizes of a box's parts.
const (
	headHeight  = 26
	rowHeight   = 16
	labelHeight = 19 // from a box to the foot of its result's label
	inset       = 9
	iconWidth   = 16
	framePad    = 14
	mostRows    = 8 // further weights are only counted
	mostLabels  = 4 // more results are not labelled
	mostStubs   = 3 // further far sources are only counted
)

func newFace(f Font) font.Face {
	file := goregular.TTF
	if f.Bold {
		file = gobold.TTF
	}
	// Neither call can fail with these fonts.
	parsed, _ := opentype.Parse(file)
	face, _ := opentype.NewFace(parsed, &opentype.FaceOptions{Size: f.Size, DPI: 72})
	return face
}

// advances has the widths of Latin letters at size 1, regular and bold.
var advances = sync.OnceValue(func() *[2][256]float64 {
	widths := new([2][256]float64)
	for i, bold := range []bool{false, true} {
		face := newFace(Font{100, bold})
		for r := range widths[i] {
			advance, _ := face.GlyphAdvance(rune(r))
			widths[i][r] = float64(advance) / 64 / 100
		}
	}
	return widths
})

// width is the room for a text, with enough to spare for the fonts of the window and of a browser.
func (f Font) width(text string) float64 {
	const spare = 1.12
	widths, total := &advances()[0], 0.0
	if f.Bold {
		widths = &advances()[1]
	}
	for _, r := range text {
		if int(r) < len(widths) {
			total += widths[r]
		} else {
			total++
		}
	}
	return total * f.Size * spare
}

// headWidth is the room for a node's title and caption.
func headWidth(n *Node, caption string) float64 {
	width := 2*inset + titleFont.width(n.Title)
	if caption != "" {
		width += inset + smallFont.width(caption)
	}
	if n.Foldable() {
		width += iconWidth
	}
	return width
}

// closedSize is the size of a node that shows no children.
func closedSize(n *Node) (width, height float64) {
	width, height = max(56, headWidth(n, n.Caption())), headHeight
	if n.Foldable() {
		return max(width, 2*inset+smallFont.width(n.contents())), height + rowHeight + 10
	}
	for _, row := range shownRows(n) {
		width = max(width, 3*inset+iconWidth+smallFont.width(row.Title)+smallFont.width(row.caption))
	}
	if rows := min(len(n.Weights), mostRows); rows > 0 {
		height += float64(rows)*rowHeight + 5
	}
	return width, height
}

func shownRows(n *Node) []*Node {
	if len(n.Weights) > mostRows {
		return n.Weights[:mostRows-1]
	}
	return n.Weights
}
