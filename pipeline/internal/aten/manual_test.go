package aten

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/operators.md again")

const manualHead = `# Operators

The %d operators that Torchkiln knows, with the arguments that it takes. This page is made from the registry by
` + "`go test ./pipeline/internal/aten -update`" + `.

In-place variants (` + "`add_`), `out=` and the `_copy`" + ` forms of views come with each operator. Operators that are random, or
whose result has a data-dependent size, are listed too: they are refused with that cause. A call that cannot be
converted exactly, such as one with a dynamic value where a fixed one is needed, is refused as well.
A name under ` + "`complex.`" + ` is an operator's form for complex operands; views, joins and sums take those too.
[Models](models.md) has the rest of what a model may do.
`

// TestManual keeps docs/operators.md equal to the registry.
func TestManual(t *testing.T) {
	rows := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(operators())) {
		for _, overload := range Lookup(name) {
			row := fmt.Sprintf("- `%s(%s)`\n", name, overload.Signature)
			if overload.Family == "Random" {
				row = fmt.Sprintf("- `%s`, refused\n", name)
			}
			rows[overload.Family] = append(rows[overload.Family], row)
		}
	}
	manual := fmt.Sprintf(manualHead, len(operators()))
	for _, family := range slices.Sorted(maps.Keys(rows)) {
		manual += "\n## " + family + "\n\n" + strings.Join(rows[family], "")
	}
	const path = "../../../docs/operators.md"
	if *update {
		if err := os.WriteFile(path, []byte(manual), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if present, err := os.ReadFile(path); err != nil || string(present) != manual {
		t.Errorf("docs/operators.md is out of date (%v); run: go test ./pipeline/internal/aten -update", err)
	}
}
