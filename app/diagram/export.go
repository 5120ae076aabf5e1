package diagram

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"torchkiln/pipeline/program"
)

// Format is a kind of file that a diagram is exported as.
type Format string

// The formats.
const (
	SVG Format = "svg"
	PNG Format = "png"
	DOT Format = "dot"
)

// FormatOf returns the format that a file's extension asks for, or an error that names those there are.
func FormatOf(path string) (Format, error) {
	switch format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); format {
	case SVG, PNG, DOT:
		return format, nil
	}
	return "", fmt.Errorf("cannot tell what to write from the name %q: end it with .svg, .png or .dot", filepath.Base(path))
}

// Export writes the diagram in light colours, with the problems marked. A headless build writes only DOT.
func (d *Diagram) Export(ctx context.Context, w io.Writer, format Format, open Folding, problems program.Problems) error {
	scene := Scene{Zoom: 1, Palette: Light(), Problems: d.Problems(problems)}
	out := bufio.NewWriter(w)
	if format == DOT {
		writeDOT(out, d, open, scene)
		return out.Flush()
	}
	picture, err := d.Layout(ctx, open)
	if err != nil {
		return err
	}
	scene.View = picture.Bounds.Grow(framePad)
	switch format {
	case SVG:
		writeSVG(out, picture, scene)
	case PNG:
		if err := writePNG(ctx, out, picture, scene); err != nil {
			return err
		}
	default:
		return fmt.Errorf("cannot write a graph as %q", format)
	}
	return out.Flush()
}

// printer writes to a buffer, which keeps the first error for Flush.
type printer struct{ out *bufio.Writer }

func (p printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }
