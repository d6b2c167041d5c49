package track

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/effects"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// intent is what a call is known to do, as far as that tells its changes from the person's. It does not change after the call's start.
type intent struct {
	// Opaque says that it may change files that it does not name.
	Opaque bool `json:"opaque,omitzero"`
	// Hidden says that it runs a program which may do anything.
	Hidden bool `json:"hidden,omitzero"`
	// Quiet says that its programs don't edit source files, but for Rewrites: they test, lint, build, install or sleep.
	Quiet bool `json:"quiet,omitzero"`
	// Builds says that the ignored files which it makes can be made again, and Compiles that it also replaces older ones.
	Builds   bool `json:"builds,omitzero"`
	Compiles bool `json:"compiles,omitzero"`
	// Formats says that it runs a formatter, or a linter that may fix what it finds.
	Formats bool `json:"formats,omitzero"`
	// Writes says that it also writes a file that it names.
	Writes bool `json:"writes,omitzero"`
	// Patches says that its purpose is to edit files that it does not name, as with git apply or xargs sed -i.
	Patches bool `json:"patches,omitzero"`
	// OnlyDestroys says that it deletes or reverts files, and writes nothing new.
	OnlyDestroys bool `json:"only_destroys,omitzero"`
	// Configures says that one of its programs may well change git's settings.
	Configures bool `json:"configures,omitzero"`
	// Detaches says that it leaves a program running, as `server &` does.
	Detaches bool `json:"detaches,omitzero"`
	// Prompted says that one of our rules has the person asked first, so it may well never run.
	Prompted bool `json:"prompted,omitzero"`

	Named map[checkpoint.Name]*target `json:"named,omitzero"`
	// Swept are the folders in which it destroys whatever work is there when it runs.
	Swept []string `json:"swept,omitzero"`
	// Uncovered is as in impact.Plan.
	Uncovered []checkpoint.Name `json:"uncovered,omitzero"`
	// Rewrites are the files that its formatters, package managers and globs cover.
	Rewrites []effects.Changes `json:"rewrites,omitzero"`
	// Adds are those of the Rewrites that it may also create. A formatter creates none.
	Adds []effects.Changes `json:"adds,omitzero"`
	// Makes has a digest of each argument of its programs that could be a path, and is none yet.
	Makes []uint64 `json:"makes,omitzero"`
}

// target is a path that a call names.
type target struct {
	Step impact.Step `json:"step"`
	// Before is what it held at the call's start.
	Before scan.State `json:"before"`
	// Expected is the id of what the call writes, if that is known. InGit are the ids that a revert may leave.
	Expected string   `json:"expected,omitzero"`
	InGit    []string `json:"in_git,omitzero"`
	// Setting, Unnamed and MovedHere are as in impact.Planned.
	Setting   bool `json:"setting,omitzero"`
	Unnamed   bool `json:"unnamed,omitzero"`
	MovedHere bool `json:"moved_here,omitzero"`
	// Unit and Database are as in checkpoint.Change.
	Unit     checkpoint.Name `json:"unit,omitzero"`
	Database bool            `json:"database,omitzero"`
}

var patchers = effects.Uses{"git": {"apply|am|cherry-pick|revert|merge"}, "patch": {"!--dry-run"}}

// everydayGit changes neither the config nor the hooks.
var everydayGit = effects.Uses{"git": {"add|commit|stash|reset|restore|clean|merge|rebase|cherry-pick|revert|tag|pull|fetch"}}

// companions come along with a test or a wait, and edit no source file: they set variables, stage files, or start or ask a server.
var companions = effects.Uses{
	"source": {"*activate|*.env*"}, ".": {"*activate|*.env*"},
	"git": {"add|push|fetch"}, "curl": {"!-O|--remote-name*|-K|--config"},
	"docker": {"start", "compose ... up|start|restart"}, "docker-compose": {"... up|start|restart"},
}

