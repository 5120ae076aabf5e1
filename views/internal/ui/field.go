package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"
)

// Entry returns a one-line entry.
func Entry(placeholder, text string) *widget.Entry {
	entry := widget.NewEntry()
	entry.PlaceHolder, entry.Text = placeholder, text
	return entry
}

// SetQuietly sets an entry's text without telling its OnChanged.
func SetQuietly(entry *widget.Entry, text string) {
	if changed := entry.OnChanged; entry.Text != text {
		entry.OnChanged = nil
		entry.SetText(text)
		entry.OnChanged = changed
	}
}

// Remark is the small print under a field: what it is for, or what is wrong with it.
type Remark struct {
	*widget.Label
	help string
}

// NewRemark returns a remark that shows its help.
func NewRemark(help string) Remark {
	remark := Remark{Note(help), help}
	remark.Hidden = help == ""
	return remark
}

// Fault shows an error, or the help again if it is nil.
func (r Remark) Fault(err error) {
	if err == nil {
		Say(r.Label, r.help, widget.LowImportance)
	} else {
		Say(r.Label, err.Error(), widget.DangerImportance)
	}
	ShowIf(r.Text != "", r.Label)
}

// Setting returns a named control with a remark under it.
func Setting(name string, control fyne.CanvasObject, remark Remark) *fyne.Container {
	return Snug(Cells([]float32{0.42, 0.58}, Text(name), Control(control)), remark.Label)
}
