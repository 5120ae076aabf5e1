// Package views is the window. Its widgets show the workbench's state and call its actions.
package views

import (
	"fyne.io/fyne/v2/app"
	"fyne.io/fyne/v2/widget"
)

// Run opens the window, on a model unless modelPath is empty, and returns when it is closed.
func Run(modelPath string) error {
	window := app.New().NewWindow("Torchkiln")
	window.SetContent(widget.NewLabel(modelPath))
	window.ShowAndRun()
	return nil
}
