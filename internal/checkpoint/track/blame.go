package track

import (
	"path"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// This file decides whose a change is. It looks at no disk and no clock.

const (
	// maxCallLength is how long a call that has not been reported as finished is taken to be running.
	// One of a session that crashed must not be blamed for ever.
	maxCallLength = 10 * time.Minute
	// readingTime is the least that a person's save stands before they have answered a prompt.
	readingTime = time.Second
)

// fits reports whether a step is just what the call would do, and so shows that it ran.
func (in *intent) fits(s *step) bool {
	named := in.Named[s.Path]
	switch {
	case s.Staged:
		return pathutil.InsideAny(string(s.Path), in.Swept)
	case named != nil && named.Expected != "" && named.Expected == s.After.Version.ID:
		return true
	case named != nil && (named.Step == impact.Deletes || named.Step == impact.Moves) && s.After.IsAbsent():
		return true
	case named != nil && named.Step == impact.Reverts:
		return s.wipes(named)
	}
	return s.wipes(named) && pathutil.InsideAny(string(s.Path), in.Swept)
}

// suspect is how likely an open call is to have made a change. Of its parts, the earlier count for more.
type suspect [4]int

const (
	// The first part says whether the call is running.
	hardlyRunning = iota + 1
	maybeRunning
	running
)

// suspicion is zero if a call can't have made a step. depth is the length of the call's root that holds the path, or zero.
func suspicion(in *intent, is state, age time.Duration, depth int, s *step) suspect {
	named, fits := in.Named[s.Path], in.fits(s)
	// Git may be seen between its creation of a file and its first write.
	isEmpty := s.After.Version.Kind == checkpoint.File && s.After.Version.Size == 0
	isWrite := !s.wipes(named) && s.After.Version.Kind != checkpoint.Folder && !s.Staged && !isEmpty
	if !fits && (named == nil && (!in.Opaque || depth == 0) || in.OnlyDestroys && isWrite) {
		return suspect{}
	}
	likelihood := hardlyRunning
	switch {
	case is == ran, is == announced && (fits || !in.Prompted && age < maxCallLength):
		likelihood = running
	case is == inBackground, is == leftBackground, is == announced && age < maxCallLength:
		likelihood = maybeRunning
	}
	closeness := 2
	switch {
	case is == inBackground || is == leftBackground:
		closeness = 0
	case named != nil && named.Step != impact.Mentions:
		closeness = 3
	case in.Quiet:
		closeness = 1
	}
	if fits {
		return suspect{likelihood, 1, 0, 0}
	}
	return suspect{likelihood, 0, depth, closeness}
}

// grade says whose a change is.
type grade int

const (
	persons grade = iota
	// probable is only probably the call's. An undo takes it back, but it is not the session's own work.
	probable
	certain
)

// evidence is what is known of a call when its changes are divided. It needs the call's lock.
type evidence struct {
	*call
	*intent
	// hasRun is set if an event reported its end.
	hasRun bool
}

// grade is the table of whose a change is.
func (t *evidence) grade(s *step) grade {
	name, named := string(s.Path), t.Named[s.Path]
	isWritten := named != nil && named.Step != impact.Mentions
	isNew := s.Before.IsAbsent()
	switch {
	case t.Stale && !s.Time.IsZero() && s.Time.Before(t.Started.Add(-pathutil.ClockSlack)):
		// No scan had seen it yet, but it is older than the call.
		return persons
	case t.fits(s), t.Background && isWritten && isNew:
		return certain
	case !t.hasRun:
		return t.gradeUnseen(s)
	case t.OnlyDestroys && !s.wipes(named) && s.After.Version.Kind != checkpoint.Folder && !s.Staged:
		return persons
	case isWritten, isNew && t.makes(name), !isNew && t.rewrites(name) && !s.destroys():
		return certain
	case named != nil && (!t.Quiet || len(s.Logs) > 0):
		return certain
	case t.Patches && !t.Quiet && !s.destroys() && t.ended.Sub(s.Time) < readingTime:
		// A save at the prompt would be older.
		return certain
	case t.Quiet && !s.destroys() && !t.isOwnOutput(s) && !s.divertsHooks:
		return persons
	}
	return probable
}

// gradeUnseen is for a call that may not be running, or runs for hours beside the person.
// It is blamed only for harm, and for what was seen before its agent died.
// Claude Code sends no event either for a call that the person rejects, or for one that they interrupt.
func (t *evidence) gradeUnseen(s *step) grade {
	isRecent := s.Seen.Sub(t.Opened) < maxCallLength
	mayBeRunning := isRecent && !t.Prompted && !t.isRefused && !t.Quiet
	if t.Background {
		// An event will report the end of a task.
		mayBeRunning = isRecent || t.Task != ""
	}
	named := t.Named[s.Path]
	writesUnknown := named != nil && named.Step == impact.Overwrites && named.Expected == ""
	if (t.Hidden || writesUnknown) && mayBeRunning && (s.destroys() || s.Seen.Before(t.cutOff)) {
		return probable
	}
	return persons
}

// isOwnOutput reports whether a step is what a test or a build does all the time.
func (t *evidence) isOwnOutput(s *step) bool {
	if s.isDocument && !t.Compiles && !s.Before.Owner.Built {
		return false
	}
	isUntracked := s.After.Committed == ""
	isRemade := s.Before.IsAbsent() || s.Before.Owner.Built || t.Compiles && s.harm == checkpoint.Replaced
	return isUntracked && (s.isOutput || s.isIgnored && isRemade) || len(s.Logs) > 0 || snapshotExtensions[path.Ext(string(s.Path))]
}

// snapshotExtensions are those of the expected results that test runners write, and that projects commit.
var snapshotExtensions = textutil.Set(".snap .ambr .golden")

// division is who did what to one path. Any part may be nil.
type division struct {
	calls *step
	grade grade
	// persons came before or after the call's. interim leads from a version that either may have written.
	persons, interim *step
}

// divide splits a trail between the call and the person.
func (t *evidence) divide(of *trail) division {
	whole := of.whole()
	if of.Early == nil {
		return t.undivided(whole)
	}
	early, late := t.grade(of.Early), t.grade(of.Late)
	switch {
	case early == persons && late == persons:
		return division{persons: whole}
	case late == persons:
		return division{calls: of.Early, grade: early, persons: of.Late}
	case t.Quiet && whole.IsNone():
		return division{interim: of.Late}
	case early == persons || t.wasSavedAtPrompt(of):
		return division{calls: of.Late, grade: late, persons: of.Early}
	}
	return division{calls: whole, grade: min(early, late), interim: of.Late}
}

func (t *evidence) undivided(s *step) division {
	if grade := t.grade(s); grade != persons {
		return division{calls: s, grade: grade}
	}
	return division{persons: s}
}

// handWritten are the extensions of files that people type into, and that programs seldom make just to remove them again.
var handWritten = textutil.Set(`.md .txt .rst .org .tex .ipynb .py .js .jsx .ts .tsx .vue .svelte .go .rs .rb .php .java .kt .swift
	.c .h .cc .cpp .cs .ex .exs .sh .sql .html .css .scss`)

// wasSavedAtPrompt reports whether the version in between is taken for a save that the person made before they said yes.
// Where a program may have written it, that must lose nothing: it still has the work that was there before.
func (t *evidence) wasSavedAtPrompt(of *trail) bool {
	early, late, named := of.Early, of.Late, t.Named[of.Late.Path]
	writesOnce := named != nil && !t.Hidden && (named.Step == impact.Edits || named.Expected != "")
	if writesOnce {
		return !t.fits(early)
	}
	// A migration passes through a copy of a table, and a test through its own rows.
	if len(early.Logs) > 0 && of.whole().harm == "" && (t.Quiet || !early.keepsTables()) {
		return false
	}
	keepsWork := early.harm == "" && late.harm != "" || !early.destroys() && late.wipes(named)
	if !keepsWork || early.Before.IsWork() {
		return keepsWork && !t.fits(early)
	}
	if !t.Hidden && named == nil && t.Prompted && t.fits(late) {
		return true
	}
	name := string(early.Path)
	isTyped := handWritten[path.Ext(name)] || isPrecious(name) || t.fits(late)
	return late.Seen.Sub(early.Seen) >= readingTime && !early.isOutput && !early.isIgnored && isTyped
}
