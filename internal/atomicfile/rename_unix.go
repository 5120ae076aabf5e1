//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/google/renameio/v2"
)

func replaceByRename(path string, fill func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}
