package onnxnode

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers in onnx.proto.
const (
	modelGraph = 7

	graphNode, graphOutput = 1, 12

	nodeInput, nodeOutput, nodeName, nodeOp, nodeAttribute = 1, 2, 3, 4, 5

	attributeName, attributeInt, attributeGraph, attributeType = 1, 3, 6, 20

	valueName, valueType, typeTensor, tensorElement = 1, 2, 1, 1
)

// whole yields each field with its tag, as far as message is well formed.
func whole(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := message; len(rest) > 0; {
			number, _, size := protowire.ConsumeField(rest)
			if size < 0 || !yield(number, rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// fields yields the content of each length-delimited field with that number.
func fields(message []byte, wanted protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for number, field := range whole(message) {
			if _, kind, size := protowire.ConsumeTag(field); number == wanted && kind == protowire.BytesType {
				if content, _ := protowire.ConsumeBytes(field[size:]); !yield(content) {
					return
				}
			}
		}
	}
}

// last returns the value of a field that is not repeated.
func last(message []byte, number protowire.Number) (content []byte) {
	for content = range fields(message, number) {
	}
	return content
}

func bytesField(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func intField(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}
