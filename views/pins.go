package views

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"torchkiln/app/diagram"
	"torchkiln/pipeline/precision"
	"torchkiln/trt"
	"torchkiln/views/internal/ui"
)

// pinName returns what keeps a node in FP32, or "" if it cannot be pinned.
func pinName(node *diagram.Node) string {
	switch {
	case node.Kind == diagram.Module:
		return node.Name
	case node.Kind != diagram.Operator:
		return ""
	case node.Network != nil:
		return precision.Pin(node.Network)
	default:
		return node.Program.Name
	}
}

// decision returns an operator's precision, if it computes with floating-point numbers.
func decision(plan *precision.Plan, node *diagram.Node) (precision.Decision, bool) {
	if plan == nil {
		return precision.Decision{}, false
	}
	if node.Network != nil {
		decided, ok := plan.Nodes[node.Network]
		return decided, ok
	}
	decided, ok := plan.Origins[node.Program]
	return decided, ok
}

func decisionText(decided precision.Decision) string {
	return strings.TrimSuffix(string(decided.Precision)+": "+decided.Reason, ": ")
}

// canPin reports whether a pin would change anything in a node.
func (w *window) canPin(node *diagram.Node) bool {
	if w.bench.Prepared == nil || w.bench.Job.Builder.Precision == trt.FP32 || pinName(node) == "" {
		return false
	}
	for inner := range node.All() {
		if _, ok := decision(w.bench.Prepared.Plan, inner); ok {
			return true
		}
	}
	return w.pinned(node)
}

func (w *window) pinned(node *diagram.Node) bool {
	return slices.Contains(w.bench.Job.KeepFP32, pinName(node))
}

// precisionSection gives a node's precision with its reason, and lets the user pin it.
func precisionSection(w *window, node *diagram.Node) fyne.CanvasObject {
	if !w.canPin(node) {
		return ui.Section("Precision")
	}
	pin := widget.NewCheck("Keep in FP32", nil)
	pin.Checked = w.pinned(node)
	pin.OnChanged = func(pinned bool) { w.bench.Pin(pinned, pinName(node)) }
	var rows []fyne.CanvasObject
	if decided, ok := decision(w.bench.Prepared.Plan, node); ok {
		rows = append(rows, ui.Fact("Computes in", decisionText(decided)))
	}
	return ui.Section("Precision", append(rows, pin)...)
}

func (w *window) showNodeMenu(node *diagram.Node, at fyne.Position) {
	pin := fyne.NewMenuItem("Keep in FP32", func() { w.bench.Pin(!w.pinned(node), pinName(node)) })
	pin.Checked = w.pinned(node)
	items := []*fyne.MenuItem{fyne.NewMenuItem("Copy name", func() { fyne.CurrentApp().Clipboard().SetContent(node.Name) })}
	if w.canPin(node) {
		items = append(items, pin)
	}
	if node.Kind == diagram.Buffer {
		items = append(items, fyne.NewMenuItem("Supply values", func() { w.showBuffer(node.Name) }))
	}
	widget.ShowPopUpMenuAtPosition(fyne.NewMenu("", items...), w.Canvas(), at)
}
