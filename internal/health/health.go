// Package health declares what can be wrong with Guardrails itself. status and doctor show the same problems.
package health

import (
	"cmp"
	"fmt"

	"guardrails/internal/config/envvar"
	pb "guardrails/proto/guardrails/v1"
)

// Severity says what a problem costs.
type Severity string

// The severities.
const (
	// Degraded means that the rules hold, but some other part does not work.
	Degraded Severity = "degraded"
	// Unprotected means that calls are not checked.
	Unprotected Severity = "unprotected"
)

// Kind is one thing that can be wrong. Kinds with the same code have the same severity.
type Kind struct {
	Code     string
	Severity Severity
	Cure     string
}

var severities = map[string]Severity{}

func declare(code string, severity Severity, cure string) Kind {
	severities[code] = severity
	return Kind{code, severity, cure}
}

// The problems of the hooks.
var (
	NotWired           = declare("wiring", Unprotected, "Run guardrailsctl install.")
	SettingsUnreadable = declare("wiring", Unprotected, "Mend the file: the agent ignores one that it can't read.")
	SettingsRejected   = declare("wiring", Unprotected, "Mend or remove that entry.")
	HooksOff           = declare("wiring", Unprotected, "Remove that key.")
	HooksOffInShell    = declare("wiring", Unprotected, "Unset that variable, and start a new session.")
	HooksForbidden     = declare("wiring", Unprotected, "Ask your administrator to lift that, or to put the hooks in the managed settings.")
	Unreported         = declare("unreported", Unprotected, "Run guardrailsctl doctor in its project.")
)

// The problems of the user's files.
var (
	BadSetting      = declare("setting", Degraded, "Correct it or remove it.")
	BadSettingsFile = declare("setting", Degraded, "Make it a text file that you can read.")
	BadSettingLine  = declare("setting", Degraded, "Correct the line, and save the file as UTF-8.")
	ExpandedSetting = declare("setting", Degraded, "Write the value out, in single quotes if it holds a $.")
	UnknownSetting  = declare("setting", Degraded, "guardrailsctl config lists the names, which are in capitals.")
	PolicyIgnored   = declare("policy", Degraded, "The rules stand as if it were empty.")
	PolicyOutdated  = declare("policy", Degraded, "Its last good version stays in force.")
	PolicyRuleDead  = declare("policy", Degraded, "The rest of the file is in force.")
	PolicyLoosens   = declare("policy", Degraded, "Move those to policy.toml.")
	BadGrants       = declare("grants", Degraded, "Mend or delete that file.")
)

// The problems of the daemon.
var (
	StoreNewer            = declare("store", Degraded, "Upgrade Guardrails, or move that file away.")
	StoreUnreadable       = declare("store", Degraded, "Mend that, then restart the daemon.")
	StoreStuck            = declare("store", Degraded, "Move it away, then restart the daemon.")
	StoreUnwritable       = declare("store", Degraded, "Free some space, or make the folder writable. Until then state is kept in memory.")
	StoreReset            = declare("store-reset", Degraded, "A new one is in use. Delete that file when you no longer want it.")
	StoreMigration        = declare("store-reset", Degraded, "The rest of that session is in use. Restart the daemon to clear this.")
	LogUnwritable         = declare("log", Degraded, "Free some space, or check "+envvar.Log+".")
	CheckpointsUnwritable = declare("checkpoints", Degraded, "Free some space, or make the state folder writable.")
	UndoImpaired          = declare("undo", Degraded, "Run git status there, and mend what it reports.")
	CheckPanicked         = declare("panic", Degraded, "Please report it, with the daemon's standard error.")
)

// With describes one case of a problem.
func (k Kind) With(format string, args ...any) *pb.Problem {
	return &pb.Problem{Code: k.Code, Text: fmt.Sprintf(format, args...), Cure: k.Cure}
}

// Covers reports whether a problem has this kind's code.
func (k Kind) Covers(problem *pb.Problem) bool { return problem.GetCode() == k.Code }

// SeverityOf is Degraded for a problem that only a newer daemon knows.
func SeverityOf(problem *pb.Problem) Severity { return cmp.Or(severities[problem.GetCode()], Degraded) }
