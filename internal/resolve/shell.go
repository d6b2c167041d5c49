package resolve

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// resolver is what all the shells of one command share.
type resolver struct {
	holes.Table
	place Place
	found []effects.Effect

	// source is the code being walked.
	source scripts.Code

	// files holds what the command itself has put at a path, and aliases where it has linked or moved one from.
	files, aliases map[string]string
	// copiedCredentials are the paths that credential files got when the command copied their folder.
	copiedCredentials map[string]bool
	// sinks are the >(…) commands, by the path that stands for each.
	sinks map[string][]*syntax.Stmt
	// repositories says what the command has staged, stashed or committed, by folder.
	repositories map[string]gitState
	// calling lists the functions and scripts that are running.
	calling []string
	// forks counts the pipes and background jobs around the current statement.
	forks int
	// inTest says that one of the project's test scripts is running.
	inTest bool
	// sparedSteps are those that scripts have taken and that steps leaves out.
	sparedSteps int
}

// shell is the state that a subshell gets a copy of.
type shell struct {
	*resolver
	vars      nameTable[binding]
	functions nameTable[function]
	// args are $0 and on. Nil means that they are unknown.
	args []string
	home string
	dir  string
	// pushed is the stack of pushd.
	pushed []string
	// descriptors are the files that exec has opened. The map is replaced, never changed, so subshells share it.
	descriptors map[string]string
	traps       []string
	// input is what a substitution in the current command would read.
	input string
	// taskInput is what a task runner was given as input, which its lines read.
	taskInput string
	remote    bool
	// inContainer says that the remote place is a container, which sees only its own processes.
	inContainer bool
	// isDisposable says that what is deleted there is no loss, as in a new container apart from its mounts.
	isDisposable bool
	// nounset is `set -u`, errexit `set -e`, and guarded says that a failure here is acted on.
	nounset, errexit, guarded bool
	status                    status
	stopped                   scripts.Stop
}

type function struct {
	body   *syntax.Stmt
	source scripts.Code
}

func newShell(place Place) *shell {
	if !path.IsAbs(place.Dir) {
		place.Dir = effects.Elsewhere
	}
	if !path.IsAbs(place.Home) {
		place.Home = remoteHome
	}
	shared := &resolver{
		place: place, files: map[string]string{}, aliases: map[string]string{}, copiedCredentials: map[string]bool{},
		sinks: map[string][]*syntax.Stmt{}, repositories: map[string]gitState{},
	}
	return &shell{resolver: shared, home: place.Home, dir: place.Dir}
}

// remoteHome stands for the home of a user whose name is not known.
const remoteHome = "/home/user"

func (sh *shell) fork() *shell {
	child := *sh
	child.pushed, child.traps = slices.Clone(sh.pushed), nil
	return &child
}

// newProcess is a shell that starts afresh: unlike a subshell, it gets no functions and no options.
func (sh *shell) newProcess() *shell {
	child := sh.fork()
	child.functions, child.nounset, child.errexit, child.guarded = nameTable[function]{}, false, false, false
	return child
}

// elsewhere is a shell on another host or in a container.
func (sh *shell) elsewhere(dir string) *shell {
	return &shell{resolver: sh.resolver, home: remoteHome, dir: dir, remote: true}
}

// guard turns a limit into an effect, and keeps the effects found before it.
func (sh *shell) guard(resolve func()) {
	depth, forks, calling, source, origin := sh.Depth, sh.forks, sh.calling, sh.source, sh.Origin
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case holes.Limit:
			where := effects.Origin{File: sh.Origin.File, Line: sh.Origin.Line, Trusted: sh.Origin.Trusted}
			sh.found = append(sh.found, effects.Effect{What: effects.Unchecked{Limit: string(cause)}, Origin: where})
			sh.Depth, sh.forks, sh.calling, sh.source, sh.Origin = depth, forks, calling, source, origin
		default:
			panic(cause)
		}
	}()
	resolve()
}

// Emit records an effect that has no path.
func (sh *shell) Emit(what effects.What) { sh.record(effects.Effect{What: what}) }

func (sh *shell) record(effect effects.Effect) {
	if effect.Origin.Text == "" {
		effect.Origin = sh.Origin
	}
	effect.Origin.Text = sh.Display(effect.Origin.Text)
	effect.Remote = sh.remote
	sh.Step()
	sh.found = append(sh.found, effect)
}

// aside returns the effects of some work, and doesn't record them.
func (sh *shell) aside(work func()) []effects.Effect {
	start := len(sh.found)
	work()
	found := slices.Clone(sh.found[start:])
	sh.found = sh.found[:start]
	return found
}

// hasDone reports whether any of the effects so far passes a test.
func (sh *shell) hasDone(test func(effects.Effect) bool) bool {
	sh.Steps += len(sh.found) >> 4
	return slices.ContainsFunc(sh.found, test)
}

// Show sends a stream to the tool's output, which the model reads.
func (sh *shell) Show(stream string) {
	sh.receive(stream)
	for _, h := range sh.HolesIn(stream) {
		if h.Secret != "" && h.Form != holes.PackedFile {
			sh.record(effects.Effect{What: effects.Reveal{Secret: sh.Display(h.Secret)}, Target: effects.Target{Path: h.Path}, Origin: h.Origin})
		}
	}
}

// variantsOfAll spells out the choices in each of some words.
func (sh *shell) variantsOfAll(words []string) (all []string) {
	for _, word := range words {
		all = append(all, sh.Variants(word)...)
	}
	return all
}

// orDefault is some words or, if there are none, the one that a program takes in their place.
func orDefault(words []string, word string) []string {
	if len(words) == 0 {
		return []string{word}
	}
	return words
}

// outputOfEach runs something for each item, and joins the outputs.
func outputOfEach[T any](items []T, run func(T) string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(run(item))
	}
	return out.String()
}
