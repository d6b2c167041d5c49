// Package tasks reads the files of task runners: makefiles, justfiles and package.json. It hands each command line to a Shell.
package tasks

import (
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// Shell is the shell in which a task runner was started. The shell walker implements it.
type Shell interface {
	Holes() *holes.Table
	// In is a child shell in a folder, or with "" in this one.
	In(dir string) Shell
	Dir() string
	Home() string

	Absolute(name string) string
	Tilde(name string) string
	// Matching lists the files that a pattern names. One that is not known stands for itself.
	Matching(pattern string) []string
	IsCredential(full string) bool
	TextOfFile(full string) string
	EntryAt(full string) (scripts.Entry, bool)

	IsSet(name string) bool
	Set(name string, values ...string)
	// ValuesOf is nil for a variable that the command has not set, where Variable gives a hole.
	ValuesOf(name string) []string
	Variable(name string) []string

	// RunStep runs a line in a new shell, and OutputOf does so for a value.
	RunStep(line scripts.Code, args []string) string
	OutputOf(line scripts.Code) string
	// EnterTask notes whether the lines that follow are part of one of the project's tests, and LeaveTest that they are not.
	EnterTask(name string, trusted bool) (leave func())
	LeaveTest()
}
