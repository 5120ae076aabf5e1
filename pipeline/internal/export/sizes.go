package export

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/sym"
)

// sizes reads the SymPy text in which a file states sizes.
type sizes struct {
	ranges  func(name string) (low, high int64)
	symbols map[string]sym.Expr
	parsed  map[string]ast.Expr
}

func (m *Model) newSizes() *sizes {
	ranges := func(name string) (low, high int64) {
		limits := m.program.RangeConstraints[name]
		low, high = 1, sym.Unbounded
		if limits.Max != nil && *limits.Max < sym.Unbounded {
			high = *limits.Max
		}
		// PyTorch writes 2 for a size that it was told nothing about, and then accepts 1 as well.
		if limits.Min != nil && (*limits.Min > 2 || high != sym.Unbounded) {
			low = max(*limits.Min, 1)
		}
		return low, high
	}
	return &sizes{ranges, map[string]sym.Expr{}, map[string]ast.Expr{}}
}

// declare returns an input's type, making a symbol for each name that is new.
func (s *sizes) declare(meta tensorMeta) program.Type {
	for _, size := range meta.Sizes {
		s.solve(size, func(name string, offset, factor int64) sym.Expr {
			low, high := s.ranges(name)
			return sym.New(&sym.Symbol{Name: name, Min: low, Opt: min(max((size.usual()-offset)/factor, low), high), Max: high})
		})
	}
	declared, ok := s.typeOf(meta)
	if !ok {
		fault.Raise("an input has a size that is too complex an expression of others; export with one Dim for each")
	}
	return declared
}

// bind gives the names in an input's stated sizes the values that its actual sizes imply.
func (s *sizes) bind(meta tensorMeta, actual program.Type) {
	for axis, size := range meta.Sizes {
		s.solve(size, func(_ string, offset, factor int64) sym.Expr {
			return actual.Shape[axis].Plus(-offset).FloorDiv(sym.Const(factor))
		})
	}
}

// solve defines the one new name in a size of the form factor*name + offset.
func (s *sizes) solve(size symInt, define func(name string, offset, factor int64) sym.Expr) {
	if size.Expr == nil {
		return
	}
	name := symbolName.FindString(size.Expr.Text)
	if _, known := s.symbols[name]; known || name == "" {
		return
	}
	at := func(n int64) int64 {
		s.symbols[name] = sym.Const(n)
		defer delete(s.symbols, name)
		value, _ := s.evaluate(s.parse(size.Expr.Text))
		return value.Usual()
	}
	if offset, factor := at(0), at(1)-at(0); factor > 0 {
		s.symbols[name] = define(name, offset, factor)
	}
}

// typeOf returns a stated type, and false if a size depends on what is not known, such as a tensor's values.
func (s *sizes) typeOf(meta tensorMeta) (program.Type, bool) {
	stated := program.Type{DType: scalarTypes[meta.DType], Shape: make([]sym.Expr, len(meta.Sizes))}
	for axis, size := range meta.Sizes {
		stated.Shape[axis] = sym.Const(size.Int)
		if size.Expr != nil {
			var ok bool
			if stated.Shape[axis], ok = s.evaluate(s.parse(size.Expr.Text)); !ok {
				return program.Type{}, false
			}
		}
	}
	return stated, true
}

var (
	symbolName = regexp.MustCompile(`\b[a-z]+\d+\b`)
	symbolCall = regexp.MustCompile(`Symbol\('(\w+)'[^)]*\)`)
)

// parse relies on both of SymPy's spellings, Add(s0, Integer(1)) and s0 + 1, being expressions in Go too.
func (s *sizes) parse(text string) ast.Expr {
	if _, seen := s.parsed[text]; !seen {
		s.parsed[text] = nil
		if tree, err := parser.ParseExpr(symbolCall.ReplaceAllString(text, "$1")); err == nil && !strings.Contains(text, "//") {
			s.parsed[text] = tree
		}
	}
	return s.parsed[text]
}

var operations = map[string]func(a, b sym.Expr) sym.Expr{
	"Add": sym.Expr.Add, "+": sym.Expr.Add, "-": sym.Expr.Sub, "Mul": sym.Expr.Mul, "*": sym.Expr.Mul,
	"FloorDiv": sym.Expr.FloorDiv, "Mod": sym.Expr.Mod, "PythonMod": sym.Expr.Mod,
	"Min": sym.Expr.Min, "Max": sym.Expr.Max, "Integer": sym.Expr.Add,
}

func (s *sizes) evaluate(tree ast.Expr) (sym.Expr, bool) {
	switch tree := tree.(type) {
	case *ast.Ident:
		value, ok := s.symbols[tree.Name]
		return value, ok
	case *ast.BasicLit:
		n, err := strconv.ParseInt(tree.Value, 10, 64)
		return sym.Const(n), err == nil
	case *ast.ParenExpr:
		return s.evaluate(tree.X)
	case *ast.UnaryExpr:
		value, ok := s.evaluate(tree.X)
		return value.Times(-1), ok && tree.Op == token.SUB
	case *ast.BinaryExpr:
		return s.apply(tree.Op.String(), tree.X, tree.Y)
	case *ast.CallExpr:
		if name, ok := tree.Fun.(*ast.Ident); ok && len(tree.Args) > 0 {
			return s.apply(name.Name, tree.Args...)
		}
	}
	return sym.Expr{}, false
}

func (s *sizes) apply(name string, operands ...ast.Expr) (sym.Expr, bool) {
	result, ok := s.evaluate(operands[0])
	for _, operand := range operands[1:] {
		next, known := s.evaluate(operand)
		if !known || operations[name] == nil {
			return sym.Expr{}, false
		}
		result = operations[name](result, next)
	}
	return result, ok && operations[name] != nil
}
