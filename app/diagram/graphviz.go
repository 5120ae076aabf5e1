//go:build !headless

package diagram

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-graphviz"
)

// sharedDot guards Graphviz, which is one WebAssembly instance for the whole process, and remembers its answers.
var sharedDot struct {
	sync.Mutex
	dot   *graphviz.Graphviz
	known map[string][]float64
}

const mostKnown = 4096

// centres lays out a DOT graph whose nodes are numbered from 0 in order, and returns their x in points.
func centres(ctx context.Context, graph string) ([]float64, error) {
	sharedDot.Lock()
	defer sharedDot.Unlock()
	if xs, ok := sharedDot.known[graph]; ok {
		return xs, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	plain, err := runDot(context.WithoutCancel(ctx), graph)
	if err != nil {
		return nil, fmt.Errorf("cannot lay out the graph: %w", err)
	}
	var xs []float64
	for line := range strings.Lines(plain) {
		if fields := strings.SplitN(line, " ", 4); len(fields) == 4 && fields[0] == "node" {
			inches, err := strconv.ParseFloat(fields[2], 64)
			if err != nil {
				return nil, fmt.Errorf("cannot read the layout: %w", err)
			}
			xs = append(xs, 72*inches)
		}
	}
	if sharedDot.known == nil || len(sharedDot.known) == mostKnown {
		sharedDot.known = map[string][]float64{}
	}
	sharedDot.known[graph] = xs
	return xs, nil
}

func runDot(ctx context.Context, source string) (plain string, err error) {
	if sharedDot.dot == nil {
		if sharedDot.dot, err = graphviz.New(ctx); err != nil {
			return "", err
		}
	}
	graph, err := graphviz.ParseBytes([]byte(source))
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	err = sharedDot.dot.Render(ctx, graph, "plain", &out)
	return out.String(), errors.Join(err, graph.Close())
}

func canLayOut() error { return nil }
