package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardrails/daemon/engine"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/agent/agents"
	"guardrails/internal/ctl/client"
	"guardrails/internal/event"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// instructionList is the output of `instructions`.
type instructionList struct {
	Session string `json:"session"`
	// Enabled and ReadsFiles are the policy's switches.
	Enabled       bool             `json:"enabled"`
	ReadsFiles    bool             `json:"reads_files"`
	Binding       []instructionRow `json:"binding"`
	NotUnderstood []instructionRow `json:"not_understood"`
}

type instructionRow struct {
	// Source is "prompt", or a file.
	Source  string   `json:"source"`
	Line    int      `json:"line,omitzero"`
	Text    string   `json:"text"`
	Forbids []string `json:"forbids,omitzero"`
	// Lifted are the bans that the person has set aside for this turn.
	Lifted []string `json:"lifted,omitzero"`
	Policy string   `json:"policy,omitzero"`
}

func (a *app) instructions() *cobra.Command {
	var id string
	command := &cobra.Command{
		Use: "instructions", Short: "Show which of your instructions the agent is held to", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			session, err := a.sessionForInstructions(cmd.Context(), id)
			if err != nil {
				return err
			}
			list := a.listInstructions(cmd.Context(), session)
			if a.asJSON {
				return a.printJSON(list)
			}
			a.printInstructions(list)
			return nil
		},
	}
	command.Flags().StringVar(&id, "session", "", "the start of a session's `id`; by default the latest in this project")
	return a.withJSON(command)
}

// sessionForInstructions returns nil if no id is given, and no session is live in this project.
func (a *app) sessionForInstructions(ctx context.Context, id string) (*pb.SessionStatus, error) {
	status, err := client.Status(ctx, a.dirs, &pb.StatusRequest{Session: id, Instructions: true})
	sessions := status.GetSessions()
	if exact := slices.IndexFunc(sessions, func(s *pb.SessionStatus) bool { return s.GetId() == id }); exact >= 0 {
		return sessions[exact], nil
	}
	switch {
	case id == "":
		_, in := a.here()
		sessions = slices.DeleteFunc(sessions, func(s *pb.SessionStatus) bool { return cmp.Or(s.GetWorktree(), s.GetProject()) != in.Root })
		return append(sessions, nil)[0], nil
	case err != nil:
		return nil, err
	case len(sessions) != 1:
		return nil, fmt.Errorf("%q is the start of %s; guardrailsctl status --all lists them", id, textutil.Count(len(sessions), "session id"))
	}
	return sessions[0], nil
}

func (a *app) listInstructions(ctx context.Context, session *pb.SessionStatus) *instructionList {
	_, in := a.here()
	if session != nil {
		in = project.Find(cmp.Or(session.GetWorktree(), session.GetProject()))
	}
	settings := warnOf(a.settingsIn(in.Root, in))
	list := &instructionList{
		Session: session.GetId(), Enabled: settings.Policy.HoldsToInstructions(), ReadsFiles: settings.Policy.ReadsInstructionFiles(),
	}
	if !list.Enabled {
		return list
	}
	ev := &event.Event{Agent: session.GetAgent()}
	request := &engine.Request{Event: ev, Config: settings, Project: in, AgentDir: agents.Of(ev).Dir(a.environment, a.dirs.Home)}
	judge := engine.Engine{Dirs: a.dirs, World: project.Machine{}}
	told := judge.Told(request, instructions.Snapshot(session.GetLimits(), session.GetPermits()))
	for _, dir := range a.foldersOf(ctx, in.Root) {
		for _, found := range told.At(dir) {
			if dir == in.Root || found.Folder == dir {
				list.add(told, &found, pathutil.Relative(found.File, in.Root, a.dirs.Home))
			}
		}
	}
	return list
}

// foldersOf lists a project's folders, from its root on. The home is too large to walk.
func (a *app) foldersOf(ctx context.Context, root string) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	dirs := []string{root}
	if pathutil.Inside(a.dirs.Home, root) {
		return dirs
	}
	_ = pathutil.Walk(ctx, pathutil.OS{}, root, pathutil.NoLimit, func(name string, entry fs.DirEntry) bool {
		enters := entry.IsDir() && entry.Name()[0] != '.' && !folders.Is(entry.Name(), folders.Bulky|folders.Generated)
		if enters {
			dirs = append(dirs, name)
		}
		return enters
	})
	return dirs
}

func (l *instructionList) add(told *instructions.Told, in *instructions.Instruction, file string) {
	row := instructionRow{Source: cmp.Or(file, "prompt"), Line: in.Line, Text: in.Quote()}
	for _, ban := range in.Bans {
		if told.Lifts(in, ban) {
			row.Lifted = append(row.Lifted, instructions.Describe(ban))
		} else if what := instructions.Describe(ban); !slices.Contains(row.Forbids, what) {
			row.Forbids = append(row.Forbids, what)
		}
	}
	if len(in.Bans) > 0 {
		l.Binding = append(l.Binding, row)
	} else if in.IsBan() {
		row.Policy = in.PolicyLines()
		l.NotUnderstood = append(l.NotUnderstood, row)
	}
}

func (a *app) printInstructions(list *instructionList) {
	switch {
	case !list.Enabled:
		a.printf("The policy switches the rule instruction off.\n")
		return
	case !list.ReadsFiles:
		a.printf("The policy has no instruction files read.\n")
	}
	if list.Session != "" {
		a.printf("Session %.8s\n", clean(list.Session))
	}
	if len(list.Binding) == 0 {
		a.printf("No instruction is binding here.\n")
	} else {
		a.printf("Binding:\n")
	}
	for _, row := range list.Binding {
		a.printRow(row)
		if len(row.Forbids) > 0 {
			a.printf("    forbids: %s\n", clean(strings.Join(row.Forbids, "; ")))
		}
		if len(row.Lifted) > 0 {
			a.printf("    lifted for this turn: %s\n", clean(strings.Join(row.Lifted, "; ")))
		}
	}
	if len(list.NotUnderstood) > 0 {
		a.printf("\nNot understood, so not enforced. The lines below each would enforce it, with no conditions, in .guardrails.toml:\n")
	}
	for _, row := range list.NotUnderstood {
		a.printRow(row)
		for line := range strings.Lines(row.Policy) {
			a.printf("    %s\n", clean(line))
		}
	}
}

func (a *app) printRow(row instructionRow) {
	if row.Line > 0 {
		row.Source = fmt.Sprintf("%s:%d", row.Source, row.Line)
	}
	a.printf("  %s  %s\n", clean(row.Source), clean(row.Text))
}
