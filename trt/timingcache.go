package trt

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"torchkiln/internal/atomicfile"
	"torchkiln/trt/internal/nvinfer"
)

// useTimingCache gives the builder the cache at path, and returns a function that saves it after the build. A cache
// only saves time, so every trouble with it is a warning.
func (s *server) useTimingCache(config *nvinfer.Config, path string) (save func()) {
	nothing := func() {}
	if path == "" {
		return nothing
	}
	if s.installation.Family == RTX {
		s.warn("%s does not honour the setting for the timing cache: it measures nothing while it builds", RTX)
		return nothing
	}
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.warn("the timing cache is not used: %v", err)
		return nothing
	}
	var taken bool
	if s.quietly(func() { taken = config.SetTimingCache(saved) }); !taken {
		// It may be a file that the user still needs, named by mistake.
		s.warn("the timing cache is not used: %s is damaged, or from another release or GPU; delete it to start anew", path)
		return nothing
	}
	return func() {
		err := errors.New("TensorRT did not hand it over")
		if cache := config.TimingCache(); cache != nil {
			err = s.link.Tidily(func(context.Context) error { return atomicfile.WriteBytes(path, cache.Bytes) })
		}
		if err != nil {
			s.warn("the timing cache is not saved: %v", err)
		}
	}
}
