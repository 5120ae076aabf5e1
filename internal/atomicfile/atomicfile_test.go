//go:build linux

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func text(s string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, writeErr := io.WriteString(w, s)
		return errors.Join(err, writeErr)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mode(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info.Mode()
}

func TestWholeOrNotAtAll(t *testing.T) {
	for name, write := range map[string]func(string, func(io.Writer) error) error{"nameless": Write, "renamed": replaceByRename} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path, plain := filepath.Join(dir, "out"), filepath.Join(t.TempDir(), "plain")
			must(t, write(path, text("first", nil)))
			must(t, os.WriteFile(plain, nil, 0o666))
			if got, want := mode(t, path), mode(t, plain); got != want {
				t.Errorf("a new file has mode %v, want %v", got, want)
			}

			must(t, os.Chmod(path, 0o640))
			must(t, write(path, text("second", nil)))
			if err := write(path, text("half", io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
				t.Errorf("got %v, want the error of fill", err)
			}
			content, _ := os.ReadFile(path)
			entries, _ := os.ReadDir(dir)
			if string(content) != "second" || len(entries) != 1 || mode(t, path) != 0o640 {
				t.Errorf("left %q with mode %v in %v", content, mode(t, path), entries)
			}
		})
	}
}

func TestFollowsALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	must(t, os.WriteFile(target, []byte("old"), 0o666))
	must(t, os.Symlink(target, link))
	must(t, Write(link, text("new", nil)))
	if content, _ := os.ReadFile(target); string(content) != "new" {
		t.Errorf("the target holds %q", content)
	}
}

func TestErrorsNameTheFile(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "absent", "out")} {
		if err := Write(path, text("", nil)); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") {
			t.Errorf("writing %s: %v", path, err)
		}
	}
}
