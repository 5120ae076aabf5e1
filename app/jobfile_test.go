package app

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestJobMovesWithItsFolder(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	desktop, jetson := filepath.Join(root, "desktop"), filepath.Join(root, "jetson")
	must(t, os.MkdirAll(filepath.Join(desktop, "jobs"), 0o777))
	for _, name := range []string{"job.toml", "jobs/job.toml"} {
		must(t, fullJob(t, desktop).Save(filepath.Join(desktop, name)))
	}
	must(t, os.Rename(desktop, jetson))
	must(t, os.Symlink(filepath.Join(jetson, "jobs"), filepath.Join(root, "shortcut")))

	for _, name := range []string{"jetson/job.toml", "jetson/jobs/job.toml", "shortcut/job.toml"} {
		got, err := LoadJob(filepath.Join(root, name))
		must(t, err)
		if want := fullJob(t, jetson); !got.Equal(want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestJobAsWindowsSavesIt(t *testing.T) {
	want := fullJob(t, "folder")
	var plain bytes.Buffer
	must(t, want.encode(&plain))
	crlf := strings.ReplaceAll(plain.String(), "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	for name, text := range map[string]string{"CRLF": crlf, "byte order mark": "\ufeff" + crlf, "UTF-16": utf16} {
		if got, err := decodeJob(strings.NewReader(text)); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadJobs(t *testing.T) {
	const head = "torchkiln-job = 1\n"
	for text, words := range map[string][]string{
		"":                                           {"not a job file"},
		"PK\x03\x04":                                 {"not a valid job file"},
		"torchkiln-job = 2\nnovelty = 1":             {"version 2", "newer"},
		head + "precison = 'fp16'\ncolour = 1":       {`unknown key "precison"`, `unknown key "colour"`},
		head + "precision = fp16":                    {"line 2"},
		head + "precision = ['fp16', 'int8']":        {"precision: it takes exactly one value"},
		head + "[buffer]\na = 'zeros'":               {"buffer: write each value"},
		head + "model = 3":                           {"model: it takes one path"},
		head + "dla-core = 1.5":                      {`dla-core: "1.5" is not a whole number`},
		head + strings.Repeat("#", maxJobSize):       {"larger than"},
		head + strings.Repeat("a.", 50000) + "a = 1": {`unknown key "a"`},
		head + "a = " + strings.Repeat("[", 50000):   {"not a valid job file"},
	} {
		_, err := decodeJob(strings.NewReader(text))
		wantError(t, err, words...)
	}
}

func FuzzJobFile(f *testing.F) {
	var seed bytes.Buffer
	must(f, fullJob(f, "folder").encode(&seed))
	f.Add(seed.Bytes())
	f.Add([]byte("\ufefftorchkiln-job = 1\r\nmodel = 'a'\r\ninput = '1,2'\r\nworkspace = 1024\r\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		job, err := decodeJob(bytes.NewReader(text))
		if err != nil {
			return
		}
		var saved bytes.Buffer
		must(t, job.encode(&saved))
		if again, err := decodeJob(bytes.NewReader(saved.Bytes())); err != nil || !again.Equal(job) {
			t.Errorf("%+v is saved as\n%s\nwhich gives %+v, %v", job, &saved, again, err)
		}
	})
}
