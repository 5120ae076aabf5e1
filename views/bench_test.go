package views

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkFirstPicture starts the real window on each file of TORCHKILN_BENCH_MODELS, and reports the least time until
// the graph is on the screen, and its ratio to the first file's. It watches for the minimap, which small graphs lack.
func BenchmarkFirstPicture(b *testing.B) {
	var peer time.Duration
	for i, model := range filepath.SplitList(os.Getenv("TORCHKILN_BENCH_MODELS")) {
		b.Run(filepath.Join(filepath.Base(filepath.Dir(model)), filepath.Base(model)), func(b *testing.B) {
			s := newScreen(b)
			s.env = append(s.env, windowVariable+"=1", modelVariable+"="+model)
			var times []time.Duration
			for b.Loop() {
				window, start := exec.Command(os.Args[0]), time.Now()
				exited := s.start(window)
				for !s.showsMinimap() {
					if time.Since(start) > patience {
						b.Fatalf("no minimap appeared; the active window is %q", s.title())
					}
				}
				times = append(times, time.Since(start))
				s.signal(window, "KILL")
				<-exited
			}
			if i == 0 {
				peer = slices.Min(times)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Min(times).Seconds()*1000, "first-ms")
			b.ReportMetric(float64(slices.Min(times))/float64(peer), "first-ratio")
		})
	}
}

func (s *screen) showsMinimap() bool {
	const corner = "60x60+820+130"
	time.Sleep(20 * time.Millisecond)
	if !strings.Contains(s.title(), "(ready)") {
		return false
	}
	colours, _ := strconv.Atoi(s.output("import", "-window", s.xdotool("getactivewindow"), "-crop", corner, "-format", "%k", "info:"))
	return colours > 4
}
