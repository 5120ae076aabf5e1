package views

import (
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"torchkiln/assets"
	"torchkiln/views/internal/ui"
)

const welcomeRecent = 4

// newWelcomeView returns the empty window: a drop target, the recent files and the examples.
func newWelcomeView(w *window) fyne.CanvasObject {
	title := ui.Heading("Drop a model here")
	title.SizeName, title.Alignment = theme.SizeNameHeadingText, fyne.TextAlignCenter
	formats := ui.Muted(ui.Text("torch.export (.pt2), TorchScript (.pt) or ONNX. A saved job, an engine or a blob opens too."))
	formats.Alignment = fyne.TextAlignCenter
	open := widget.NewButtonWithIcon("Choose a file…", theme.FolderOpenIcon(), w.chooseModel)
	target := ui.Card(theme.ColorNameInputBorder, ui.Inset(22, 0, ui.Column(
		container.NewCenter(logo(88)), ui.Tight(title, formats), container.NewCenter(open))))

	examples, recent := ui.Column(ui.Heading("Examples")), ui.Column(ui.Heading("Recent"))
	for _, example := range assets.Examples {
		examples.Add(ui.Tight(ui.Link(example.File, func() { w.openExample(example) }), ui.Note(example.About)))
	}
	paths := recentFiles()
	for _, path := range paths[:min(len(paths), welcomeRecent)] {
		folder := ui.Note(filepath.Dir(path))
		folder.Wrapping, folder.Truncation = fyne.TextWrapOff, fyne.TextTruncateEllipsis
		recent.Add(ui.Tight(ui.Link(filepath.Base(path), func() { w.open(path) }), folder))
	}
	if len(paths) == 0 {
		recent.Add(ui.Muted(ui.Text("The files that you open will be listed here.")))
	}
	lists := ui.Inset(10, 0, ui.Cells([]float32{0.5, 0.5}, examples, recent))
	return ui.Page(container.NewCenter(ui.Wide(720, ui.Column(target, lists))))
}

func logo(size float32) fyne.CanvasObject {
	image := canvas.NewImageFromResource(icon)
	image.FillMode = canvas.ImageFillContain
	image.SetMinSize(fyne.NewSquareSize(size))
	return image
}
