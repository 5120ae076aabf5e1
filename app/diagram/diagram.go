// Package diagram makes a program or a network into something to look at: a tree of modules that fold, a layout of
// what is unfolded, and a drawing of that on any surface.
package diagram

import (
	"iter"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
)

// Kind says what a node stands for.
type Kind uint8

// The kinds of node. Parameters, buffers and constants are rows in the node that uses them.
const (
	Operator Kind = iota
	Input
	Output
	Parameter
	Buffer
	Constant
	Module // one call of a module, or a run of repeated ones
	Block  // one side of a branch
	Gate   // where values enter or leave a branch or a loop
)

// Node is anything that can be selected. A branch or a loop is an Operator with children.
type Node struct {
	Kind Kind
	// Name is an operator's unique name, a module's dotted path, or the name of an input, an output or a weight.
	Name string
	// Title is what the node's box says, such as conv2d or layer1.
	Title    string
	Parent   *Node
	Children []*Node
	Weights  []*Node

	// Program is the operator, or in a network's diagram its origin. Blocks and gates have their operator's.
	Program *program.Node
	// Network is the operator, in a network's diagram.
	Network *network.Node
	// ProgramValue is the tensor of an input, an output or a weight in a program's diagram, and NetworkValue
	// that in a network's.
	ProgramValue *program.Value
	NetworkValue *network.Value
}

// Diagram is a tree of nodes, joined by values. It never changes, and may be used by several goroutines.
type Diagram struct {
	Root *Node
}

// All yields the node, its weights, and all below it, in the order in which they run.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, weight := range n.Weights {
		if !yield(weight) {
			return false
		}
	}
	for _, child := range n.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}
