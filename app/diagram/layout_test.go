//go:build !headless

package diagram

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"torchkiln/internal/sketch"
	"torchkiln/pipeline/program"
)

func layOut(t *testing.T, d *Diagram, open Folding) *Picture {
	t.Helper()
	picture, err := d.Layout(t.Context(), open)
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

// checkPicture checks that boxes lie within their frames and apart, that no edge crosses one, and that every
// value reaches each user by an unbroken edge or by a stub.
func checkPicture(t *testing.T, p *Picture) {
	t.Helper()
	reaches := func(s segment, at Point) bool {
		return math.Abs(s.to.X-at.X) < 0.02 && s.from.Y+0.01 < at.Y && at.Y < s.to.Y+0.01 && (s.to.Y-at.Y < 0.01 || math.Abs(s.from.X-at.X) < 0.02)
	}
	for i, box := range p.Boxes {
		for _, earlier := range p.Boxes[:i] {
			around, within := earlier.Node.contains(box.Node), earlier.Has(box.Min) && earlier.Has(box.Max)
			if around && !within || !around && earlier.Overlaps(box.Rect) {
				t.Fatalf("%s at %v collides with %s at %v", box.Node, box.Rect, earlier.Node, earlier.Rect)
			}
		}
		if box.Open {
			continue
		}
		for _, s := range p.segments {
			if (Rect{Point{min(s.from.X, s.to.X), s.from.Y}, Point{max(s.from.X, s.to.X), s.to.Y}}).Overlaps(box.Grow(-1)) {
				t.Fatalf("an edge from %s crosses %s", s.value.from, box.Node)
			}
		}
		for _, v := range box.Node.uses {
			if slices.ContainsFunc(p.stubs, func(s stub) bool {
				return slices.ContainsFunc(s.values, func(from source) bool { return from.value == v }) && s.Max.Y < box.Min.Y && box.Min.Y-s.Max.Y < 100
			}) {
				continue
			}
			source, _ := p.BoxOf(v.from)
			i := slices.IndexFunc(p.segments, func(s segment) bool { return s.value == v && s.arrow && box.Grow(0.01).Has(s.to) })
			for i >= 0 && !source.Grow(0.01).Has(p.segments[i].from) {
				at := p.segments[i].from
				i = slices.IndexFunc(p.segments, func(s segment) bool { return s.value == v && reaches(s, at) })
			}
			if i < 0 {
				t.Fatalf("no edge leads from %s to %s", v.from, box.Node)
			}
		}
	}
}

func randomProgram(r *rand.Rand) *program.Program {
	s := sketch.New()
	values := []*program.Value{s.Input(program.UserInput, "x"), s.Input(program.UserInput, "y")}
	module := ""
	for range r.IntN(70) {
		if r.IntN(4) == 0 {
			module = []string{"", "a", "a.b", "a.c", "a.c.d", "e"}[r.IntN(6)]
		}
		var operands []*program.Value
		for range r.IntN(4) {
			operands = append(operands, values[max(0, len(values)-1-int(r.ExpFloat64()*6))])
		}
		result := s.Call(module, "add", operands...)
		if values = append(values, result); r.IntN(8) == 0 {
			second := *result
			result.Node.Results, values = append(result.Node.Results, &second), append(values, &second)
		}
	}
	return s.Return(values[len(values)-1], values[r.IntN(len(values))])
}

func TestPicturesAreSound(t *testing.T) {
	flat := sketch.Dense(40)
	for _, node := range flat.Body.Nodes {
		node.Module = ""
	}
	programs := []*program.Program{sketch.Residual(2, 2), sketch.Transformer(3), sketch.Dense(30), flat, sketch.Control(), sketch.New().Return()}
	r := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		programs = append(programs, randomProgram(r))
	}
	for i, p := range programs {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			d, some := FromProgram(p), Folding{}
			for node := range d.Root.All() {
				some.Set(node, r.IntN(2) == 0)
			}
			checkPicture(t, layOut(t, d, d.Unfolded()))
			checkPicture(t, layOut(t, d, some))
		})
	}
}

func TestCrowdedEdgesBecomeStubsThatLeadToTheirSource(t *testing.T) {
	d := FromProgram(sketch.Dense(20))
	p := layOut(t, d, nil)
	if len(p.stubs) == 0 {
		t.Fatal("no edge was cut")
	}
	first := p.stubs[0]
	equal(t, "a click on a stub", p.At(first.Min.Add(Point{5, 5})), Hit{Node: d.Named("image"), Far: true})
	residual := FromProgram(sketch.Residual(3))
	equal(t, "stubs of short skips", len(layOut(t, residual, residual.Unfolded()).stubs), 0)
}

func TestRepeatedBlocksAreLaidOutOnce(t *testing.T) {
	calls := func(layers int) int {
		clear(sharedDot.known)
		d := FromProgram(sketch.Transformer(layers))
		layOut(t, d, d.Unfolded())
		return len(sharedDot.known)
	}
	if few, many := calls(30), calls(400); many > few+4 {
		t.Errorf("400 layers take %d calls of Graphviz, and 30 take %d", many, few)
	}
}

func TestBlocksDoNotDriftSideways(t *testing.T) {
	width := func(blocks int) float64 {
		s := sketch.New()
		x := s.Input(program.UserInput, "x")
		for i := range blocks {
			m := fmt.Sprint("block", i)
			wide := s.Call(m, "an_operator_with_a_long_name", x)
			x = s.Call(m, "add", s.Call(m, "neg", wide), s.Call(m, "neg", wide), s.Call(m, "neg", s.Call(m, "zeros")), s.Call(m, "ones"))
		}
		d := FromProgram(s.Return(x))
		return layOut(t, d, d.Unfolded()).Bounds.Size().X
	}
	if few, many := width(2), width(20); many > few+300 {
		t.Errorf("20 blocks are %.0f wide, and 2 are %.0f", many, few)
	}
}

func TestLayoutIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := FromProgram(sketch.Control()).Layout(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
