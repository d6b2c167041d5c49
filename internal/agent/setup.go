package agent

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"guardrails/internal/event"
	"guardrails/internal/health"
	pb "guardrails/proto/guardrails/v1"
)

// Setup is what only guardrailsctl needs to know of an agent: how to wire it, check it and replay its sessions.
// It is apart from Agent so that the daemon does not link that code.
type Setup struct {
	Form Form
	// Inspect says how far the hooks are in place, at all levels.
	Inspect func(Site) Wiring
	// ReadStatusLine reads what the agent gives the command behind its status line. It is nil if there is none.
	ReadStatusLine func(input []byte) (session string, window int64)
	// Prepare fits an install to the agent's version and settings. Bin is the folder of our programs. It may be nil.
	Prepare func(ctx context.Context, site Site, bin string, statusLine bool) Plan
	// Consult asks the agent's own program for what its files don't show. It may be nil.
	Consult func(ctx context.Context, site Site) Obstacles
	// Examine adds the agent's own checks to doctor. None of them bears on whether it is protected. It may be nil.
	Examine func(ctx context.Context, site Site, report Reporter)
	// History is nil for an agent that keeps none that can be replayed.
	History *History
}

// History is an agent's record of past sessions.
type History struct {
	// Folder holds the transcripts, below the agent's own folder.
	Folder string
	// Recognises reports whether the first bytes of a file are those of the agent's transcripts. Claude Code's is nil, and takes the rest.
	Recognises func(start []byte) bool
	// Read turns a transcript back into events. Each comes with the number of its line.
	Read func(transcript io.Reader, emit func(ev *event.Event, line int)) (Counts, error)
}

// Counts are what was found in a transcript.
type Counts struct{ Calls, BadLines int }

// Level says whose sessions a settings file applies to.
type Level int

// The levels that install can write. Project is shared with the team, and Local is one person's in a project.
const (
	User Level = iota
	Project
	Local
)

// Levels names an agent's file for each Level: the user's below the agent's own folder, and the rest below a project's root.
type Levels []string

// File is where our hooks go at the site's level.
func (l Levels) File(site Site) string {
	if site.Level == User {
		return filepath.Join(site.Dir, l[User])
	}
	return filepath.Join(site.Root, l[site.Level])
}

// HasProjectLevels reports whether the hooks may also be wired in a project's files.
func (l Levels) HasProjectLevels() bool { return len(l) > 1 }

// Site is where an agent runs.
type Site struct {
	// Dir is the agent's own folder, and Root the project's. State and Config are the folders of Guardrails.
	Home, Dir, Root, State, Config string
	Level                          Level
	Environment                    map[string]string
	// UseCache says that a cached answer of the agent's program will do, if the files have not changed.
	UseCache bool
}

// Form edits the text of a file that holds our hooks. The text is nil where there is no file.
type Form interface {
	// Wire makes the shim's command, given as words, our one hook for each event. It keeps all else.
	Wire(text []byte, shim []string) ([]byte, error)
	// Unwire takes out all that Wire added. It returns nil for a file that is all ours.
	Unwire(text []byte) ([]byte, error)
}

// Plan is what Prepare decided.
type Plan struct {
	// Form stands in for the Setup's.
	Form           Form
	SetsStatusLine bool
	// Verify checks, after the install, that the agent will load the hooks. It may be nil.
	Verify func(context.Context) error
	// Advice has sentences for the end of the install.
	Advice []string
}

// Wiring is how far an agent has our hooks.
type Wiring struct {
	// Found says that the agent has files here.
	Found bool
	// Expected says that the person means it to be guarded: there is a hook of ours, even a faulty one.
	Expected bool
	Gates    []Gate
	// Timeout is the shortest that one of the hooks around a call has, in seconds. It is zero if none is set.
	Timeout float64
	// Obstacles say why the agent would not run our hooks.
	Obstacles Obstacles
	// HookVariables are those that the settings add to each hook's environment.
	HookVariables map[string]string
}

// Files lists those that have a gate.
func (w Wiring) Files() []string {
	var paths []string
	for _, gate := range w.Gates {
		paths = append(paths, gate.File)
	}
	return slices.Compact(paths)
}

// Gate is our hook before a call.
type Gate struct {
	File string
	// Command starts it. It is empty if the file has none, or Err says why the file can't be read.
	Command []string
	Err     error
	// Foreign marks a command that a project chose, which must not be run to try it.
	Foreign bool
}

// Obstacle keeps hooks from guarding.
type Obstacle struct {
	// Cause is a clause such as "Codex skips hooks that you have not trusted".
	// Step is a sentence that says what to do. It is empty if a new install is the cure.
	Cause, Step string
}

// Obstacles is a list of them.
type Obstacles []Obstacle

// Add appends one.
func (all *Obstacles) Add(cause, step string) {
	*all = append(*all, Obstacle{Cause: cause, Step: step})
}

// Problem is the obstacle as status and doctor show it.
func (o Obstacle) Problem() *pb.Problem {
	return &pb.Problem{Code: health.NotWired.Code, Text: o.Cause, Cure: o.Step, Unprotected: true}
}

// Reporter takes the results of doctor's checks.
type Reporter interface {
	OK(name, detail string)
	Note(name, detail, cure string)
	Fault(name, detail, cure string)
}
