package views

import (
	"slices"

	"fyne.io/fyne/v2"
)

// The stored preferences. Every later release must read them, so a key never changes its meaning or its type.
const (
	themeKey    = "theme"    // lightTheme or darkTheme
	widthKey    = "width"    // of the window, in Fyne's units
	heightKey   = "height"   //
	recentKey   = "recent"   // paths, the latest first
	settingsKey = "settings" // FLAG=VALUE for each setting that is not at its default
)

const recentLimit = 8

var (
	usualSize = fyne.NewSize(1280, 720)
	leastSize = fyne.NewSize(900, 560)
)

func preferences() fyne.Preferences { return fyne.CurrentApp().Preferences() }

func rememberedSize() fyne.Size {
	width := preferences().FloatWithFallback(widthKey, float64(usualSize.Width))
	height := preferences().FloatWithFallback(heightKey, float64(usualSize.Height))
	return fyne.NewSize(float32(width), float32(height)).Max(leastSize)
}

func rememberSize(size fyne.Size) {
	preferences().SetFloat(widthKey, float64(size.Width))
	preferences().SetFloat(heightKey, float64(size.Height))
}

func rememberSettings(settings []string) {
	if settings == nil {
		preferences().RemoveValue(settingsKey)
	} else {
		preferences().SetStringList(settingsKey, settings)
	}
}

func recentFiles() []string { return preferences().StringList(recentKey) }

func rememberFile(path string) {
	others := slices.DeleteFunc(slices.Clone(recentFiles()), func(other string) bool { return other == path })
	preferences().SetStringList(recentKey, append([]string{path}, others[:min(len(others), recentLimit-1)]...))
}
