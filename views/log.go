package views

import (
	"cmp"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"torchkiln/app/workbench"
	"torchkiln/trt"
	"torchkiln/views/internal/ui"
)

// logView is the builder's log, which can be filtered and copied.
type logView struct {
	tab    *container.TabItem
	w      *window
	filter *widget.Entry
	level  *widget.Select
	list   *widget.List
	empty  *widget.Label
	// shown are the lines that pass the filter, among the first read lines of the log.
	shown []trt.LogLine
	read  int
}

var (
	logLevels  = []string{"All lines", "Warnings", "Errors"} // in the order of trt.Severity
	logColours = []widget.Importance{widget.MediumImportance, widget.WarningImportance, widget.DangerImportance}
)

func newLogView(w *window) *logView {
	v := &logView{w: w, filter: ui.Entry("Filter", ""), empty: ui.Muted(ui.Text(""))}
	v.level = widget.NewSelect(logLevels, func(string) { v.restart() })
	v.level.Selected = logLevels[0]
	v.filter.OnChanged = func(string) { v.restart() }
	v.list = widget.NewList(func() int { return len(v.shown) },
		func() fyne.CanvasObject {
			label := ui.Line("")
			label.SizeName = theme.SizeNameCaptionText
			return ui.Inset(-5, 0, label)
		},
		func(i widget.ListItemID, row fyne.CanvasObject) {
			line := v.shown[i]
			ui.Say(row.(*fyne.Container).Objects[0].(*widget.Label), strings.Join(strings.Fields(line.Text), " "), logColours[line.Severity])
		})
	v.list.HideSeparators = true
	v.list.OnSelected = func(i widget.ListItemID) { // a long line is cut short in the list
		v.list.UnselectAll()
		w.popUp("Log line", ui.Tight(ui.Selectable(ui.Text(v.shown[i].Text))), ui.Primary("Close", nil, nil))
	}
	copyAll := widget.NewButtonWithIcon("Copy", theme.ContentCopyIcon(), v.copy)
	bar := container.NewBorder(nil, nil, nil, container.NewHBox(v.level, copyAll), v.filter)
	v.tab = container.NewTabItem("Log", ui.Inset(3, 6, container.NewBorder(bar, nil, nil, nil, v.list, v.empty)))
	w.bench.Watch(workbench.Built, v.restart)
	w.bench.Watch(workbench.Advanced, v.follow)
	return v
}

func (v *logView) restart() {
	v.shown, v.read = nil, 0
	v.follow()
	v.list.Refresh()
}

// follow takes in the lines that are new.
func (v *logView) follow() {
	var log []trt.LogLine
	if b := v.w.bench.Build; b != nil {
		log = b.Log
	}
	least, wanted := trt.Severity(slices.Index(logLevels, v.level.Selected)), strings.ToLower(v.filter.Text)
	before := len(v.shown)
	for _, line := range log[v.read:] {
		if line.Severity >= least && strings.Contains(strings.ToLower(line.Text), wanted) {
			v.shown = append(v.shown, line)
		}
	}
	v.read = len(log)
	ui.Say(v.empty, cmp.Or(unless(len(log) > 0, "TensorRT's messages appear here during a build."), "No line matches."), widget.LowImportance)
	ui.ShowIf(len(v.shown) == 0, v.empty)
	if len(v.shown) > before && before > 0 {
		v.list.Refresh()
		v.list.ScrollToBottom()
	} else if len(v.shown) > before {
		v.list.Refresh()
	}
}

func (v *logView) copy() {
	var text strings.Builder
	for _, line := range v.shown {
		text.WriteString(line.Severity.String() + ": " + line.Text + "\n")
	}
	fyne.CurrentApp().Clipboard().SetContent(text.String())
	v.w.footer.say("The lines shown have been copied.")
}
