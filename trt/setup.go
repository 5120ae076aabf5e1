package trt

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"torchkiln/internal/datadir"
)

// Installed is a library that [Setup] has put in place.
type Installed struct {
	Name, Version string
	// Library and Licence are paths. Point the user to the licence: using the library accepts it.
	Library, Licence string
	// Already is true if it was there before.
	Already bool
}

// SetupProgress says how far one library's installation is.
type SetupProgress struct {
	Name string
	// Fraction is an estimate. It begins at 0, and is 1 only once the library is in place.
	Fraction float64
}

// Setup installs TensorRT-RTX and ONNX Runtime for this user, and checks their hashes. It takes each from one of the
// given wheel files, or else fetches it through the user's pip or uv. It is safe to interrupt, to repeat, and to run
// twice at once. report may be nil. With an error come the libraries that are in place all the same.
func Setup(ctx context.Context, wheels []string, report func(SetupProgress)) ([]Installed, error) {
	return setup(ctx, []component{tensorRTRTX, onnxRuntime}, wheels, report)
}

func setup(ctx context.Context, components []component, wheels []string, report func(SetupProgress)) ([]Installed, error) {
	given, err := assignWheels(components, wheels)
	if err != nil {
		return nil, err
	}
	root, err := datadir.Path()
	if err == nil {
		err = os.MkdirAll(root, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("no folder to install into; set XDG_DATA_HOME to one: %w", err)
	}
	lock := flock.New(filepath.Join(root, "setup.lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()

	var done []Installed
	for i, c := range components {
		already := c.installed() != ""
		if !already {
			progress := func(fraction float64) {
				if report != nil {
					report(SetupProgress{c.name, fraction})
				}
			}
			if err := c.install(ctx, given[i], progress); err != nil {
				return done, cmp.Or(ctx.Err(), err)
			}
		}
		library := c.installed()
		licence := cmp.Or(under(filepath.Dir(library), "LICENSE*")...)
		done = append(done, Installed{c.name, c.version, library, licence, already})
	}
	return done, nil
}

// assignWheels returns each component's file among those that the user gave, or nothing.
func assignWheels(components []component, files []string) ([]string, error) {
	given := make([]string, len(components))
	for _, file := range files {
		i := slices.IndexFunc(components, func(c component) bool {
			w, _, err := c.wheel()
			return err == nil && w.Matches(file)
		})
		if i < 0 {
			return nil, fmt.Errorf("%s is not named as a wheel of TensorRT-RTX's libraries or of ONNX Runtime for this system", file)
		}
		given[i] = file
	}
	return given, nil
}

// install takes the growth of the staging folder for its progress, which holds for every release of pip and uv.
func (c component) install(ctx context.Context, file string, progress func(float64)) error {
	w, size, err := c.wheel()
	dir, dirErr := c.dir()
	if err := cmp.Or(err, dirErr); err != nil {
		return err
	}
	staging := filepath.Join(filepath.Dir(dir), "staging")
	finished := make(chan error)
	go func() { finished <- w.Install(ctx, file, staging, dir) }()
	for fraction := 0.0; ; {
		progress(fraction)
		select {
		case <-time.After(200 * time.Millisecond):
			fraction = max(fraction, min(float64(sizeOf(staging))/float64(size), 0.99))
		case err := <-finished:
			if err == nil {
				progress(1)
			}
			return err
		}
	}
}

// sizeOf adds up the files under dir, which may be changing.
func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
