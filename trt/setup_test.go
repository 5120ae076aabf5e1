//go:build linux

package trt

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
)

// sandbox makes an empty home and a wheel, and returns the component that pins the wheel, the wheel's path, the folder
// that setup installs into, and the only folder on PATH.
func sandbox(t *testing.T) (c []component, file, root, bin string) {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, name := range []string{"libs/libtoy.so", "libs/__init__.py", "toy.dist-info/LICENSE"} {
		_, err := archive.Create(name)
		check(t, err)
	}
	check(t, archive.Close())
	home, bin := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_DATA_HOME", "")
	t.Setenv("LOCALAPPDATA", "")
	t.Setenv("PATH", bin)
	toy := component{
		name: "Toy", folder: "toy", version: "1", library: "libtoy*", keep: []string{"libs/*.so"},
		wheels: map[string]pin{"linux/" + runtime.GOARCH: {"toy-libs", "any", fmt.Sprintf("%x", sha256.Sum256(content.Bytes())), "*/LICENSE", 100}},
	}
	return []component{toy}, write(t, filepath.Join(t.TempDir(), "toy_libs-1.whl"), content.String()),
		filepath.Join(home, ".local", "share", "torchkiln"), bin
}

// pip writes a pip that runs script with its last argument, the destination, in $dest.
func pip(t *testing.T, bin, script string) {
	write(t, filepath.Join(bin, "pip"), "#!/bin/sh\nPATH=/usr/bin:/bin\n[ $1 = --version ] && exit\nfor dest; do :; done\nmkdir $dest\n"+script)
}

func TestSetupInterruptedAndRepeated(t *testing.T) {
	toy, file, root, bin := sandbox(t)
	pip(t, bin, "echo half > $dest/part; exec sleep 60")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := setup(ctx, toy, nil, func(SetupProgress) {
		if exists(filepath.Join(root, "staging", "fetched", "part")) {
			cancel()
		}
	})
	if names := listing(t, root); !errors.Is(err, context.Canceled) || names != "setup.lock" {
		t.Fatalf("an interrupted setup gave %v and left %s", err, names)
	}

	write(t, filepath.Join(root, "staging", "ready", "left by a killed setup"), "")
	pip(t, bin, "cp "+file+" $dest")
	var last SetupProgress
	done, err := setup(t.Context(), toy, nil, func(p SetupProgress) { last = p })
	check(t, err)
	dir := filepath.Join(root, "toy-1")
	want := Installed{"Toy", "1", filepath.Join(dir, "libtoy.so"), filepath.Join(dir, "LICENSE"), false}
	if done[0] != want || last.Fraction != 1 || listing(t, dir) != "LICENSE libtoy.so" || listing(t, root) != "setup.lock toy-1" {
		t.Errorf("got %v after %v, with %s", done, last, listing(t, dir))
	}

	pip(t, bin, "exit 1")
	if done, err = setup(t.Context(), toy, nil, nil); err != nil || !done[0].Already {
		t.Errorf("a second setup gave %v, %v", done, err)
	}
}

func TestSetupRefuses(t *testing.T) {
	toy, file, root, bin := sandbox(t)
	refuses := func(wheels []string, words ...string) {
		t.Helper()
		_, err := setup(t.Context(), toy, wheels, nil)
		wantError(t, err, words...)
		if names := listing(t, root); names != "setup.lock" {
			t.Errorf("a failed setup left %s", names)
		}
	}
	refuses(nil, "neither pip nor uv", "pip download", "toy-libs==1")
	refuses([]string{"numpy-2.whl"}, "numpy-2.whl is not named as")
	refuses([]string{write(t, filepath.Join(bin, "toy_libs-1.whl"), "damaged")}, "SHA-256")
	pip(t, bin, "echo other > $dest/toy.whl")
	refuses(nil, "SHA-256")
	pip(t, bin, "echo no route; exit 1")
	refuses(nil, "no route")

	_, err := ONNXRuntimeLibrary()
	wantError(t, err, "torchkiln setup")
	if _, err = setup(t.Context(), toy, []string{file}, nil); err != nil || toy[0].installed() == "" {
		t.Errorf("a given wheel is not installed: %v", err)
	}
}
