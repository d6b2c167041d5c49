package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint"
	"guardrails/internal/ctl/client"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/grants"
	"guardrails/store/journal"
	"guardrails/store/migrate"
)

const (
	defaultPause = 30 * time.Minute
	// controlTool is the log's tool for the user's own commands.
	controlTool = "guardrailsctl"
)

// logControl records one of the user's commands. It has taken effect, so a failure is only a warning.
func (a *app) logControl(fact journal.Fact) {
	fact.ID = cmp.Or(fact.ID, checkpoint.NewID())
	fact.Time, fact.Tool, fact.Text = time.Now(), controlTool, secrets.Excerpt(fact.Text, 400)
	warnIf(journal.In(a.dirs.State).Record(&fact, a.decisionLog()))
}

func warnIf(err error) {
	if err != nil {
		warn("this could not be recorded: " + err.Error())
	}
}

// personOnly keeps an agent from letting itself through.
func (a *app) personOnly(cmd *cobra.Command, _ []string) error {
	if above := agents.Above(a.environment); above != nil {
		return fmt.Errorf("%s is for the person, and this is running under %s; run it in a terminal of your own", cmd.Name(), above.Title)
	}
	return a.dirs.MakeState()
}

func (a *app) allow() *cobra.Command {
	var always, revoke bool
	command := &cobra.Command{
		Use: "allow [ID]", Short: "Let a stopped call through; with no id, list what is allowed",
		Args: cobra.MaximumNArgs(1), PreRunE: a.personOnly,
		Example: "  guardrailsctl allow 3fa9c1d2\n  guardrailsctl allow --always 3fa9c1d2\n  guardrailsctl allow --revoke 3fa9c1d2",
		RunE: func(cmd *cobra.Command, args []string) error {
			file := grants.In(a.dirs.State)
			if len(args) == 0 {
				return a.listGrants(file)
			} else if revoke {
				return a.revoke(file, args[0])
			}
			stop, err := a.findStop(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			summary := stop.Tool + " " + stop.Summary
			grant := grants.Grant{ID: stop.ID, Fingerprint: stop.Fingerprint, Project: stop.Project, Summary: summary, Always: always}
			if err := file.Add(grant, time.Now()); err != nil {
				return err
			}
			a.logControl(journal.Fact{
				Kind: journal.Allow, ID: stop.ID, Agent: stop.Agent, Session: stop.Session, Project: stop.Project, Rule: stop.Rule,
				Text: a.scopeOf(grant) + ": " + grant.Summary,
			})
			a.printf("Allowed %s: %s\nTell the agent to try again.\n", a.scopeOf(grant), clean(grant.Summary))
			return nil
		},
	}
	command.Flags().BoolVar(&always, "always", false, "allow it in that project from now on")
	command.Flags().BoolVar(&revoke, "revoke", false, "take back what was allowed")
	allowOneOf(command, "always", "revoke")
	return command
}

func (a *app) scopeOf(grant grants.Grant) string {
	if grant.Always {
		return "always in " + a.short(grant.Project)
	}
	return "once in " + a.short(grant.Project)
}

func (a *app) findStop(ctx context.Context, id string) (*journal.Decision, error) {
	stop, err := journal.In(a.dirs.State).FindStop(ctx, id)
	if stop != nil {
		return stop, nil
	}
	if stop, oldErr := migrate.FindStop(a.dirs.State, id); stop != nil {
		return stop, nil
	} else if err != nil || oldErr != nil {
		return nil, errors.Join(err, oldErr)
	}
	return nil, fmt.Errorf("no stopped call has the id %q; guardrailsctl log --verdict ask,deny lists them", id)
}

func (a *app) listGrants(file *grants.File) error {
	state, err := file.Read()
	listed := 0
	for _, grant := range state.Grants {
		if grant.Always || !grant.Used && time.Now().Before(grant.Expires) {
			a.printf("%s  %s: %s\n", clean(grant.ID), a.scopeOf(grant), clean(grant.Summary))
			listed++
		}
	}
	if listed == 0 && err == nil {
		a.printf("Nothing is allowed. Give the id from a refusal: guardrailsctl allow ID\n")
	}
	return err
}

func (a *app) revoke(file *grants.File, id string) error {
	var revoked *grants.Grant
	err := file.Change(time.Now(), func(state *grants.State) {
		hasID := func(g grants.Grant) bool { return g.ID == id }
		if at := slices.IndexFunc(state.Grants, hasID); at >= 0 {
			revoked = new(state.Grants[at])
		}
		state.Grants = slices.DeleteFunc(state.Grants, hasID)
	})
	if err != nil || revoked == nil {
		return cmp.Or(err, fmt.Errorf("nothing is allowed under the id %q; guardrailsctl allow lists what is", id))
	}
	a.logControl(journal.Fact{Kind: journal.Revoke, ID: id, Project: revoked.Project, Text: a.scopeOf(*revoked) + ": " + revoked.Summary})
	a.printf("Revoked %s.\n", clean(id))
	return nil
}

func scope(session string) string {
	if session == "" {
		return "all sessions"
	}
	return "session " + clean(session)
}

func (a *app) pause() *cobra.Command {
	var session string
	command := &cobra.Command{
		Use: "pause [DURATION]", Short: "Stop nothing and say nothing for a while (30m by default)",
		Args: cobra.MaximumNArgs(1), PreRunE: a.personOnly,
		Example: "  guardrailsctl pause\n  guardrailsctl pause 2h --session 5b1e",
		RunE: func(cmd *cobra.Command, args []string) error {
			span, now := defaultPause, time.Now()
			if len(args) > 0 {
				var err error
				if span, err = readDuration(args[0]); err != nil || span <= 0 {
					return fmt.Errorf("%q is not a length of time such as 90s, 10m or 2h", args[0])
				}
			}
			// An id that no daemon knows is taken as a prefix.
			status, _ := client.Status(cmd.Context(), a.dirs, &pb.StatusRequest{Session: session, All: true})
			hasID := func(known *pb.SessionStatus) bool { return known.GetId() == session }
			whole := session != "" && slices.ContainsFunc(status.GetSessions(), hasID)
			err := grants.In(a.dirs.State).Change(now, func(state *grants.State) {
				state.Pauses = slices.DeleteFunc(state.Pauses, func(p grants.Pause) bool { return p.Session == session })
				state.Pauses = append(state.Pauses, grants.Pause{Session: session, Whole: whole, From: now, Until: now.Add(span)})
			})
			if err == nil {
				a.logControl(journal.Fact{Kind: journal.Pause, Session: session, Text: scope(session) + " until " + now.Add(span).Format("Mon 15:04")})
				a.printf("Paused for %s until %s. guardrailsctl resume ends it.\n", scope(session), now.Add(span).Format("Mon 15:04"))
			}
			return err
		},
	}
	command.Flags().StringVar(&session, "session", "", "only the session whose id starts with `ID`")
	return command
}

func (a *app) resume() *cobra.Command {
	var session string
	command := &cobra.Command{
		Use: "resume", Short: "End a pause", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.dirs.MakeState(); err != nil {
				return err
			}
			ended, left := 0, 0
			err := grants.In(a.dirs.State).Change(time.Now(), func(state *grants.State) {
				before := len(state.Pauses)
				state.Pauses = slices.DeleteFunc(state.Pauses, func(p grants.Pause) bool {
					return strings.HasPrefix(p.Session, session) || p.Session != "" && p.Covers(session)
				})
				ended, left = before-len(state.Pauses), len(state.Pauses)
			})
			if err == nil && ended > 0 {
				a.logControl(journal.Fact{Kind: journal.Resume, Session: session, Text: scope(session)})
			}
			if err == nil && left > 0 {
				a.printf("Ended %s. %s still in force; resume with no --session ends all.\n",
					textutil.Count(ended, "pause"), textutil.Count(left, "other"))
			} else if err == nil && a.statusOf(cmd.Context(), nil, nil).Protected {
				a.printf("Guardrails is on for all sessions.\n")
			} else if err == nil {
				a.printf("No session is paused, but you are NOT protected: run guardrailsctl doctor.\n")
			}
			return err
		},
	}
	command.Flags().StringVar(&session, "session", "", "only the pause of the session whose id starts with `ID`")
	return command
}
