package pipeline

import (
	"fmt"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/tensorfile"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// ReadSample returns the tensors of a sample file for this conversion, in the order of its network's inputs.
// For the path "" it returns the example that a .pt2 file keeps, and nil if there is none that fits.
func (c *Conversion) ReadSample(path string) (tensors []*tensor.Tensor, err error) {
	if path != "" {
		if err := fault.Catch(func() { tensors = c.fitSample(fault.Must(tensorfile.Load(path))) }); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	} else if c.model.exported != nil {
		_ = fault.Catch(func() { tensors = c.fitSample(fault.Must(c.model.exported.Example())) }) // it is only a courtesy
	}
	return tensors, nil
}

func (c *Conversion) fitSample(saved any) []*tensor.Tensor {
	var state []*tensor.Tensor
	for i := 0; c.Program != nil && i < len(c.Program.Inputs); i++ {
		if input := c.Program.Inputs[i]; input.Changed {
			state = append(state, input.Data)
		}
	}
	inputs := c.Network.Inputs
	names := make([]string, len(inputs)-len(state))
	for i := range names {
		names[i] = inputs[i].Name
	}
	tensors := append(pickLeaves(saved, names), state...)
	for i, input := range inputs {
		checkFits(input.Name, tensors[i], program.Type{DType: input.DType, Shape: input.Shape})
		tensors[i] = castExactly(tensors[i], input.DType)
	}
	return tensors
}

// checkFits raises unless a sample's tensor has a shape that an input allows.
func checkFits(name string, sample *tensor.Tensor, input program.Type) {
	fits := len(sample.Shape) == len(input.Shape)
	for axis := 0; fits && axis < len(input.Shape); axis++ {
		low, high := input.Shape[axis].Bounds()
		fits = low <= sample.Shape[axis] && sample.Shape[axis] <= high
	}
	if !fits {
		fault.Raise("the sample for %s has the shape %v, which is outside the input's %s", name, sample.Shape, input)
	}
}
