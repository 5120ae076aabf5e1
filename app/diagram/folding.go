package diagram

// Folding is the set of unfolded nodes. It also fits the diagram of another conversion of the same model.
type Folding map[string]bool

// IsOpen reports whether a node shows its children.
func (f Folding) IsOpen(n *Node) bool { return n.Parent == nil || n.Foldable() && f[n.key] }

// Set unfolds or folds a node.
func (f Folding) Set(n *Node, open bool) {
	if open {
		f[n.key] = true
	} else {
		delete(f, n.key)
	}
}

// SetAll unfolds or folds a node and all below it.
func (f Folding) SetAll(n *Node, open bool) {
	for inner := range n.All() {
		if inner.Foldable() {
			f.Set(inner, open)
		}
	}
}

// Hides reports whether a node lies in a folded one.
func (f Folding) Hides(n *Node) bool {
	return n.Parent != nil && (n.Parent.Foldable() && !f[n.Parent.key] || f.Hides(n.Parent))
}

// Reveal unfolds whatever hides a node.
func (f Folding) Reveal(n *Node) {
	for above := n.Parent; above != nil; above = above.Parent {
		if above.Foldable() {
			f[above.key] = true
		}
	}
}

// Unfolded returns the folding that hides nothing.
func (d *Diagram) Unfolded() Folding {
	open := Folding{}
	open.SetAll(d.Root, true)
	return open
}

// Overview returns the folding of the first picture: by module, and opened far enough to say something.
func (d *Diagram) Overview() Folding {
	const smallModel, fewBoxes, enoughBoxes, manyBoxes = 24, 3, 9, 40
	if d.Root.operators <= smallModel {
		return d.Unfolded()
	}
	open, boxes := Folding{}, 0
	candidates := map[*Node]bool{}
	show := func(nodes []*Node) {
		for _, node := range nodes {
			if node.operators > 0 {
				boxes++
			}
			if node.Foldable() && !node.run && !node.aside && node.ordinal <= 1 {
				candidates[node] = true
			}
		}
	}
	show(d.Root.Children)
	for len(candidates) > 0 {
		var largest *Node
		for node := range candidates {
			if largest == nil || node.operators > largest.operators || node.operators == largest.operators && node.first < largest.first {
				largest = node
			}
		}
		delete(candidates, largest)
		mostOfModel := 2*largest.operators > d.Root.operators
		if boxes >= enoughBoxes && !mostOfModel {
			break
		}
		if len(largest.Children) <= manyBoxes || boxes <= fewBoxes {
			open.Set(largest, true)
			boxes--
			show(largest.Children)
		}
	}
	return open
}
