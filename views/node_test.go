package views

import (
	"os"
	"testing"
)

func TestTheNodePanelFollowsTheGraph(t *testing.T) {
	r := showing(t, example("resnet.pt2"))
	r.says("12,082", "Multiply-adds", "aten.batch_norm", "output_linear")

	r.tap("image")
	r.settle()
	r.says("Used by")
	r.tap("conv2d")
	r.settle()
	r.says("aten.conv2d", "stem.0", "networks.py:", "stride")

	r.choose("Program or network")
	r.settle()
	r.says("Made from", "Attributes", "strides")
	r.tap("aten.conv2d")
	r.settle()
	r.tap("stem.0.weight")
	r.untilSays("Sparsity")
	r.says("parameter", "Minimum", "Deviation", "0.0% zeros")

	r.answer = t.TempDir() + "/weight.npy"
	r.tap("Save as .npy…")
	r.settle()
	if saved, _ := os.ReadFile(r.answer); len(saved) < 6 || string(saved[1:6]) != "NUMPY" {
		t.Errorf("the saved file begins %.10q", saved)
	}
	r.tap("Values")
	r.untilSays("0.")
	r.says("At [0, 0, 0, 0]")
	r.saysNot("Use these values")
	r.tap("Close")

	r.selectNode("layer1")
	r.says("Module", "Operators\n14")
	r.tap("Model")
	r.says("Multiply-adds")
}

func TestAProblemLeadsToItsNode(t *testing.T) {
	r := showing(t, testModel("ops_elementwise/training_dropout.export/model.pt2"))
	r.says("The model cannot be converted.", "aten.dropout in", "model.eval()")
	if !r.footer.build.Disabled() || r.problems.tab.Text != "Problems (2)" {
		t.Errorf("Build is enabled, or the tab says %s", r.problems.tab.Text)
	}
	r.problems.visit(r.bench.Problems()[1])
	r.settle()
	if node := r.viewer.Selected(); node == nil || node.Program.Op != "aten.randn_like" {
		t.Errorf("%+v is selected", node)
	}
}
