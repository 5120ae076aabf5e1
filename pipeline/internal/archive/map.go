package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/edsrzf/mmap-go"

	"torchkiln/pipeline/tensor"
)

// A mapping owns the memory of a mapped file, which is released when no storage refers to it any more.
type mapping struct{ file *os.File }

// Map maps a whole file, read-only.
func Map(path string) (*tensor.Storage, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot open %s: %w", path, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is a folder or a device, not a file", path)
	case info.Size() == 0:
		return &tensor.Storage{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	memory, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot map %s: %w", path, err), file.Close())
	}
	owner := &mapping{file}
	runtime.AddCleanup(owner, func(memory mmap.MMap) { _ = memory.Unmap() }, memory)
	return &tensor.Storage{Bytes: memory, Path: absolute, Owner: owner}, nil
}

// Part returns some of a storage's bytes as a storage.
func Part(whole *tensor.Storage, at, size int64) (*tensor.Storage, error) {
	if at < 0 || size < 0 || size > int64(len(whole.Bytes))-at {
		return nil, ErrDamaged
	}
	return &tensor.Storage{Bytes: whole.Bytes[at : at+size], Path: whole.Path, At: whole.At + at, Owner: whole.Owner}, nil
}

// reader reads a mapped storage through its file, so that looking at headers makes no weights resident.
func reader(storage *tensor.Storage) io.ReaderAt {
	if owner, ok := storage.Owner.(*mapping); ok {
		return io.NewSectionReader(owner.file, storage.At, int64(len(storage.Bytes)))
	}
	return bytes.NewReader(storage.Bytes)
}
