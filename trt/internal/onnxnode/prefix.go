package onnxnode

import (
	"fmt"
	"slices"
)

// Names lists the nodes of the model's main graph, in order.
func Names(model []byte) (names []string) {
	for node := range fields(last(model, modelGraph), graphNode) {
		names = append(names, string(last(node, nodeName)))
	}
	return names
}

// Prefix returns a model of only the first count nodes. Its outputs are the values that none of those takes.
func Prefix(model []byte, count int) (prefix []byte) {
	var graph []byte
	for number, field := range whole(last(model, modelGraph)) {
		if number != graphNode && number != graphOutput {
			graph = append(graph, field...)
		}
	}
	var made []string
	taken := map[string]bool{"": true}
	for _, node := range slices.Collect(fields(last(model, modelGraph), graphNode))[:count] {
		graph = append(graph, bytesField(graphNode, node)...)
		for input := range fields(node, nodeInput) {
			taken[string(input)] = true
		}
		for output := range fields(node, nodeOutput) {
			made = append(made, string(output))
		}
	}
	for i, name := range made {
		if !taken[name] {
			graph = append(graph, floatOutput([]byte(name), fmt.Appendf(nil, "torchkiln/prefix/%d", i))...)
		}
	}
	for number, field := range whole(model) {
		if number != modelGraph {
			prefix = append(prefix, field...)
		}
	}
	return append(prefix, bytesField(modelGraph, graph)...)
}

// floatOutput makes a value an output through a Cast, since an output must state its type.
func floatOutput(value, name []byte) []byte {
	const float, integerAttribute = 1, 2
	to := bytesField(nodeAttribute, bytesField(attributeName, []byte("to")), intField(attributeInt, float), intField(attributeType, integerAttribute))
	return slices.Concat(
		bytesField(graphNode, bytesField(nodeInput, value), bytesField(nodeOutput, name), bytesField(nodeOp, []byte("Cast")), to),
		bytesField(graphOutput, bytesField(valueName, name), bytesField(valueType, bytesField(typeTensor, intField(tensorElement, float)))))
}
