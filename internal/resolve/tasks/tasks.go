// Package tasks follows task runners. A reader for each turns its files into a Task, and Run hands that task's lines to a Shell.
package tasks

import (
	"cmp"
	"strings"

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
	FindIn(dir string, names ...string) string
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

// Call is what a runner is asked to do. The name "" stands for its default task.
type Call struct {
	Files []scripts.Entry
	Name  string
	Args  []string
}

// Reader reads the files of one runner, and returns the steps of a call.
type Reader func(Shell, Call) []Step

// Task is one target, recipe or task, with its values filled in.
type Task struct {
	// Name and Args tell it apart: with the same ones it runs once. Its lines get the Args as $1 and on.
	Name    string
	Args    []string
	Trusted bool
	// Shell is where its lines run, with its folder and variables.
	Shell Shell
	// Steps has the tasks that it depends on, then its lines, then the tasks that follow it.
	Steps []Step
}

// Step is a line, or another task. That is read only when its turn comes, and is nil if there is none of its name.
type Step struct {
	Line scripts.Code
	Task func() *Task
}

// maxIncludes bounds the files that one run of a task runner reads.
const maxIncludes = 512

var tooManyIncludes = holes.Limit("it includes over 512 files")

// Run follows some steps as if nothing were up to date, and returns their output.
func Run(sh Shell, steps []Step) string {
	r := run{Table: sh.Holes(), done: map[string]bool{}}
	r.follow(&Task{Shell: sh, Steps: steps})
	return r.out.String()
}

type run struct {
	*holes.Table
	done map[string]bool
	out  strings.Builder
}

func (r *run) follow(task *Task) {
	r.Descend()
	leave := task.Shell.EnterTask(task.Name, task.Trusted)
	for _, step := range task.Steps {
		if r.Step(); step.Task == nil {
			r.out.WriteString(task.Shell.RunStep(step.Line, task.Args))
		} else if next := step.Task(); next != nil {
			if key := next.Name + "\x00" + strings.Join(next.Args, "\x00"); !r.done[key] {
				r.done[key] = true
				r.follow(next)
			}
		}
	}
	leave()
	r.Depth--
}

// pathOf is where a file lies, also if the command itself has written it.
func pathOf(e scripts.Entry) string { return cmp.Or(e.File, e.Name) }

// oneScript joins some lines, each of which keeps its number if it can.
func oneScript(steps []Step) []Step {
	if len(steps) == 0 {
		return nil
	}
	joined := steps[0].Line
	var text strings.Builder
	line := joined.FirstLine
	for _, step := range steps {
		for ; line < step.Line.FirstLine; line++ {
			text.WriteByte('\n')
		}
		text.WriteString(step.Line.Text + "\n")
		line += 1 + strings.Count(step.Line.Text, "\n")
		joined.Trusted = joined.Trusted && step.Line.Trusted
	}
	joined.Text = text.String()
	return []Step{{Line: joined}}
}
