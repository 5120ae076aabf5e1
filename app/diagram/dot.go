package diagram

import (
	"bufio"
	"strings"
)

// dotEscapes keeps Graphviz from reading a label's text as its own escapes or as HTML entities.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

func dotLabel(lines ...string) string {
	for i, line := range lines {
		lines[i] = dotEscapes.Replace(strings.TrimSpace(line))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}

// writeDOT writes the nodes that show, open ones as clusters, with every edge and no layout.
func writeDOT(out *bufio.Writer, d *Diagram, open Folding, scene Scene) {
	w := dotWriter{printer: printer{out}, open: open, scene: scene, shownAs: map[*value]*Node{}}
	w.printf("digraph model {\n")
	w.printf("  graph [fontname=Helvetica, fontsize=11, labeljust=l, style=rounded, color=%q]\n", hex(scene.line))
	w.printf("  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\"]\n")
	w.printf("  edge [fontname=Helvetica, fontsize=9, color=%q]\n", hex(scene.line))
	w.nodes(d.Root.Children, "  ")
	for _, user := range w.shown {
		for _, v := range user.uses {
			w.printf("  n%d -> n%d [label=%s]\n", w.shownAs[v].first, user.first, dotLabel(v.label))
		}
	}
	w.printf("}\n")
}

type dotWriter struct {
	printer
	open    Folding
	scene   Scene
	shown   []*Node
	shownAs map[*value]*Node // the box that a value leaves
}

func (w *dotWriter) nodes(nodes []*Node, indent string) {
	for _, n := range nodes {
		lines := []string{n.Title + "  " + n.Caption()}
		if w.open.IsOpen(n) {
			w.printf("%ssubgraph cluster_%d {\n%s  label=%s\n", indent, n.first, indent, dotLabel(lines...))
			w.nodes(n.Children, indent+"  ")
			w.printf("%s}\n", indent)
			continue
		}
		if n.Foldable() {
			lines = append(lines, n.contents())
		}
		for _, weight := range n.Weights {
			lines = append(lines, kindNames[weight.Kind]+" "+weight.Title+": "+weight.caption)
		}
		hue := w.scene.hue(n)
		w.printf("%sn%d [label=%s, color=%q, fillcolor=%q]\n", indent, n.first, dotLabel(lines...),
			hex(w.scene.ColorOf(n)), hex(mix(w.scene.card, hue, w.scene.tint)))
		w.shown = append(w.shown, n)
		for _, v := range n.makes {
			w.shownAs[v] = n
		}
	}
}
