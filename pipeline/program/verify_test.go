package program

import (
	"strings"
	"testing"
)

func TestVerifyShowsTheBrokenNode(t *testing.T) {
	x, inner, result := &Value{Name: "x"}, &Value{Name: "inner"}, &Value{Name: "result"}
	relu := &Node{Op: "aten.relu", Name: "relu", Args: []Arg{{"self", x}}, Results: []*Value{inner}}
	branch := &Node{Op: If, Name: "if", Args: []Arg{{"condition", x}}, Results: []*Value{result}, Blocks: []*Block{
		{Nodes: []*Node{relu}, Results: []*Value{inner}}, {Results: []*Value{x}},
	}}
	p := &Program{
		Inputs: []*Input{{Kind: UserInput, Value: x}}, Outputs: []*Output{{Kind: Result, Value: result}},
		Body: &Block{Params: []*Value{x}, Nodes: []*Node{branch}, Results: []*Value{result}},
	}
	if err := p.Verify(); err != nil {
		t.Fatal(err)
	}
	branch.Blocks[1].Results[0] = inner
	if err := p.Verify(); err == nil || !strings.Contains(err.Error(), "inner is used where it is not defined\n  in result: ? = prim.if") {
		t.Errorf("a value that leaves its block gives: %v", err)
	}
}
