package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/secrets"
	"guardrails/store/decisionlog"
	"guardrails/store/journal"
)

// controlTool is the log's tool for the person's own commands.
const controlTool = "guardrailsctl"

// logControl writes one of the person's commands to the decision log and the activity record.
// The command has taken effect, so a failure is only a warning.
func (a *app) logControl(fact journal.Fact) {
	fact.Time, fact.Text = time.Now(), secrets.Excerpt(fact.Text, 400)
	entry := decisionlog.Entry{
		ID: cmp.Or(fact.ID, checkpoint.NewID()), Time: fact.Time.UTC(), Agent: fact.Agent, Session: fact.Session, Project: fact.Project,
		Tool: controlTool, Verdict: string(fact.Kind), Rule: fact.Rule, Summary: fact.Text,
	}
	_, in := a.here()
	log := decisionlog.Decisions(a.settings().Log, a.dirs.State, a.dirs.Home, in)
	warnIf(errors.Join(log.Append(&entry), journal.In(a.dirs.State).Add(&fact)))
}

func warnIf(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "warning: this could not be recorded:", clean(err.Error()))
	}
}
