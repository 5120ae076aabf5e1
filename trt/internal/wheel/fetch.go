package wheel

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// python is the release that wheels are chosen for. It pins the file: the libraries themselves need no Python.
const python = "3.11"

// pips are the ways to call the user's pip, whose mirror and proxy settings then hold.
var pips = [][]string{{"pip"}, {"pip3"}, {"python3", "-m", "pip"}, {"python", "-m", "pip"}, {"py", "-m", "pip"}}

func (w Wheel) download() []string {
	return []string{
		"download", "--no-deps", "--only-binary=:all:", "--python-version=" + python, "--platform=" + w.Platform,
		w.Package + "==" + w.Version,
	}
}

func (w Wheel) command() string { return "pip " + strings.Join(w.download(), " ") }

// fetch returns the wheel's file if pip fetched it, or its content if uv did, which unpacks it and checks its hash.
func (w Wheel) fetch(ctx context.Context, staging string) (file string, content fs.FS, err error) {
	into := filepath.Join(staging, "fetched")
	for _, pip := range pips {
		if run(ctx, staging, slices.Concat(pip, []string{"--version"})) != nil {
			continue
		}
		if err := run(ctx, staging, slices.Concat(pip, w.download(), []string{"--no-cache-dir", "--quiet", "--dest", into})); err != nil {
			return "", nil, w.fetchError(err)
		}
		entries, err := os.ReadDir(into)
		if err != nil || len(entries) != 1 {
			return "", nil, w.fetchError(fmt.Errorf("%s fetched no wheel", pip[0]))
		}
		return filepath.Join(into, entries[0].Name()), nil, nil
	}
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	if _, err := exec.LookPath("uv"); err != nil {
		return "", nil, w.fetchError(fmt.Errorf("neither pip nor uv is installed (Debian and Ubuntu have %q)", "python3-pip"))
	}
	requirements := filepath.Join(staging, "requirements.txt")
	if err := os.WriteFile(requirements, fmt.Appendf(nil, "%s==%s --hash=sha256:%s\n", w.Package, w.Version, w.SHA256), 0o666); err != nil {
		return "", nil, err
	}
	if err := run(ctx, staging, []string{
		"uv", "pip", "install", "--quiet", "--no-cache", "--no-deps", "--only-binary=:all:", "--require-hashes",
		"--python-version=" + python, "--target", into, "--requirements", requirements,
	}); err != nil {
		return "", nil, w.fetchError(err)
	}
	return "", os.DirFS(into), nil
}

func (w Wheel) fetchError(cause error) error {
	return fmt.Errorf("cannot fetch %s: %w\nYou can fetch it elsewhere with `%s`, and give that file to `torchkiln setup`",
		w.Package, cause, w.command())
}

// run runs a command whose temporary files go into staging.
func run(ctx context.Context, staging string, args []string) error {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Env = append(os.Environ(), "TMPDIR="+staging)
	command.WaitDelay = 200 * time.Millisecond
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, strings.TrimSpace(string(output)))
	}
	return nil
}
