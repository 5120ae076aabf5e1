package program

import (
	"fmt"
	"strconv"
	"strings"
)

// String prints the program:
//
//	input x: float32[batch, 4]
//	parameter head.weight: float32[2, 4]
//	linear: float32[batch, 2] = aten.linear(input=x, weight=head.weight)
//	result output_linear = linear
func (p *Program) String() string {
	var text strings.Builder
	for _, input := range p.Inputs {
		fmt.Fprintf(&text, "%s %s\n", input.Kind, declare(input.Value))
	}
	printNodes(&text, p.Body, "")
	for _, output := range p.Outputs {
		fmt.Fprintf(&text, "%s %s = %s\n", output.Kind, output.Name, output.Value.Name)
	}
	return text.String()
}

func printNodes(text *strings.Builder, block *Block, indent string) {
	for _, node := range block.Nodes {
		fmt.Fprintf(text, "%s%s\n", indent, node)
		for _, inner := range node.Blocks {
			fmt.Fprintf(text, "%s  block(%s)\n", indent, declare(inner.Params...))
			printNodes(text, inner, indent+"    ")
			fmt.Fprintf(text, "%s    yield %s\n", indent, join(inner.Results, func(v *Value) string { return v.Name }))
		}
	}
}

// String prints the node without its blocks.
func (n *Node) String() string {
	args := join(n.Args, func(arg Arg) string { return arg.Name + "=" + arg.Text() })
	return fmt.Sprintf("%s = %s(%s)", declare(n.Results...), n.Op, args)
}

// Text writes the argument's value as Python would, and a tensor by its name.
func (a Arg) Text() string { return literal(a.Value) }

func literal(value any) string {
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		return map[bool]string{false: "False", true: "True"}[value]
	case string:
		return strconv.Quote(value)
	case *Value:
		return value.Name
	case []any:
		return "[" + join(value, literal) + "]"
	default:
		return fmt.Sprint(value)
	}
}

func declare(values ...*Value) string {
	return join(values, func(v *Value) string { return v.Name + ": " + v.String() })
}

func join[T any](items []T, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, ", ")
}
