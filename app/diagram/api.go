package diagram

import (
	"context"
	"errors"
	"image/color"
	"io"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
)

// FromProgram returns the diagram of a program.
func FromProgram(p *program.Program) *Diagram { return &Diagram{Root: &Node{}} }

// FromNetwork returns the diagram of a network. Its program, which is nil for an ONNX file, tells its weights apart.
func FromNetwork(n *network.Network, p *program.Program) *Diagram { return &Diagram{Root: &Node{}} }

// Folding is the set of unfolded nodes.
type Folding map[string]bool

// Overview returns the folding of the first picture: by module, and opened far enough to say something.
func (d *Diagram) Overview() Folding { return nil }

// Unfolded returns the folding that hides nothing.
func (d *Diagram) Unfolded() Folding { return nil }

// Format is a kind of file that a diagram is exported as.
type Format string

// The formats.
const (
	SVG Format = "svg"
	PNG Format = "png"
	DOT Format = "dot"
)

// FormatOf returns the format that a file's extension asks for, or an error that names those there are.
func FormatOf(path string) (Format, error) { return DOT, nil }

// Export writes the diagram in light colours, with the problems marked. A headless build writes only DOT.
func (d *Diagram) Export(ctx context.Context, w io.Writer, format Format, open Folding, problems program.Problems) error {
	return errors.New("export has not landed yet")
}

// Overlay colours the operators by something other than their kind, such as precision or error.
type Overlay struct {
	Title string
	// Legend explains the colours, each by its note.
	Legend []Mark
	// Marks is keyed by the names of network nodes or of program nodes. Either shows in both diagrams.
	Marks map[string]Mark
}

// Mark is a colour and a short note. What stands for several nodes shows the mark with the greatest Rank.
type Mark struct {
	Color color.Color
	Note  string
	Rank  float64
}
