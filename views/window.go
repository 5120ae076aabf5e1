package views

import (
	"cmp"
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"torchkiln/app/diagram"
	"torchkiln/app/workbench"
	"torchkiln/pipeline/network"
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
	w.bench.Watch(workbench.Edited, func() { preferences().SetStringList(settingsKey, workbench.Settings(w.bench.Job)) })
	w.bench.OnError, w.bench.OnNotice = w.complain, w.footer.say
	w.bench.OnOpened = func(path string) {
		rememberFile(path)
		w.folder = filepath.Dir(path)
	}
	w.viewer.OnSelected, w.viewer.OnMenu = w.selected, w.showNodeMenu

	w.SetPadded(false)
	w.SetContent(container.NewBorder(newHeaderView(w), w.footer.content, nil, nil, pages))
	w.SetMainMenu(newMainMenu(w))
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
	picture := container.NewHSplit(ui.Inset(3, 3, tree), w.viewer)
	picture.Offset = float64(treeWidth / (size.Width - sideWidth))
	left := container.NewVSplit(picture, w.bottom)
	left.Offset = 0.7
	whole := container.NewHSplit(left, w.side)
	whole.Offset = float64(1 - sideWidth/size.Width)
	return whole
}

func (w *window) opened() {
	if w.bench.Path != w.shown {
		w.viewer.Clear()
		w.side.Select(w.node.tab)
		w.bottom.Select(w.problems.tab)
	}
	w.shown, w.pointed = w.bench.Path, false
}

func (w *window) prepared() {
	if p := w.bench.Prepared; p != nil {
		w.viewer.SetModel(p.Conversion.Program, w.network())
		w.viewer.SetProblems(w.bench.Problems())
	}
}

// point leads the user to what a newly opened model lacks.
func (w *window) point() {
	if !w.pointed && w.bench.Prepared != nil && w.bench.Converting == nil {
		w.pointed = true
		step, _ := w.bench.Next()
		w.goTo(step)
	}
}

// goTo shows the tab in which a step is taken, if there is one.
func (w *window) goTo(step workbench.Step) {
	switch step {
	case workbench.MendBuffers:
		w.side.Select(w.buffers.tab)
	case workbench.MendInputs:
		w.side.Select(w.inputs.tab)
	case workbench.MendSettings:
		w.side.Select(w.settings.tab)
	case workbench.ReadProblems:
		w.bottom.Select(w.problems.tab)
	}
}

func (w *window) built() {
	w.viewer.SetProblems(w.bench.Problems())
	switch b := w.bench.Build; {
	case b == nil:
	case b.Outcome == workbench.Failed:
		w.bottom.Select(w.problems.tab)
	case w.bottom.Selected() != w.log.tab:
		w.bottom.Select(w.monitor.tab)
	}
}

func (w *window) selected(node *diagram.Node) {
	w.node.show()
	w.node.page.ScrollToTop()
	// After a conversion the viewer selects the same node anew, which must not take the user from a form.
	if node != nil && node.Name != w.selection {
		w.side.Select(w.node.tab)
	}
	if w.selection = ""; node != nil {
		w.selection = node.Name
	}
}

func (w *window) showBuffer(name string) {
	w.side.Select(w.buffers.tab)
	w.buffers.choose(name)
}

// retitle changes a tab's text.
func retitle(tabs *container.AppTabs, tab *container.TabItem, text string) {
	if tab.Text != text {
		tab.Text = text
		tabs.Refresh()
	}
}

// network is the one in the job's precision, or else the one before that, or nil.
func (w *window) network() *network.Network {
	return cmp.Or(w.bench.Prepared.Network, w.bench.Prepared.Conversion.Network)
}
