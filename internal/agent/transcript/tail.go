// Package transcript has what the adapters share in reading a session's file of JSON lines.
package transcript

import (
	"bytes"
	"os"
	"slices"

	"guardrails/internal/event"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	pb "guardrails/proto/guardrails/v1"
)

const (
	// maxNew is as much as is read in one go. After more, the file is read as at first sight.
	maxNew = 4 << 20
	// firstLook is read from each end at first sight, and more from the last until usage is found, up to lastLook.
	firstLook = 128 << 10
	lastLook  = 8 << 20
)

// Reader returns the evidence in whole lines.
type Reader func(lines []byte) []event.Reading

// Tail returns what a transcript has gained since the cursor, and moves the cursor. Its cost does not
// grow with the file. A transcript that is missing or no regular file gives nothing.
func Tail(path string, cursor *pb.Cursor, readingsIn Reader) []event.Reading {
	if path == "" {
		return nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || pathutil.Inode(info) == cursor.GetFile() && info.Size() == cursor.GetOffset() {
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
	return firstSight(file, size, cursor, readingsIn)
}

func firstSight(file *os.File, size int64, cursor *pb.Cursor, readingsIn Reader) []event.Reading {
	var readings []event.Reading
	var from int64
	for span := int64(firstLook); ; span *= 4 {
		from = max(size-span, 0)
		lines := wholeLines(file, from, size)
		cursor.Offset = from + int64(len(lines))
		if from > 0 {
			_, lines, _ = bytes.Cut(lines, []byte("\n"))
		}
		readings = readingsIn(lines)
		if from == 0 || span >= lastLook || slices.ContainsFunc(readings, func(r event.Reading) bool { return r.Tokens > 0 || r.Compacted }) {
			break
		}
	}
	if from > 0 {
		// The model that was chosen is named near the start.
		early := readingsIn(wholeLines(file, 0, min(from, firstLook)))
		readings = append(slices.DeleteFunc(early, func(r event.Reading) bool { return r.ChosenModel == "" }), readings...)
	}
	// Calls from before we looked are nobody's fault.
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
	const longest = 1 << 10
	return event.Reading{Said: text[max(len(text)-longest, 0):]}
}
