package claude

import (
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/health"
)

// The variables that --bare, --safe-mode and --restricted set. With any of them, only an administrator's hooks run.
const (
	bareVariable       = "CLAUDE_CODE_SIMPLE"
	safeModeVariable   = "CLAUDE_CODE_SAFE_MODE"
	restrictedVariable = "CLAUDE_CODE_RESTRICTED"
)

// Switch is a setting or a variable that keeps hooks from running.
type Switch struct {
	// Name is the key or the variable, and Place the file or the environment that sets it.
	Name, Place string
	// kind has the cure.
	kind  health.Kind
	stops func(File) bool
}

func anyFile(File) bool           { return true }
func unmanagedFile(f File) bool   { return !f.isManaged() }
func ownSettingsFile(f File) bool { return f.Level < managedLevel }

// switchesOf lists the switches that are on, after later levels have overridden earlier ones.
func switchesOf(all []File, environment map[string]string) []Switch {
	var on []Switch
	for _, name := range []string{bareVariable, safeModeVariable, restrictedVariable} {
		if isTruthy(environment[name]) {
			on = append(on, Switch{Name: name, Place: "this shell's environment", kind: health.HooksOffInShell, stops: unmanagedFile})
		}
	}
	for _, file := range all {
		on = file.applySwitches(on)
	}
	return on
}

// applySwitches changes a list of the switches that are on by what the file sets.
func (f File) applySwitches(on []Switch) []Switch {
	isManaged := f.Level == managedLevel
	kind, disables := health.HooksOff, unmanagedFile
	if isManaged {
		kind, disables = health.HooksForbidden, anyFile
	}
	// A switch that is off clears an earlier one only if it overrides.
	set := func(name string, isOn, overrides bool, stops func(File) bool) {
		if isOn || overrides {
			on = slices.DeleteFunc(on, func(earlier Switch) bool { return earlier.Name == name })
		}
		if isOn {
			on = append(on, Switch{Name: name, Place: f.Path, kind: kind, stops: stops})
		}
	}
	if f.DisableAllHooks != nil {
		// A shared file can't switch on what the user has switched off.
		set("disableAllHooks", *f.DisableAllHooks, f.Level != agent.Project, disables)
	}
	for _, name := range []string{bareVariable, safeModeVariable} {
		if value, isSet := f.Variables()[name]; isSet {
			set(name, isTruthy(value), f.Level == agent.User || isManaged, unmanagedFile)
		}
	}
	if isManaged && f.OnlyManaged != nil {
		set("allowManagedHooksOnly", *f.OnlyManaged, true, unmanagedFile)
	}
	if isManaged && f.OnlyPlugins != nil {
		// Lists from several files are joined, so only false overrides.
		set("strictPluginOnlyCustomization", f.locksHooks(), f.OnlyPlugins.Kind() == 'f', ownSettingsFile)
	}
	return on
}

// locksHooks reads strictPluginOnlyCustomization, which is true for everything, or a list of what is locked.
func (s *Settings) locksHooks() bool {
	return s.OnlyPlugins.Kind() == 't' || slices.Contains(payload.As[[]string](s.OnlyPlugins), "hooks")
}

func isTruthy(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}
