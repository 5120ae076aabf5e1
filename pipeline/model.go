// Package pipeline takes a model from its file to the ONNX network that TensorRT builds.
package pipeline

import (
	"context"
	"errors"

	"torchkiln/pipeline/network"
	"torchkiln/pipeline/program"
	"torchkiln/pipeline/tensor"
)

// Format is the kind of a model file.
type Format string

// The formats.
const (
	TorchExport Format = "torch.export"
	TorchScript Format = "TorchScript"
	ONNX        Format = "ONNX"
)

// Model is an open file. Its weights stay mapped for as long as anything refers to them.
// It may be converted any number of times, also at once.
type Model struct {
	Path     string
	Size     int64
	Format   Format
	Producer string // such as "PyTorch 2.10.0", if the file says
	// Arguments is what the model takes, as far as the file says.
	Arguments []Argument
	// Weights is every parameter, buffer and constant, as the file has it.
	Weights []Weight
}

// Argument is one argument of the model.
type Argument struct {
	Name string
	// Declared is a TorchScript argument's type in Python, such as Tensor or Optional[int].
	Declared string
	// Optional marks an argument that has a default.
	Optional bool
	// Type is unknown in TorchScript. The symbols in its shape carry their ranges.
	Type program.Type
}

// Weight is a parameter, buffer or constant.
type Weight struct {
	Kind  program.Kind
	Name  string
	DType tensor.DType
	Shape []int64
	// Data is nil where the values are missing.
	Data *tensor.Tensor
	// Supplied marks values that came from the options and not from the file.
	Supplied bool
}

// Options is what the user adds to a model, spelled as on the command line.
type Options struct {
	Sample      string   // a file of example arguments
	Inputs      []string // each [NAME=]DIMS[:TYPE]
	Dims        []string // each NAME=MIN..OPT..MAX
	Buffers     []string // each NAME=FILE or NAME=GENERATOR[:DIMS[:TYPE]]
	BufferFiles []string
}

// Conversion is the outcome of Convert, which goes as far as it can.
type Conversion struct {
	// Program is nil for an ONNX file, and where the model could not be evaluated at all.
	Program *program.Program
	// Network is nil if any problem is more than a warning.
	Network *network.Network
	// Weights is the model's, with those supplied.
	Weights  []Weight
	Problems program.Problems
}

// Open reads a model, whose format it knows by content. The error for a file that is no model says what it is.
func Open(path string) (*Model, error) { return nil, errors.New("the readers have not landed yet") }

// Convert evaluates the model for the given options.
func (m *Model) Convert(ctx context.Context, options Options) *Conversion { return &Conversion{} }

// Unchanged returns an error if the model's file has been changed or replaced since it was opened.
func (m *Model) Unchanged() error { return nil }

// CheckInput, CheckDim and CheckBuffer return the error in the spelling of one entry of Options.
func CheckInput(text string) error  { return nil }
func CheckDim(text string) error    { return nil }
func CheckBuffer(text string) error { return nil }

// ReadSample returns the tensors of a sample file for this conversion, in the order of its network's inputs.
func (c *Conversion) ReadSample(path string) ([]*tensor.Tensor, error) { return nil, nil }
