// Package graph is the widget that shows a model's program and network, with its search box and module tree.
// All its methods and callbacks belong to the UI thread.
package graph

import (
	"context"
	"io"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"torchkiln/app/diagram"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
)

// Viewer is the graph with its own toolbar: the choice of program or network, folding, zoom, and Cancel.
type Viewer struct {
	widget.BaseWidget
	// OnSelected is called when the selection changes, by whatever means; with nil when nothing is selected.
	OnSelected func(*diagram.Node)
	// OnMenu is called for a right click on a node, which it selects first, with the place on the window's canvas.
	OnMenu func(*diagram.Node, fyne.Position)
}

// New returns an empty viewer.
func New() *Viewer {
	v := &Viewer{}
	v.ExtendBaseWidget(v)
	return v
}

// CreateRenderer implements fyne.Widget.
func (v *Viewer) CreateRenderer() fyne.WidgetRenderer {
	return widget.NewSimpleRenderer(widget.NewLabel(""))
}

// Pane returns the search box and module tree, which keep in step with the viewer.
func (v *Viewer) Pane() fyne.CanvasObject { return widget.NewLabel("") }

// SetModel shows a conversion, of which either part may be nil. Folding, view and selection stay as far as they
// can, so call Clear first for another model. It returns at once; the picture follows.
func (v *Viewer) SetModel(p *program.Program, n *network.Network) {}

// Clear forgets the model, with its problems and overlay.
func (v *Viewer) Clear() {}

// SetProblems marks problems on their nodes, and on the modules that hide them.
func (v *Viewer) SetProblems(problems program.Problems) {}

// SetOverlay colours the nodes by an overlay, or by their kind again if it is nil.
func (v *Viewer) SetOverlay(overlay *diagram.Overlay) {}

// Selected returns the selected node, or nil.
func (v *Viewer) Selected() *diagram.Node { return nil }

// Select selects an operator of the program, or what came of it in the network, and unfolds and moves to it.
// Nil selects nothing.
func (v *Viewer) Select(node *program.Node) {}

// SelectNamed does as Select for an operator of either view, an input, an output, a weight or a module.
func (v *Viewer) SelectNamed(name string) {}

// ShowNetwork chooses between the network and the program. The selection carries over.
func (v *Viewer) ShowNetwork(network bool) {}

// ShowsNetwork reports whether the network is shown, and not the program.
func (v *Viewer) ShowsNetwork() bool { return false }

// UnfoldAll unfolds every module.
func (v *Viewer) UnfoldAll() {}

// FoldAll folds every module.
func (v *Viewer) FoldAll() {}

// Fit shows the whole graph.
func (v *Viewer) Fit() {}

// ZoomIn enlarges the graph by one step.
func (v *Viewer) ZoomIn() {}

// ZoomOut shrinks the graph by one step.
func (v *Viewer) ZoomOut() {}

// FocusSearch moves the keyboard to the search box.
func (v *Viewer) FocusSearch() {}

// Busy reports whether a picture is being laid out.
func (v *Viewer) Busy() bool { return false }

// Exporter returns a function that writes the graph as it is folded now, and that any goroutine may call.
// It returns nil if there is no graph.
func (v *Viewer) Exporter() func(context.Context, io.Writer, diagram.Format) error { return nil }
