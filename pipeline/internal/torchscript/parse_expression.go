package torchscript

import (
	"math"
	"slices"
)

// expressions reads one expression, or a tuple that has no parentheses of its own.
func (p *parser) expressions() expression {
	first := p.expression()
	if p.peek().text != "," {
		return first
	}
	items := tupleDisplay{first}
	for p.accept(",") && p.peek().kind != tokenNewline && !slices.Contains([]string{"=", ")", "]"}, p.peek().text) {
		items = append(items, p.expression())
	}
	return items
}

func (p *parser) expression() expression {
	defer p.nest()()
	if p.accept("-") {
		switch number := p.atom().(type) {
		case int64:
			return -number
		case float64:
			return -number
		}
		p.fail()
	}
	offset, e := p.peek().offset, p.atom()
	for {
		switch {
		case p.accept("."):
			e = attribute{e, p.take(tokenName)}
		case p.accept("["):
			e = subscript{e, p.expressions()}
			p.expect("]")
		case p.accept("("):
			e = p.call(e, offset)
		default:
			return e
		}
		defer p.nest()()
	}
}

func (p *parser) call(callee expression, offset int) call {
	c := call{callee: callee, offset: offset}
	p.separated(")", func() {
		if len(p.tokens) > 1 && p.tokens[1].text == "=" {
			label := p.take(tokenName)
			p.next()
			c.keywords = append(c.keywords, keyword{label, p.expression()})
		} else {
			c.args = append(c.args, p.expression())
		}
	})
	return c
}

// none is the literal None, which a nil expression would not tell from an absent one.
type none struct{}

var words = map[string]expression{"None": none{}, "True": true, "False": false, "inf": math.Inf(1), "nan": math.NaN()}

func (p *parser) atom() expression {
	switch first := p.peek(); {
	case first.kind == tokenLiteral:
		return p.next().literal
	case words[first.text] != nil:
		return words[p.next().text]
	case p.accept("["):
		items := listDisplay{}
		p.separated("]", func() { items = append(items, p.expression()) })
		return items
	case p.accept("{"):
		pairs := dictDisplay{}
		p.separated("}", func() {
			key := p.expression()
			p.expect(":")
			pairs = append(pairs, [2]expression{key, p.expression()})
		})
		return pairs
	case p.accept("("):
		if p.accept(")") {
			return tupleDisplay{}
		}
		inner := p.expressions()
		p.expect(")")
		return inner
	default:
		return p.mention(name(p.take(tokenName)))
	}
}
