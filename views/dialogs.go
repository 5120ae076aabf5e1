package views

import (
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/dialog"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"torchkiln/views/internal/ui"
)

const dialogWidth = 560

// popUp shows content over the window. Each button closes it before it acts.
func (w *window) popUp(title string, content fyne.CanvasObject, buttons ...*widget.Button) {
	content = container.New(layout.NewCustomPaddedLayout(0, 10, 0, 0), content)
	content.Resize(fyne.NewSize(dialogWidth, 0)) // wrapped text has a height only once it has a width
	page := container.NewVScroll(content)
	page.SetMinSize(fyne.NewSize(dialogWidth, min(content.MinSize().Height, w.Canvas().Size().Height-200)))
	box := dialog.NewCustomWithoutButtons(title, page, w)
	var row []fyne.CanvasObject
	for _, button := range buttons {
		act := button.OnTapped
		button.OnTapped = func() {
			box.Hide()
			if act != nil {
				act()
			}
		}
		row = append(row, button)
	}
	box.SetButtons(row)
	box.Show()
}

// typed closes the top dialog on Escape.
func (w *window) typed(key *fyne.KeyEvent) {
	if top := w.Canvas().Overlays().Top(); top != nil && key.Name == fyne.KeyEscape {
		top.Hide()
	}
}

func (w *window) complain(title string, err error) {
	text := ui.Selectable(ui.Text(fmt.Sprintf("%.4000s", err)))
	w.popUp(fmt.Sprintf("%.70s", title), ui.Tight(text), ui.Primary("Close", nil, nil),
		widget.NewButtonWithIcon("Copy", theme.ContentCopyIcon(), func() { fyne.CurrentApp().Clipboard().SetContent(err.Error()) }))
}

func (w *window) confirm(title, text, verb string, act func()) {
	w.popUp(title, ui.Tight(ui.Text(text)), widget.NewButton("Go back", nil), ui.Primary(verb, nil, act))
}

// unlessLosing acts at once if that loses no work, and otherwise asks first.
func (w *window) unlessLosing(verb string, act func()) {
	if stake := w.bench.AtStake(); stake != "" {
		w.confirm(verb+" anyway?", stake, verb+" anyway", act)
	} else {
		act()
	}
}

func (w *window) showAbout() {
	w.popUp("About", container.NewBorder(nil, nil, logo(72), nil, ui.Tight(
		ui.Title(appName+" "+fyne.CurrentApp().Metadata().Version),
		ui.Text("Turns a PyTorch model into a TensorRT engine, with no Python and no PyTorch."),
		ui.Note("TensorRT is NVIDIA's, and comes under NVIDIA's own licence."),
	)), ui.Primary("Close", nil, nil))
}
