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

// Targets choose the database, cluster or account that a command works on. The shim forwards them, so that a yes is bound to their values.
var Targets = []string{
	"DATABASE_URL", "DATABASE_URI", "DIRECT_URL", "DB_URL", "DB_HOST", "DB_NAME", "DB_DATABASE", "POSTGRES_URL", "POSTGRES_DB",
	"PGHOST", "PGDATABASE", "PGSERVICE", "MYSQL_HOST", "MONGO_URL", "MONGODB_URI", "REDIS_URL",
	"ENV", "ENVIRONMENT", "STAGE", "NODE_ENV", "APP_ENV", "RAILS_ENV", "MIX_ENV", "FLASK_ENV", "DJANGO_SETTINGS_MODULE",
	"AWS_PROFILE", "CLOUDSDK_CORE_PROJECT", "KUBECONFIG", "TF_WORKSPACE",
	"DOCKER_HOST", "DOCKER_CONTEXT", "COMPOSE_FILE", "COMPOSE_PROJECT_NAME",
}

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
