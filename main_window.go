//go:build !headless

package main

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"

	"torchkiln/app/commands"
	_ "torchkiln/internal/plainlocale"
	"torchkiln/views"
)

func window(d details) commands.Window {
	return func(path string) error {
		app.SetMetadata(fyne.AppMetadata{Name: d.Name, ID: d.ID, Version: d.Version, Migrations: map[string]bool{"fyneDo": true}})
		return views.Run(path)
	}
}
