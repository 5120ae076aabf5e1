package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"
)

// Button is a button that says why it is disabled, when it is pointed at or clicked.
type Button struct {
	widget.Button
	reason  string
	explain func(reason string)
}

// NewButton returns a button that passes its reason to explain, and "" when the pointer leaves.
func NewButton(text string, icon fyne.Resource, explain func(reason string), tapped func()) *Button {
	button := &Button{Button: widget.Button{Text: text, Icon: icon, OnTapped: tapped}, explain: explain}
	button.ExtendBaseWidget(button)
	return button
}

// Block disables the button for a reason, or enables it if the reason is empty.
func (b *Button) Block(reason string) {
	b.reason = reason
	EnableIf(reason == "", b)
}

// Stress marks the button as the next step, or not.
func (b *Button) Stress(next bool) {
	importance := widget.MediumImportance
	if next {
		importance = widget.HighImportance
	}
	if b.Importance != importance {
		b.Importance = importance
		b.Refresh()
	}
}

// MouseIn implements desktop.Hoverable.
func (b *Button) MouseIn(event *desktop.MouseEvent) {
	b.Button.MouseIn(event)
	b.explain(b.reason)
}

// MouseOut implements desktop.Hoverable.
func (b *Button) MouseOut() {
	b.Button.MouseOut()
	b.explain("")
}

// Tapped implements fyne.Tappable.
func (b *Button) Tapped(event *fyne.PointEvent) {
	b.explain(b.reason)
	b.Button.Tapped(event)
}

// Primary returns a button for the step that the user most likely wants.
func Primary(text string, icon fyne.Resource, tapped func()) *widget.Button {
	button := widget.NewButtonWithIcon(text, icon, tapped)
	button.Importance = widget.HighImportance
	return button
}

// Quiet returns a button with no background.
func Quiet(text string, icon fyne.Resource, tapped func()) *widget.Button {
	button := widget.NewButtonWithIcon(text, icon, tapped)
	button.Importance = widget.LowImportance
	return button
}

// DropDown makes a button open a menu under itself.
func DropDown(button *widget.Button, items func() []*fyne.MenuItem) *widget.Button {
	button.OnTapped = func() {
		surface := fyne.CurrentApp().Driver().CanvasForObject(button)
		below := fyne.NewPos(0, button.Size().Height)
		widget.ShowPopUpMenuAtRelativePosition(fyne.NewMenu("", items()...), surface, below, button)
	}
	return button
}
