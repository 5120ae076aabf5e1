// Package pte writes and reads an ExecuTorch program whose one method hands its inputs to one delegate.
//
// The program is a flatbuffer, by ExecuTorch's program.fbs. The delegate's data follows it as a segment, which
// flatbuffers' limit of 2 GiB does not bind.
package pte

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Identifier stands at byte 4 of a program.
const Identifier = "ET12"

const (
	segmentAlignment = 128
	tensorAlignment  = 16
	extendedMagic    = "eh00"
	extendedSize     = 32
)

// Values of the schema's enums and unions.
const (
	kernelTypeTensor    = 5
	instructionDelegate = 2
	locationSegment     = 1
	dynamicBound        = 1
)

// scalarTypes has each type's ScalarType and its size in bytes.
var scalarTypes = map[string]struct {
	code int8
	size int64
}{
	"uint8": {0, 1}, "int8": {1, 1}, "int32": {3, 4}, "int64": {4, 8},
	"float16": {5, 2}, "float32": {6, 4}, "bool": {11, 1}, "bfloat16": {15, 2},
}

// Tensor is an input or output of the method.
type Tensor struct {
	Name, Type string
	Shape      []int64 // at its largest
	Dynamic    bool
}

// Program is the method and its delegate.
type Program struct {
	Inputs, Outputs []Tensor
	Backend         string
	SpecKey         string
	Spec            []byte
}

// Head returns all that comes before the delegate's data.
func (p Program) Head(dataSize int64) ([]byte, error) {
	b := builder{flatbuffers.NewBuilder(1024)}
	plan, err := p.plan(b)
	if err != nil {
		return nil, err
	}
	// Segment 0 holds the constants, of which there are none but the schema's placeholder; segment 1 the delegate's data.
	segments := b.tables(b.table(uint64(0), uint64(0)), b.table(uint64(0), uint64(dataSize)))
	constants := b.table(uint32(0), b.int64s(0))
	root := b.table(uint32(0), b.tables(plan), b.tables(), b.tables(), segments, constants)
	b.FinishWithFileIdentifier(root, []byte(Identifier))

	// The extended header goes after the identifier. Only the root's offset reaches across it.
	head := slices.Insert(b.FinishedBytes(), 8, make([]byte, extendedSize)...)
	size := len(head)
	head = append(head, make([]byte, -size&(segmentAlignment-1))...)
	binary.LittleEndian.PutUint32(head, binary.LittleEndian.Uint32(head)+extendedSize)
	_, err = binary.Encode(head[8:], binary.LittleEndian,
		extendedHeader{[4]byte([]byte(extendedMagic)), extendedSize, uint64(size), uint64(len(head)), uint64(dataSize)})
	return head, err
}

type extendedHeader struct {
	Magic                                  [4]byte
	Length                                 uint32
	ProgramSize, SegmentBase, SegmentBytes uint64
}

// plan writes the ExecutionPlan. Its values are the inputs and then the outputs, side by side in one planned buffer.
func (p Program) plan(b builder) (offset, error) {
	var values []offset
	var indices []int32
	var planned int64
	for i, tensor := range slices.Concat(p.Inputs, p.Outputs) {
		value, size, err := tensor.value(b, planned)
		if err != nil {
			return 0, err
		}
		values, indices = append(values, value), append(indices, int32(i))
		planned += (size + tensorAlignment - 1) &^ (tensorAlignment - 1)
	}
	inputs, outputs := b.int32s(indices[:len(p.Inputs)]...), b.int32s(indices[len(p.Inputs):]...)
	call := b.table(uint8(instructionDelegate), b.table(int32(0), b.int32s(indices...)))
	chain := b.table(inputs, outputs, b.tables(call))
	spec := b.table(b.CreateString(p.SpecKey), b.CreateByteVector(p.Spec))
	delegate := b.table(b.CreateString(p.Backend), b.table(int8(locationSegment), uint32(1)), b.tables(spec))
	containers := b.table(b.CreateString(arguments(len(p.Inputs))), b.CreateString(tuple(len(p.Outputs))))
	return b.table(b.CreateString("forward"), containers, b.tables(values...), inputs, outputs,
		b.tables(chain), b.tables(), b.tables(delegate), b.int64s(0, planned)), nil
}

// value writes the tensor as an EValue that lies at the given place of the planned buffer.
func (t Tensor) value(b builder, at int64) (value offset, size int64, err error) {
	scalar, ok := scalarTypes[t.Type]
	if !ok {
		return 0, 0, fmt.Errorf("%q is of type %s, which ExecuTorch's TensorRT backend does not take", t.Name, t.Type)
	}
	size = scalar.size
	var sizes []int32
	var order []byte
	for axis, extent := range t.Shape {
		if extent < 0 || extent > math.MaxInt32 || extent > 0 && size > 1<<56/extent {
			return 0, 0, fmt.Errorf("ExecuTorch plans memory ahead, and %q has no known bound on axis %d", t.Name, axis)
		}
		sizes, order, size = append(sizes, int32(extent)), append(order, byte(axis)), size*extent
	}
	var dynamism int8
	if t.Dynamic {
		dynamism = dynamicBound
	}
	allocation := b.table(uint32(1), uint32(at), uint32(at>>32))
	tensor := b.table(scalar.code, nil, b.int32s(sizes...), b.CreateByteVector(order), nil, nil, allocation, nil, dynamism)
	return b.table(uint8(kernelTypeTensor), tensor), size, nil
}

// tuple spells a flat tuple in ExecuTorch's notation for containers.
func tuple(leaves int) string {
	return fmt.Sprintf("T%d%s(%s)", leaves, strings.Repeat("#1", leaves), strings.TrimSuffix(strings.Repeat("$,", leaves), ","))
}

// arguments spells positional arguments and an empty dict of keywords.
func arguments(leaves int) string { return fmt.Sprintf("T2#%d#0(%s,D0())", leaves, tuple(leaves)) }
