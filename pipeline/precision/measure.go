package precision

import (
	"math"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// valueRange is what a value reaches over all samples.
type valueRange struct {
	peak           float64 // the largest finite magnitude
	squares, count float64
}

// typical returns the root mean square.
func (r *valueRange) typical() float64 { return math.Sqrt(r.squares / r.count) }

// measureForFP16 measures the ranges if there are samples. Only calibration data must run: the one example
// is often there just for its shapes.
func (j *job) measureForFP16() {
	const stage = "Measuring ranges"
	if j.Calibration != "" {
		j.ranges = j.measure(stage, j.allSamples())
	} else if j.Sample != nil {
		if err := fault.Catch(func() { j.ranges = j.measure(stage, j.allSamples()) }); err != nil {
			fault.Check(j.ctx.Err())
			j.warn("what stays in fp32 was chosen without the sample's ranges, because "+cause(err), "")
		}
	}
}

// inFP32 chooses FP32 for every node.
func (j *job) inFP32() choices {
	chosen := choices{}
	for node := range j.net.All() {
		chosen[node] = choice{dtype: ifRetypable(node, tensor.Float32)}
	}
	return chosen
}

// measure runs the samples in FP32, and returns the range of each value outside branches and loops.
func (j *job) measure(stage string, samples []sample) map[*network.Value]*valueRange {
	r, f := newRewriter(j, j.inFP32()), newFlow(j.net)
	r.into.Inputs, r.serving = j.net.Inputs, &network.Node{}
	ranges := map[*network.Value]*valueRange{}
	var watched []*valueRange
	watch := func(values []*network.Value) {
		for _, value := range values {
			if isReal(value) && !f.isFixed(value) {
				ranges[value] = &valueRange{}
				watched = append(watched, ranges[value])
				wide := r.as(value, tensor.Float32)
				r.report(r.reduce("ReduceMax", wide), r.reduce("ReduceMin", wide))
				if j.quantize {
					r.report(r.reduce("ReduceL2", wide), scalar(r.add("Size", tensor.Int64, nil, wide)))
				}
			}
		}
	}
	watch(j.net.Inputs)
	for _, node := range j.net.Nodes {
		r.node(node)
		watch(node.Outputs)
	}
	if len(watched) == 0 {
		return ranges
	}
	j.run(stage, r.probe(), samples, func(_ int, outputs []*tensor.Tensor) {
		each := len(outputs) / len(watched)
		for i, reached := range watched {
			reached.include(numbers(outputs[i*each:][:each]))
		}
	})
	return ranges
}

// include takes in one sample's maximum and minimum, and perhaps its norm and size.
func (r *valueRange) include(measured []float64) {
	for _, end := range measured[:2] {
		if math.Abs(end) <= math.MaxFloat32 {
			r.peak = max(r.peak, math.Abs(end))
		}
	}
	if len(measured) > 2 {
		r.squares, r.count = r.squares+measured[2]*measured[2], r.count+measured[3]
	}
}

// reduce adds a reduction over all axes.
func (r *rewriter) reduce(op string, value *network.Value) *network.Value {
	return scalar(r.add(op, tensor.Float32, network.Attrs{"keepdims": int64(0)}, value))
}

func scalar(v *network.Value) *network.Value {
	v.Shape, v.Unranked = nil, true
	return v
}

// report adds outputs to the graph being written.
func (r *rewriter) report(values ...*network.Value) {
	r.into.Outputs = append(r.into.Outputs, values...)
}

// probe returns the network that computes what was reported.
func (r *rewriter) probe() *network.Network {
	r.into.Prune()
	return &network.Network{Graph: r.into}
}

func numbers(scalars []*tensor.Tensor) []float64 {
	values := make([]float64, len(scalars))
	for i, scalar := range scalars {
		values[i] = tensor.Elements[float64](scalar)[0]
	}
	return values
}
