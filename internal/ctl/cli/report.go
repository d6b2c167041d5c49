package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/ctl/changes"
	"guardrails/internal/ctl/timeline"
	"guardrails/internal/ctl/view"
	"guardrails/internal/git/project"
	"guardrails/store/journal"
	"guardrails/store/report"
)

func (a *app) activityReport() *cobra.Command {
	var query report.Query
	var since string
	var asMarkdown, asHTML, check bool
	command := a.withJSON(&cobra.Command{
		Use: "report", Short: "Show what your agents did, and what needs you", Args: cobra.NoArgs,
		Example: "  guardrailsctl report\n  guardrailsctl report --since 7d --project . --markdown\n  guardrailsctl report --session 5b1e\n" +
			"  guardrailsctl report --html >night.html",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.completeQuery(&query, since); err != nil {
				return err
			}
			a.lookFirst(cmd.Context())
			made, err := report.Build(cmd.Context(), query)
			if err == nil {
				made.AllClear = !a.warnOfBrokenHooks(cmd.Context()) && made.AllClear
				err = changes.Count(cmd.Context(), query, made)
			}
			switch {
			case err != nil:
				return err
			case query.Session != "" && len(made.Sessions) == 0:
				return fmt.Errorf("no session whose id starts with %q was seen in that time and place; "+
					"guardrailsctl report --since 30d lists sessions", query.Session)
			case a.asJSON:
				err = a.printJSON(made)
			case asMarkdown:
				a.printf("%s", a.screen().Markdown(made))
			case asHTML:
				err = a.printPage(cmd.Context(), query, made)
			case query.Session != "":
				a.printf("%s", a.reportScreen().ActivityInFull(made))
			default:
				a.printf("%s", a.reportScreen().Activity(made))
			}
			if err == nil && check && !made.AllClear {
				return errReported
			}
			// A report that an agent or a script ran does not count as read by the user.
			if err == nil && !check && agents.Above(a.environment) == nil {
				warnIf(report.MarkRead(query, made))
			}
			return err
		},
	})
	flags := command.Flags()
	flags.StringVar(&since, "since", "", sinceHelp+" (default 12h, and 30d with --session)")
	flags.StringVar(&query.Project, "project", "", "only the project in this `folder` or with this name, with its worktrees")
	flags.StringVar(&query.Session, "session", "", "all about the session whose id starts with `ID`")
	flags.BoolVar(&asMarkdown, "markdown", false, "print Markdown, with nothing folded")
	flags.BoolVar(&asHTML, "html", false, "print one HTML page, with each session's timeline and diffs")
	flags.BoolVar(&check, "check", false, "exit with 1 unless nothing needs you")
	allowOneOf(command, "json", "markdown", "html")
	return command
}

// warnOfBrokenHooks is for the report, which can't know of work that no hook saw.
func (a *app) warnOfBrokenHooks(ctx context.Context) (warned bool) {
	installation := a.installation()
	for _, target := range a.targets() {
		if s := installation.StandingOf(ctx, target); s.Expected && len(s.Obstacles) > 0 {
			warn(s.Title + " is NOT protected, so its work may be missing here: " + s.Obstacles[0].Cause + ". Run guardrailsctl doctor.")
			warned = true
		}
	}
	return warned
}

func (a *app) printPage(ctx context.Context, query report.Query, made *report.Report) error {
	selection := timeline.Query{State: query.State, Home: query.Home, Since: made.Since, Session: query.Session}
	// The report names damaged checkpoints itself.
	rows, err := timeline.Read(ctx, selection)
	if rows == nil && err != nil {
		return err
	}
	undoer := undo.In(a.dirs.State)
	defer undoer.Close()
	a.printf("%s", a.screen().Page(made, rows, func(file timeline.File) string {
		return undoer.DiffOf(ctx, file.Path, query.Home, undo.Side{Version: file.Before}, undo.Side{Version: file.After})
	}))
	return ctx.Err()
}

func (a *app) dismiss() *cobra.Command {
	return &cobra.Command{
		Use: "dismiss ID...", Short: "Take something that needs you out of the report", Args: cobra.MinimumNArgs(1), PreRunE: a.personOnly,
		Example: "  guardrailsctl dismiss 3fa9c1d2",
		RunE: func(cmd *cobra.Command, ids []string) error {
			query := report.Query{State: a.dirs.State, Now: time.Now()}
			standing, err := report.Standing(cmd.Context(), query)
			if err != nil {
				return err
			}
			for _, id := range ids {
				err = errors.Join(err, a.dismissOne(query, standing.Needs, id))
			}
			return err
		},
	}
}

func (a *app) dismissOne(query report.Query, needs []*report.Need, id string) error {
	missing := fmt.Errorf("nothing that needs you has the id %q; guardrailsctl report lists what does", id)
	for _, need := range needs {
		if !strings.EqualFold(need.ID, strings.TrimSpace(id)) || need.ID == "" {
			continue
		} else if err := report.Dismiss(query, need); err != nil {
			return err
		}
		a.printf("Dismissed %s: %s\n", need.Kind, clean(need.Text))
		missing = nil
	}
	return missing
}

func (a *app) completeQuery(query *report.Query, since string) error {
	from, err := readSince(since)
	query.State, query.Home, query.Now = a.dirs.State, project.Machine{}.Real(a.dirs.Home), time.Now()
	span := report.DefaultSpan
	if query.Session != "" {
		span = journal.Age
	}
	query.Since, query.Project = cmp.Or(from, query.Now.Add(-span)), projectName(query.Project)
	return err
}

// reportScreen takes the width of piped output from COLUMNS, as for a mail or a pager.
func (a *app) reportScreen() view.Screen {
	const narrowest = 40
	screen := a.screen()
	if columns, err := strconv.Atoi(a.environment["COLUMNS"]); err == nil && columns >= narrowest && screen.Width == pipedWidth {
		screen.Width = min(columns, pipedWidth)
	}
	return screen
}
