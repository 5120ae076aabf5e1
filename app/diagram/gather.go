package diagram

import "slices"

const (
	longRun   = 25 // alike modules in a row, of which all but the first fold into one box
	longAside = 8  // operators in a row
)

// gatherRepeats marks the modules that have the structure of a sibling, and folds long runs of them.
func gatherRepeats(siblings []*Node) []*Node {
	counts := map[uint64]int{}
	for _, node := range siblings {
		if node.Kind == Module && !node.aside {
			counts[node.structure]++
			node.ordinal = counts[node.structure]
		}
	}
	var nodes []*Node
	for len(siblings) > 0 {
		first, count := siblings[0], 0
		for count < len(siblings) && siblings[count].Kind == Module && siblings[count].structure == first.structure {
			siblings[count].alike = counts[first.structure]
			count++
		}
		nodes = append(nodes, first)
		if count < longRun {
			siblings = siblings[1:]
			continue
		}
		rest := siblings[1:count]
		from, to := rest[0], rest[len(rest)-1]
		nodes = append(nodes, &Node{Kind: Module, Name: from.Name + " … " + to.Name, Title: from.Title + " … " + to.Title, Children: rest, run: true})
		siblings = siblings[count:]
	}
	return nodes
}

// gatherAsides folds long rows of plain operators where modules beside them do most of the work. Such rows, which
// typically make masks and positions, would crowd the modules out of the picture.
func gatherAsides(parent *Node) []*Node {
	plain := func(n *Node) bool { return n.Kind == Operator && n.module == "" && len(n.Children) == 0 }
	inModules := 0
	for _, child := range parent.Children {
		if child.Kind == Module {
			inModules += child.operators
		}
	}
	var nodes []*Node
	for siblings := parent.Children; len(siblings) > 0; {
		count := slices.IndexFunc(siblings, func(n *Node) bool { return !plain(n) })
		if count < 0 {
			count = len(siblings)
		}
		row := siblings[:max(count, 1)]
		if siblings = siblings[len(row):]; count < longAside || 4*inModules < 3*parent.operators {
			nodes = append(nodes, row...)
			continue
		}
		from, to := row[0], row[count-1]
		nodes = append(nodes, &Node{Kind: Module, Name: from.Name + " … " + to.Name, Title: from.Title + " … " + to.Title, Children: row, aside: true})
	}
	return nodes
}
