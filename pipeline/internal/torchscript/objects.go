package torchscript

import (
	"slices"
	"strings"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/aten"
	"torchkiln/pipeline/internal/pickle"
	"torchkiln/pipeline/internal/trace"
)

// An object is a module, or an instance of a scripted class.
type object struct {
	class      *class
	path       string // a module's dotted name
	attributes map[string]*trace.Cell
	saved      *pickle.Dict // what the file has for the attributes that have not been touched
	newCell    func(any) *trace.Cell
}

// A member is a value of an enum.
type member struct {
	class *class
	name  string
	value any
}

// A method is bound to its object.
type method struct {
	*function
	self any
}

// device is the one device that an engine has, under the name that makes a model take its plainest path.
const device = aten.Device("cpu")

func (o *object) cell(in *interpreter, name string) *trace.Cell {
	if o.attributes[name] == nil {
		var content any = trace.Uninitialized{}
		if o.saved != nil && slices.Contains(o.saved.Keys, any(name)) {
			content = in.load(o.saved.Get(name))
			in.touched = append(in.touched, touched{o, name})
		}
		o.attributes[name] = o.newCell(content)
	}
	return o.attributes[name]
}

func (in *interpreter) newObject(c *class) *object {
	o := &object{class: c, attributes: map[string]*trace.Cell{}, newCell: in.t.NewCell}
	for _, field := range c.fields {
		o.cell(in, field)
	}
	return o
}

// load returns a value of the file as the evaluator has it. What is shared in the file stays shared.
func (in *interpreter) load(saved any) any {
	switch saved := saved.(type) {
	case *pickle.Tensor:
		return in.t.Weight(in.model.weights[saved])
	case pickle.Tuple:
		return trace.Tuple{Items: in.loadAll(saved)}
	case *pickle.List, *pickle.Dict, *pickle.Object:
		if _, seen := in.loaded[saved]; !seen {
			in.loaded[saved] = in.loadShared(saved)
		}
		return in.loaded[saved]
	case []byte:
		return string(saved)
	default:
		return saved
	}
}

func (in *interpreter) loadAll(saved []any) []any { return each(saved, in.load) }

func (in *interpreter) loadShared(saved any) any {
	switch saved := saved.(type) {
	case *pickle.List:
		return &trace.List{Cell: trace.Lasting(trace.Tuple{Items: in.loadAll(saved.Items)})}
	case *pickle.Dict:
		var pairs trace.Tuple
		for i, key := range saved.Keys {
			pairs.Items = append(pairs.Items, in.load(pickle.Tuple{key, saved.Values[i]}))
		}
		return &trace.Dict{Cell: trace.Lasting(pairs)}
	default:
		return in.loadObject(saved.(*pickle.Object))
	}
}

func (in *interpreter) loadObject(saved *pickle.Object) any {
	if saved.Class == "torch.device" {
		return device
	}
	if strings.HasPrefix(string(saved.Class), "__torch__.torch.classes.") {
		return saved // opaque, and of use only to operators that have no converter
	}
	c := in.model.classOf(saved)
	if len(saved.Args) > 0 {
		return in.construct(c, in.loadAll(saved.Args))
	}
	o := &object{class: c, path: in.model.paths[saved], attributes: map[string]*trace.Cell{}, newCell: trace.Lasting}
	if restore := c.methods["__setstate__"]; restore != nil {
		in.t.Always(func() { in.invoke(restore, []any{o, in.load(saved.State)}, nil) })
	} else {
		o.saved, _ = saved.State.(*pickle.Dict)
	}
	return o
}

// construct calls a named tuple or an enum.
func (in *interpreter) construct(c *class, args []any) any {
	if c.base == "NamedTuple" && len(args) == len(c.fields) {
		return trace.Tuple{Items: args, Fields: c.fields}
	}
	for name, value := range c.constants {
		if c.base == "Enum" && len(args) == 1 && trace.Identical(value, args[0]) {
			return member{c, name, value}
		}
	}
	fault.Raise("the class %s cannot be called with these arguments", c.name)
	return nil
}

func (in *interpreter) attribute(of any, name string) any {
	switch of := of.(type) {
	case global:
		return in.global(of + "." + global(name))
	case *object:
		if f := of.class.methods[name]; f != nil {
			return method{f, of}
		}
		if constant, ok := of.class.constants[name]; ok {
			return in.evaluate(constant)
		}
		return of.cell(in, name).Get()
	case *class:
		if name == "__new__" {
			return global(name)
		}
		if f := of.methods[name]; f != nil {
			return f
		}
		return member{of, name, of.constants[name]}
	case member:
		return map[string]any{"name": of.name, "value": of.value}[name]
	case trace.Tuple:
		if i := slices.Index(of.Fields, name); i >= 0 {
			return of.Items[i]
		}
	case *trace.Tensor:
		return builtinMethod{name, of}
	}
	fault.Raise("%s has no attribute %s", trace.Describe(of), name)
	return nil
}

// A touched attribute is one of the file's that the model has read or assigned.
type touched struct {
	owner *object
	name  string
}

// reportState tells the tracer of attributes that forward has replaced, which the next call would see.
func (in *interpreter) reportState() {
	for _, attribute := range in.touched {
		saved, now := attribute.owner.saved.Get(attribute.name), attribute.owner.attributes[attribute.name].Get()
		weight, wasTensor := saved.(*pickle.Tensor)
		switch replacement, isTensor := now.(*trace.Tensor); {
		case wasTensor && isTensor:
			in.t.Replace(in.model.weights[weight], replacement)
		case (saved == nil || wasTensor || trace.IsLiteral(saved)) && !trace.Identical(saved, now):
			in.t.Warn(strings.TrimPrefix(attribute.owner.path+"."+attribute.name, "."),
				"forward changes this attribute, but only tensors can be state: every run of the engine is like the first call")
		}
	}
}
