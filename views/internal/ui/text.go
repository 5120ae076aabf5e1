// Package ui holds the small widgets that the views are made of. None of them knows about models.
package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// Text returns a paragraph.
func Text(text string) *widget.Label {
	label := widget.NewLabel(text)
	label.Wrapping = fyne.TextWrapWord
	return label
}

// Line returns a label that is cut short where it does not fit.
func Line(text string) *widget.Label {
	label := widget.NewLabel(text)
	label.Truncation = fyne.TextTruncateEllipsis
	return label
}

// Note returns a paragraph in small print.
func Note(text string) *widget.Label {
	label := Muted(Text(text))
	label.SizeName = theme.SizeNameCaptionText
	return label
}

// Heading returns the title of a section.
func Heading(text string) *widget.Label { return Bold(Text(text)) }

// Title returns the title of a panel.
func Title(text string) *widget.Label {
	label := Heading(text)
	label.SizeName = theme.SizeNameSubHeadingText
	return label
}

// Muted greys a label.
func Muted(label *widget.Label) *widget.Label {
	label.Importance = widget.LowImportance
	return label
}

// Bold makes a label bold.
func Bold(label *widget.Label) *widget.Label {
	label.TextStyle.Bold = true
	return label
}

// Selectable lets a label's text be selected and copied.
func Selectable(label *widget.Label) *widget.Label {
	label.Selectable = true
	return label
}

// Say sets a label's text and colour.
func Say(label *widget.Label, text string, importance widget.Importance) {
	if label.Text != text || label.Importance != importance {
		label.Importance = importance
		label.SetText(text)
	}
}

// Link returns text that acts when it is clicked.
func Link(text string, tapped func()) *widget.Hyperlink {
	link := widget.NewHyperlink(text, nil)
	link.Truncation = fyne.TextTruncateEllipsis
	link.OnTapped = tapped
	return link
}

// ShowIf shows or hides objects.
func ShowIf(visible bool, objects ...fyne.CanvasObject) {
	for _, object := range objects {
		if visible && !object.Visible() {
			object.Show()
			object.Refresh()
		} else if !visible && object.Visible() {
			object.Hide()
		}
	}
}

// EnableIf enables or disables widgets.
func EnableIf(enabled bool, widgets ...fyne.Disableable) {
	for _, each := range widgets {
		if enabled {
			each.Enable()
		} else {
			each.Disable()
		}
	}
}
