package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"guardrails/internal/checkpoint"
	"guardrails/internal/ctl/client"
	"guardrails/internal/ctl/view"
	"guardrails/internal/health"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/report"
)

const (
	// pipedWidth is the width of output that goes to no terminal. Few lines are longer.
	pipedWidth = 400
	// statusLineTimeout is short, as Claude Code waits for its status line.
	statusLineTimeout = 300 * time.Millisecond
)

func (a *app) screen() view.Screen {
	screen := view.Screen{Width: pipedWidth, Home: a.dirs.Home, Now: time.Now()}
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		screen.Width, screen.Colour = width, a.wantsColour()
	}
	return screen
}

func (a *app) wantsColour() bool {
	return a.environment["NO_COLOR"] == "" && a.environment["TERM"] != "dumb"
}

// statusOf adds to the daemon's status, which is nil without one, what only this shell can see. Needs may be nil.
func (a *app) statusOf(ctx context.Context, status *pb.StatusResponse, needs *report.Report) *view.Report {
	installation := a.installation()
	settings, pausedUntil := installation.Config, installation.PausedUntil()
	var problems []*pb.Problem
	var standings []view.Agent
	for _, standing := range installation.Standings(ctx) {
		own := standing.Problems()
		problems = append(problems, own...)
		if standing.Expected || standing.Found {
			protected := standing.Expected && health.Protected(slices.Concat(own, settings.Problems), !pausedUntil.IsZero())
			standings = append(standings, view.Agent{Name: standing.Name, Title: standing.Title, Protected: protected})
		}
	}
	problems = append(problems, settings.Problems...)
	made := view.NewReport(status, problems, needs, time.Now())
	made.Agents, made.ClaudeQuestions = standings, a.claudeQuestions(settings)
	made.Off = view.Off{Rules: settings.Policy.SwitchedOff(), Detectors: settings.Disabled}
	if status == nil {
		made.Daemon.PID, made.PausedUntil = a.dirs.DaemonPID(), pausedUntil
		made.Protected = health.Protected(problems, !pausedUntil.IsZero())
		policy := settings.Policy.Checkpoints()
		made.Checkpoints = view.Checkpoints{Off: policy.Off, Bytes: checkpoint.In(a.dirs.State).Usage(), LimitBytes: policy.Store}
	}
	return made
}

// withStoreSize measures a small store, as the estimate of its size leaves out each process's last few writes.
func (a *app) withStoreSize(status *view.Report) *view.Report {
	const smallStore = 4 << 20
	if status.Checkpoints.Bytes < smallStore {
		status.Checkpoints.Bytes = checkpoint.In(a.dirs.State).Size()
	}
	return status
}

// needsIn is the report of what needs the person in a project, or in all for "". It is nil if it can't be made in time.
func (a *app) needsIn(ctx context.Context, project string, timeout time.Duration) *report.Report {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	now := time.Now()
	standing, err := report.Standing(ctx, report.Query{State: a.dirs.State, Since: now.Add(-report.DefaultSpan), Now: now, Project: project})
	if err != nil {
		return nil
	}
	return standing
}

func (a *app) status() *cobra.Command {
	var request pb.StatusRequest
	var watch bool
	command := &cobra.Command{
		Use: "status [SESSION]", Short: "Show whether you are protected, and which session needs you", Args: cobra.MaximumNArgs(1),
		Long: "Shows the live sessions, or one in detail by the start of its id.\n" +
			"Calls: ✓ succeeded, ✗ failed, ? missing path or text, ○ found nothing, - did not run.",
		Example: "  guardrailsctl status\n  guardrailsctl status 5b1e\n  guardrailsctl status --watch",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				request.Session = args[0]
			}
			if watch {
				return a.watch(cmd.Context(), &request)
			}
			// Without a daemon, the status is made from what is on the disk.
			status, _ := client.Status(cmd.Context(), a.dirs, &request)
			needs := a.needsIn(cmd.Context(), "", client.Timeout)
			return a.printStatus(a.withStoreSize(a.statusOf(cmd.Context(), status, needs)), request.GetSession())
		},
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, start string) (ids []string, _ cobra.ShellCompDirective) {
			status, _ := client.Status(cmd.Context(), a.dirs, &pb.StatusRequest{Session: start})
			for _, session := range status.GetSessions() {
				ids = append(ids, cobra.CompletionWithDesc(clean(session.GetId()), a.short(session.GetProject())))
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
	}
	command.Flags().BoolVar(&request.All, "all", false, "add the sessions that have ended")
	command.Flags().BoolVar(&a.asJSON, "json", false, "print one JSON object; with --watch, one to a line")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "keep a live view open")
	return command
}

func (a *app) printStatus(report *view.Report, session string) error {
	if at := slices.IndexFunc(report.Sessions, func(s view.Session) bool { return s.ID == session }); at >= 0 {
		report.Sessions = report.Sessions[at : at+1]
	}
	switch matches := len(report.Sessions); {
	case session != "" && !report.Daemon.Running:
		return fmt.Errorf("the daemon is not answering, so nothing is known of session %q; run guardrailsctl start", session)
	case session != "" && matches != 1:
		return fmt.Errorf("%d sessions have an id that starts with %q; guardrailsctl status --all lists them", matches, session)
	case a.asJSON:
		return a.printJSON(report)
	case session != "":
		a.printf("%s", a.screen().Detail(report, &report.Sessions[0]))
	default:
		a.printf("%s", a.screen().Overview(report))
	}
	return nil
}

func (a *app) watch(ctx context.Context, request *pb.StatusRequest) error {
	c, err := client.New(a.dirs)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reports := make(chan *view.Report)
	var needs *report.Report
	go c.Follow(ctx, request, func(status *pb.StatusResponse) {
		// A busy daemon sends many statuses a second, and the journal may be long.
		if needs == nil || time.Since(needs.Until) > 2*time.Second {
			needs = a.needsIn(ctx, "", client.Timeout)
		}
		select {
		case reports <- a.withStoreSize(a.statusOf(ctx, status, needs)):
		case <-ctx.Done():
		}
	})
	if !a.asJSON && isTerminal(os.Stdout) && a.environment["TERM"] != "dumb" {
		return a.screen().Live(ctx, os.Stdin, os.Stdout, reports)
	}
	for last := ""; ; {
		select {
		case <-ctx.Done():
			return nil
		case report := <-reports:
			line, _ := json.Marshal(report)
			if string(line) == last {
				continue
			} else if last = string(line); a.asJSON {
				a.printf("%s\n", line)
			} else {
				a.printf("%s\n", a.screen().Overview(report))
			}
		}
	}
}
