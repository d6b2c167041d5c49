package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardrails/internal/agent/agents"
	"guardrails/internal/ctl/changes"
	"guardrails/internal/ctl/view"
	"guardrails/internal/git/project"
	"guardrails/store/journal"
	"guardrails/store/report"
)

func (a *app) activityReport() *cobra.Command {
	var query report.Query
	var since string
	var asJSON, asMarkdown bool
	command := &cobra.Command{
		Use: "report", Short: "Show what your agents did, and what needs you", Args: cobra.NoArgs,
		Example: "  guardrailsctl report\n  guardrailsctl report --since 7d --project . --markdown\n  guardrailsctl report --session 5b1e",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.completeQuery(&query, since); err != nil {
				return err
			}
			a.lookFirst(cmd.Context())
			made, err := report.Build(cmd.Context(), query)
			if err == nil {
				err = changes.Count(cmd.Context(), query, made)
			}
			switch {
			case err != nil:
				return err
			case query.Session != "" && len(made.Sessions) == 0:
				return fmt.Errorf("no session whose id starts with %q was seen in that time and place; "+
					"guardrailsctl report --since 30d lists sessions", query.Session)
			case asJSON:
				err = a.printJSON(made)
			case asMarkdown:
				a.printf("%s", a.screen().Markdown(made))
			case query.Session != "":
				a.printf("%s", a.reportScreen().ActivityInFull(made))
			default:
				a.printf("%s", a.reportScreen().Activity(made))
			}
			// A report that an agent ran does not count as read by the user.
			if err == nil && agents.Above(a.environment) == nil {
				warnIf(report.MarkRead(query, made))
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&since, "since", "", sinceHelp+" (default 12h, and 30d with --session)")
	flags.StringVar(&query.Project, "project", "", "only the project in this `folder` or with this name, with its worktrees")
	flags.StringVar(&query.Session, "session", "", "all about the session whose id starts with `ID`")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.BoolVar(&asMarkdown, "markdown", false, "print Markdown, with nothing folded")
	command.MarkFlagsMutuallyExclusive("json", "markdown")
	return command
}

func (a *app) completeQuery(query *report.Query, since string) error {
	from, err := readTime(since)
	if err != nil {
		return err
	}
	query.State, query.Home, query.Now = a.dirs.State, project.Machine{}.Real(a.dirs.Home), time.Now()
	span := report.DefaultSpan
	if query.Session != "" {
		span = journal.Age
	}
	query.Since = cmp.Or(from, query.Now.Add(-span))
	if query.Since.After(query.Now) {
		return fmt.Errorf("--since %s is in the future", since)
	}
	if info, err := os.Stat(query.Project); err == nil && info.IsDir() || strings.Contains(query.Project, "/") {
		dir, _ := filepath.Abs(query.Project)
		query.Project = project.Find(dir).Name
	}
	return nil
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
