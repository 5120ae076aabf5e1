package trt

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A place is a folder that may hold TensorRT's libraries.
type place struct{ dir, origin string }

// places lists the folders to search.
func places() (all []place) {
	add := func(origin string, dirs ...string) {
		for _, dir := range dirs {
			if filepath.IsAbs(dir) {
				all = append(all, place{dir, origin})
			}
		}
	}
	system := "system"
	if exists("/etc/nv_tegra_release") {
		system = "JetPack"
	}
	if runtime.GOOS == "windows" {
		add(system, filepath.SplitList(os.Getenv("PATH"))...)
	} else {
		add(system, filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...)
		add(system, under("/usr", "lib/*-linux-gnu", "lib64", "local/lib", "local/cuda/lib64", "local/[Tt]ensor[Rr][Tt]*/lib")...)
		add(system, under("/opt", "[Tt]ensor[Rr][Tt]*/lib")...)
	}
	if dir, err := tensorRTRTX.dir(); err == nil {
		add("setup", dir)
	}
	home, _ := os.UserHomeDir()
	prefixes := slices.Concat(
		[]string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), "/usr/local", "/usr"},
		under(home, ".local", ".venv", "*conda*", "miniforge*"),
		under(os.Getenv("APPDATA"), "Python/Python3*"), under(os.Getenv("LOCALAPPDATA"), "Programs/Python/Python3*"))
	for _, prefix := range prefixes {
		add("pip", pipFolders(prefix)...)
	}
	return all
}

// pipFolders lists the folders of NVIDIA's wheels in a Python environment.
func pipFolders(prefix string) []string {
	return under(prefix, "lib/python3*/*-packages/tensorrt*_libs", "Lib/site-packages/tensorrt*_libs", "site-packages/tensorrt*_libs")
}

// under lists what matches the patterns inside dir, whose own name is taken as it is.
func under(dir string, patterns ...string) (paths []string) {
	if dir == "" {
		return nil
	}
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// libraryEnvironment lets TensorRT find the libraries that it loads by name: its own, and those of CUDA's wheels.
func libraryEnvironment(installation Installation) string {
	variable := "LD_LIBRARY_PATH"
	if runtime.GOOS == "windows" {
		variable = "PATH"
	}
	dir := filepath.Dir(installation.Library)
	dirs := slices.Concat([]string{dir}, under(filepath.Dir(dir), "nvidia/cu*/lib", "nvidia/cu*/bin"),
		filepath.SplitList(os.Getenv(variable)))
	if installation.Origin == "system" || installation.Origin == "JetPack" {
		dirs = append(dirs[1:], dir) // A system folder must not hide what the user has put before it.
	}
	return variable + "=" + strings.Join(dirs, string(filepath.ListSeparator))
}
