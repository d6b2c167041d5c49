package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/ctl/timeline"
	"guardrails/internal/text/textutil"
)

func (a *app) rewind() *cobra.Command {
	var choice undoChoice
	command := &cobra.Command{
		Use: "rewind [MOMENT]", Short: "Take back what the agent did from a prompt or a time on, and keep your own edits",
		Long: "A MOMENT is an id from the timeline, a time such as 40m or 12:29, or green for the last passing test run.\n" +
			"With none, pick one from the timeline.",
		Example: "  guardrailsctl rewind\n  guardrailsctl rewind 3fa9c1d2 --commits\n  guardrailsctl rewind green --dry-run",
		Args:    cobra.MatchAll(cobra.MaximumNArgs(1), noEmptyArguments),
		RunE: func(cmd *cobra.Command, args []string) error {
			undoer := a.undoer(cmd.Context())
			defer undoer.Close()
			result, err := a.planRewind(cmd.Context(), undoer, choice, strings.Join(args, ""))
			if err != nil {
				return err
			}
			defer a.nameDatabaseRestores(result.databases)
			if !choice.yes && !choice.dryRun && result.ChangesAnything() {
				if err := a.confirmPlan(cmd.Context(), result); err != nil {
					return err
				}
				result.heading = ""
			}
			return a.carryOut(cmd.Context(), undoer, result)
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&choice.yes, "yes", "y", false, "don't ask")
	flags.BoolVar(&choice.commits, "commits", false, "also take back the agent's own commits that were not pushed")
	flags.BoolVar(&choice.force, "force", false, "overwrite the files in which edits clash, after saving them")
	flags.BoolVar(&choice.dryRun, "dry-run", false, "show what would be done")
	flags.StringVar(&choice.project, "project", "", "the project in this `folder` or with this name, not the working folder's")
	flags.StringVar(&choice.session, "session", "", "only the work of the session whose id starts with `ID`")
	return a.withJSON(command)
}

func (a *app) planRewind(ctx context.Context, undoer *undo.Undoer, choice undoChoice, given string) (outcome, error) {
	settings := a.settings().Policy.Checkpoints()
	if settings.Off {
		return outcome{}, errors.New("the policy switches checkpoints off, so there is nothing to go back to")
	}
	query, err := a.timelineQuery(choice)
	if err == nil && given == "" {
		given, err = a.pickMoment(ctx, query)
	}
	if err != nil {
		return outcome{}, err
	}
	rows, err := timeline.Moments(ctx, query)
	if err != nil {
		return outcome{}, err
	}
	moment, heading, err := a.findMoment(ctx, undoer, query, rows, given)
	if err != nil {
		return outcome{}, err
	}
	selection := undoer.SelectMoment(moment, undo.Scope{Project: query.Project, Home: query.Home})
	selection.Force, selection.TakeCommits = choice.force, choice.commits
	for _, row := range rows {
		switch {
		case !row.Time.After(moment.Time) && row.Kind != timeline.Prompt, row.Time.Before(moment.Time):
		case moment.Session != "" && row.Session != moment.Session:
		case row.Kind == timeline.Commit:
			selection.Commits = append(selection.Commits, undo.Commit{ID: row.Commit, Message: row.Text})
		case time.Since(row.Time) > settings.Age:
			kept := textutil.Count(int(settings.Age.Hours()/24), "day")
			return outcome{}, errors.New("the checkpoints of that time are gone: they are kept for " + kept)
		}
	}
	plan, err := undoer.Plan(ctx, selection)
	databases := database.Before(a.dirs.State, query.Project.Name, moment.Session, moment.Time)
	return outcome{Plan: plan, heading: heading, dryRun: choice.dryRun, isRewind: true, databases: databases}, err
}

func (a *app) pickMoment(ctx context.Context, query timeline.Query) (id string, err error) {
	if !canAsk() {
		return "", errors.New("give a moment: an id from guardrailsctl timeline, a time such as 40m or 12:29, or green")
	}
	query.Since = time.Now().Add(-a.settings().Policy.Checkpoints().Age)
	rows, err := timeline.Read(ctx, query)
	rows = slices.DeleteFunc(rows, func(row *timeline.Row) bool { return row.Kind == timeline.End })
	if len(rows) == 0 {
		return "", cmp.Or(err, errors.New("the timeline is empty: no agent has worked here lately"))
	}
	row, err := a.screen().Pick(ctx, os.Stdin, os.Stderr, rows)
	if row == nil {
		return "", cmp.Or(err, errors.New("nothing was changed"))
	}
	return row.ID, nil
}

// findMoment reads a MOMENT, and returns it with a heading for the plan.
func (a *app) findMoment(
	ctx context.Context, undoer *undo.Undoer, query timeline.Query, rows []*timeline.Row, given string,
) (moment checkpoint.Moment, heading string, err error) {
	if moment.Session, err = timeline.SessionOf(rows, query.Session); err != nil {
		return moment, "", err
	}
	if given = strings.ToLower(strings.TrimSpace(given)); given == "green" {
		row := timeline.LastGreen(rows, query.Project.Root)
		if row == nil {
			return moment, "", errors.New("no agent has had a passing test run here; guardrailsctl timeline shows the runs")
		}
		moment.Time = row.Time
		return moment, describeMoment("after", row), nil
	}
	// An id has eight digits, and may end in a d as a number of days does.
	if when, err := readTime(given); err == nil && (len(given) != 8 || !strings.HasSuffix(given, "d")) {
		if moment.Time = when; when.After(time.Now()) {
			return moment, "", fmt.Errorf("%s is in the future", given)
		}
		return moment, "Back to " + when.Local().Format(time.DateTime), nil
	}
	// The id of a loss or a rewind is a checkpoint's.
	matches := slices.DeleteFunc(slices.Clone(rows), func(row *timeline.Row) bool {
		return !strings.HasPrefix(row.ID, given) || row.Kind == timeline.Loss
	})
	if len(matches) > 1 {
		return moment, "", fmt.Errorf("%d ids start with %q; give more of it", len(matches), given)
	} else if len(matches) == 1 {
		row, side := matches[0], "after"
		if row.Kind == timeline.Prompt {
			side = "before"
		}
		return checkpoint.Moment{Time: row.Time, Session: row.Session}, describeMoment(side, row), nil
	}
	if found, err := undoer.SelectID(given); err == nil {
		entry := found.Entry
		moment = checkpoint.Moment{Time: entry.Time, Session: entry.Whose()}
		if held := entry.Database; held != nil && held.Session != "" {
			moment = checkpoint.Moment{Time: held.Called, Session: held.Session}
		}
		if moment.Session != "" || entry.Rewound != nil {
			return moment, describeMoment("before", &timeline.Row{Time: moment.Time, Kind: "command", Text: entry.Command}), ctx.Err()
		}
	}
	return moment, "", fmt.Errorf("%q is no id in this project's timeline, no time such as 40m or 12:29, and not green", given)
}

func describeMoment(side string, row *timeline.Row) string {
	return fmt.Sprintf("Back to %s the %s of %s: %s", side, row.Kind, row.Time.Local().Format("Mon 15:04"), textutil.Line(row.Text, 100))
}

// confirmPlan shows a plan, and returns nil if the person says yes.
func (a *app) confirmPlan(ctx context.Context, planned outcome) error {
	asker := *a
	if a.asJSON || canAsk() {
		asker.out = os.Stderr
	}
	planned.dryRun = true
	asker.printSteps(planned)
	if !canAsk() {
		return errors.New("nothing was changed: with no terminal to ask in, it needs --yes")
	} else if !saysYes(ctx, "Rewind?") {
		return errors.New("nothing was changed")
	}
	return nil
}
