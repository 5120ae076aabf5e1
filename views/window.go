package views

import (
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"torchkiln/app/workbench"
	"torchkiln/views/graph"
	"torchkiln/views/internal/ui"
)

const appName = "Torchkiln"

// window puts the views together, and is what they reach each other through.
type window struct {
	fyne.Window
	bench  *workbench.Workbench
	viewer *graph.Viewer

	node     *nodeView
	inputs   *inputsView
	buffers  *buffersView
	settings *settingsView
	problems *problemsView
	monitor  *monitorView
	accuracy *accuracyView
	log      *logView
	colours  *colourView
	footer   *footerView
	machine  *machineView
	// side holds the node panel and the forms, and bottom the problems and what follows a build.
	side, bottom *container.AppTabs
	lower        *container.Split
	// pointed is set once the first conversion of a file has led the user to what it needs.
	pointed bool
	// shown is the file that the viewer has, and selection the name of its selected node.
	shown, selection string

	ask      func(fileRequest) (string, error)
	choosing bool   // a file dialog is open
	folder   string // where the next one starts
}

func newWindow(frame fyne.Window, ask func(fileRequest) (string, error)) *window {
	applyTheme(preferences().String(themeKey))
	job := workbench.JobWith(preferences().StringList(settingsKey))
	w := &window{Window: frame, bench: workbench.New(job, fyne.Do), viewer: graph.New(), ask: ask}
	w.bench.Watch(workbench.Opened, w.opened)
	w.bench.Watch(workbench.Prepared, w.prepared)
	w.footer, w.machine = newFooterView(w), newMachineView(w)

	pages := container.NewStack(newWelcomeView(w), newEngineView(w), w.workspace())
	showPage := func() {
		ui.ShowIf(w.bench.Path == "", pages.Objects[0])
		ui.ShowIf(w.bench.Description != nil, pages.Objects[1])
		ui.ShowIf(w.bench.Model != nil, pages.Objects[2])
		pages.Refresh()
	}
	showPage()
	w.bench.Watch(workbench.Opened, showPage)
	w.bench.Watch(workbench.Prepared, w.point)
	w.bench.Watch(workbench.Built, w.built)
	w.bench.Watch(workbench.Anything, func() { showTitle(w) })
	w.bench.Watch(workbench.Edited, func() { rememberSettings(workbench.Settings(w.bench.Job)) })
	w.bench.OnError, w.bench.OnNotice = w.complain, w.footer.say
	w.bench.OnOpened = func(path string) {
		rememberFile(path)
		w.folder = filepath.Dir(path)
	}
	w.viewer.OnSelected, w.viewer.OnMenu = w.selected, w.showNodeMenu

	w.SetPadded(false)
	w.SetContent(container.NewBorder(newHeaderView(w), w.footer.content, nil, nil, pages))
	w.SetMainMenu(newMainMenu(w))
	w.Canvas().SetOnTypedKey(w.typed)
	w.SetOnDropped(w.dropped)
	w.SetCloseIntercept(w.quit)
	w.Resize(rememberedSize())
	return w
}

func (w *window) workspace() fyne.CanvasObject {
	w.node, w.inputs, w.buffers, w.settings = newNodeView(w), newInputsView(w), newBuffersView(w), newSettingsView(w)
	w.problems, w.monitor, w.accuracy, w.log = newProblemsView(w), newMonitorView(w), newAccuracyView(w), newLogView(w)
	w.colours = newColourView(w)
	w.side = container.NewAppTabs(w.node.tab, w.inputs.tab, w.buffers.tab, w.settings.tab)
	w.bottom = container.NewAppTabs(w.problems.tab, w.monitor.tab, w.accuracy.tab, w.log.tab)

	// A larger window gives its room to the graph.
	size := rememberedSize()
	sideWidth, treeWidth := 260+size.Width/10, 130+size.Width/14
	tree := container.NewBorder(nil, w.colours.content, nil, nil, w.viewer.Pane())
	picture := container.NewHSplit(ui.Inset(3, 3, tree), container.NewStack(w.viewer, noGraph(w)))
	picture.Offset = float64(treeWidth / (size.Width - sideWidth))
	w.lower = container.NewVSplit(picture, w.bottom)
	w.side.OnSelected = func(*container.TabItem) { w.footer.show() }
	w.bottom.OnSelected = func(*container.TabItem) {
		w.raise()
		w.footer.show()
	}
	whole := container.NewHSplit(w.lower, w.side)
	whole.Offset = float64(1 - sideWidth/size.Width)
	return whole
}

// noGraph returns the words that stand in for the graph while there is none.
func noGraph(w *window) fyne.CanvasObject {
	label := ui.Muted(widget.NewLabel(""))
	centre := container.NewCenter(label)
	w.bench.Watch(workbench.Prepared, func() {
		text := "Converting…"
		if p := w.bench.Prepared; p != nil {
			text = unless(p.Conversion.Program != nil || p.Conversion.Network != nil, "The graph appears once the problems are mended.")
			if step, _ := w.bench.Next(); text != "" && step == workbench.MendInputs {
				text = "The graph appears once the inputs have their shapes."
			}
		}
		label.SetText(text)
		centre.Refresh()
	})
	return centre
}
