//go:build !headless

package diagram

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-graphviz"

	"torchkiln/internal/sketch"
	"torchkiln/pipeline/program"
)

func export(t *testing.T, p *program.Program, format Format) []byte {
	t.Helper()
	d := FromProgram(p)
	var out bytes.Buffer
	if err := d.Export(t.Context(), &out, format, d.Unfolded(), nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// readSVG returns the texts of an SVG file, which must hold only shapes and text.
func readSVG(t *testing.T, svg []byte) (texts []string) {
	t.Helper()
	decoder := xml.NewDecoder(bytes.NewReader(svg))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if !slices.Contains(strings.Fields("svg g title rect path polygon text"), token.Name.Local) {
				t.Errorf("an element %s", token.Name.Local)
			}
		case xml.CharData:
			texts = append(texts, string(token))
		}
	}
}

func drawDOT(t *testing.T, dot []byte) []byte {
	t.Helper()
	renderer, err := graphviz.New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	graph, err := graphviz.ParseBytes(dot)
	if err != nil {
		t.Fatalf("%v\n%s", err, dot)
	}
	var svg bytes.Buffer
	if err := renderer.Render(t.Context(), graph, graphviz.SVG, &svg); err != nil {
		t.Fatal(err)
	}
	return svg.Bytes()
}

func TestTextFromAModelStaysText(t *testing.T) {
	for name, shown := range map[string]string{
		`<b>bold<`: `<b>bold<`, `a"];x->y;["`: `a"];x->y;["`, `\N\l\`: `\N\l\`, `&lt;&#1;`: `&lt;&#1;`, `{a|b}%s`: `{a|b}%s`,
		"a\nb\x00\x1b\xff": "a�b���", "重み\u202e": "重み�",
	} {
		s := sketch.New()
		p := s.Return(s.Call(name, name, s.Layer(name, "linear", s.Call("", "add", s.Input(program.UserInput, name), s.Input(program.Buffer, name)))))
		for format, svg := range map[Format][]byte{SVG: export(t, p, SVG), DOT: drawDOT(t, export(t, p, DOT))} {
			count := 0
			for _, text := range readSVG(t, svg) {
				if strings.Contains(text, shown) {
					count++
				}
			}
			if count != 4 {
				t.Errorf("%s shows %q %d times, not as input, buffer, module and operator:\n%s", format, shown, count, svg)
			}
		}
	}
}

func TestDOTHasEveryEdge(t *testing.T) {
	const layers = 12
	equal(t, "edges", bytes.Count(export(t, sketch.Dense(layers), DOT), []byte(" -> ")), (layers+1)*(layers+2)/2+2*layers+1)
}

func TestPNG(t *testing.T) {
	img, err := png.Decode(bytes.NewReader(export(t, sketch.Control(), PNG)))
	if err != nil {
		t.Fatal(err)
	}
	d := FromProgram(sketch.Control())
	box, _ := layOut(t, d, d.Unfolded()).BoxOf(d.Named("x"))
	at := box.Min.Add(Point{framePad + 8, framePad + headHeight/2}).Mul(2)
	equal(t, "the input's colour", opaque(img.At(int(at.X), int(at.Y))), familyHues[terminal])

	deep := FromProgram(sketch.Transformer(400))
	if err := deep.Export(t.Context(), io.Discard, PNG, deep.Unfolded(), nil); err == nil || !strings.Contains(err.Error(), "write SVG") {
		t.Errorf("a graph too large for PNG gives %v", err)
	}
}

func TestFormatOf(t *testing.T) {
	if format, err := FormatOf("a.b/Graph.SVG"); format != SVG || err != nil {
		t.Errorf("got %q, %v", format, err)
	}
	if _, err := FormatOf("graph.pdf"); err == nil || !strings.Contains(err.Error(), ".svg, .png or .dot") {
		t.Errorf("got %v", err)
	}
}
