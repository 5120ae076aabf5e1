package workbench

import (
	"slices"
	"testing"
	"time"

	"torchkiln/trt"
)

func TestRepeatedPhasesShareARowUnderTheirParent(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(1000+int64(second), 0) }
	b := &Build{Outcome: Cancelled, Started: at(0), Ended: at(10)}
	for _, phase := range []trt.Phase{
		{ID: 1, Name: "build", Steps: 3, Started: at(0)},
		{ID: 2, Parent: 1, Name: "time", Steps: 5, Started: at(1)},
		{ID: 2, Parent: 1, Name: "time", Done: 4, Steps: 5, Started: at(1), Finished: at(3)},
		{ID: 1 << 30, Name: "search", Started: at(4), Finished: at(5)},
		{ID: 3, Parent: 1, Name: "time", Done: 1, Steps: 2, Started: at(6)},
	} {
		b.phases.update(phase)
	}
	want := []Phase{
		{Name: "build", Runs: 1, Steps: 3, Elapsed: 10 * time.Second},
		{Name: "time", Depth: 1, Runs: 2, Done: 1, Steps: 2, Elapsed: 6 * time.Second},
		{Name: "search", Runs: 1, Finished: true, Elapsed: time.Second},
	}
	if got := b.Phases(); !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
