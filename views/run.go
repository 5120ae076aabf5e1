// Package views is the window. Its widgets show the workbench's state and call its actions.
package views

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"
)

// Run opens the window, on a model unless modelPath is empty, and returns when it is closed.
func Run(modelPath string) error {
	application := app.New()
	application.SetIcon(icon)
	w := newWindow(application.NewWindow(appName), askDesktop)
	defer w.bench.Close()
	w.SetMaster()
	application.Lifecycle().SetOnStarted(func() {
		fyne.Do(func() {
			if modelPath != "" {
				w.bench.Open(modelPath)
			}
			w.bench.Survey()
		})
	})
	w.ShowAndRun()
	return nil
}
