package torchscript

// The syntax of saved TorchScript is a small part of Python's: PyTorch has already turned operators into calls,
// and break, continue and early return into flags.

type expression = any // a literal, or one of these

type (
	name      string
	attribute struct {
		of   expression
		name string
	}
	subscript struct{ of, index expression }
	call      struct {
		callee   expression
		args     []expression
		keywords []keyword
		offset   int
	}
	keyword struct {
		name  string
		value expression
	}
	// A closure is the function that PyTorch writes for fork.
	closure      struct{ *function }
	tupleDisplay []expression
	listDisplay  []expression
	dictDisplay  [][2]expression
)

type statement = any // an expression, or one of these

type (
	// An assignment in a class may have only a target and a type.
	assignment struct{ target, value expression }
	branch     struct {
		condition expression
		yes, no   *block
		offset    int
	}
	forLoop struct {
		index, count expression
		body         *block
		offset       int
	}
	whileLoop struct {
		condition expression
		body      *block
		offset    int
	}
	with struct {
		manager, target expression
		body            *block
	}
	returned struct{ value expression }
)

// A block's locals are the variables that are mentioned nowhere outside it.
type block struct {
	statements []statement
	locals     []name
	parent     *block
	depth      int
}

type function struct {
	name   string
	params []parameter
	body   *block
	file   *sourceFile
}

type parameter struct {
	name     name
	declared string
	optional bool
	fallback expression
}

type class struct {
	name, base string
	fields     []string // in the order of declaration
	constants  map[string]expression
	methods    map[string]*function
}
