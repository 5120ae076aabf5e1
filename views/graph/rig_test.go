package graph

import (
	"slices"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/test"

	"torchkiln/app/diagram"
	"torchkiln/internal/sketch"
	"torchkiln/pipeline/program"
)

// queuedDriver is Fyne's test driver, except that fyne.Do waits for the test's goroutine as it would for the UI
// thread, and that modifier keys can be held.
type queuedDriver struct {
	fyne.Driver
	queue chan func()
	held  fyne.KeyModifier
}

func (d *queuedDriver) DoFromGoroutine(f func(), _ bool)      { d.queue <- f }
func (d *queuedDriver) CurrentKeyModifiers() fyne.KeyModifier { return d.held }
func (d *queuedDriver) CreateSplashWindow() fyne.Window       { return d.CreateWindow("") }

type queuedApp struct {
	fyne.App
	driver *queuedDriver
}

func (a queuedApp) Driver() fyne.Driver { return a.driver }

// rig is a viewer and its pane in a window.
type rig struct {
	*Viewer
	testing.TB
	driver *queuedDriver
	window fyne.Window
	// selections is what OnSelected was told.
	selections []*diagram.Node
	// stall is the longest that a worker's result has kept the UI thread.
	stall time.Duration
}

func newRig(t testing.TB) *rig {
	app := test.NewTempApp(t)
	r := &rig{TB: t, driver: &queuedDriver{Driver: app.Driver(), queue: make(chan func(), 1000)}}
	fyne.SetCurrentApp(queuedApp{app, r.driver})
	r.Viewer = New()
	r.OnSelected = func(n *diagram.Node) { r.selections = append(r.selections, n) }
	split := container.NewHSplit(r.Pane(), r.Viewer)
	split.Offset = 0.2
	r.window = app.NewWindow("")
	r.window.SetContent(split)
	r.window.Resize(fyne.NewSize(1280, 720))
	t.Cleanup(r.Clear)
	return r
}

// showing returns a rig that shows a program and its network.
func showing(t *testing.T, p *program.Program) *rig {
	r := newRig(t)
	r.SetModel(p, sketch.Lower(p))
	r.wait()
	return r
}

// wait is the UI thread until the viewer has nothing left to do.
func (r *rig) wait() {
	r.Helper()
	for r.Busy() {
		select {
		case f := <-r.driver.queue:
			start := time.Now()
			f()
			r.stall = max(r.stall, time.Since(start))
		case <-time.After(time.Minute):
			r.Fatal("the layout does not end")
		}
	}
	if r.failure != nil {
		r.Fatal(r.failure)
	}
}

func (r *rig) objects() []fyne.CanvasObject { return test.WidgetRenderer(r.board).Objects() }

// text returns the first canvas object that says a text, or nil.
func (r *rig) text(content string) *canvas.Text {
	for _, object := range r.objects() {
		if text, ok := object.(*canvas.Text); ok && text.Text == content {
			return text
		}
	}
	return nil
}

// at returns the middle of a text on the board.
func (r *rig) at(content string) fyne.Position {
	r.Helper()
	if text := r.text(content); text != nil {
		return text.Position().AddXY(text.Size().Width/2, text.Size().Height/2)
	}
	r.Fatalf("the board does not say %q", content)
	return fyne.Position{}
}

func (r *rig) tap(at fyne.Position) { test.TapAt(r.board, at) }

func (r *rig) key(name fyne.KeyName) {
	r.window.Canvas().Focused().TypedKey(&fyne.KeyEvent{Name: name})
	r.wait()
}

// top returns the middle of the upper edge of a node's box, on the board.
func (r *rig) top(name string) diagram.Point {
	box, _ := r.board.picture.BoxOf(r.diagram.Named(name))
	return diagram.Point{X: box.Centre().X, Y: box.Min.Y}.Sub(r.board.view().Min).Mul(r.board.zoom())
}

// inView reports whether a node has a box or a row of its own, within the view.
func (r *rig) inView(node *diagram.Node) bool {
	box, ok := r.board.picture.BoxOf(node)
	return ok && (box.Node == node || slices.Contains(box.Node.Weights, node)) && r.board.view().Has(box.Head().Centre())
}

// expectSelected checks that a node is selected and in view, and that OnSelected has been told.
func (r *rig) expectSelected(name string) {
	r.Helper()
	switch node := r.Selected(); {
	case node == nil || node.Name != name:
		r.Fatalf("%v is selected, not %s", node, name)
	case r.selections[len(r.selections)-1] != node:
		r.Fatalf("OnSelected was not told of %s", name)
	case !r.inView(node):
		r.Fatalf("%s is not in view", name)
	}
}

func (r *rig) expect(holds bool, claim string) {
	r.Helper()
	if !holds {
		r.Errorf("expected that %s", claim)
	}
}
