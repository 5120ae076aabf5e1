// Package onnxnode helps to find the node of an ONNX file at which TensorRT's builder fails. It works on the file's
// bytes, so that it also serves models that the pipeline did not write.
package onnxnode

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Mentioned lists the nodes of model that text names, by their own name or an output's, in the text's order.
func Mentioned(model []byte, text string) []string {
	found := map[string]int{}
	for graph := range fields(model, modelGraph) {
		search(graph, text, found)
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(found[a]-found[b], len(b)-len(a), strings.Compare(a, b))
	})
}

func search(graph []byte, text string, found map[string]int) {
	for node := range fields(graph, graphNode) {
		for name := range fields(node, nodeName) {
			at := indexOfWord(text, string(name))
			for output := range fields(node, nodeOutput) {
				if at < 0 {
					at = indexOfWord(text, string(output))
				}
			}
			if at >= 0 && len(name) > 0 {
				found[string(name)] = at
			}
		}
		for attribute := range fields(node, nodeAttribute) {
			for nested := range fields(attribute, attributeGraph) {
				search(nested, text, found)
			}
		}
	}
}

// indexOfWord finds word where it is no part of a longer name.
func indexOfWord(text, word string) int {
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		start := from + i
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[start+len(word):])
		if !inName(before) && !inName(after) {
			return start
		}
		from = start + 1
	}
	return -1
}

func inName(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '/' }
