package engine

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/decisionlog"
)

// WorkLost is the signal of a call that turns out to have destroyed uncommitted work.
const WorkLost = "work-lost"

const (
	// saveTime is the most that a call waits for copies of what it is about to destroy.
	saveTime = 3 * time.Second
	// settleTime is how long the end of a turn waits to learn what its last calls did.
	settleTime = time.Second
)

func (h *handling) trackedProject() track.Project {
	return track.Project{Name: h.Project.Name, Root: h.Project.Root, Home: h.World.Real(h.Dirs.Home), Settings: h.Config.Policy.Checkpoints()}
}

func (h *handling) trackedCall(call *event.Call) *track.Call {
	// Some agents give calls no id. The digest of the input then matches a call's end to its start.
	key := textutil.Digest(h.Event.Session, cmp.Or(call.ID, string(call.Input[:])))
	return &track.Call{Project: h.trackedProject(), Key: checkpoint.CallKey(key), Session: h.Event.Session, Subagent: h.Event.Subagent}
}

// checkpoint passes an event to the recorder, and returns its notices of lost work. The copies before a call are made by saveWork.
func (h *handling) checkpoint(ctx context.Context) []detectors.Finding {
	if h.Checkpoints == nil {
		return nil
	}
	var findings []detectors.Finding
	h.contain("checkpoints", func() {
		h.track(ctx)
		// The agent shows no reply to these two events, so notices stay queued for the next one.
		if h.Event.Kind != event.SessionEnd && h.Event.Kind != event.SubagentStop {
			for _, notice := range h.Checkpoints.Notices(h.Event.Session) {
				findings = append(findings, h.findingFor(notice))
			}
		}
	})
	return findings
}

func (h *handling) track(ctx context.Context) {
	ev := h.Event
	switch ev.Kind {
	case event.SessionStart:
		h.Checkpoints.Look(h.trackedProject())
	case event.Prompt:
		if ev.FromPerson {
			h.Checkpoints.Abandon(ctx, ev.Session, ev.Subagent)
		}
		h.Checkpoints.Look(h.trackedProject())
	case event.AfterCalls:
		for _, call := range h.pass.Fresh {
			if call.Action() != event.Read && call.Action() != event.Search && call.Action() != event.List {
				h.Checkpoints.After(ctx, h.trackedCall(call), endingOf(call))
			}
		}
	case event.Stop, event.SubagentStop, event.SessionEnd:
		h.Checkpoints.Abandon(ctx, ev.Session, ev.Subagent)
		ctx, cancel := withTimeLimit(ctx, settleTime)
		defer cancel()
		h.Checkpoints.Settle(ctx, h.Project.Root)
	default:
	}
}

func endingOf(call *event.Call) track.Ending {
	if call.Ran || call.Outcome != event.NotRun {
		return track.Ran
	}
	return track.NotRun
}

// nameFiles names the first few files for a message, and counts the rest.
func (h *handling) nameFiles(paths []string) string {
	const named = 3
	var names []string
	for _, name := range paths[:min(len(paths), named+1)] {
		names = append(names, secrets.Excerpt(pathutil.Relative(name, h.Project.Root, h.Dirs.Home), 80))
	}
	return textutil.Some(names, named)
}

func (h *handling) findingFor(notice track.Notice) detectors.Finding {
	if notice.Fault != nil {
		return detectors.Finding{Signal: "checkpoints", Verdict: detectors.Warn, Notice: "files can't be saved for undo: " + secrets.Excerpt(notice.Fault.Error(), 200) + "."}
	}
	what := "dropped " + strings.Join(notice.Refs, ", ")
	if len(notice.Paths) > 0 {
		what = "destroyed uncommitted work in " + textutil.Count(len(notice.Paths), "file") + " (" + h.nameFiles(notice.Paths) + ")"
	}
	undo := h.describeRecovery(notice)
	command := "`" + textutil.Line(notice.Command, 60) + "`"
	finding := detectors.Finding{Signal: WorkLost, Verdict: detectors.Warn, Notice: command + " " + what + ". " + undo}
	// A message in the reply to a Stop event would make the model go on working, so only the person is told then.
	if len(notice.Unnamed) > 0 && h.Event.Kind != event.Stop {
		finding.Message = "WORK LOST: " + command + " also destroyed uncommitted work that was not yours, in files that it did not name: " + h.nameFiles(notice.Unnamed) + ".\n" +
			undo + " The person has been told. Don't recreate the files from memory, or run that command again, without their word."
	}
	return finding
}

