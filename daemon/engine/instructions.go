package engine

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"guardrails/detectors"
	"guardrails/detectors/drift/intent"
	"guardrails/detectors/mechanics"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
	"guardrails/store/reminders"
)

// Told adds the instruction files of a request's agent to what the person typed.
func (e *Engine) Told(request *Request, typed instructions.Told) *instructions.Told {
	typed.Disk, typed.Root, typed.Home = e.World, request.Project.Root, e.Dirs.Home
	if request.ProjectHidden {
		typed.Disk = mechanics.NoWorld{}
	} else if cmp.Or(request.Config.Policy, &mechanics.Policy{}).ReadsInstructionFiles() {
		typed.Files = agents.Of(request.Event).Instructions
		typed.Files.Cache, typed.Files.AgentDir = &e.instructionFiles, request.AgentDir
	}
	return &typed
}

// readCommandFile reads the file of a slash command or a skill that a prompt names, as the transcript has its text only later, if at all.
func (e *Engine) readCommandFile(s *scope) {
	if s.Event.Kind != event.Prompt || !s.Event.FromPerson || s.ProjectHidden {
		return
	}
	own := path.Join(s.Project.Root, agents.Of(s.Event).Environment.DefaultFolder)
	if text := instructions.CommandText(e.World, s.Event.Text, own, path.Join(s.Project.Root, ".agents"), s.AgentDir); text != "" {
		s.session.Update(func(state *pb.Session) {
			if state.GetGoal() != nil {
				intent.Of(state).Typed().Chosen(text)
			}
		})
	}
}

// commandTexts returns the texts of the slash commands and skills that the transcript has gained.
func (s *scope) commandTexts(unread *unreadTranscript) (texts []string) {
	readings := s.Event.Readings
	if unread != nil {
		readings = slices.Concat(unread.readings, readings)
	}
	for _, reading := range readings {
		if reading.Expansion != "" && s.Event.Subagent == "" {
			texts = append(texts, reading.Expansion)
		}
	}
	return texts
}

// firstBreaches returns the instructions of files that the session breaks for the first time, and records one that it breaks again.
// Where that can't be remembered, the call would be refused for ever, so there is only a warning for the model.
func (e *Engine) firstBreaches(s *scope, judged *judgedCall, summary string) (first []mechanics.Reminder, warnings []detectors.Finding) {
	for _, reminder := range judged.Reminders {
		isFirst, isKept := e.markOnce(s, reminder.Key)
		if !isKept {
			warnings = append(warnings, detectors.Finding{Signal: mechanics.Instruction, Verdict: detectors.Warn, Message: reminder.Breach})
		} else if isFirst {
			first = append(first, reminder)
		} else if isFirstRepeat, _ := e.markOnce(s, reminder.Key+repeatKey); isFirstRepeat {
			s.record(&journal.Fact{Kind: journal.Disregarded, Rule: mechanics.Instruction, Text: summary, Reason: reminder.Breach})
		}
	}
	return first, warnings
}

// These are added to an instruction's key, for the marks of its first repeat and its first notice.
const (
	repeatKey = iota + 1
	noticeKey
)

// markOnce marks a key for the session, in a file that the one-shot run sees too. isKept is false if there can be no such file.
func (e *Engine) markOnce(s *scope, key uint64) (isFirst, isKept bool) {
	if e.Dirs.State == "" || s.StateHidden || s.Probe {
		return false, false
	}
	var call string
	if len(s.Event.Calls) > 0 && s.Event.Kind == event.BeforeCall && agents.Of(s.Event).Can.CallIDs {
		call = s.Event.Calls[0].ID
	}
	isFirst, err := reminders.In(e.Dirs.State).Claim(s.Event.Session, key, call)
	return isFirst, err == nil
}

// unnamedChanges are the files that a call changed without naming them, so that no rule could object.
type unnamedChanges struct {
	session, id, command string
	changes              []checkpoint.Change
}

// NoteChanges is for the checkpoints' OnChanges.
func (e *Engine) NoteChanges(entry *checkpoint.Entry) {
	const maxChanges, maxWaiting = 2000, 64
	// A checkout or a pull brings other people's changes.
	movedHead := slices.ContainsFunc(entry.Heads, func(head checkpoint.Head) bool { return head.Before != "" })
	found := unnamedChanges{session: entry.Session, id: entry.ID, command: entry.Command}
	for _, change := range entry.Changes {
		isAsCommitted := change.After == nil || change.After.Repository != "" || movedHead && change.After.Kind == checkpoint.Absent
		if !change.Named && !change.Staged && !change.Shared && !change.GitSetting && !isAsCommitted && len(found.changes) < maxChanges {
			found.changes = append(found.changes, change)
		}
	}
	if len(found.changes) > 0 && !entry.NotRun {
		e.changes.add(found, maxWaiting)
	}
}

// forbiddenChanges tells the model and the person of each call that has turned out to change a forbidden path.
func (e *Engine) forbiddenChanges(s *scope, past history) (findings []detectors.Finding) {
	isOurs := func(found unnamedChanges) bool { return found.session == s.Event.Session }
	for _, found := range e.changes.take(isOurs) {
		short := func(name string) string { return pathutil.Relative(name, s.Project.Root, e.Dirs.Home) }
		in, files := mechanics.ForbiddenChanges(e.Told(s.Request, past.told), s.Config.Policy, found.changes)
		if in == nil {
			continue
		} else if in.File != "" {
			if isFirst, isKept := e.markOnce(s, mechanics.KeyOf(in)+noticeKey); isKept && !isFirst {
				continue
			}
		}
		for i := range files {
			files[i] = textutil.Line(short(files[i]), 200)
		}
		const form = "`%s` changed %s, against %s. To take back all that it changed: guardrailsctl undo %s"
		notice := fmt.Sprintf(form, found.command, textutil.Some(files, 3), mechanics.Cite(in, short), found.id)
		finding := detectors.Finding{Signal: mechanics.Instruction, Verdict: detectors.Warn, Notice: notice}
		if s.Event.Kind != event.Stop || !s.Event.Continued {
			finding.Message = "Guardrails [" + mechanics.Instruction + "] " + notice + " \nTell the person."
		}
		findings = append(findings, finding)
	}
	return findings
}