// intentOf leaves Named to be filled in.
func intentOf(request *Call) *intent {
	plan := &request.Plan
	in := &intent{
		Opaque: plan.Opaque, OnlyDestroys: plan.OnlyDestroys, Swept: plan.Swept, Prompted: request.Prompted,
		Named: map[checkpoint.Name]*target{},
	}
	for _, folder := range plan.Uncovered {
		in.Uncovered = append(in.Uncovered, checkpoint.Name(folder))
	}
	// What a test's or a build's script runs is part of that test or build. The steps of any other task count by themselves.
	isLoud, stepsCount := false, false
	for i := range request.Effects {
		e := &request.Effects[i]
		if e.Remote {
			continue
		}
		switch what := e.What.(type) {
		case effects.Run:
			in.addRun(what)
			in.Detaches = !endsJobs(what) && (in.Detaches || e.Origin.Detached && !what.Is(effects.ReadsOnly))
			isTest := onlyTestsElsewhere(request.Effects[i+1:])
			in.Quiet = in.Quiet || isTest
			isCalm, isStep := what.Is(effects.Transparent|effects.Quiet) || isTest || companions.Has(what), e.Origin.File != ""
			isLauncher := !isCalm && wraps(what, request.Effects[i+1:])
			if !isStep {
				stepsCount = isLauncher
			}
			isLoud = isLoud || !isCalm && !isLauncher && (!isStep || stepsCount)
			if !isCalm && !isStep {
				in.addArguments(what)
			}
		case effects.Unchecked, effects.Execute, effects.Invoke:
			in.Hidden, isLoud = true, true
		case effects.Write:
			in.Writes = in.Writes || !pathutil.Inside(e.Path, "/dev")
			in.Patches = in.Patches || e.Unknown != "" && !e.Origin.Trusted && !what.Moved
			if (e.Glob || e.Recursive) && !e.Origin.Trusted && !what.Moved {
				changes := effects.Changes{Paths: []string{realGlob(e.Path)}}
				in.Rewrites, in.Adds = append(in.Rewrites, changes), append(in.Adds, changes)
			}
		}
	}
	in.Quiet = in.Quiet && !isLoud
	in.addFormatTask(effects.Runs(request.Effects))
	return in
}

func (in *intent) addRun(run effects.Run) {
	in.Hidden = in.Hidden || !run.Is(effects.Transparent) && run.Program != "git"
	in.Configures = in.Configures || !run.Is(effects.ReadsOnly) && !everydayGit.Has(run)
	in.Quiet = in.Quiet || run.Is(effects.Quiet)
	in.Builds = in.Builds || run.Is(effects.Builds|effects.Tests|effects.Installs)
	in.Patches = in.Patches || patchers.Has(run)
	in.Compiles = in.Compiles || run.Is(effects.Builds)
	in.Formats = in.Formats || run.Is(effects.Formats) || run.Is(effects.Lints) && len(run.Changes.Paths) > 0
	if changes := run.Changes; len(changes.Paths) > 0 {
		changes.Paths = slices.Clone(changes.Paths)
		for i, glob := range changes.Paths {
			changes.Paths[i] = realGlob(glob)
		}
		in.Rewrites = append(in.Rewrites, changes)
		if !run.Is(effects.Formats | effects.Lints) {
			in.Adds = append(in.Adds, changes)
		}
	}
}

// addFormatTask covers a task such as `make fmt`, whose formatter is not one that we know.
func (in *intent) addFormatTask(runs []effects.Run) {
	isFormatter := func(run effects.Run) bool {
		// `pnpm format` is also read as the start of a program of that name.
		return run.Is(effects.Formats) && !run.Is(effects.Launches) && run.Program != "format" && run.Program != "fmt"
	}
	for _, run := range runs {
		isTask := run.Is(effects.Formats) && run.Is(effects.Launches)
		if isTask && len(in.Rewrites) == 0 && path.IsAbs(run.Dir) && !slices.ContainsFunc(runs, isFormatter) {
			in.Rewrites = append(in.Rewrites, effects.Changes{Paths: []string{realGlob(run.Dir)}})
		}
	}
}

func (in *intent) addArguments(run effects.Run) {
	const maxMakes = 32
	for _, arg := range run.Args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if arg == "" || len(in.Makes) >= maxMakes || !path.IsAbs(run.Dir) || strings.Contains(arg, "\n") {
			continue
		}
		if name := path.Clean(pathutil.Absolute(run.Dir, arg)); !files.Exists(name) {
			in.Makes = append(in.Makes, textutil.Digest(project.Machine{}.Real(name)))
		}
	}
}

