package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"guardrails/internal/agent/agents"
	"guardrails/internal/config/envvar"
	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
)

type logFilter struct {
	session, project string
	verdicts         []string
	since, until     time.Time
}

func (f *logFilter) matches(entry *journal.Decision) bool {
	inProject := f.project == "" || entry.Project == f.project || filepath.Base(entry.Project) == f.project
	return inProject && strings.HasPrefix(entry.Session, f.session) && (len(f.verdicts) == 0 || slices.Contains(f.verdicts, entry.Verdict)) &&
		!entry.Time.Before(f.since) && (f.until.IsZero() || entry.Time.Before(f.until))
}

func (a *app) decisionLog() journal.Log {
	_, in := a.here()
	return journal.LogAt(string(a.settings().Log), a.dirs.State, a.dirs.Home, in)
}

func (a *app) log() *cobra.Command {
	var filter logFilter
	var follow bool
	var since, until string
	command := &cobra.Command{
		Use: "log", Short: "Show the decision log", Args: cobra.NoArgs,
		Example: "  guardrailsctl log --verdict ask,deny --since 12h\n  guardrailsctl log --project . --follow",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := filter.complete(since, until); err != nil {
				return err
			}
			log := a.decisionLog()
			if log.Path == "" {
				return errors.New("there is no log, as " + envvar.Log + " is off")
			}
			reader := log.Reader()
			defer reader.Close()
			for cmd.Context().Err() == nil {
				err := reader.Read(func(entry *journal.Decision) {
					if filter.matches(entry) {
						a.printEntry(entry)
					}
				})
				if reader.BadLines > 0 {
					warn("skipped " + textutil.Count(reader.BadLines, "line") + " of the log that could not be read")
					reader.BadLines = 0
				}
				if err != nil || !follow {
					return err
				}
				time.Sleep(200 * time.Millisecond)
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing new decisions")
	flags.BoolVar(&a.asJSON, "json", false, "print one JSON object to a line")
	flags.StringVar(&filter.session, "session", "", "only the session whose id starts with `ID`")
	flags.StringVar(&filter.project, "project", "", "only the project with this `path` or name")
	flags.StringSliceVar(&filter.verdicts, "verdict", nil, "only these `verdicts`: "+strings.Join(journal.Verdicts, ", "))
	flags.StringVar(&since, "since", "", sinceHelp)
	flags.StringVar(&until, "until", "", "up to this `time`")
	_ = command.RegisterFlagCompletionFunc("verdict", cobra.FixedCompletions(journal.Verdicts, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (f *logFilter) complete(since, until string) (err error) {
	for _, verdict := range f.verdicts {
		if !slices.Contains(journal.Verdicts, verdict) {
			return fmt.Errorf("%q is no verdict; they are %s", verdict, strings.Join(journal.Verdicts, ", "))
		}
	}
	f.project = projectName(f.project)
	if f.since, err = readTime(since); err == nil {
		f.until, err = readTime(until)
	}
	return err
}

func (a *app) printEntry(entry *journal.Decision) {
	if a.asJSON {
		line, _ := json.Marshal(entry)
		a.printf("%s\n", line)
		return
	}
	what := entry.Summary
	if entry.Verdict != "warn" && entry.Tool != controlTool {
		what = entry.Tool + " " + what
	}
	if entry.Rule != "" {
		what = "[" + entry.Rule + "] " + what
	}
	agent := cmp.Or(entry.Agent, agents.Default().Name)
	if entry.Tool == controlTool {
		agent = "you"
	}
	a.printf("%s  %s  %-8.8s  %-7s  %s  %s  %s\n",
		entry.Time.Local().Format(time.DateTime), clean(entry.ID), clean(entry.Session), clean(entry.Verdict),
		clean(agent), clean(filepath.Base(cmp.Or(entry.Worktree, entry.Project))), clean(what))
}
