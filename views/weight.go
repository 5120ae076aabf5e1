package views

import (
	"context"
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
	"github.com/dustin/go-humanize"

	"torchkiln/app/workbench"
	"torchkiln/pipeline/tensor"
	"torchkiln/views/internal/ui"
)

// weightView shows the statistics of one weight at a time, which it measures in the background.
type weightView struct {
	w    *window
	stop context.CancelFunc
}

func newWeightView(w *window) *weightView { return &weightView{w, func() {}} }

func (v *weightView) show(name string, data *tensor.Tensor) fyne.CanvasObject {
	v.stop()
	ctx, cancel := context.WithCancel(context.Background())
	v.stop = cancel
	body := ui.Column(ui.Note("Reading the values…"))
	go func() {
		statistics, err := workbench.Measure(ctx, data)
		fyne.Do(func() {
			if err != nil {
				ui.Fill(body, ui.Text(err.Error()))
			} else {
				ui.Fill(body, statisticsRows(statistics)...)
			}
		})
	}()
	values := widget.NewButtonWithIcon("Values", theme.GridIcon(), func() { showGrid(v.w, name, data, nil) })
	save := widget.NewButtonWithIcon("Save as .npy…", theme.DocumentSaveIcon(), func() {
		request := fileRequest{title: "Save values", kind: "NumPy arrays", extensions: []string{"npy"}, saveAs: workbench.FileName(name) + ".npy"}
		v.w.chooseFile(request, func(path string) { v.w.bench.SaveWeight(path, data) })
	})
	size := fmt.Sprintf("%s in %s", humanize.Comma(data.Len()), humanize.Bytes(uint64(data.ByteSize())))
	return ui.Column(ui.Section("Values", ui.Fact("Count", size)), ui.Row(values, save), body)
}

func statisticsRows(s workbench.Statistics) (rows []fyne.CanvasObject) {
	number := func(value float64) string { return fmt.Sprintf("%.6g", value) }
	if s.NotFinite > 0 {
		warning := ui.Text(humanize.Comma(s.NotFinite) + " of the values are infinite or NaN, and are left out here.")
		warning.Importance = widget.WarningImportance
		rows = append(rows, warning)
	}
	if s.Finite == 0 {
		return rows
	}
	low, high := ui.Note(number(s.Min)), ui.Note(number(s.Max))
	high.Alignment = fyne.TextAlignTrailing
	return append(rows, ui.Inset(4, 6, ui.Histogram(s.Histogram)), ui.Tight(
		container.NewGridWithColumns(2, low, high),
		ui.Fact("Minimum", number(s.Min)),
		ui.Fact("Maximum", number(s.Max)),
		ui.Fact("Mean", number(s.Mean)),
		ui.Fact("Deviation", number(s.Deviation)),
		ui.Fact("Sparsity", fmt.Sprintf("%.1f%% zeros", 100*float64(s.Zeros)/float64(s.Finite+s.NotFinite))),
	))
}
