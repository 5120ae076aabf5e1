// Package datadir locates the folder in which Torchkiln keeps a user's data.
package datadir

import (
	"os"
	"path/filepath"
)

// Path returns the folder, which may not exist yet.
func Path() (string, error) {
	for _, variable := range []string{"XDG_DATA_HOME", "LOCALAPPDATA"} {
		if dir := os.Getenv(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "torchkiln"), nil
		}
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", "torchkiln"), err
}
