package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"guardrails/internal/ctl/timeline"
)

// timelineSpan is how far back the timeline goes unless it is told.
const timelineSpan = 7 * 24 * time.Hour

func (a *app) timeline() *cobra.Command {
	var choice undoChoice
	command := &cobra.Command{
		Use: "timeline", Short: "Show this project's prompts, with what each changed", Args: cobra.NoArgs,
		Example: "  guardrailsctl timeline\n  guardrailsctl timeline --since 9:00 --json\n  guardrailsctl timeline --session 5b1e",
		RunE: func(cmd *cobra.Command, _ []string) error {
			query, err := a.timelineQuery(choice)
			if err != nil {
				return err
			} else if choice.since == "" && choice.session == "" {
				query.Since = time.Now().Add(-timelineSpan)
			}
			a.lookFirst(cmd.Context())
			rows, err := timeline.Read(cmd.Context(), query)
			switch {
			case len(rows) == 0 && err != nil:
			case len(rows) == 0 && choice.session != "":
				_, err = timeline.SessionOf(rows, choice.session)
			case a.asJSON:
				return cmp.Or(a.printJSON(rows), err)
			case len(rows) == 0:
				a.printf("No agent has worked in %s in that time.\n", a.short(query.Project.Root))
			default:
				a.printf("%s", a.reportScreen().Timeline(rows))
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&choice.since, "since", "", sinceHelp+" (default 7d, and 30d with --session)")
	flags.StringVar(&choice.project, "project", "", "the project in this `folder` or with this name, not the working folder's")
	flags.StringVar(&choice.session, "session", "", "only the session whose id starts with `ID`")
	return a.withJSON(command)
}

// timelineQuery is about the working folder's project, unless a project or a session is named.
func (a *app) timelineQuery(choice undoChoice) (timeline.Query, error) {
	scope, err := a.undoScope(choice, true)
	return timeline.Query{State: a.dirs.State, Home: scope.Home, Since: scope.Since, Project: scope.Project, Session: choice.session}, err
}
