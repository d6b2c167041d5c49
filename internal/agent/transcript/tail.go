// Package transcript has what the adapters share in reading a session's file of JSON lines.
package transcript

import (
	"bytes"
	"os"
	"slices"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const (
	// maxNew is the most that is read in one go. A file that grew by more is treated as a new one.
	maxNew = 4 << 20
	// Of a new file, minSpan is read from each end. The span at the end grows until it holds a token count, up to maxSpan.
	minSpan = 128 << 10
	maxSpan = 8 << 20
)

// Reader returns the evidence in whole lines.
type Reader func(lines []byte) []event.Reading

// ByLine returns a Reader for lines that give one reading each. Only the lines that pass a quick test are decoded.
func ByLine[Line any](mayTell func(line []byte) bool, read func(*Line) event.Reading) Reader {
	return func(lines []byte) []event.Reading {
		var readings []event.Reading
		for text := range bytes.Lines(lines) {
			var line Line
			if !mayTell(text) || json.Unmarshal(text, &line, payload.Lenient) != nil {
				continue
			}
			if reading := read(&line); reading != (event.Reading{}) {
				readings = append(readings, reading)
			}
		}
		return readings
	}
}

// Tail is an Agent.Tail. Its cost does not grow with the file. A transcript that is missing or no regular file gives nothing.
func (readingsIn Reader) Tail(path string, cursor *pb.Cursor, _ bool) []event.Reading {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || pathutil.Inode(info) == cursor.GetFile() && info.Size() == cursor.GetOffset() {
		return nil
	}
	file, info, err := files.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	size, gained := info.Size(), info.Size()-cursor.GetOffset()
	if pathutil.Inode(info) == cursor.GetFile() && gained > 0 && gained <= maxNew {
		// The byte before the cursor ends a line, unless the file was written anew.
		from := max(cursor.GetOffset()-1, 0)
		if lines := wholeLines(file, from, size); cursor.GetOffset() == 0 || bytes.HasPrefix(lines, []byte("\n")) {
			cursor.Offset = from + int64(len(lines))
			return readingsIn(lines)
		}
	}
	cursor.File = pathutil.Inode(info)
	return readNew(file, size, cursor, readingsIn)
}

func readNew(file *os.File, size int64, cursor *pb.Cursor, readingsIn Reader) []event.Reading {
	var readings []event.Reading
	var from int64
	for span := int64(minSpan); ; span *= 4 {
		from = max(size-span, 0)
		lines := wholeLines(file, from, size)
		cursor.Offset = from + int64(len(lines))
		if from > 0 {
			_, lines, _ = bytes.Cut(lines, []byte("\n"))
		}
		readings = readingsIn(lines)
		hasUsage := slices.ContainsFunc(readings, func(r event.Reading) bool { return r.Tokens > 0 || r.Compacted })
		if from == 0 || span >= maxSpan || hasUsage {
			break
		}
	}
	if from > 0 {
		// The model that was chosen is named near the start.
		early := readingsIn(wholeLines(file, 0, min(from, minSpan)))
		readings = append(slices.DeleteFunc(early, func(r event.Reading) bool { return r.ChosenModel == "" }), readings...)
	}
	// Calls that ended before we first looked must not count as calls that no hook reported.
	return slices.DeleteFunc(readings, func(r event.Reading) bool { return r.Finished != "" })
}

// wholeLines reads a range, less the half line that may end it.
func wholeLines(file *os.File, from, to int64) []byte {
	data := make([]byte, to-from)
	n, _ := file.ReadAt(data, from)
	return data[:bytes.LastIndexByte(data[:n], '\n')+1]
}

// LastLine returns the last line that passes a test, if that is near the transcript's end.
func LastLine(path string, has func(line []byte) bool) []byte {
	file, info, err := files.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	for span := int64(16 << 10); span <= maxNew; span *= 16 {
		from := max(info.Size()-span, 0)
		lines := bytes.Split(wholeLines(file, from, info.Size()), []byte("\n"))
		for i, line := range slices.Backward(lines) {
			if isWhole := i > 0 || from == 0; isWhole && has(line) {
				return line
			}
		}
		if from == 0 {
			break
		}
	}
	return nil
}

// Said keeps the end of a text, where the model says what it will do next.
func Said(text string) event.Reading {
	const maxLength = 1 << 10
	return event.Reading{Said: textutil.Tail(text, maxLength)}
}
