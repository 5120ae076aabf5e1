// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path with what fill writes, and follows a symbolic link at path. If fill or the disk
// fails, an older file stays as it was and no temporary file is left. The writer is not buffered.
func Write(path string, fill func(io.Writer) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is a folder or a device, not a file", path)
	}
	var fillErr error
	err := replace(target, func(w io.Writer) error {
		fillErr = fill(named{w, path})
		return fillErr
	})
	if fillErr != nil {
		return fillErr
	}
	return explain(path, err)
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// named reports a failed write under the file's final name.
type named struct {
	file io.Writer
	path string
}

func (n named) Write(p []byte) (int, error) {
	count, err := n.file.Write(p)
	return count, explain(n.path, err)
}

// explain words err without the temporary file's name, which means nothing to the user.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
