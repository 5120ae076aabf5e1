package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"torchkiln/internal/atomicfile"
)

var generator = regexp.MustCompile(`^\s*(zeros|ones|arange|fill)\s*(:|$)`)

func wholePath(text string, change func(string) string) string {
	if text == "" {
		return ""
	}
	return change(text)
}

func bufferPath(text string, change func(string) string) string {
	name, value, _ := strings.Cut(text, "=")
	if generator.MatchString(value) {
		return text
	}
	if value = wholePath(value, change); generator.MatchString(value) {
		value = "./" + value
	}
	return name + "=" + value
}

// mapPaths returns the job with change applied to each of its paths.
func (j Job) mapPaths(change func(string) string) (Job, error) {
	j.Model = wholePath(j.Model, change)
	for _, flag := range flags {
		if flag.mapPath == nil {
			continue
		}
		texts := j.Get(flag.Name)
		for i, text := range texts {
			texts[i] = flag.mapPath(text, change)
		}
		if err := j.Set(flag.Name, texts...); err != nil {
			return j, err
		}
	}
	return j, nil
}

// realPath makes a path absolute and follows the links among its folders, so that .. means what it says.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return path
}

// CheckOutput returns an error if a file cannot be written at path, or would replace one that the job reads.
// It changes nothing, so call it before the work.
func (j Job) CheckOutput(path string) error {
	if output, err := os.Stat(path); err == nil {
		var overwritten string
		_, _ = j.mapPaths(func(read string) string {
			if input, err := os.Stat(read); err == nil && os.SameFile(input, output) {
				overwritten = read
			}
			return read
		})
		if overwritten != "" {
			return fmt.Errorf("writing %s would overwrite %s, which is being read; choose another name", path, overwritten)
		}
	}
	trial := errors.New("only a trial")
	if err := atomicfile.Write(path, func(io.Writer) error { return trial }); !errors.Is(err, trial) {
		return fmt.Errorf("%w; choose another place", err)
	}
	return nil
}
