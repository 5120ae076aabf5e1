package dla

import (
	"fmt"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

func require(ok bool, limit string) string {
	if ok {
		return ""
	}
	return limit
}

// within names the first value that is out of range.
func within(name string, values []int64, low, high int64) string {
	for _, value := range values {
		switch {
		case value >= low && value <= high:
		case low == high:
			return fmt.Sprintf("%s is %d; DLA takes only %d", name, value, low)
		default:
			return fmt.Sprintf("%s is %d; DLA takes %d to %d", name, value, low, high)
		}
	}
	return ""
}

func product(sizes []int64) int64 {
	result := int64(1)
	for _, size := range sizes {
		result *= size
	}
	return result
}

// shapeOf returns nil for a value that is left out, or whose shape is not fixed.
func shapeOf(v *network.Value) []int64 {
	if v == nil || !fixed(v) {
		return nil
	}
	shape, _ := sym.Ints(v.Shape)
	return shape
}

func (l layer) input(i int) *network.Value {
	if i >= len(l.Inputs) {
		return nil
	}
	return l.Inputs[i]
}

func (l layer) shape(input int) []int64 { return shapeOf(l.input(input)) }

// kernel is the size of a convolution's weights after the channels.
func (l layer) kernel() []int64 {
	weights := l.shape(1)
	return l.ints("kernel_shape", weights[min(2, len(weights)):]...)
}

// ints returns an attribute that is an integer or a list of them.
func (l layer) ints(name string, otherwise ...int64) []int64 {
	switch value := l.Attrs[name].(type) {
	case int64:
		return []int64{value}
	case []int64:
		return value
	}
	return otherwise
}

func (l layer) text(name, otherwise string) string {
	if value, ok := l.Attrs[name].(string); ok {
		return value
	}
	return otherwise
}

// axes counts axes of the first input from its front.
func (l layer) axes(given []int64) (axes []int64) {
	for _, axis := range given {
		if axis < 0 {
			axis += int64(len(l.shape(0)))
		}
		axes = append(axes, axis)
	}
	return axes
}

func (l layer) values(input int) []int64   { return elements[int64](l.input(input)) }
func (l layer) floats(input int) []float64 { return elements[float64](l.input(input)) }

// elements returns those of a constant, which may have been cast, or else nil.
func elements[T tensor.Number](v *network.Value) []T {
	for v != nil && v.Node != nil && v.Node.Op == "Cast" {
		v = v.Node.Inputs[0]
	}
	if v == nil || v.Data == nil {
		return nil
	}
	return tensor.Elements[T](v.Data)
}
