// Torchkiln turns a PyTorch model into a TensorRT engine, in a window or on the command line.
package main

import (
	_ "embed"
	"log"
	"os"

	"github.com/pelletier/go-toml/v2"

	"torchkiln/app/commands"
	"torchkiln/trt"
)

//go:embed FyneApp.toml
var manifestText []byte

type details struct{ Name, ID, Version string }

func main() {
	trt.RunWorker()

	var manifest struct{ Details details }
	if err := toml.Unmarshal(manifestText, &manifest); err != nil {
		log.Fatal(err)
	}
	os.Exit(commands.Main(manifest.Details.Version, window(manifest.Details)))
}
