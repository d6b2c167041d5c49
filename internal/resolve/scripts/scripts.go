// Package scripts has the types that the shell walker shares with the readers of other languages.
package scripts

import (
	"strings"

	"guardrails/internal/bounded"
	"guardrails/internal/resolve/programs"
)

// Script is a file of code.
type Script struct {
	Text string
	// Trusted says that it is the project's own. If it is not, Committed may have the version that is.
	Trusted   bool
	Committed string
	// Downloaded and TooLarge scripts have no Text.
	Downloaded, TooLarge bool
	// CRLF says that the file has such line ends, where Text has LF.
	CRLF bool
}

// Entry is one run of a script file, or of one named part of it.
type Entry struct {
	Script
	// File is "" for code that the command itself has written.
	File string
	// Name is that of the package script or the target.
	Name string
	Args []string
}

// Code is a part of the entry that starts on some line.
func (e *Entry) Code(text string, line int) Code {
	return Code{Text: text, File: e.File, FirstLine: line, Trusted: e.Trusted}
}

// Code is a text being run. If it has a file, it starts at FirstLine there.
type Code struct {
	Text, File string
	FirstLine  int
	Trusted    bool
}

// Stop says why the statements that follow don't run.
type Stop int

// The reasons, from the nearest jump to the farthest.
const (
	Running Stop = iota
	Continuing
	Breaking
	Returning
	Exiting
)

// InterpreterOf reads a first line, and gives "sh" for any shell. The shell itself runs a text file that names no interpreter.
func InterpreterOf(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	line, named := strings.CutPrefix(line, "#!")
	for word := range strings.FieldsSeq(line) {
		switch name := programs.Name(word); name {
		case "sh", "bash", "zsh", "dash", "ksh", "ash":
			return "sh"
		case "python", "uv":
			return "python"
		case "node", "tsx", "ts-node", "bun", "deno":
			return "node"
		}
	}
	if named {
		return ""
	}
	return "sh"
}

// ByContent remembers what a reader has made of the latest texts. The results are shared, so they must not be changed.
func ByContent[T any](read func(text string) T) func(text string) T {
	const maxTexts, maxTextLength = 64, 256 << 10
	cache := bounded.NewCache[string, T](maxTexts)
	return func(text string) T {
		result, found := cache.Get(text)
		if !found {
			result = read(text)
		}
		if !found && len(text) <= maxTextLength {
			cache.Add(text, result)
		}
		return result
	}
}

// Quote makes one word of the shell of a value. Unlike syntax.Quote it leaves holes as they are.
func Quote(value string) string { return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'" }
