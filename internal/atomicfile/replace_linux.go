package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// flushing sends what is written on its way to the disk, so that the final sync has little left to wait for.
type flushing struct {
	file             *os.File
	written, flushed int64
}

const flushBytes = 8 << 20

func (f *flushing) Write(p []byte) (count int, err error) {
	for chunk := range slices.Chunk(p, flushBytes) {
		n, err := f.file.Write(chunk)
		count, f.written = count+n, f.written+int64(n)
		if err != nil {
			return count, err
		}
		if f.written-f.flushed >= flushBytes {
			_ = unix.SyncFileRange(int(f.file.Fd()), f.flushed, f.written-f.flushed, unix.SYNC_FILE_RANGE_WRITE) // only a hint
			f.flushed = f.written
		}
	}
	return count, nil
}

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
	if err := fill(&flushing{file: file}); err != nil {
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
