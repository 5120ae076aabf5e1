package views

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"torchkiln/assets"
)

var icon = fyne.NewStaticResource("icon.png", assets.Icon)

// The values of the theme preference. Any other follows the desktop.
const (
	lightTheme = "light"
	darkTheme  = "dark"
)

type chosenTheme struct {
	fyne.Theme
	choice string
}

func applyTheme(choice string) {
	colors, err := theme.FromJSON(assets.Theme)
	if err != nil {
		fyne.LogError("The theme is malformed", err)
	}
	fyne.CurrentApp().Settings().SetTheme(chosenTheme{colors, choice})
}

func (t chosenTheme) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	switch {
	case t.choice == lightTheme:
		variant = theme.VariantLight
	case t.choice == darkTheme || variant != theme.VariantLight:
		variant = theme.VariantDark
	}
	chosen := t.Theme.Color(name, variant)
	if name == theme.ColorNameForeground {
		// Fyne's menus draw shortcuts with the low byte of 0.95 times this alpha, which for 0xffff is too faint to read.
		r, g, b, _ := chosen.RGBA()
		return color.RGBA64{R: uint16(r), G: uint16(g), B: uint16(b), A: 0xff78}
	}
	return chosen
}
