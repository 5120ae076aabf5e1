package workbench

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"torchkiln/app"
	"torchkiln/pipeline"
	"torchkiln/pipeline/sym"
)

// IsTensor reports whether an argument can be given by a shape and a type. Others need a sample.
func IsTensor(argument pipeline.Argument) bool {
	return slices.Contains([]string{"", "Tensor", "Optional[Tensor]"}, argument.Declared)
}

// Inputs returns the job's inputs as NAME=DIMS[:TYPE], also those that a job file gave in order.
func (w *Workbench) Inputs() []string {
	inputs := slices.Clone(w.Job.Inputs)
	for _, argument := range w.Model.Arguments {
		unnamed := slices.IndexFunc(inputs, func(input string) bool { return !strings.Contains(input, "=") })
		if unnamed >= 0 && IsTensor(argument) && Entry(inputs, argument.Name) == "" {
			inputs[unnamed] = argument.Name + "=" + inputs[unnamed]
		}
	}
	return inputs
}

// SetInput gives an argument its DIMS[:TYPE], or with "" leaves it to the model or the sample.
func (w *Workbench) SetInput(name, value string) error {
	if err := pipeline.CheckInput(name + "=" + value); err != nil && value != "" {
		return err
	}
	w.Edit(func(job *app.Job) {
		job.Inputs = withEntry(w.Inputs(), name, value)
		used := namedSizes(job.Inputs)
		for _, size := range namedSizes(w.Job.Inputs) { // a range goes with the last use of its name
			if !slices.Contains(used, size) {
				job.Dims = withEntry(job.Dims, size, "")
			}
		}
	})
	return nil
}

// SetDim gives a dimension its min, opt and max, or leaves it to the model if all three are empty.
func (w *Workbench) SetDim(name string, limits ...string) error {
	value := strings.ReplaceAll(strings.Join(limits, ".."), " ", "")
	if value == "...." {
		value = ""
	} else if slices.Contains(limits, "") {
		return errors.New("give all of min, opt and max")
	} else if err := pipeline.CheckDim(name + "=" + value); err != nil {
		return err
	}
	w.Edit(func(job *app.Job) { job.Dims = withEntry(job.Dims, name, value) })
	return nil
}

// Dims returns the named dimensions of the inputs. Those that only the job names have no range: their Max is 0.
func (w *Workbench) Dims() (dims []sym.Symbol) {
	add := func(symbol sym.Symbol) {
		if !slices.ContainsFunc(dims, func(dim sym.Symbol) bool { return dim.Name == symbol.Name }) {
			dims = append(dims, symbol)
		}
	}
	for _, size := range w.inputSizes() {
		for _, symbol := range size.Symbols() {
			add(*symbol)
		}
	}
	for _, name := range namedSizes(w.Job.Inputs) {
		add(sym.Symbol{Name: name})
	}
	for _, dim := range w.Job.Dims {
		name, _, _ := strings.Cut(dim, "=")
		add(sym.Symbol{Name: name})
	}
	return dims
}

// inputSizes returns the sizes of all inputs, as converted or else as the file has them.
func (w *Workbench) inputSizes() (sizes []sym.Expr) {
	switch p := w.Prepared; {
	case p != nil && p.Conversion.Program != nil:
		for _, input := range p.Conversion.Program.Inputs {
			sizes = append(sizes, input.Value.Shape...)
		}
	case p != nil && p.Conversion.Network != nil:
		for _, input := range p.Conversion.Network.Inputs {
			sizes = append(sizes, input.Shape...)
		}
	default:
		for _, argument := range w.Model.Arguments {
			sizes = append(sizes, argument.Type.Shape...)
		}
	}
	return sizes
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\d_.]*$`)

func namedSizes(inputs []string) (names []string) {
	for _, input := range inputs {
		dims, _, _ := strings.Cut(input[strings.LastIndex(input, "=")+1:], ":")
		for size := range strings.SplitSeq(dims, ",") {
			if size = strings.Trim(size, " []()"); identifier.MatchString(size) {
				names = append(names, size)
			}
		}
	}
	return names
}
