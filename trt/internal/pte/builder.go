package pte

import (
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

type offset = flatbuffers.UOffsetT

// builder writes tables and vectors in one call each.
type builder struct{ *flatbuffers.Builder }

// table takes the fields in the schema's order, with nil for one that keeps its default. A union is two fields.
func (b builder) table(fields ...any) offset {
	b.StartObject(len(fields))
	for slot, field := range fields {
		switch value := field.(type) {
		case offset:
			b.PrependUOffsetTSlot(slot, value, 0)
		case int8:
			b.PrependInt8Slot(slot, value, 0)
		case uint8:
			b.PrependUint8Slot(slot, value, 0)
		case int32:
			b.PrependInt32Slot(slot, value, 0)
		case uint32:
			b.PrependUint32Slot(slot, value, 0)
		case uint64:
			b.PrependUint64Slot(slot, value, 0)
		}
	}
	return b.EndObject()
}

func (b builder) tables(items ...offset) offset { return vector(b, 4, b.PrependUOffsetT, items) }
func (b builder) int32s(items ...int32) offset  { return vector(b, 4, b.PrependInt32, items) }
func (b builder) int64s(items ...int64) offset  { return vector(b, 8, b.PrependInt64, items) }

func vector[T any](b builder, size int, prepend func(T), items []T) offset {
	b.StartVector(size, len(items), size)
	for _, item := range slices.Backward(items) {
		prepend(item)
	}
	return b.EndVector(len(items))
}
