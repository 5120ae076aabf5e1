// Package blob writes and reads TR01, the wrapping of an engine that ExecuTorch's TensorRT backend loads.
package blob

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Magic begins a blob.
const Magic = "TR01"

const (
	headerSize  = 32
	alignment   = 16
	maxMetadata = 16 << 20
)

type header struct {
	Magic                                      [4]byte
	MetadataOffset, MetadataSize, EngineOffset uint32
	EngineSize                                 uint64
	Reserved                                   [8]byte
}

// Metadata describes the engine. The backend's parser depends on the order of the fields.
type Metadata struct {
	Bindings           []Binding `json:"io_bindings"`
	HardwareCompatible bool      `json:"hardware_compatible"`
	Device             int       `json:"device_id"`
}

// Binding is an input or output.
type Binding struct {
	Name  string  `json:"name"`
	Type  string  `json:"dtype"`
	Shape []int64 `json:"shape"`
	Input bool    `json:"is_input"`
}

// Head returns all that comes before the engine's bytes.
func Head(metadata Metadata, engineSize int64) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(metadata); err != nil {
		return nil, err
	}
	text := bytes.TrimSpace(buffer.Bytes())
	head := make([]byte, (headerSize+len(text)+alignment-1)&^(alignment-1))
	copy(head[headerSize:], text)
	_, err := binary.Encode(head, binary.LittleEndian,
		header{[4]byte([]byte(Magic)), headerSize, uint32(len(text)), uint32(len(head)), uint64(engineSize), [8]byte{1}})
	return head, err
}

// Read returns a blob's metadata and its engine.
func Read(file *io.SectionReader) (Metadata, *io.SectionReader, error) {
	var h header
	if binary.Read(io.NewSectionReader(file, 0, headerSize), binary.LittleEndian, &h) != nil {
		return Metadata{}, nil, errors.New("the blob is cut short")
	}
	switch size := uint64(file.Size()); {
	case string(h.Magic[:]) != Magic:
		return Metadata{}, nil, fmt.Errorf("the blob begins with %q, not with %s", h.Magic[:], Magic)
	case h.MetadataOffset < headerSize, h.MetadataSize > maxMetadata,
		uint64(h.MetadataOffset)+uint64(h.MetadataSize) > uint64(h.EngineOffset):
		return Metadata{}, nil, errors.New("the blob's header is damaged")
	case h.EngineSize > size, uint64(h.EngineOffset) > size-h.EngineSize:
		return Metadata{}, nil, errors.New("the blob is cut short")
	}
	var metadata Metadata
	text := io.NewSectionReader(file, int64(h.MetadataOffset), int64(h.MetadataSize))
	if err := json.NewDecoder(text).Decode(&metadata); err != nil {
		return Metadata{}, nil, fmt.Errorf("the blob's metadata is damaged: %w", err)
	}
	return metadata, io.NewSectionReader(file, int64(h.EngineOffset), int64(h.EngineSize)), nil
}
