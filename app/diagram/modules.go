package diagram

import (
	"slices"
	"strings"
	"unicode"
)

// item is a node and the dotted path of its module.
type item struct {
	node   *Node
	module string
}

// nest groups the items that stand in a module by the modules below it. Only neighbours are grouped, so a module
// that is called twice appears twice, and no values run in a circle between groups. A module that holds nothing
// but another, or but one operator, is merged with that.
func nest(items []item, module string) []*Node {
	var nodes []*Node
	for len(items) > 0 {
		child, count := childOf(module, items[0].module), 1
		path := items[0].module
		for child != "" && count < len(items) && childOf(module, items[count].module) == child {
			path = commonPath(path, items[count].module)
			count++
		}
		if oneOperator(items[:count]) {
			for _, it := range items[:count] {
				if nodes = append(nodes, it.node); child != "" {
					it.node.place(path, titleIn(module, path))
				}
			}
		} else {
			nodes = append(nodes, &Node{Kind: Module, Name: path, Title: titleIn(module, path), Children: nest(items[:count], path)})
		}
		items = items[count:]
	}
	return nodes
}

// place names the module that an operator is all of, unless that would only repeat its title.
func (n *Node) place(module, title string) {
	if n.module = module; !strings.EqualFold(title, n.Title) {
		n.caption = title
	}
}

// oneOperator reports whether there is one item, or all came from one operator. So a network has its program's modules.
func oneOperator(items []item) bool {
	origin := items[0].node.Program
	return len(items) == 1 || origin != nil && !slices.ContainsFunc(items, func(it item) bool { return it.node.Program != origin })
}

// childOf returns the path of the child of module that path leads through, or "" if it leads through none.
func childOf(module, path string) string {
	start := 0
	if module != "" {
		start = len(module) + 1
		if len(path) < start || path[start-1] != '.' || path[:start-1] != module {
			return ""
		}
	}
	if start < len(path) {
		if end := strings.IndexByte(path[start+1:], '.'); end >= 0 {
			return path[:start+1+end]
		}
	}
	return path
}

// commonPath returns the innermost module that holds both.
func commonPath(a, b string) string {
	common := ""
	for {
		child := childOf(common, a)
		if child == "" || child != childOf(common, b) {
			return common
		}
		common = child
	}
}

// titleIn names path as seen from module. A bare number keeps the name of its list.
func titleIn(module, path string) string {
	if module == "" {
		return path
	}
	start := len(module) + 1
	for start > 0 && start < len(path) && unicode.IsDigit(rune(path[start])) {
		start = strings.LastIndexByte(path[:start-1], '.') + 1
	}
	return path[start:]
}

func lastPart(name string) string { return name[strings.LastIndexAny(name, "./")+1:] }
