package disk

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"guardrails/internal/resolve"
)

// ErrBinary follows the name of a file that has no text to read.
var ErrBinary = errors.New("is not text in UTF-8, or in UTF-16 with a byte order mark")

// Contents returns the text of a file that may be large or gzipped. With an error, it is the part that could be read, if any.
func (d *Disk) Contents(name string) (string, error) {
	if d.ctx.Err() != nil {
		return "", errors.New("was not read in time")
	}
	// The program that is given a missing file can't read it either.
	content, _ := d.world.ReadFile(name, resolve.MaxContents)
	isCut := len(content) > resolve.MaxContents
	if unpacker, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		// What comes before a fault is unpacked by gunzip too.
		content, _ = io.ReadAll(io.LimitReader(unpacker, resolve.MaxContents+1))
	}
	text := plainLines(string(content))
	switch {
	case IsBinary(text):
		return "", ErrBinary
	case isCut || len(content) > resolve.MaxContents:
		return text, errors.New("is over 16 MiB")
	}
	return text, nil
}

// BinaryProbe is how much of a file's start tells whether it is text. Git looks as far.
const BinaryProbe = 8000

// IsBinary takes the decoded start of a file.
func IsBinary(text string) bool { return strings.Contains(text[:min(len(text), BinaryProbe)], "\x00") }
