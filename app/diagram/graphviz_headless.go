//go:build headless

package diagram

import (
	"context"
	"errors"
)

func centres(context.Context, string) ([]float64, error) { return nil, canLayOut() }

func canLayOut() error {
	return errors.New("this headless executable has no Graphviz to lay out a picture: write a .dot file instead, and draw it with Graphviz's dot")
}
