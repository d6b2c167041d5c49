package claude

import (
	"fmt"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// optionalEvents are not needed to be protected: earlier releases did not wire them.
var optionalEvents = []string{SkillEvent, ConfigEvent}

// IsOptional reports whether calls are guarded without a hook for an event.
func IsOptional(event string) bool { return slices.Contains(optionalEvents, event) }

// State is how far the hooks are in place.
type State struct {
	// Gates are our PreToolUse hooks, and Wired the files that hold one.
	Gates []Command
	Wired []string
	// Missing are the events that need a hook of ours and have none. Unwired are the optional ones that have none.
	Missing, Unwired []string
	// Off are the switches that keep needed hooks from running.
	Off []Switch
	// Dropped says of each wired file that Claude Code is known not to load, why not.
	Dropped []string

	files []File
}

// StateOf reads the wiring from settings files, for a Claude Code that starts with an environment.
func StateOf(all []File, environment map[string]string) State {
	s := State{files: all}
	for _, file := range all {
		if gates := file.Ours(preToolUse); len(gates) > 0 {
			s.Gates, s.Wired = append(s.Gates, gates...), append(s.Wired, file.Path)
			if reason := file.Unloadable(); reason != "" {
				s.Dropped = append(s.Dropped, Dropped(file.Path, reason))
			}
		}
	}
	for _, event := range unwiredEvents(all) {
		if IsOptional(event) {
			s.Unwired = append(s.Unwired, event)
		} else {
			s.Missing = append(s.Missing, event)
		}
	}
	running := slices.Clone(all)
	for _, candidate := range switchesOf(all, environment) {
		if slices.ContainsFunc(all, func(file File) bool { return len(file.Hooks.All()) > 0 && candidate.stops(file) }) {
			s.Off = append(s.Off, candidate)
			running = slices.DeleteFunc(running, candidate.stops)
		}
	}
	// An administrator's hooks, or a plugin's, may still cover every event.
	if !slices.ContainsFunc(unwiredEvents(running), func(event string) bool { return !IsOptional(event) }) {
		s.Off = nil
	}
	return s
}

func unwiredEvents(all []File) []string {
	return slices.DeleteFunc(slices.Clone(HookEvents), func(event string) bool {
		return slices.ContainsFunc(all, func(file File) bool { return len(file.Ours(event)) > 0 })
	})
}

// HasHooks reports whether any file has a hook of ours, even one that is filtered or switched off.
func (s State) HasHooks() bool {
	return slices.ContainsFunc(s.files, func(file File) bool { return len(file.Hooks.All()) > 0 })
}

// Problems says why Claude Code would not run our hooks.
func (s State) Problems() []*pb.Problem {
	var problems []*pb.Problem
	add := func(text string, kind health.Kind) {
		problems = append(problems, kind.With("%s", textutil.Line(text, 500)))
	}
	for _, file := range s.files {
		if file.Fault != nil {
			add(file.Fault.Error(), health.SettingsUnreadable)
		}
	}
	if !s.HasHooks() {
		add("Claude Code's settings have no Guardrails hooks", health.NotWired)
	} else if len(s.Missing) > 0 {
		add("no Guardrails hook runs for every "+strings.Join(s.Missing, ", ")+s.filter(), health.NotWired)
	}
	for _, reason := range s.Dropped {
		add(reason, health.SettingsRejected)
	}
	for _, off := range s.Off {
		switch {
		case off.Managed:
			add(off.String(), health.HooksForbidden)
		case off.Path == "":
			add(off.String(), health.HooksOffInShell)
		default:
			add(off.String(), health.HooksOff)
		}
	}
	return problems
}

// filter names the first matcher or "if" that narrows a needed hook, as the end of a sentence.
func (s State) filter() string {
	for _, event := range s.Missing {
		for _, file := range s.files {
			for _, group := range file.Hooks[event] {
				at := slices.IndexFunc(group.Hooks, Command.IsOurs)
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

// lapse ignores the environment: a session that it had switched off would send no event.
func lapse(site agent.Site) *pb.Problem {
	state := StateOf(thisMachine().files(site.Dir, site.Root), nil)
	// A broken file with none of our hooks costs the session nothing.
	if len(state.Missing)+len(state.Off)+len(state.Dropped) == 0 {
		return nil
	}
	return state.Problems()[0]
}
