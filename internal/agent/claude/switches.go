package claude

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent"
)

// The variables that --bare, --safe-mode and --restricted set. With any of them, only an administrator's hooks run.
const (
	bareVariable       = "CLAUDE_CODE_SIMPLE"
	safeModeVariable   = "CLAUDE_CODE_SAFE_MODE"
	restrictedVariable = "CLAUDE_CODE_RESTRICTED"
)

// Switch is a setting or a variable that keeps hooks from running.
type Switch struct {
	// Name is the key or the variable, and Path the file that sets it, or "" for the environment.
	Name, Path string
	// Managed says that only an administrator can change it.
	Managed bool
	stops   func(File) bool
}

// Place is where the switch is set, in words.
func (s Switch) Place() string {
	if s.Path == "" {
		return "this shell's environment"
	}
	return s.Path
}

func (s Switch) String() string { return s.Name + " in " + s.Place() + " switches the hooks off" }

func anyFile(File) bool           { return true }
func unmanagedFile(f File) bool   { return !f.isManaged() }
func ownSettingsFile(f File) bool { return f.Level < managedLevel }

// switchesOf lists the switches that are on, after later levels have overridden earlier ones.
func switchesOf(all []File, environment map[string]string) []Switch {
	var on []Switch
	for _, name := range []string{bareVariable, safeModeVariable, restrictedVariable} {
		if isTruthy(environment[name]) {
			on = append(on, Switch{Name: name, stops: unmanagedFile})
		}
	}
	for _, file := range all {
		for _, stated := range file.statedSwitches() {
			if stated.isOn || stated.overrides {
				on = slices.DeleteFunc(on, func(earlier Switch) bool { return earlier.Name == stated.name })
			}
			if stated.isOn {
				on = append(on, Switch{Name: stated.name, Path: file.Path, Managed: file.Level == managedLevel, stops: stated.stops})
			}
		}
	}
	return on
}

// statedSwitch is a switch as one file sets it.
type statedSwitch struct {
	name string
	isOn bool
	// overrides says that it counts when it is off, too.
	overrides bool
	stops     func(File) bool
}

func (f File) statedSwitches() []statedSwitch {
	var stated []statedSwitch
	if off := f.DisableAllHooks; off != nil {
		stops := unmanagedFile
		if f.Level == managedLevel {
			stops = anyFile
		}
		// A shared file can't switch on what the user has switched off.
		stated = append(stated, statedSwitch{name: "disableAllHooks", isOn: *off, overrides: f.Level != agent.Project, stops: stops})
	}
	variables := f.Variables()
	for _, name := range []string{bareVariable, safeModeVariable} {
		if value, isSet := variables[name]; isSet {
			overrides := f.Level == agent.User || f.Level == managedLevel
			stated = append(stated, statedSwitch{name: name, isOn: isTruthy(value), overrides: overrides, stops: unmanagedFile})
		}
	}
	if f.Level == managedLevel && f.OnlyManaged != nil {
		stated = append(stated, statedSwitch{name: "allowManagedHooksOnly", isOn: *f.OnlyManaged, overrides: true, stops: unmanagedFile})
	}
	if f.Level == managedLevel && f.OnlyPlugins != nil {
		// Lists from several files are joined, so only false overrides.
		stated = append(stated, statedSwitch{
			name: "strictPluginOnlyCustomization", isOn: f.locksHooks(), overrides: f.OnlyPlugins.Kind() == 'f', stops: ownSettingsFile,
		})
	}
	return stated
}

// locksHooks reads strictPluginOnlyCustomization, which is true for everything, or a list of what is locked.
func (s *Settings) locksHooks() bool {
	var locked []string
	return s.OnlyPlugins.Kind() == 't' || json.Unmarshal(s.OnlyPlugins, &locked) == nil && slices.Contains(locked, "hooks")
}

func isTruthy(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}
