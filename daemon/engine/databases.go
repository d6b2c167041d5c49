package engine

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/detectors"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/checkpoint/track"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
)

// copyTime is how a message says when a copy was made.
const copyTime = "15:04:05 on Jan 2"

func (e *Engine) keepsDatabases(s *scope) bool {
	return e.Databases != nil && s.checkpoints != nil && !s.Probe && s.Project.Name != "" && !s.Config.Policy.Checkpoints().Off
}

// mayChangeDatabase leaves out the calls that only work on files.
func mayChangeDatabase(call *event.Call) bool { return slices.ContainsFunc(call.Effects, mayWriteRows) }

func mayWriteRows(e effects.Effect) bool {
	run, _ := e.What.(effects.Run)
	if run.Is(effects.Utility|effects.Formats|effects.Lints|effects.Unpacks) && !run.Is(effects.RunsHooks|effects.Tests) {
		return false
	}
	return effects.Is[effects.Destroy](&e) || !e.ChangesPath() && !impact.ReadsOnly([]effects.Effect{e})
}

// isLikelyToWriteRows also leaves out a commit, a build and an install.
func isLikelyToWriteRows(e effects.Effect) bool {
	run, _ := e.What.(effects.Run)
	return mayWriteRows(e) && !run.Is(effects.RunsHooks|effects.Builds|effects.Installs)
}

func (s *scope) databaseCall(call *event.Call) database.Call {
	return database.Call{
		Key: s.trackingKey(call), Session: s.Event.Session, Command: cmp.Or(call.Summary(s.Project.Root, 200), call.Tool),
		Task: call.Task, Started: time.Now(), Unlikely: !slices.ContainsFunc(call.Effects, isLikelyToWriteRows),
	}
}

// savedDatabases is what can be said of the databases that a call would erase.
type savedDatabases struct {
	// undo has a sentence on the copy of each.
	undo    string
	hasCopy bool
	// isUncovered says that it is a local database of which no copies are kept.
	isUncovered bool
}

// lookAtDatabases has the project's databases copied if they have changed, while the rest of the hook runs.
func (e *Engine) lookAtDatabases(s *scope) database.Looks {
	if !e.keepsDatabases(s) || !mayChangeDatabase(&s.Event.Calls[0]) {
		return nil
	}
	defer e.recoverFrom("databases")
	return e.Databases.Look(s.Project.Name, s.Config.Policy.Checkpoints().Limits)
}

// saveDatabases waits for the copies that the call needs. It describes them only if a rule objected to the call.
func (e *Engine) saveDatabases(ctx context.Context, s *scope, d *decision, looks database.Looks) (saved savedDatabases) {
	call := &s.Event.Calls[0]
	if s.checkpoints == nil || !mayChangeDatabase(call) {
		return saved
	}
	defer e.recoverFrom("databases")
	var current map[database.Covered]*checkpoint.Entry
	if len(looks) > 0 {
		ctx, cancel := withTimeLimit(ctx, time.Minute)
		defer cancel()
		opened := s.databaseCall(call)
		opened.Prompted, opened.Refused = d.ruling == asked, d.ruling == denied
		opened.Destroys = slices.ContainsFunc(call.Effects, func(e effects.Effect) bool { return effects.Is[effects.Destroy](&e) })
		current = looks.Before(ctx, opened)
	}
	if d.ruling != passed {
		saved = e.describeDatabases(ctx, s, current)
	}
	return saved
}

// describeDatabases pins each copy that it promises.
func (e *Engine) describeDatabases(ctx context.Context, s *scope, current map[database.Covered]*checkpoint.Entry) (saved savedDatabases) {
	ctx, cancel := withTimeLimit(ctx, saveTime)
	defer cancel()
	all, _ := database.List(e.Dirs.State)
	planned, isAimedAt := s.Event.Calls[0].Effects, false
	for _, covered := range all {
		targets := database.Targets(planned, s.Environment, covered.File, covered.Variable)
		mayBeIt := func(t database.Target) bool { return t.MayBe(covered.Address) }
		if covered.Project != s.Project.Name || !slices.ContainsFunc(targets, mayBeIt) {
			continue
		}
		isAimedAt = true
		db := covered.In(e.Dirs.State, checkpoint.Limits{})
		if e.Databases != nil {
			db = e.Databases.Open(covered, checkpoint.Limits{})
		}
		entry, age := current[covered], ""
		if entry == nil {
			entry, age = db.Latest(), " as it was then. No newer copy could be made, so later changes have none"
		}
		name := "the database " + textutil.Line(covered.Name, 80)
		if entry == nil || entry.Database.Dump.Kind == checkpoint.Absent || db.Pin(ctx, entry) != "" {
			saved.undo += " No copy of " + name + " is ready."
			continue
		}
		saved.hasCopy = true
		saved.undo += " A copy of " + name + " from " + entry.Database.Taken.Local().Format(copyTime) + " is saved: " +
			"guardrailsctl db restore " + entry.ID + " restores it" + age + "." + entry.Database.Caveat()
		if slices.ContainsFunc(targets, func(t database.Target) bool { return !t.IsSure || !t.MayBe(covered.Address) }) {
			saved.undo += " Data anywhere else has no copy."
		}
	}
	targets := database.Targets(planned, s.Environment, filepath.Join(s.Project.Root, ".env"), database.DefaultVariable)
	saved.isUncovered = !isAimedAt && slices.ContainsFunc(targets, database.Target.IsLocal)
	return saved
}

