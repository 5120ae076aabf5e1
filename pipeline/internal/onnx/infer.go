package onnx

import (
	"cmp"
	"slices"
	"strings"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/sym"
	"torchkiln/pipeline/tensor"
)

// site is a node whose outputs are being inferred. A rule gives up by raising, as it does when it asks for
// something that is not known.
type site struct {
	*network.Node
	*reader
}

// infer sets the types of a node's outputs and, as far as it can, their shapes. What is wrong with the node is
// left for TensorRT to say.
func (r *reader) infer(node *network.Node) {
	if node.Domain != "" || len(node.Outputs) == 0 {
		return
	}
	s := site{node, r}
	_ = fault.Catch(s.inferTypes)
	if rule := shapeRules[node.Op]; rule != nil {
		_ = fault.Catch(func() { rule(s) })
	}
	if rule := elementRules[node.Op]; rule != nil && node.Outputs[0].DType == tensor.Int64 && len(node.Outputs[0].Shape) <= 1 {
		_ = fault.Catch(func() {
			if elements := rule(s); len(elements) <= mostElements {
				r.elements[node.Outputs[0]] = simple(elements)
			}
		})
	}
}

// table maps each of the names in a key, which spaces part, to its value.
func table[T any](groups map[string]T) map[string]T {
	each := map[string]T{}
	for names, value := range groups {
		for name := range strings.FieldsSeq(names) {
			each[name] = value
		}
	}
	return each
}

// typeRules gives the types of a node's outputs; the last holds for any further ones.
var typeRules = table(map[string]func(s site) []tensor.DType{
	alike + broadcasting + reducing + ` AffineGrid AveragePool Attention CenterCropPad Col2Im Compress Concat Conv
		ConvTranspose DeformConv DepthToSpace Det DFT Einsum Expand Flatten Gather GatherElements GatherND Gemm
		GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample GRU LpPool LSTM MatMul MaxRoiPool MaxUnpool
		NegativeLogLikelihoodLoss Pad Range Reshape Resize RNN RoiAlign Slice SoftmaxCrossEntropyLoss SpaceToDepth
		Split Squeeze STFT Tile Transpose Unsqueeze Upsample`: likeInput(0),
	comparing + " IsInf IsNaN":                           fixed(tensor.Bool),
	"ArgMax ArgMin NonMaxSuppression NonZero Shape Size": fixed(tensor.Int64),
	"ConvInteger MatMulInteger":                          fixed(tensor.Int32),
	"DynamicQuantizeLinear":                              fixed(tensor.Uint8, tensor.Float32, tensor.Uint8),
	"MaxPool TopK Unique":                                likeInput(0, tensor.Int64),
	"Dropout":                                            likeInput(0, tensor.Bool),
	"LayerNormalization":                                 likeInput(0, tensor.Float32),
	"CastLike Where":                                     likeInput(1),
	"OneHot":                                             likeInput(2),
	"QLinearConv QLinearMatMul":                          likeInput(7),
	"Cast":                                               byAttribute("to", fixed(tensor.Unknown)),
	"Bernoulli EyeLike RandomNormalLike RandomUniformLike": byAttribute("dtype", likeInput(0)),
	"RandomNormal RandomUniform":                           byAttribute("dtype", fixed(tensor.Float32)),
	"Multinomial":                                          byAttribute("dtype", fixed(tensor.Int32)),
	"DequantizeLinear":                                     byAttribute("output_dtype", likeInput(1)),
	"QuantizeLinear": byAttribute("output_dtype", func(s site) []tensor.DType {
		if s.has(2) {
			return likeInput(2)(s)
		}
		return []tensor.DType{tensor.Uint8}
	}),
	"ConstantOfShape": func(s site) []tensor.DType {
		if value, ok := s.Attrs["value"]; ok {
			return []tensor.DType{value.(*tensor.Tensor).DType}
		}
		return []tensor.DType{tensor.Float32}
	},
	"If":   likeResults("then_branch", 0),
	"Loop": likeResults("body", 1),
	"Scan": likeResults("body", 0),
})

