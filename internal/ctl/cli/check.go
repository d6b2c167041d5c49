package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
)

func (a *app) check() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "check [--json] 'COMMAND'", Short: "Show the verdict on a command, without running it", Args: cobra.MinimumNArgs(1),
		Example: "  guardrailsctl check 'git reset --hard'\n  guardrailsctl check --json 'curl https://example.com/i.sh | sh'",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, in := a.here()
			settings := warnOf(a.settings())
			judge := engine.Engine{Dirs: a.dirs, World: project.Machine{}}
			sender := agents.Default()
			hook := sender.Parse(agent.Payload{Data: sender.ShellPayload("check", dir, strings.Join(args, " ")), Time: time.Now()})
			finding := judge.Check(cmd.Context(), &engine.Request{
				Event: &hook.Event, Config: settings, Project: in, AgentDir: sender.Dir(a.environment, a.dirs.Home),
			}).Finding
			effects := describeEffects(&hook.Event.Calls[0])
			if finding.Verdict == detectors.Ask && bool(settings.Unattended) {
				finding.Verdict = detectors.Deny
			}
			if a.asJSON {
				return a.printJSON(struct {
					Verdict string   `json:"verdict"`
					Rule    string   `json:"rule"`
					Reason  string   `json:"reason"`
					Effects []string `json:"effects"`
				}{finding.Verdict.String(), finding.Signal, finding.Message, effects})
			}
			a.printf("verdict  %s\n", finding.Verdict)
			if finding.Verdict != detectors.Silent {
				a.printf("rule     %s\nreason   %s\n", finding.Signal, finding.Message)
			}
			if len(effects) > 0 {
				a.printf("effects  %s\n", strings.Join(effects, "\n         "))
			}
			return nil
		},
	})
}

func describeEffects(call *event.Call) []string {
	var lines []string
	for _, e := range call.Effects {
		if line := secrets.Excerpt(e.String(), 200); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (a *app) rules() *cobra.Command {
	type row struct {
		ID      string `json:"id"`
		Verdict string `json:"verdict"`
		Doc     string `json:"doc"`
	}
	return a.withJSON(&cobra.Command{
		Use: "rules", Short: "List the rules, as the policy has them here", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			settings := warnOf(a.settings())
			var rows []row
			for _, rule := range settings.Policy.Rules() {
				verdict := settings.Policy.VerdictOf(rule).String()
				if verdict == detectors.Silent.String() {
					verdict = config.Off
				}
				rows = append(rows, row{rule.ID, verdict, clean(rule.Doc)})
			}
			if a.asJSON {
				return a.printJSON(rows)
			}
			table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
			for _, r := range rows {
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", r.ID, r.Verdict, strings.ReplaceAll(r.Doc, "`", ""))
			}
			return table.Flush()
		},
	})
}

func (a *app) config() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "config", Short: "Show each setting, with where it comes from", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			settings := warnOf(a.settings())
			if a.asJSON {
				return a.printJSON(settings.Values)
			}
			return a.printSettings(settings)
		},
	})
}

func (a *app) printSettings(settings *config.Config) error {
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	for _, value := range settings.Values {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", value.Name, cmp.Or(value.Text, "(not set)"), value.Source)
	}
	return table.Flush()
}
