package commands

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"torchkiln/pipeline/program"
)

// harmless writes control characters as escapes, which JSON accepts too, so that text from a model cannot drive the
// terminal. It lets line ends and tabs pass.
type harmless struct{ io.Writer }

func (h harmless) Write(text []byte) (int, error) {
	var safe bytes.Buffer
	for _, r := range string(text) {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	if _, err := safe.WriteTo(h.Writer); err != nil {
		return 0, err
	}
	return len(text), nil
}

// oneLine keeps a name from starting a line or a column of its own.
var oneLine = strings.NewReplacer("\n", `\n`, "\t", `\t`, "\v", `\v`, "\f", `\f`).Replace

// console prints results to standard output, and warnings and progress to standard error: as a bar on a terminal,
// and as one line a task elsewhere.
type console struct {
	out      io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	task     string
	started  time.Time
}

func newConsole() *console {
	terminal := term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
	return &console{out: harmless{os.Stdout}, terminal: terminal, started: time.Now()}
}

// printf prints one line of the result.
func (c *console) printf(format string, args ...any) {
	c.clearBar()
	fmt.Fprintf(c.out, format+"\n", args...)
}

// notef prints one line that is not part of the result.
func (c *console) notef(format string, args ...any) {
	c.clearBar()
	fmt.Fprintf(harmless{os.Stderr}, format+"\n", args...)
}

func (c *console) warn(warnings ...program.Problem) {
	if len(warnings) > 0 {
		c.notef("warning: %v", program.Problems(warnings))
	}
}

// table prints rows in columns, under a title unless that is empty. It prints nothing for no rows.
func (c *console) table(title string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	c.clearBar()
	if title != "" {
		c.printf("\n%s", title)
	}
	columns := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		var line string
		for _, cell := range row {
			line += "\t" + oneLine(strings.ToValidUTF8(cell, "?"))
		}
		fmt.Fprintln(columns, strings.TrimRight(line, "\t"))
	}
	_ = columns.Flush()
}

// progress shows how far a task is.
func (c *console) progress(task string, done, total int) {
	c.show(task, "", done, total)
}

// show is progress with a detail, which only a terminal shows.
func (c *console) show(task, detail string, done, total int) {
	if !c.terminal {
		if task != c.task {
			c.notef("%s", task)
		}
		c.task = task
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(16),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionUseANSICodes(true))
	}
	var text strings.Builder
	fmt.Fprintf(harmless{&text}, "%s  %s%s", time.Since(c.started).Round(time.Second), oneLine(task), oneLine(detail))
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	c.bar.Describe(fmt.Sprintf("%.*s", max(width-barWidth, 20), text.String())) // a line that wraps cannot be redrawn
	// A full bar would end it, and a finished task is followed by others.
	_ = c.bar.Set(min(done*barSteps/max(total, 1), barSteps-1))
}

const (
	barSteps = 1000
	barWidth = 28 // columns, with the percentage
)

func (c *console) clearBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}
