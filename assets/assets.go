// Package assets holds the icon, the theme and the example models.
package assets

import (
	"embed"
	"os"
	"path/filepath"

	"torchkiln/internal/atomicfile"
)

// Icon is the application's icon, as PNG. It is icon.svg at 256 pixels.
//
//go:embed icon.png
var Icon []byte

// Theme is the window's colours and sizes, in Fyne's JSON form.
//
//go:embed theme.json
var Theme string

//go:embed examples/*.pt2
var examples embed.FS

// Example is a small model that comes with the application.
type Example struct {
	File  string
	About string
}

// Examples lists the example models, the simplest first.
var Examples = []Example{
	{"resnet.pt2", "A small ResNet, ready to build"},
	{"bert.pt2", "A small BERT with a dynamic batch and length"},
	{"bert_missing_buffers.pt2", "The same BERT, with buffers for you to supply"},
}

// Unpack writes the example into a folder, unless it is there already, and returns its path.
func (e Example) Unpack(folder string) (string, error) {
	data, err := examples.ReadFile("examples/" + e.File)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, e.File)
	if present, err := os.ReadFile(path); err == nil && string(present) == string(data) {
		return path, nil
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	return path, atomicfile.WriteBytes(path, data)
}
