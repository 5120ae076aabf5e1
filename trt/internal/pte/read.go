package pte

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"
)

const maxProgramSize = 64 << 20

// Places of fields in the schema's tables.
const (
	programPlans, programSegments    = 1, 4
	planDelegates                    = 7
	delegateID, delegateData         = 0, 1
	referenceLocation, referenceItem = 0, 1
	segmentOffset, segmentSize       = 0, 1
)

var errDamaged = errors.New("the ExecuTorch program is damaged or cut short")

// Read returns the data of the first method's first delegate to the given backend.
func Read(file *io.SectionReader, backend string) (data *io.SectionReader, err error) {
	errAbsent := fmt.Errorf("the ExecuTorch program has no segment for %s", backend)
	var h extendedHeader
	if binary.Read(io.NewSectionReader(file, 8, extendedSize), binary.LittleEndian, &h) != nil {
		return nil, errDamaged
	}
	if string(h.Magic[:]) != extendedMagic {
		return nil, errAbsent
	}
	size := uint64(file.Size())
	if h.ProgramSize > min(size, maxProgramSize) || h.SegmentBase > size {
		return nil, errDamaged
	}
	content := make([]byte, h.ProgramSize)
	if _, err := file.ReadAt(content, 0); err != nil {
		return nil, err
	}

	defer func() {
		if recover() != nil { // flatbuffers has no verifier for Go: a stray offset is an index out of range.
			data, err = nil, errDamaged
		}
	}()
	program := table{flatbuffers.Table{Bytes: content, Pos: flatbuffers.GetUOffsetT(content)}}
	plan := program.item(programPlans, 0)
	for i := range plan.length(planDelegates) {
		delegate := plan.item(planDelegates, i)
		reference := table{flatbuffers.Table{Bytes: content, Pos: delegate.Indirect(delegate.field(delegateData))}}
		if delegate.String(delegate.field(delegateID)) != backend ||
			reference.GetInt8Slot(entry(referenceLocation), 0) != locationSegment {
			continue
		}
		segment := program.item(programSegments, int(reference.GetUint32Slot(entry(referenceItem), 0)))
		start, length := segment.GetUint64Slot(entry(segmentOffset), 0), segment.GetUint64Slot(entry(segmentSize), 0)
		if room := size - h.SegmentBase; start > room || length > room-start {
			return nil, errDamaged
		}
		return io.NewSectionReader(file, int64(h.SegmentBase+start), int64(length)), nil
	}
	return nil, errAbsent
}

type table struct{ flatbuffers.Table }

// entry is where a table's vtable notes a field.
func entry(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) field(field int) offset { return t.Pos + offset(t.Offset(entry(field))) }

func (t table) length(field int) int {
	if t.field(field) == t.Pos {
		return 0
	}
	return min(t.VectorLen(t.field(field)-t.Pos), len(t.Bytes)/4)
}

// item is one table of a vector of tables.
func (t table) item(field, index int) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Vector(t.field(field)-t.Pos) + offset(4*index))}}
}
