package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/aten"
	"torchkiln/pipeline/internal/tensorfile"
	"torchkiln/pipeline/internal/trace"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// Conversion is the outcome of Convert, which goes as far as it can.
type Conversion struct {
	// Program is nil for an ONNX file, and where the model could not be evaluated at all.
	Program *program.Program
	// Network is nil if any problem is more than a warning.
	Network *network.Network
	// Weights is the model's, with those supplied.
	Weights  []Weight
	Problems program.Problems

	model *Model
}

// Convert evaluates the model for the given options.
func (m *Model) Convert(ctx context.Context, options Options) *Conversion {
	c := &Conversion{Weights: slices.Clone(m.Weights), model: m}
	c.supply(options)
	c.report(program.AboutInputs, "", fault.Catch(func() {
		switch m.Format {
		case TorchExport:
			c.convertExport(ctx, options)
		case TorchScript:
			c.convertScript(ctx, options)
		default:
			c.convertONNX(options)
		}
	}))
	if c.Problems.Err() != nil {
		c.Network = nil
	}
	return c
}

// report adds an error, unless it is nil, to the problems.
func (c *Conversion) report(topic program.Topic, subject string, err error) {
	var problems program.Problems
	if errors.As(err, &problems) {
		c.Problems = append(c.Problems, problems...)
	} else if err != nil {
		c.Problems = append(c.Problems, program.Problem{Topic: topic, Subject: subject, Cause: err.Error()})
	}
}

// settleStated applies the options to inputs whose types the file states.
func (c *Conversion) settleStated(inputs []*input, options Options) {
	if options.Sample != "" {
		for i, data := range pickLeaves(fault.Must(tensorfile.Load(options.Sample)), c.model.argumentNames()) {
			inputs[i].sample = data
		}
	}
	describe(inputs, options.Inputs)
	requireShapes(inputs, "the file does not give this input's shape")
	c.Problems = append(c.Problems, settle(inputs, options.Dims)...)
}

func requireShapes(inputs []*input, cause string) {
	var problems program.Problems
	for _, in := range inputs {
		if in.stated == nil && in.sample == nil && in.option == nil {
			problems = append(problems, program.Problem{
				Topic: program.AboutInputs, Subject: in.name, Cause: cause,
				Advice: "Describe each input, as in --input x=1,3,224,224:float32, or give example arguments with --sample FILE.",
			})
		}
	}
	fault.Check(problems.Err())
}

func (c *Conversion) convertONNX(options Options) {
	file := c.model.readONNX(func(values []*network.Value) {
		inputs := make([]*input, len(values))
		for i, value := range values {
			if inputs[i] = (&input{name: value.Name}); !value.Unranked {
				inputs[i].stated = &program.Type{DType: value.DType, Shape: value.Shape}
			}
		}
		c.settleStated(inputs, options)
		for i, value := range values {
			value.Shape, value.Unranked = inputs[i].final.Shape, false
		}
	})
	for _, value := range file.Weights {
		if at := slices.IndexFunc(c.Weights, func(w Weight) bool { return w.Supplied && w.Name == value.Name }); at >= 0 {
			value.Data = c.Weights[at].Data
		}
	}
	c.Network = file.Network
}

func (c *Conversion) convertExport(ctx context.Context, options Options) {
	inputs := make([]*input, len(c.model.Arguments))
	for i, argument := range c.model.Arguments {
		inputs[i] = &input{name: argument.Name, stated: &argument.Type}
	}
	c.settleStated(inputs, options)
	c.trace(ctx, func(t *trace.Tracer) any {
		tensors := make([]*trace.Tensor, len(inputs))
		for i, in := range inputs {
			tensors[i] = t.Input(in.name, in.final)
		}
		return c.model.exported.Run(t, tensors)
	})
}

func (c *Conversion) convertScript(ctx context.Context, options Options) {
	m, given := c.model, map[string]any{}
	if options.Sample != "" {
		for _, argument := range m.sampleArguments(fault.Must(tensorfile.Load(options.Sample))) {
			given[argument.Name] = argument.Value
		}
	}
	var inputs []*input
	optional := map[*input]bool{}
	for _, argument := range m.Arguments {
		switch saved, isGiven := given[argument.Name]; {
		case isGiven:
			for _, l := range leavesOf(saved, argument.Name) {
				inputs = append(inputs, &input{name: l.name, sample: l.data})
			}
		case slices.Contains([]string{"Tensor", "Optional[Tensor]", ""}, argument.Declared):
			inputs = append(inputs, &input{name: argument.Name})
			optional[inputs[len(inputs)-1]] = argument.Optional
		case !argument.Optional && !strings.HasPrefix(argument.Declared, "Optional["):
			fault.Raise("the argument %s is a %s, which only --sample can give: torch.save the tuple of all arguments", argument.Name, argument.Declared)
		}
	}
	describe(inputs, options.Inputs)
	inputs = slices.DeleteFunc(inputs, func(in *input) bool { return optional[in] && in.option == nil })
	requireShapes(inputs, "a TorchScript file records no shapes, so this input needs one")
	c.Problems = append(c.Problems, settle(inputs, options.Dims)...)
	c.trace(ctx, func(t *trace.Tracer) any { return m.script.Run(t, m.scriptArguments(t, given, inputs)) })
}

// scriptArguments declares the inputs, and puts them in their places among the arguments.
func (m *Model) scriptArguments(t *trace.Tracer, given map[string]any, inputs []*input) []aten.Keyword {
	next := func(leaf) any {
		in := inputs[0]
		inputs = inputs[1:]
		return t.Input(in.name, in.final)
	}
	var arguments []aten.Keyword
	for _, argument := range m.Arguments {
		switch saved, isGiven := given[argument.Name]; {
		case isGiven:
			arguments = append(arguments, aten.Keyword{Name: argument.Name, Value: (&sampleWalk{visit: next}).walk(saved, argument.Name, 0)})
		case len(inputs) > 0 && inputs[0].name == argument.Name:
			arguments = append(arguments, aten.Keyword{Name: argument.Name, Value: next(leaf{})})
		case !argument.Optional:
			arguments = append(arguments, aten.Keyword{Name: argument.Name})
		}
	}
	return arguments
}

func (c *Conversion) trace(ctx context.Context, model func(*trace.Tracer) any) {
	supplied := map[*trace.Weight]*tensor.Tensor{}
	for i, weight := range c.Weights {
		if weight.Supplied {
			supplied[c.model.traced[i]] = weight.Data
		}
	}
	outcome := trace.Run(ctx, supplied, model)
	c.Program, c.Network, c.Problems = outcome.Program, outcome.Network, append(c.Problems, outcome.Problems...)
}
