// Package health declares what can be wrong with Guardrails itself. status and doctor show the same problems.
package health

import (
	"fmt"
	"slices"

	"guardrails/internal/config/envvar"
	pb "guardrails/proto/guardrails/v1"
)

// Severity says what a problem costs.
type Severity string

// The severities.
const (
	// Degraded means that the rules hold, but some other part does not work.
	Degraded Severity = "degraded"
	// Unprotected means that calls are not checked, or not as the policy says.
	Unprotected Severity = "unprotected"
)

// Kind is one thing that can be wrong.
type Kind struct {
	Code     string
	Severity Severity
	Cure     string
}

// The problems of the hooks.
var (
	NotWired           = Kind{"wiring", Unprotected, "Run guardrailsctl install."}
	SettingsUnreadable = Kind{"wiring", Unprotected, "Mend the file: the agent ignores one that it can't read."}
	SettingsRejected   = Kind{"wiring", Unprotected, "Mend or remove that entry."}
	HooksOff           = Kind{"wiring", Unprotected, "Remove that key."}
	HooksOffInShell    = Kind{"wiring", Unprotected, "Unset that variable, and start a new session."}
	HooksForbidden     = Kind{"wiring", Unprotected, "Ask your administrator to lift that, or to put the hooks in the managed settings."}
	Unreported         = Kind{"unreported", Unprotected, "Run guardrailsctl doctor in its project."}
)

// The problems of the user's files.
var (
	BadSetting      = Kind{"setting", Degraded, "Correct it or remove it."}
	FromRepository  = Kind{"setting", Degraded, "Take it out of that file. If you want it, set it in config.env."}
	BadSettingsFile = Kind{"setting", Degraded, "Make it a text file that you can read."}
	BadSettingLine  = Kind{"setting", Degraded, "Correct the line, and save the file as UTF-8."}
	ExpandedSetting = Kind{"setting", Degraded, "Write the value out, in single quotes if it holds a $."}
	UnknownSetting  = Kind{"setting", Degraded, "guardrailsctl config lists the names, which are in capitals."}
	PolicyOutdated  = Kind{"policy", Degraded, "Its last good version stays in force."}
	PolicyFault     = Kind{"policy", Degraded, "The rest of the file is in force."}
	PolicyLoosens   = Kind{"policy", Degraded, "Move that to policy.toml. The rest of the file is in force."}
	PolicyIgnored   = Kind{"policy", Unprotected, "The rules stand as if it were empty."}
	PolicyEntryLost = Kind{"policy", Unprotected, "The rest of the file is in force, and so is what that part protected before."}
	AllRulesOff     = Kind{"rules", Unprotected, "Take some of the [rules] out of policy.toml."}
	BadGrants       = Kind{"grants", Degraded, "Mend or delete that file."}
)

// The problems of the daemon.
var (
	StoreNewer            = Kind{"store", Degraded, "Upgrade Guardrails, or move that file away."}
	StoreUnreadable       = Kind{"store", Degraded, "Mend that, then restart the daemon."}
	StoreStuck            = Kind{"store", Degraded, "Move it away, then restart the daemon."}
	StoreUnwritable       = Kind{"store", Degraded, "Free some space, or make the folder writable. Until then state is kept in memory."}
	StoreReset            = Kind{"store-reset", Degraded, "A new one is in use. Delete that file when you no longer want it."}
	StoreMigration        = Kind{"store-reset", Degraded, "The rest of that session is in use. Restart the daemon to clear this."}
	LogUnwritable         = Kind{"log", Degraded, "Free some space, or check " + envvar.Log + "."}
	CheckpointsUnwritable = Kind{"checkpoints", Degraded, "Free some space, or make the state folder writable."}
	UndoImpaired          = Kind{"undo", Degraded, "Run git status there, and mend what it reports."}
	DatabaseNotCopied     = Kind{"database", Degraded, "Mend that, or run guardrailsctl db add or db remove in its project."}
	NotifyFailed          = Kind{"notify", Degraded, "Check the address, and run guardrailsctl notify use URL again."}
	CheckPanicked         = Kind{"panic", Degraded, "Please report it, with the daemon's standard error."}
)

// With describes one case of a problem.
func (k Kind) With(format string, args ...any) *pb.Problem {
	return &pb.Problem{Code: k.Code, Text: fmt.Sprintf(format, args...), Cure: k.Cure, Unprotected: k.Severity == Unprotected}
}

// Covers reports whether a problem has this kind's code.
func (k Kind) Covers(problem *pb.Problem) bool { return problem.GetCode() == k.Code }

// Protected is the one verdict of status, the status line and doctor.
func Protected(problems []*pb.Problem, paused bool) bool {
	return !paused && !slices.ContainsFunc(problems, (*pb.Problem).GetUnprotected)
}

// SeverityOf says what a problem costs.
func SeverityOf(problem *pb.Problem) Severity {
	if problem.GetUnprotected() {
		return Unprotected
	}
	return Degraded
}
