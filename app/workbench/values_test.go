package workbench

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"torchkiln/pipeline/tensor"
)

func counting(dtype tensor.DType, shape ...int64) *tensor.Tensor {
	values := make([]int64, tensor.Count(shape))
	for i := range values {
		values[i] = int64(i)
	}
	return tensor.Of(dtype, shape, values)
}

func TestStatisticsOfATransposedRamp(t *testing.T) {
	const n = 480 * 301 // more than two chunks
	s, err := Measure(t.Context(), counting(tensor.Float32, 480, 301).Permute(1, 0))
	if err != nil || s.Min != 0 || s.Max != n-1 || s.Mean != (n-1)/2.0 || s.Zeros != 1 || s.Finite != n {
		t.Fatalf("got %+v, %v", s, err)
	}
	if uniform := math.Sqrt((n*n - 1) / 12.0); math.Abs(s.Deviation/uniform-1) > 1e-9 {
		t.Errorf("the deviation is %v, want %v", s.Deviation, uniform)
	}
	if low, high := slices.Min(s.Histogram), slices.Max(s.Histogram); low < n/histogramBins-1 || high > n/histogramBins+1 {
		t.Errorf("the histogram of a ramp is not flat: %v", s.Histogram)
	}
}

func TestStatisticsOfAwkwardValues(t *testing.T) {
	for _, c := range []struct {
		values            []float64
		finite, notFinite int64
	}{
		{nil, 0, 0},
		{[]float64{math.NaN(), math.Inf(-1)}, 0, 2},
		{[]float64{3, 3, math.Inf(1)}, 2, 1},
		{[]float64{-math.MaxFloat64, math.MaxFloat64}, 2, 0},
		{[]float64{0, math.SmallestNonzeroFloat64}, 2, 0},
	} {
		s, err := Measure(t.Context(), tensor.Of(tensor.Float64, []int64{int64(len(c.values))}, c.values))
		var counted int64
		for _, count := range s.Histogram {
			counted += count
		}
		if err != nil || s.Finite != c.finite || counted != c.finite || s.NotFinite != c.notFinite {
			t.Errorf("%v: got %+v, %v", c.values, s, err)
		}
	}
}

func TestMeasuringCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Measure(ctx, counting(tensor.Int8, 4)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestASheetReadsOnlyWhatIsAskedFor(t *testing.T) {
	th := newThread(t)
	huge := counting(tensor.Int64, 1<<10).Expand([]int64{1 << 24, 1 << 10}) // 128 GiB, if it were copied
	sheet := NewSheet(huge, th.post)
	cell, _ := sheet.Cell(1<<24-1, 777)
	th.until(func() bool { return sheet.Text(cell) != "" })
	if got := sheet.Text(cell); got != "777" || !slices.Equal(sheet.Index(cell), []int64{1<<24 - 1, 777}) {
		t.Errorf("the cell at %v holds %s", sheet.Index(cell), got)
	}
}

func TestTheLayoutOfASheet(t *testing.T) {
	for _, c := range []struct {
		shape         []int64
		rows, columns int
	}{{nil, 1, 1}, {[]int64{0, 3, 4}, 0, 1}, {[]int64{3}, 1, 3}, {[]int64{1, 20}, 3, 8}, {[]int64{1, 4, 3, 2}, 4, 6}} {
		if sheet := NewSheet(counting(tensor.Int8, c.shape...), nil); sheet.Rows != c.rows || sheet.Columns != c.columns {
			t.Errorf("%v has %d rows of %d", c.shape, sheet.Rows, sheet.Columns)
		}
	}
}

func TestEditsLandInRowMajorOrderAndLeaveTheOriginal(t *testing.T) {
	original := counting(tensor.Int64, 2, 3).Permute(1, 0)
	sheet := NewSheet(original, nil)
	if err := sheet.Set(1, " 9007199254740993 "); err != nil { // no float64 holds it
		t.Fatal(err)
	}
	if got := tensor.Elements[int64](sheet.result()()); !slices.Equal(got, []int64{0, 9007199254740993, 1, 4, 2, 5}) {
		t.Errorf("got %v", got)
	}
	if got := tensor.Elements[int64](original); !slices.Equal(got, []int64{0, 3, 1, 4, 2, 5}) {
		t.Errorf("the original became %v", got)
	}
}

func TestASheetRefusesWhatTheTypeCannotHold(t *testing.T) {
	for dtype, texts := range map[tensor.DType][]string{
		tensor.Uint8: {"256", "-1", "1.5", ""}, tensor.Float16: {"1e5", "one"}, tensor.Float32: {"1e999"}, tensor.Bool: {"2"},
	} {
		sheet := NewSheet(counting(dtype, 1), nil)
		for _, text := range texts {
			if sheet.Set(0, text) == nil || sheet.Edited(0) {
				t.Errorf("%s took %q", dtype, text)
			}
		}
	}
}
