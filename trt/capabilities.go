package trt

import (
	"context"
	"slices"
)

// Capabilities are what a loaded TensorRT says of itself on one device.
type Capabilities struct {
	Family Family `json:"family"`
	// Version is the exact release, such as 1.6.1.120.
	Version    string      `json:"version"`
	DLACores   int         `json:"dla_cores"`
	Precisions []Precision `json:"precisions"`
	// WeightOnlyINT8 means that INT8 is for weights: a convolution with quantised activations does not build.
	WeightOnlyINT8 bool `json:"weight_only_int8"`
	// GPU is nil on a machine without one.
	GPU *GPU `json:"gpu,omitempty"`
}

// Supports tells whether the library and the GPU can compute in p.
func (c Capabilities) Supports(p Precision) bool { return slices.Contains(c.Precisions, p) }

// Probe loads an installation in a worker, and asks what it can do on a device.
func Probe(ctx context.Context, installation Installation, device int) (Capabilities, error) {
	w, err := Start(installation, device)
	if err != nil {
		return Capabilities{}, err
	}
	defer w.Close()
	return w.Capabilities(ctx)
}
