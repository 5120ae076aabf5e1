// Package wheel installs the native libraries of a pinned Python wheel into a folder.
package wheel

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Wheel is one exact file of a release.
type Wheel struct {
	Package, Version string
	Platform         string // the wheel's platform tag
	SHA256           string
	// Keep has the patterns of the files to install. They all go into one folder, under their last names.
	Keep []string
}

// Matches tells whether a file is named as a wheel of this package is.
func (w Wheel) Matches(file string) bool {
	return strings.HasPrefix(filepath.Base(file), strings.ReplaceAll(w.Package, "-", "_")+"-")
}

// Install makes the folder dir, which appears complete or not at all. The wheel is read from file, or fetched if file
// is empty. staging is a folder beside dir, which Install empties before and removes after its work.
func (w Wheel) Install(ctx context.Context, file, staging, dir string) (err error) {
	ready := filepath.Join(staging, "ready")
	if err := errors.Join(os.RemoveAll(staging), os.MkdirAll(ready, 0o777)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()

	var content fs.FS
	if file == "" {
		if file, content, err = w.fetch(ctx, staging); err != nil {
			return err
		}
	}
	if content == nil {
		if err := w.verify(file); err != nil {
			return err
		}
		archive, err := zip.OpenReader(file)
		if err != nil {
			return err
		}
		defer func() { _ = archive.Close() }()
		content = archive
	}
	for _, pattern := range w.Keep {
		names, _ := fs.Glob(content, pattern)
		if len(names) == 0 {
			return fmt.Errorf("%s holds no %s", w.Package, pattern)
		}
		for _, name := range names {
			if err := errors.Join(extract(content, name, ready), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return errors.Join(os.RemoveAll(dir), os.Rename(ready, dir))
}

func (w Wheel) verify(file string) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, source); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != w.SHA256 {
		return fmt.Errorf("%s has SHA-256 %s, not %s: it is damaged, or not the wheel that `%s` fetches",
			filepath.Base(file), sum, w.SHA256, w.command())
	}
	return nil
}

func extract(content fs.FS, name, dir string) error {
	source, err := content.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.Create(filepath.Join(dir, path.Base(name)))
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