// lookAtDatabasesAfter has the project's databases checked for what the ended calls changed. It does not wait.
func (e *Engine) lookAtDatabasesAfter(s *scope, ended []endedCall) (looks database.Looks) {
	if !e.keepsDatabases(s) {
		return nil
	}
	defer e.recoverFrom("databases")
	project, limits := s.Project.Name, s.Config.Policy.Checkpoints().Limits
	for _, call := range ended {
		if !mayChangeDatabase(call.Call) {
			continue
		}
		over, ending := s.databaseCall(call.Call), endingOf(call.Call)
		if over.Background = ending == track.GoesOn; ending == track.NotRun {
			e.Databases.Withdraw(project, func(open *database.Call) bool { return open.Key == over.Key })
		} else {
			looks = append(looks, e.Databases.After(project, limits, over)...)
		}
	}
	return looks
}

// awaitDatabaseLooks waits only for small databases, so that the reply can tell of their loss.
func (e *Engine) awaitDatabaseLooks(ctx context.Context, looks database.Looks) {
	if len(looks) == 0 {
		return
	}
	ctx, cancel := withTimeLimit(ctx, settleTime)
	defer cancel()
	looks.Await(ctx)
}

// trackTurnInDatabases has the project's databases checked for changes when a turn begins or ends. It does not wait.
func (e *Engine) trackTurnInDatabases(s *scope) {
	ev := s.Event
	if !e.keepsDatabases(s) || ev.Kind == event.SubagentStop {
		return
	}
	defer e.recoverFrom("databases")
	project, limits := s.Project.Name, s.Config.Policy.Checkpoints().Limits
	isStart := ev.Kind == event.SessionStart || ev.Kind == event.Prompt
	// A prompt that is still open was declined. Any other open call was interrupted, and may have done harm by then.
	e.Databases.Withdraw(project, func(open *database.Call) bool { return open.Session == ev.Session && open.Prompted })
	e.Databases.End(project, limits, func(open *database.Call) bool {
		isOver := open.Background && endsTask(ev, open.Task, time.Since(open.Started)) || !open.Background && (!isStart || ev.FromPerson)
		return open.Session == ev.Session && isOver
	})
	if isStart {
		e.Databases.Look(project, limits)
	}
}

// settleDatabases waits for the checks of the project's databases at the end of a turn.
func (e *Engine) settleDatabases(ctx context.Context, s *scope) {
	goesOn := slices.Contains([]event.Kind{event.SubagentStop, event.SessionStart, event.Prompt}, s.Event.Kind)
	if goesOn || !e.keepsDatabases(s) {
		return
	}
	defer e.recoverFrom("databases")
	ctx, cancel := withTimeLimit(ctx, settleTime)
	defer cancel()
	e.Databases.Settle(ctx, s.Project.Name)
}

// RecordDatabaseLoss is for the keeper of databases.
func (e *Engine) RecordDatabaseLoss(loss database.Loss) {
	entry := loss.Entry
	notice := track.Notice{
		ID: entry.ID, Command: entry.Command, Session: entry.Database.Session, Project: string(entry.Project), Root: string(entry.Project),
		Database: loss.Name, CopiedAt: entry.Database.Taken, InBackground: loss.InBackground, Caveat: entry.Database.Caveat(),
		Refs: []string{secrets.Excerpt(textutil.Some(loss.What, 3)+" of the database "+loss.Name, 300)},
	}
	if loss.Gap != "" {
		notice.Missing = notice.Refs
	}
	e.RecordLoss(notice)
}

func findingForDatabase(notice track.Notice, kind event.Kind) detectors.Finding {
	text := describeCulprit(notice) + " destroyed " + strings.Join(notice.Refs, ", ") + ". "
	if len(notice.Missing) > 0 {
		text += "There is no copy."
	} else {
		copied := notice.CopiedAt.Local().Format(copyTime)
		text += "guardrailsctl db restore " + notice.ID + " restores the database as it was at " + copied + "." + notice.Caveat
	}
	finding := detectors.Finding{Signal: journal.WorkLost, Verdict: detectors.Warn, Notice: text}
	if notice.ForModel {
		finding.Signal, finding.Notice = "", ""
	}
	// A message in the reply to a Stop event would make the model go on working.
	if kind != event.Stop {
		finding.Message = "WORK LOST: " + text + " The person has been told. " +
			"Don't recreate the data, or run that command again, without their word."
	}
	return finding
}