// wraps reports whether a run only starts the programs that come next, as `uv run pytest` and `npm run check` do.
func wraps(run effects.Run, later []effects.Effect) bool {
	at := slices.IndexFunc(later, func(e effects.Effect) bool { return effects.Is[effects.Run](&e) })
	if at < 0 || !run.Is(effects.Launches) {
		return false
	}
	next, _ := later[at].What.(effects.Run)
	isNamed := func(arg string) bool { return strings.Contains(arg, next.Program) }
	return later[at].Origin.File != "" || slices.ContainsFunc(run.Args, isNamed)
}

// onlyTestsElsewhere reports whether the effects that come next are a test run in a container or on another machine.
func onlyTestsElsewhere(later []effects.Effect) (tests bool) {
	for i := 0; i < len(later) && later[i].Remote; i++ {
		run, isRun := later[i].What.(effects.Run)
		if !isRun || !run.Is(effects.Tests|effects.ReadsOnly) {
			return false
		}
		tests = tests || run.Is(effects.Tests)
	}
	return tests
}

// endsJobs reports whether a run waits for the jobs that the command has started with &, or kills them.
func endsJobs(run effects.Run) bool { return jobEnders[run.Program] }

var jobEnders = textutil.Set("wait kill pkill killall")

var interpreters = textutil.Set("sh bash zsh python node ruby php perl bun tsx ts-node Rscript julia lua")

// isScript reports whether a file is given to a program to be run, not to be changed.
func isScript(name string, all []effects.Effect) bool {
	return slices.ContainsFunc(effects.Runs(all), func(run effects.Run) bool {
		at := slices.IndexFunc(run.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
		return interpreters[strings.TrimRight(run.Program, "0123456789.")] && at >= 0 && path.Base(run.Args[at]) == path.Base(name)
	})
}

// realGlob resolves the symlinks in as much of a glob as exists.
func realGlob(glob string) string { return project.Machine{}.Real(glob) }

// makes reports whether a path is, or lies in, one that the call was told to make.
func (in *intent) makes(name string) bool {
	if covers(in.Adds, name) {
		return true
	}
	for ; len(name) > 1; name = path.Dir(name) {
		t := in.Named[checkpoint.Name(name)]
		if t != nil && t.Before.IsAbsent() || slices.Contains(in.Makes, textutil.Digest(name)) {
			return true
		}
	}
	return false
}

func (in *intent) rewrites(name string) bool { return covers(in.Rewrites, name) }

func covers(all []effects.Changes, name string) bool {
	return slices.ContainsFunc(all, func(changes effects.Changes) bool { return changes.Covers(name) })
}

// entered returns the other repositories in which a call's programs run, or that they are given.
func entered(request *Call) []Project {
	const maxEntered = 4
	var projects []Project
	seen := map[string]bool{}
	isScanned := Scannable(request.Root, request.Home)
	for i := range request.Effects {
		for _, dir := range foldersOf(&request.Effects[i]) {
			if dir == "" || seen[dir] || len(projects) == maxEntered || isScanned && pathutil.Inside(dir, request.Root) {
				continue
			}
			seen[dir] = true
			found := project.Find(dir)
			isOwn := isScanned && pathutil.Inside(found.Root, request.Root)
			isKnown := slices.ContainsFunc(projects, func(other Project) bool { return other.Root == found.Root })
			if found.Repository != "" && Scannable(found.Root, request.Home) && !isOwn && !isKnown {
				projects = append(projects, Project{Name: found.Name, Root: found.Root, Home: request.Home, Settings: request.Settings})
			}
		}
	}
	return projects
}

// foldersOf lists the folders in which an effect may change files that it does not name.
func foldersOf(e *effects.Effect) []string {
	const maxArguments = 8
	run, isRun := e.What.(effects.Run)
	switch {
	case e.Remote:
		return nil
	case effects.Is[effects.Discard](e) && !e.Recursive:
		return []string{e.Path}
	case !isRun || run.Is(effects.Transparent) || run.Dir == "":
		return nil
	}
	dirs := []string{run.Dir}
	for _, arg := range run.Args[:min(len(run.Args), maxArguments)] {
		dir := path.Clean(pathutil.Absolute(run.Dir, arg[strings.IndexByte(arg, '=')+1:]))
		if dir != run.Dir && run.Program != "git" && files.Exists(dir+"/.git") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
