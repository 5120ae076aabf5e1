package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"
)

// Clickable makes content light up under the pointer, and act on a click or from the keyboard.
func Clickable(content fyne.CanvasObject, tapped func()) fyne.CanvasObject {
	return container.NewStack(&widget.Button{Importance: widget.LowImportance, OnTapped: tapped}, content)
}
