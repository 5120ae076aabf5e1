package atomicfile

import (
	"io"

	"github.com/natefinch/atomic"
)

func replaceByRename(path string, fill func(io.Writer) error) error {
	return atomic.WriteFile(path, filler(fill))
}

// filler is a reader for io.Copy alone, which prefers WriteTo to Read.
type filler func(io.Writer) error

func (f filler) WriteTo(w io.Writer) (int64, error) { return 0, f(w) }
func (f filler) Read([]byte) (int, error)           { return 0, io.ErrNoProgress }
