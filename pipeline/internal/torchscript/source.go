package torchscript

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
	"sync"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/archive"
	"torchkiln/pipeline/internal/pickle"
	"torchkiln/pipeline/internal/trace"
)

// A sourceFile is one entry under code/. It is parsed when it is first needed.
type sourceFile struct {
	definitions func() (map[string]any, error)
	debug       func() pickle.Tuple // nil if the archive has no readable debug entry
}

// findSources returns the archive's code by the qualified name of each file, such as __torch__.torch.nn.
func findSources(from *archive.Archive) map[string]*sourceFile {
	files := map[string]*sourceFile{}
	for _, entry := range from.Names() {
		if !strings.HasPrefix(entry, "code/") || !strings.HasSuffix(entry, ".py") {
			continue
		}
		file := &sourceFile{debug: sync.OnceValue(func() pickle.Tuple {
			data, _ := from.Read(entry + ".debug_pkl")
			loaded, _, _ := pickle.Load(data, nil)
			debug, _ := loaded.(pickle.Tuple)
			return debug
		})}
		file.definitions = sync.OnceValues(func() (definitions map[string]any, err error) {
			if err = fault.Catch(func() { definitions = parse(string(fault.Must(from.Read(entry))), file) }); err != nil {
				err = fmt.Errorf("the model's %s cannot be read: %w", entry, err)
			}
			return definitions, err
		})
		files[strings.ReplaceAll(entry[len("code/"):len(entry)-len(".py")], "/", ".")] = file
	}
	return files
}

// definition returns the class or function with a qualified name, or nil.
func (m *Model) definition(qualified string) any {
	dot := strings.LastIndex(qualified, ".")
	if file := m.sources[qualified[:max(dot, 0)]]; file != nil {
		return fault.Must(file.definitions())[qualified[dot+1:]]
	}
	return nil
}

// origin returns the user's file and line that the code at an offset came from, or "" for PyTorch's own. The debug
// entry is (format, strings, ((offset, ((text, file, first line), start, end)), ...)), where text and file index the
// strings. Source lines are a courtesy, so what cannot be read is left out.
func (f *sourceFile) origin(offset int) (file string, line int) {
	if len(f.debug()) < 3 {
		return "", 0
	}
	_ = fault.Catch(func() {
		table, ranges := f.debug()[1].(pickle.Tuple), f.debug()[2].(pickle.Tuple)
		after := sort.Search(len(ranges), func(i int) bool { return ranges[i].(pickle.Tuple)[0].(int64) > int64(offset) })
		place := ranges[after-1].(pickle.Tuple)[1].(pickle.Tuple)
		source := place[0].(pickle.Tuple)
		indices, _ := pickle.Items(source[0])
		lines := make([]string, len(indices))
		for i, index := range indices {
			lines[i] = table[index.(int64)].(string)
		}
		file, line = locate(lines, table[source[1].(int64)].(string), int(source[2].(int64)), int(place[1].(int64)))
	})
	if trace.IsPyTorchSource(file) {
		return "", 0
	}
	return file, line
}

// locate finds a position in a script's source lines. A trace has its call stack in their place, as lines of the
// form "file(line): function", of which the first of the user's own serves.
func locate(lines []string, file string, line, position int) (string, int) {
	for _, text := range lines {
		if position > 0 {
			if position -= len(text); position >= 0 {
				line++
			}
			continue
		}
		frame, _, isFrame := strings.Cut(text, "): ")
		open := strings.LastIndex(frame, "(")
		number, err := strconv.Atoi(frame[open+1:])
		if !isFrame || err != nil || !trace.IsPyTorchSource(file) {
			break
		}
		file, line = frame[:open], number
	}
	return file, line
}
