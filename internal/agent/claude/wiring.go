package claude

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/config/envvar"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// state is how far the hooks are in place.
type state struct {
	files []File
	// wired are the files with our PreToolUse hook, and dropped says of each that Claude Code is known not to load, why not.
	wired, dropped []string
	// missing are the events that need a hook of ours and have none.
	missing []string
	// off are the switches that keep needed hooks from running.
	off []Switch
}

func stateAt(site agent.Site) state {
	return stateOf(thisMachine().files(site.Dir, site.Root), site.Environment)
}

// stateOf reads the wiring from settings files, for a Claude Code that starts with an environment.
func stateOf(all []File, environment map[string]string) state {
	s := state{files: all, missing: hooksOf(all).Missing(neededEvents)}
	for _, file := range all {
		if len(file.Hooks.Ours(preToolUse)) > 0 {
			s.wired = append(s.wired, file.Path)
			if reason := file.Unloadable(); reason != "" {
				s.dropped = append(s.dropped, droppedBecause(file.Path, reason))
			}
		}
	}
	running := slices.Clone(all)
	for _, candidate := range switchesOf(all, environment) {
		if slices.ContainsFunc(all, func(file File) bool { return file.Hooks.HasOurs() && candidate.stops(file) }) {
			s.off = append(s.off, candidate)
			running = slices.DeleteFunc(running, candidate.stops)
		}
	}
	// An administrator's hooks, or a plugin's, may still cover every event.
	if len(hooksOf(running).Missing(neededEvents)) == 0 {
		s.off = nil
	}
	return s
}

// hooksOf puts the hooks of several files together, as Claude Code runs them all.
func hooksOf(all []File) hookfile.Hooks {
	hooks := hookfile.Hooks{}
	for _, file := range all {
		for event, groups := range file.Hooks {
			hooks[event] = append(hooks[event], groups...)
		}
	}
	return hooks
}

// faults says why Claude Code would not run our hooks.
func (s state) faults() agent.Obstacles {
	var faults agent.Obstacles
	add := func(text string, kind health.Kind) { faults.Add(textutil.Line(text, 500), kind.Cure) }
	for _, file := range s.files {
		if file.Fault != nil {
			add(file.Fault.Error(), health.SettingsUnreadable)
		}
	}
	if !hooksOf(s.files).HasOurs() {
		add("Claude Code's settings have no Guardrails hooks", health.NotWired)
	} else if len(s.missing) > 0 {
		add("no Guardrails hook runs for every "+strings.Join(s.missing, ", ")+s.filter(), health.NotWired)
	}
	for _, reason := range s.dropped {
		add(reason, health.SettingsRejected)
	}
	for _, off := range s.off {
		add(off.Name+" in "+off.Place+" switches the hooks off", off.kind)
	}
	return faults
}

// filter names the first matcher or "if" that narrows a needed hook, as the end of a sentence.
func (s state) filter() string {
	for _, event := range s.missing {
		for _, file := range s.files {
			for _, group := range file.Hooks[event] {
				at := slices.IndexFunc(group.Hooks, hookfile.Command.IsOurs)
				if at >= 0 && !group.MatchesAll() {
					return fmt.Sprintf(": the matcher %q in %s narrows it", group.Matcher, file.Path)
				} else if at >= 0 && group.Hooks[at].If != "" {
					return fmt.Sprintf(`: the "if" filter %q in %s narrows it`, group.Hooks[at].If, file.Path)
				}
			}
		}
	}
	return ""
}

func inspect(site agent.Site) agent.Wiring {
	s := stateAt(site)
	wiring := agent.Wiring{Found: len(s.files) > 0, Obstacles: s.faults(), HookVariables: map[string]string{}}
	for _, file := range s.files {
		// A file that can't be read may have our hooks.
		wiring.Expected = wiring.Expected || file.Hooks.HasOurs() || file.Fault != nil
		ofProject := file.Level == agent.Project || file.Level == agent.Local
		for name, value := range file.Variables() {
			// A project's PATH or LD_PRELOAD would choose what doctor runs.
			if !ofProject || envvar.IsForwarded(name) || name == envvar.ConfigHome || name == envvar.StateHome {
				wiring.HookVariables[name] = value
			}
		}
		for _, hook := range file.Hooks.Ours(preToolUse) {
			command := append([]string{hook.Command}, hook.Args...)
			if hook.Args == nil {
				command = []string{"/bin/sh", "-c", hook.Command}
			} else if _, err := exec.LookPath(hook.Command); err != nil {
				wiring.Obstacles.Add(textutil.Line(hook.Command, 400)+", which the hooks name, is missing or not executable", "")
			}
			gate := agent.Gate{File: file.Path, Command: command, Foreign: ofProject && isForeign(hook, site.Root)}
			wiring.Gates = append(wiring.Gates, gate)
		}
	}
	wiring.Timeout = hooksOf(s.files).Timeout(events, time.Second)
	return wiring
}

// isForeign reports whether a hook in a project's file is other than what install writes there.
func isForeign(hook hookfile.Command, root string) bool {
	if hook.Args == nil {
		return hook.Command != form{shared: true}.hookFor(preToolUse, nil).Command
	}
	program, err := filepath.EvalSymlinks(hook.Command)
	return err == nil && (!filepath.IsAbs(program) || pathutil.Inside(program, root))
}

// lapse ignores the environment: a session that it had switched off would send no event.
func lapse(site agent.Site) *pb.Problem {
	s := stateAt(agent.Site{Dir: site.Dir, Root: site.Root})
	// A broken file with none of our hooks costs the session nothing.
	if len(s.missing)+len(s.off)+len(s.dropped) == 0 {
		return nil
	}
	return s.faults()[0].Problem()
}
