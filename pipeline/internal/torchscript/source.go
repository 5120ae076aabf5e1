package torchscript

import (
	"fmt"
	"regexp"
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
	marks       func() []mark
}

// A mark says which of the user's lines the code from offset on came from. File is empty for PyTorch's own.
type mark struct {
	offset int
	file   string
	line   int
}

// findSources returns the archive's code by the qualified name of each file, such as __torch__.torch.nn.
func findSources(from *archive.Archive) map[string]*sourceFile {
	files := map[string]*sourceFile{}
	for _, entry := range from.Names() {
		if !strings.HasPrefix(entry, "code/") || !strings.HasSuffix(entry, ".py") {
			continue
		}
		file := &sourceFile{marks: sync.OnceValue(func() []mark { return readMarks(from, entry+".debug_pkl") })}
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

func (f *sourceFile) markAt(offset int) mark {
	marks := f.marks()
	if after := sort.Search(len(marks), func(i int) bool { return marks[i].offset > offset }); after > 0 {
		return marks[after-1]
	}
	return mark{}
}

// readMarks reads ("FORMAT_WITH_STRING_TABLE", strings, ((offset, ((text, file, first line), start, end)), ...)),
// where text and file index the strings. Source lines are a courtesy, so what cannot be read is left out.
func readMarks(from *archive.Archive, entry string) (marks []mark) {
	_ = fault.Catch(func() {
		loaded, _, err := pickle.Load(fault.Must(from.Read(entry)), nil)
		fault.Check(err)
		table := loaded.(pickle.Tuple)[1].(pickle.Tuple)
		for _, item := range loaded.(pickle.Tuple)[2].(pickle.Tuple) {
			place := item.(pickle.Tuple)[1].(pickle.Tuple)
			source := place[0].(pickle.Tuple)
			indices, _ := pickle.Items(source[0])
			lines := make([]string, len(indices))
			for i, index := range indices {
				lines[i] = table[index.(int64)].(string)
			}
			found := locate(lines, table[source[1].(int64)].(string), int(source[2].(int64)), int(place[1].(int64)))
			found.offset = int(item.(pickle.Tuple)[0].(int64))
			marks = append(marks, found)
		}
	})
	return marks
}

var stackFrame = regexp.MustCompile(`^(\S.*)\((\d+)\): \S+\n$`)

// locate finds a position in a script's source lines, or the user's innermost frame in a trace's call stack.
func locate(lines []string, file string, line, position int) mark {
	for _, text := range lines {
		if position > 0 {
			if position -= len(text); position >= 0 {
				line++
			}
			continue
		}
		frame := stackFrame.FindStringSubmatch(text)
		if frame == nil || !trace.IsPyTorchSource(file) {
			break
		}
		file = frame[1]
		line, _ = strconv.Atoi(frame[2])
	}
	if trace.IsPyTorchSource(file) {
		return mark{}
	}
	return mark{file: file, line: line}
}
