//go:build linux

package trt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// waitUntilGone fails if a worker's process or folder stays.
func waitUntilGone(t *testing.T, pid int, dir string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if (err != nil || strings.Contains(string(status), "zombie")) && !exists(dir) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("process %d or folder %s is left", pid, dir)
		}
	}
}

func TestWorkerEndsDuringASilentBuild(t *testing.T) {
	signal := func(s syscall.Signal) func(*Worker, context.CancelFunc) {
		return func(w *Worker, _ context.CancelFunc) { check(t, syscall.Kill(w.process.Pid(), s)) }
	}
	for message, end := range map[string]func(*Worker, context.CancelFunc){
		"context canceled":    func(_ *Worker, cancel context.CancelFunc) { cancel() },
		"has been closed":     func(w *Worker, _ context.CancelFunc) { go w.Close() },
		"ran out of memory":   signal(syscall.SIGKILL),
		"stopped by a signal": signal(syscall.SIGTERM),
	} {
		installation, _ := recorder(t, releases[RTX])
		t.Setenv("RECORDER_BUILD", "silent")
		w := start(t, installation, 0)
		ctx, cancel := context.WithCancel(t.Context())
		var once sync.Once
		_, err := w.Build(ctx, linear().request(t, w), Observer{Usage: func(u Usage) {
			if u.Memory > 0 {
				once.Do(func() { end(w, cancel) })
			}
		}})
		cancel()
		wantError(t, err, message)
		waitUntilGone(t, w.process.Pid(), w.Dir())
	}
}

func TestCrash(t *testing.T) {
	installation, _ := recorder(t, releases[RTX])
	t.Setenv("RECORDER_BUILD", "crash")
	w := start(t, installation, 0)
	_, err := w.Build(t.Context(), linear().request(t, w), Observer{})
	wantError(t, err, "TensorRT crashed", "segmentation")
	waitUntilGone(t, w.process.Pid(), w.Dir())
}

const doomedVariable = "TEST_BUILDS_UNTIL_KILLED"

// buildUntilKilled is the life of the process that TestParentKilled starts.
func buildUntilKilled() {
	if os.Getenv(doomedVariable) == "" {
		return
	}
	installation, _ := Find(os.Getenv(doomedVariable))
	w, _ := Start(installation, 0)
	_ = os.WriteFile(filepath.Join(w.Dir(), "model.onnx"), nil, 0o666)
	_, _ = w.Build(context.Background(), Request{Settings: DefaultSettings()}, Observer{
		Log: func(LogLine) { fmt.Println(w.process.Pid(), w.Dir()) },
	})
	os.Exit(1)
}

func TestParentKilled(t *testing.T) {
	installation, _ := recorder(t, releases[RTX])
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), doomedVariable+"="+installation.Library, "RECORDER_BUILD=silent")
	parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := parent.StdoutPipe()
	check(t, err)
	check(t, parent.Start())
	var pid int
	var dir string
	_, err = fmt.Fscan(output, &pid, &dir)
	check(t, err)
	wantText(t, listing(t, dir), "model.onnx")

	check(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL)) // the whole group, as a shell or a CI runner does
	wantError(t, parent.Wait(), "killed")
	waitUntilGone(t, pid, dir)
}

func buildLinear(t *testing.T) *Engine {
	t.Helper()
	w := startRTX(t)
	engine, err := w.Build(t.Context(), linear().request(t, w), Observer{})
	check(t, err)
	return engine
}

func TestFailedExportKeepsTheOlderFile(t *testing.T) {
	engine, dir := buildLinear(t), t.TempDir()
	path := write(t, filepath.Join(dir, "m.engine"), "older")
	untouched := func() {
		t.Helper()
		if names := listing(t, dir); names != "m.engine" || read(t, path) != "older" {
			t.Errorf("the folder holds %s", names)
		}
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := engine.Export(cancelled, path); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled export gave %v", err)
	}
	untouched()

	// A limit on the size of files stands in for a full disk.
	pid, room := engine.worker.process.Pid(), unix.Rlimit{}
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &room))
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1000, Max: room.Max}, nil))
	wantError(t, engine.Export(t.Context(), path), "cannot write "+path, "too large")
	untouched()
	check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &room, nil))

	if os.Getuid() != 0 { // Nothing is read-only to root.
		check(t, os.Chmod(dir, 0o555))
		wantError(t, engine.Export(t.Context(), path), "permission denied")
		check(t, os.Chmod(dir, 0o755))
		untouched()
	}
	absent := filepath.Join(dir, "absent", "m.engine")
	wantError(t, engine.Export(t.Context(), absent), "cannot write "+absent+": no such")

	check(t, engine.Export(t.Context(), path))
	if size := int64(len(read(t, path))); size != engine.Size {
		t.Errorf("the export that followed has %d of %d bytes", size, engine.Size)
	}
}

func TestTwoBuildsToOneOutput(t *testing.T) {
	installation, _ := recorder(t, releases[TensorRT11])
	other, err := start(t, installation, 0).Build(t.Context(), Request{Settings: DefaultSettings()}, Observer{})
	check(t, err)
	engines, dir := []*Engine{buildLinear(t), other}, t.TempDir()
	path := filepath.Join(dir, "m.blob")
	for range 5 {
		var exports sync.WaitGroup
		for _, engine := range engines {
			exports.Go(func() {
				if err := engine.Export(t.Context(), path); err != nil {
					t.Error(err)
				}
			})
		}
		exports.Wait()
		d, err := Describe(path)
		check(t, err)
		if names := listing(t, dir); d.Record == nil || names != "m.blob m.blob.json" {
			t.Fatalf("the folder holds %s, described as %+v", names, d)
		}
	}
}
