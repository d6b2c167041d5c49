// Package envvar has the names of the settings, for code that can't import their declarations: the shim, the rules and messages.
// make generate copies the names from the tags of config.Settings.
package envvar

import (
	"slices"
	"strings"
)

// The variables that move Guardrails' folders. Each program reads them from its own environment.
const (
	StateHome  = "XDG_STATE_HOME"
	ConfigHome = "XDG_CONFIG_HOME"
)

// Families start the names of most settings. The shim forwards whole families, so that an older shim
// carries a newer daemon's settings.
var Families = []string{"GUARDRAILS_", "INTENT_DRIFT_", "AXIOM_GUARD_", "AXIOM_HOOK_"}

// IsRead reports whether Guardrails may read a variable, and whether its name could also be another program's.
func IsRead(name string) (read, generic bool) {
	inFamily := slices.ContainsFunc(Families, func(family string) bool { return strings.HasPrefix(name, family) })
	return inFamily || slices.Contains(ownNames[:], name), slices.Contains(genericNames[:], name)
}

// IsForwarded reports whether the shim sends a variable to the daemon as a setting.
func IsForwarded(name string) bool {
	read, _ := IsRead(name)
	return read || slices.Contains(adapterNames[:], name)
}

// ReadSwitch reads the usual words for yes and no.
func ReadSwitch(text string) (on, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "true", "yes", "on":
		return true, true
	case "", "0", "false", "no", "off":
		return false, true
	}
	return false, false
}
