package torchscript

import (
	"strings"

	"torchkiln/internal/fault"
)

// maxNesting bounds the depth of blocks, expressions, attributes and calls.
const maxNesting = 200

type parser struct {
	source string
	tokens []token
	file   *sourceFile
	depth  int

	block    *block
	owners   map[name]*block // for each name in the function, the innermost block around all its mentions
	assigned map[name]bool
}

// parse returns a file's classes and functions by name.
func parse(source string, file *sourceFile) map[string]any {
	p := &parser{source: source, tokens: tokenize(source), file: file}
	definitions := map[string]any{}
	for p.peek().kind != tokenEnd {
		switch {
		case p.accept("class"):
			c := p.class()
			definitions[c.name] = c
		case p.accept("def"):
			f := p.function()
			definitions[f.name] = f
		default: // an import or a version
			for p.next().kind != tokenNewline {
			}
		}
	}
	return definitions
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	first := p.tokens[0]
	if first.kind == tokenEnd {
		p.fail()
	}
	p.tokens = p.tokens[1:]
	return first
}

func (p *parser) accept(text string) bool {
	found := p.peek().text == text
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail()
	}
}

func (p *parser) take(kind tokenKind) string {
	if p.peek().kind != kind {
		p.fail()
	}
	return p.next().text
}

func (p *parser) fail() {
	fault.Raise("line %d has an unexpected %q", 1+strings.Count(p.source[:p.peek().offset], "\n"), p.peek().text)
}

// nest counts one more level of nesting until its result is called.
func (p *parser) nest() func() {
	if p.depth++; p.depth > maxNesting {
		fault.Raise("it is nested more than %d deep", maxNesting)
	}
	return func() { p.depth-- }
}

// suite reads a colon and then each indented line.
func (p *parser) suite(line func()) {
	defer p.nest()()
	p.expect(":")
	p.take(tokenNewline)
	if p.peek().kind != tokenIndent { // a class may be empty
		return
	}
	for p.next(); p.peek().kind != tokenDedent; {
		line()
	}
	p.next()
}

// separated reads items with commas between them, up to and including a closing mark.
func (p *parser) separated(closing string, item func()) {
	for !p.accept(closing) {
		if item(); p.peek().text != closing {
			p.expect(",")
		}
	}
}

func (p *parser) class() *class {
	c := &class{name: p.take(tokenName), constants: map[string]expression{}, methods: map[string]*function{}}
	if p.accept("(") {
		p.separated(")", func() { c.base = p.typeText() })
	}
	p.suite(func() {
		if p.accept("def") {
			method := p.function()
			c.methods[method.name] = method
			return
		}
		line, _ := p.simple().(assignment)
		if field, ok := line.target.(name); ok && line.value == nil {
			c.fields = append(c.fields, string(field))
		} else if ok {
			c.constants[string(field)] = line.value
		}
	})
	return c
}

func (p *parser) function() *function {
	outer := *p
	defer func() { p.block, p.owners, p.assigned = outer.block, outer.owners, outer.assigned }()
	f := &function{name: p.take(tokenName), body: &block{}, file: p.file}
	p.block, p.owners, p.assigned = nil, nil, nil
	p.expect("(")
	p.separated(")", func() {
		if !p.accept("*") {
			f.params = append(f.params, p.parameter())
		}
	})
	if p.accept("->") {
		p.typeText()
	}
	p.block, p.owners, p.assigned = f.body, map[name]*block{}, map[name]bool{}
	for _, param := range f.params {
		p.declare(p.mention(param.name))
	}
	p.statements(f.body)
	for variable, owner := range p.owners {
		if p.assigned[variable] {
			owner.locals = append(owner.locals, variable)
		} else {
			outer.mention(variable)
		}
	}
	return f
}

func (p *parser) parameter() parameter {
	param := parameter{name: name(p.take(tokenName))}
	if p.accept(":") {
		param.declared = p.typeText()
	}
	if param.optional = p.accept("="); param.optional {
		param.fallback = p.expression()
	}
	return param
}

func (p *parser) typeText() string {
	start := p.peek().offset
	p.expression()
	return strings.TrimSpace(p.source[start:p.peek().offset])
}

func (p *parser) newBlock() *block { return &block{parent: p.block, depth: p.block.depth + 1} }

func (p *parser) statements(into *block) *block {
	p.within(into, func() {
		p.suite(func() { into.statements = append(into.statements, p.statement()) })
	})
	return into
}

func (p *parser) within(inner *block, read func()) {
	outer := p.block
	p.block = inner
	read()
	p.block = outer
}

func (p *parser) mention(variable name) name {
	if p.block == nil {
		return variable
	}
	a, b := p.block, p.owners[variable]
	for b != nil && a != b {
		if a.depth < b.depth {
			a, b = b, a
		}
		a = a.parent
	}
	p.owners[variable] = a
	return variable
}

func (p *parser) declare(target expression) expression {
	if variable, ok := target.(name); ok && p.block != nil {
		p.assigned[variable] = true
	}
	items, _ := target.(tupleDisplay)
	for _, item := range items {
		p.declare(item)
	}
	return target
}

func (p *parser) statement() statement {
	switch offset := p.peek().offset; {
	case p.accept("if"):
		s := branch{condition: p.expression(), yes: p.statements(p.newBlock()), no: p.newBlock(), offset: offset}
		if p.accept("else") {
			p.statements(s.no)
		}
		return s
	case p.accept("while"):
		return whileLoop{p.expression(), p.statements(p.newBlock()), offset}
	case p.accept("for"):
		s := forLoop{body: p.newBlock(), offset: offset}
		p.within(s.body, func() { s.index = p.declare(p.expression()) })
		p.expect("in")
		p.expect("range")
		s.count = p.atom()
		p.statements(s.body)
		return s
	case p.accept("with"):
		s := with{manager: p.expression()}
		if p.accept("as") {
			s.target = p.declare(p.expression())
		}
		s.body = p.statements(p.newBlock())
		return s
	case p.accept("def"):
		f := p.function()
		return assignment{p.declare(p.mention(name(f.name))), closure{f}}
	default:
		return p.simple()
	}
}

// simple reads a statement of one line.
func (p *parser) simple() (s statement) {
	switch {
	case p.accept("pass"):
	case p.accept("return"):
		if s = (returned{p.expressions()}); p.block == nil || p.block.parent != nil {
			p.fail()
		}
	case p.accept("del"):
		item, _ := p.expression().(subscript)
		s = call{callee: attribute{name("torch"), "Delete"}, args: []expression{item.of, item.index}}
	default:
		s = p.expressions()
		target := s
		if p.accept(":") {
			p.typeText()
			s = assignment{target: p.declare(target)}
		}
		if p.accept("=") {
			s = assignment{p.declare(target), p.expressions()}
		}
	}
	p.take(tokenNewline)
	return s
}