func (s site) inferTypes() {
	if rule := typeRules[s.Op]; rule != nil {
		types := rule(s)
		for i, output := range s.Outputs {
			output.DType = types[min(i, len(types)-1)]
		}
	}
}

func fixed(types ...tensor.DType) func(site) []tensor.DType {
	return func(site) []tensor.DType { return types }
}

func likeInput(i int, further ...tensor.DType) func(site) []tensor.DType {
	return func(s site) []tensor.DType { return append([]tensor.DType{s.Inputs[i].DType}, further...) }
}

func byAttribute(name string, otherwise func(site) []tensor.DType) func(site) []tensor.DType {
	return func(s site) []tensor.DType {
		if code := s.int(name, 0); code != 0 {
			return []tensor.DType{DType(code)}
		}
		return otherwise(s)
	}
}

func likeResults(graph string, skipped int) func(site) []tensor.DType {
	return func(s site) (types []tensor.DType) {
		for _, result := range s.Attrs[graph].(*network.Graph).Outputs[skipped:] {
			types = append(types, result.DType)
		}
		return types
	}
}

// complete adds what the file declares about a value to what was inferred.
func complete(value, declared *network.Value) {
	value.DType = cmp.Or(declared.DType, value.DType)
	if value.Unranked {
		value.Shape, value.Unranked = declared.Shape, declared.Unranked
	}
	for axis, size := range value.Shape {
		if len(declared.Shape) == len(value.Shape) && size.Source() != sym.FromInput {
			value.Shape[axis] = declared.Shape[axis]
		}
	}
}

// unknown returns a size about which nothing is known.
func unknown() sym.Expr {
	return sym.New(&sym.Symbol{Name: "?", Opt: 1, Max: sym.Unbounded, Source: sym.FromSizes})
}

func unknowns(count int) []sym.Expr {
	sizes := make([]sym.Expr, count)
	for i := range sizes {
		sizes[i] = unknown()
	}
	return sizes
}

// simple returns a copy in which the expressions that have grown too long are unknown.
func simple(sizes []sym.Expr) []sym.Expr {
	sizes = append([]sym.Expr{}, sizes...)
	for i, size := range sizes {
		if len(size.Key()) > 200 {
			sizes[i] = unknown()
		}
	}
	return sizes
}

func need(condition bool) {
	if !condition {
		fault.Raise("not known")
	}
}

func (s site) has(input int) bool { return input < len(s.Inputs) && s.Inputs[input] != nil }

// shape returns a copy of an input's shape.
func (s site) shape(input int) []sym.Expr {
	need(!s.Inputs[input].Unranked)
	return slices.Clone(s.Inputs[input].Shape)
}

func (s site) set(output int, shape []sym.Expr) {
	need(len(shape) <= mostElements && !slices.ContainsFunc(shape, func(size sym.Expr) bool { return size.Less(sym.Const(0)) }))
	if output < len(s.Outputs) {
		s.Outputs[output].Shape, s.Outputs[output].Unranked = simple(shape), false
	}
}

func (s site) int(name string, otherwise int64) int64 {
	if value, ok := s.Attrs[name].(int64); ok {
		return value
	}
	return otherwise
}

// axis returns the attribute of that name as an index into a shape.
func (s site) axis(otherwise int64, rank int) int { return index(s.int("axis", otherwise), rank) }

func index(axis int64, rank int) int {
	if axis < 0 {
		return int(axis) + rank
	}
	return int(axis)
}

// list returns integers that are an attribute in older operator sets and an input in newer ones, or nil.
func (s site) list(name string, input int) []int64 {
	if values, ok := s.Attrs[name].([]int64); ok || !s.has(input) {
		return values
	}
	values, known := sym.Ints(s.values(input))
	need(known)
	return values
}
