package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"torchkiln/app"
	"torchkiln/app/workbench"
	"torchkiln/pipeline"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
	"torchkiln/views/internal/ui"
)

// inputsView is the form for the arguments' shapes and types, the ranges of their dimensions, and a sample.
type inputsView struct {
	tab        *container.TabItem
	w          *window
	intro      ui.Remark
	arguments  *fyne.Container
	dimensions *fyne.Container
	sample     *settingField
	inputs     []*inputRow
	dims       []*dimRow
}

type inputRow struct {
	name   string
	shape  *widget.Entry
	dtype  *widget.Select
	remark ui.Remark
}

type dimRow struct {
	name    string
	limits  [3]*widget.Entry
	remark  ui.Remark
	content fyne.CanvasObject
}

func newInputsView(w *window) *inputsView {
	v := &inputsView{w: w, arguments: ui.Column(), dimensions: ui.Column()}
	v.intro = ui.NewRemark("Write a shape as 1,3,224,224. A name, as in batch,3,224,224, makes a size dynamic.")
	v.sample = newPathField(w, "sample", "File", fileRequest{
		title: "Choose a sample", kind: "Samples", extensions: []string{"pt", "pth", "npz", "npy"},
	})
	v.tab = container.NewTabItem("Inputs", ui.Page(ui.Column(
		ui.Tight(ui.Heading("Shapes and types"), v.intro.Label), v.arguments, v.dimensions,
		ui.Tight(ui.Heading("Sample"), ui.Note("Instead of shapes, choose or drop a file of real arguments.")), v.sample.content,
	)))
	w.bench.Watch(workbench.Opened, v.load)
	w.bench.Watch(workbench.Edited|workbench.Prepared, v.show)
	return v
}

func (v *inputsView) useSample(path string) {
	v.w.bench.EditFiles(func(job *app.Job) { job.Sample = path })
}

func (v *inputsView) load() {
	v.inputs, v.dims = nil, nil
	var rows []fyne.CanvasObject
	if model := v.w.bench.Model; model != nil {
		for _, argument := range model.Arguments {
			rows = append(rows, v.argumentRow(argument))
		}
	}
	ui.Fill(v.arguments, rows...)
	ui.Fill(v.dimensions)
}

func (v *inputsView) argumentRow(argument pipeline.Argument) fyne.CanvasObject {
	bench, title := v.w.bench, argument.Name+unless(!argument.Optional, " (optional)")
	if !workbench.IsTensor(argument) {
		return ui.Tight(ui.Text(title), ui.Note(argument.Declared+": a sample gives its value."))
	}
	dims, dtype, _ := strings.Cut(workbench.Entry(bench.Inputs(), argument.Name), ":")
	if known := argument.Type; known.DType != tensor.Unknown {
		dims, dtype = cmp.Or(dims, strings.Trim(sym.Format(known.Shape), "[]")), cmp.Or(dtype, known.DType.String())
	}
	var dtypes []string
	for each := tensor.Bool; each <= tensor.Float64; each++ {
		dtypes = append(dtypes, each.String())
	}
	row := &inputRow{argument.Name, ui.Entry("", dims), widget.NewSelect(dtypes, nil), ui.NewRemark("")}
	row.dtype.Selected, row.dtype.PlaceHolder = dtype, tensor.Float32.String()
	apply := func(string) {
		value := strings.ReplaceAll(row.shape.Text, " ", "")
		if value != "" {
			value += ":" + cmp.Or(row.dtype.Selected, row.dtype.PlaceHolder)
		}
		bench.Flag(program.AboutInputs, row.name, bench.SetInput(row.name, value))
		v.show()
	}
	row.shape.OnChanged, row.dtype.OnChanged = apply, apply
	v.inputs = append(v.inputs, row)
	controls := container.NewBorder(nil, nil, nil, ui.Wide(100, row.dtype), row.shape)
	return ui.Snug(ui.Text(title), ui.Control(controls), row.remark.Label)
}

func (v *inputsView) show() {
	bench := v.w.bench
	if bench.Model == nil {
		return
	}
	v.showDims()
	v.intro.Fault(bench.Fault(program.AboutInputs, ""))
	for _, row := range v.inputs {
		row.remark.Fault(bench.Fault(program.AboutInputs, row.name))
		row.hint(bench.Summary.Inputs)
	}
	for _, row := range v.dims {
		row.remark.Fault(bench.Fault(program.AboutInputs, row.name))
	}
	v.tab.Content.Refresh()
}

// hint shows, in an empty field, what the input has from elsewhere.
func (r *inputRow) hint(ports []app.Port) {
	r.shape.PlaceHolder = "shape"
	for _, port := range ports {
		if port.Name == r.name && port.DType != "" && r.shape.Text == "" {
			r.shape.PlaceHolder, r.dtype.PlaceHolder = strings.Join(port.Shape, ", "), port.DType
		}
	}
}

// showDims keeps the rows of the dimensions that remain, since the user may be typing in one.
func (v *inputsView) showDims() {
	var dims []*dimRow
	var rows []fyne.CanvasObject
	for _, dim := range v.w.bench.Dims() {
		if i := slices.IndexFunc(v.dims, func(row *dimRow) bool { return row.name == dim.Name }); i >= 0 {
			dims = append(dims, v.dims[i])
		} else {
			dims = append(dims, v.newDimRow(dim))
		}
		rows = append(rows, dims[len(dims)-1].content)
	}
	for _, row := range v.dims {
		if !slices.Contains(dims, row) {
			v.w.bench.Flag(program.AboutInputs, row.name, nil)
		}
	}
	if v.dims = dims; len(rows) > 0 {
		rows = append([]fyne.CanvasObject{ui.Tight(
			ui.Heading("Dynamic sizes"),
			ui.Note("The engine takes any size from min to max, and is tuned for opt."),
			ui.Cells(dimShares, ui.Note(""), ui.Note("min"), ui.Note("opt"), ui.Note("max")),
		)}, rows...)
	}
	v.dimensions.Objects = rows
}

var dimShares = []float32{0.37, 0.21, 0.21, 0.21}

func (v *inputsView) newDimRow(dim sym.Symbol) *dimRow {
	bench, row := v.w.bench, &dimRow{name: dim.Name, remark: ui.NewRemark("")}
	texts := strings.Split(workbench.Entry(bench.Job.Dims, dim.Name), "..")
	if len(texts) != 3 {
		texts = make([]string, 3)
		for i, limit := range []int64{dim.Min, dim.Opt, dim.Max} {
			texts[i] = unless(dim.Max == 0 || limit == sym.Unbounded, fmt.Sprint(limit))
		}
	}
	cells := []fyne.CanvasObject{ui.Line(dim.Name)}
	for i := range row.limits {
		row.limits[i] = ui.Entry("", texts[i])
		row.limits[i].OnChanged = func(string) {
			bench.Flag(program.AboutInputs, dim.Name, bench.SetDim(dim.Name, row.limits[0].Text, row.limits[1].Text, row.limits[2].Text))
			v.show()
		}
		cells = append(cells, ui.Inset(0, 3, row.limits[i]))
	}
	row.content = ui.Snug(ui.Cells(dimShares, cells...), row.remark.Label)
	return row
}
