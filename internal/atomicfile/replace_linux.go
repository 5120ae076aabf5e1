package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// replace fills a file that has no name until it is complete, so that even a killed process leaves nothing behind.
func replace(path string, fill func(io.Writer) error) (err error) {
	dir := filepath.Dir(path)
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o666)
	if err != nil {
		return replaceByRename(path, fill) // Network and FAT file systems have no nameless files.
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if old, err := os.Stat(path); err == nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	// A link cannot replace a file, so it is made beside the target.
	self, link := fmt.Sprintf("/proc/self/fd/%d", file.Fd()), filepath.Join(dir, "."+rand.Text())
	if err := unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, link, unix.AT_SYMLINK_FOLLOW); err != nil {
		return err
	}
	if err := unix.Rename(link, path); err != nil {
		return errors.Join(err, os.Remove(link))
	}
	return nil
}