// describeRecovery says how much of a loss an undo brings back.
func (h *handling) describeRecovery(notice track.Notice) string {
	if len(notice.Missing) == len(notice.Paths) && len(notice.Refs) == 0 {
		return "There is no copy."
	}
	text := "guardrailsctl undo " + notice.ID + " restores it"
	if len(notice.Missing) > 0 {
		text = "guardrailsctl undo " + notice.ID + " brings back all but " + h.nameFiles(notice.Missing)
	}
	switch {
	case len(notice.Paths) == 0:
	case notice.OtherVersions != "":
		text += " as it was when you were asked, and guardrailsctl undo " + notice.OtherVersions + " a later version"
	case notice.LateSaves == track.LateSavesCopied:
		text += " as it was last copied before your yes"
	case notice.LateSaves == track.LateSavesMissed:
		text += ". Anything that you saved while the prompt was open has no copy"
	}
	return text + "."
}

// saveWork copies what the call would change. If a rule objected to a call that destroys work, it returns a sentence on the undo.
func (g gate) saveWork(ctx context.Context, entry *decisionlog.Entry, decided ruling) string {
	call := &g.Event.Calls[0]
	if g.Checkpoints == nil || impact.ReadsOnly(call.Effects) {
		return ""
	}
	ctx, cancel := withTimeLimit(ctx, saveTime)
	defer cancel()
	request := g.trackedCall(call)
	request.ID, request.Command, request.Prompted = entry.ID, cmp.Or(entry.Summary, call.Tool), decided == asks
	if call.Action() != event.Shell {
		request.Command = strings.TrimSpace(call.Tool + " " + entry.Summary)
	}
	request.Owns = func(file impact.File) (bool, bool) { return mechanics.Owns(g.session, g.World, file) }
	g.session.locked(func(state *pb.Session) {
		if turn := state.GetTurnUnixNano(); turn != 0 {
			request.Turn = time.Unix(0, turn)
		}
	})
	saved := track.Saved{Fault: "saving it failed"}
	g.contain("checkpoints", func() {
		assessor := g.judged.Impact
		if assessor == nil {
			assessor = impact.New(g.World, impact.Place{Home: request.Home, Root: request.Root}, g.Event.Dir, call.Effects)
		}
		if !request.Settings.Off {
			request.Plan = assessor.Plan(ctx)
		}
		request.Promised = decided != passes && (request.Plan.DestroysWork() || len(g.judged.AtRisk) > 0)
		saved = g.Checkpoints.Before(ctx, request)
	})
	if !request.Promised {
		return ""
	}
	return g.describeUndo(entry.ID, saved) + g.describeOutput(saved)
}

// describeOutput names the folders that go with no copy. Those that only their name marks as output come first.
func (g gate) describeOutput(saved track.Saved) string {
	if len(saved.Output) == 0 || saved.Fault != "" {
		return ""
	}
	var likely, certain []string
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(saved.Output))) {
		if impact.IsGenerated(path.Base(dir)) {
			certain = append(certain, dir)
		} else {
			likely = append(likely, dir)
		}
	}
	return " What looks like build output is not saved: " + g.nameFiles(append(likely, certain...)) + "."
}

// describeUndo says "restores it" only if all was saved.
func (g gate) describeUndo(id string, saved track.Saved) string {
	var gaps []string
	byReason := map[string][]string{}
	for _, missing := range saved.Missing {
		byReason[missing.Reason] = append(byReason[missing.Reason], missing.Name)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		gaps = append(gaps, g.nameFiles(byReason[reason])+" ("+reason+")")
	}
	if saved.Incomplete {
		gaps = append(gaps, "the files that could not be listed")
	}
	switch {
	case saved.Fault != "":
		return " There is no undo: " + saved.Fault + "."
	case saved.Count == 0 && len(gaps) == 0:
		return ""
	case saved.Count == 0:
		return " There is no undo for " + strings.Join(gaps, ", or ") + "."
	case len(gaps) > 0:
		return " There is no undo for " + strings.Join(gaps, ", or ") + ". The rest is saved: guardrailsctl undo " + id + " brings that back."
	}
	return " A snapshot was taken: guardrailsctl undo " + id + " restores it."
}
