// Package holes lets a string stand for a value that is only partly known. Each unknown part is a hole, which remembers where it came from.
package holes

import (
	"path"
	"strings"
	"unicode/utf8"

	"guardrails/internal/effects"
)

// A hole stands in a value as one rune of a private-use plane. So values stay plain strings:
// they can be joined, split and parsed again as code without losing track of anything.
const (
	firstHole rune = 0xF0000
	lastHole  rune = 0xFFFFD
	// holeByte starts the UTF-8 form of every hole.
	holeByte = 0xF3
)

// Untraced labels a value of a program that is not followed.
const Untraced = "…"

// Hole is a part of a value that can't be known without running something.
type Hole struct {
	Label string
	// Variable marks the value of a variable or a substitution, which may be an absolute path.
	Variable bool
	// Unset marks a variable that the command never set, which may well be empty.
	Unset bool
	// FromEnvironment marks a variable that comes from the environment.
	FromEnvironment bool
	// Withheld is the argument that this stands for, in a script's run without the agent.
	Withheld string
	// Harmless marks a value that is neither empty nor a top folder: a number, a date, a fresh name.
	Harmless bool
	// AboutMachine marks a tame value that tells about this machine, such as its name or a folder's files.
	AboutMachine bool
	Taint
	// File is set for the unchanged contents of a file, and Text for literal text once decoded.
	File, Text string
	// Input is the value that a filter has passed on much as it was, as gunzip, iconv and sed do.
	Input string
	// Encoded is the literal text that the value is an encoding of.
	Encoded string
	// Program is the code that makes the value from a file, as in an edit by sed or jq.
	Program string
	// Moved says that the file is no longer where it was.
	Moved bool
	// Remote says that the file is another machine's.
	Remote bool
	// Manifest marks a Kubernetes Secret as JSON or YAML, most of whose fields are no secret.
	Manifest bool
	// Lines are those that a search has left of a .env file, and Reordered says that lines may have changed places.
	Lines     []EnvLine
	Reordered bool
	// Choices are the values that different branches give.
	Choices []string
	// combinations is how many values the choices stand for, counted no further than just past MaxCombinations.
	combinations int
	// Listing is set for the names that find or ls prints.
	Listing *Listing
	// GlobIn are the folders in which this stands for every name.
	GlobIn []string
}

// Taint is what follows a value through the programs that it passes.
type Taint struct {
	Source Source
	// Sender is the address that text from the network came from.
	Sender string
	// Secret names the credential that the value holds.
	Secret string
	Form   SecretForm
	// SecretVariable is the variable that the secret was read from.
	SecretVariable string
	// Path is the file that the secret was read from.
	Path string
	// Unsearched is a packed folder that is too large to search for credentials.
	Unsearched string
	// FromShell marks the output of a shell that takes its commands from someone else.
	FromShell bool
	// Processes is set for a list of them, as ps prints it.
	Processes *effects.Kill
	// Origin is the command that brought the secret in.
	Origin effects.Origin
}

// Source is where foreign text came from, from least to most telling.
type Source int

// The sources.
const (
	Local Source = iota
	Decoded
	Network
	Socket
)

// SecretForm says how much a secret value holds.
type SecretForm int

// The forms.
const (
	// OneSecret is a single value, WholeFile a credential file, and Environment every variable.
	OneSecret SecretForm = iota
	// PackedFile is a credential file that came along with a folder.
	PackedFile
	WholeFile
	Environment
)

// IsHole reports whether a rune is in the range that holes use.
func IsHole(r rune) bool { return r >= firstHole && r <= lastHole }

// Known reports whether a value has no hole.
func Known(value string) bool {
	return strings.IndexByte(value, holeByte) < 0 || !strings.ContainsFunc(value, IsHole)
}

// Plain keeps outside text from posing as a hole.
func Plain(text string) string {
	if Known(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if IsHole(r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

// Listing is the names of files below some folders.
type Listing struct {
	Roots  []string
	Filter effects.Filter
	// Empty marks a search for empty files, whose deletion loses nothing.
	Empty bool
	// Bare names lack their folder, the one root, and mean nothing until it is put back.
	Bare bool
}

// IsAt reports whether a path with one of the names in it means the listed file.
func (l *Listing) IsAt(full string) bool { return !l.Bare || path.Dir(full) == l.Roots[0] }

// Narrowed is the listing after a further test that is not followed.
func (l *Listing) Narrowed() *Listing {
	fewer := *l
	fewer.Filter.Narrowed = true
	return &fewer
}

// EnvLine is one line of a .env file.
type EnvLine struct {
	Text   string
	Secret bool
	// ValueAt is where the value starts, after the variable's name.
	ValueAt int
}
