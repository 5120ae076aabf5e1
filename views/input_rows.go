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
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
	"torchkiln/views/internal/ui"
)

// inputRow is an argument's shape and type. Until the user sets them, it shows what the model or the sample gives.
type inputRow struct {
	content fyne.CanvasObject
	bench   *workbench.Workbench
	name    string
	shape   *widget.Entry
	dtype   *widget.Select
	remark  ui.Remark
	own     bool
}

func newInputRow(bench *workbench.Workbench, name string, edited func()) *inputRow {
	var dtypes []string
	for each := tensor.Bool; each <= tensor.Float64; each++ {
		dtypes = append(dtypes, each.String())
	}
	dims, dtype, _ := strings.Cut(workbench.Entry(bench.Inputs(), name), ":")
	r := &inputRow{
		bench: bench, name: name, own: dims != "",
		shape: ui.Entry("", dims), dtype: widget.NewSelect(dtypes, nil), remark: ui.NewRemark(""),
	}
	r.dtype.Selected = dtype
	apply := func(string) {
		value := strings.ReplaceAll(r.shape.Text, " ", "")
		if r.own = true; value != "" && r.dtype.Selected != "" {
			value += ":" + r.dtype.Selected
		}
		bench.Flag(program.AboutInputs, name, bench.SetInput(name, value))
		edited()
	}
	r.shape.OnChanged, r.dtype.OnChanged = apply, apply
	r.content = ui.Snug(ui.Control(container.NewBorder(nil, nil, nil, ui.Wide(100, r.dtype), r.shape)), r.remark.Label)
	return r
}

func (r *inputRow) show() {
	var port app.Port
	if i := slices.IndexFunc(r.bench.Summary.Inputs, func(p app.Port) bool { return p.Name == r.name }); i >= 0 {
		port = r.bench.Summary.Inputs[i]
	}
	shape := unless(port.Shape == nil, cmp.Or(strings.Join(port.Shape, ", "), "[]"))
	if !r.own {
		ui.SetQuietly(r.shape, shape)
		r.dtype.Selected = port.DType
	}
	r.shape.PlaceHolder, r.dtype.PlaceHolder = cmp.Or(shape, "type a shape"), cmp.Or(port.DType, tensor.Float32.String())
	if r.shape.Text == "" { // the empty field says enough
		r.remark.Fault(nil)
	} else {
		r.remark.Fault(r.bench.Fault(program.AboutInputs, r.name))
	}
}

var dimShares = []float32{0.34, 0.22, 0.22, 0.22}

// dimRow is the min, opt and max of a dimension. Until the user sets them, it shows the model's.
type dimRow struct {
	content fyne.CanvasObject
	bench   *workbench.Workbench
	limits  [3]*widget.Entry
	remark  ui.Remark
	own     bool
}

func newDimRow(bench *workbench.Workbench, name string, edited func()) *dimRow {
	texts := strings.Split(workbench.Entry(bench.Job.Dims, name), "..")
	r := &dimRow{bench: bench, remark: ui.NewRemark(""), own: texts[0] != ""}
	cells := []fyne.CanvasObject{ui.Line(name)}
	for i := range r.limits {
		r.limits[i] = ui.Entry("", texts[i%len(texts)]) // one number stands for all three
		r.limits[i].OnChanged = func(string) {
			r.own = true
			bench.Flag(program.AboutInputs, name, bench.SetDim(name, r.limits[0].Text, r.limits[1].Text, r.limits[2].Text))
			edited()
		}
		cells = append(cells, ui.Inset(0, 3, r.limits[i]))
	}
	r.content = ui.Snug(ui.Cells(dimShares, cells...), r.remark.Label)
	return r
}

func (r *dimRow) show(dim sym.Symbol) {
	for i, limit := range []int64{dim.Min, dim.Opt, dim.Max} {
		text := unless(dim.Max == 0 || limit == sym.Unbounded, fmt.Sprint(limit))
		if !r.own {
			ui.SetQuietly(r.limits[i], text)
		}
	}
	r.remark.Fault(r.bench.Fault(program.AboutInputs, dim.Name))
}
