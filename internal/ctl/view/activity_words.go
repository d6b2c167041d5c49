package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
	"guardrails/store/report"
)

// topic is a label, and what there is to say under it.
type topic struct {
	label string
	items []line
}

func count(n int, noun string) string {
	return textutil.Thousands(int64(n)) + strings.TrimLeft(textutil.Count(n, noun), "0123456789")
}

// when names the day of the week only while that can't be mistaken.
func (s Screen) when(t time.Time) string {
	t = t.In(s.Now.Location())
	if s.Now.Sub(t) < 6*24*time.Hour {
		return t.Format("Mon 15:04")
	}
	return t.Format("Jan 2 15:04")
}

func (s Screen) sessionTime(session *report.Session) string {
	span := session.Last.Sub(session.First)
	length := brief(span)
	if span >= time.Hour && span < 48*time.Hour {
		length += fmt.Sprintf("%02dm", span%time.Hour/time.Minute)
	}
	return s.when(session.First) + ", " + length
}

func (s Screen) headline(r *report.Report) string {
	var needs string
	switch {
	case r.AllClear:
		needs = "nothing needs you"
	case len(r.Needs) == 1:
		needs = "1 thing needs you"
	case len(r.Needs) > 1:
		needs = count(len(r.Needs), "thing") + " need you"
	case !r.Earlier.IsZero():
		needs = "and something older needs you"
	default:
		needs = "but part of the history is missing"
	}
	return "Since " + s.when(r.Since) + ": " + count(len(r.Sessions), "session") + ", " + needs
}

// names quotes the first few paths of a total, as seen from a session's worktree.
func (s Screen) names(session *report.Session, paths []string, total, few int) line {
	var parts []line
	for _, name := range paths[:min(len(paths), few)] {
		parts = append(parts, quote(pathutil.Relative(name, session.Worktree, s.Home)))
	}
	if total > len(parts) {
		return join(joinWith(", ", parts), words(" and %d more", total-len(parts)))
	}
	return joinWith(", ", parts)
}

func (s Screen) lossPhrase(session *report.Session, loss *report.Loss, few int) line {
	parts := []line{s.names(session, loss.Paths, loss.Files, few)}
	for _, ref := range loss.Refs {
		parts = append(parts, quote(ref))
	}
	return join(joinWith(", ", parts), words(", by "), quote(loss.Command))
}

func hasNoCopy(loss *report.Loss) bool {
	return loss.Unsaved == loss.Files && loss.UnsavedRefs == len(loss.Refs)
}

func recovery(loss *report.Loss) line {
	undo := quote("guardrailsctl undo " + loss.ID)
	if loss.Database != "" {
		undo = quote("guardrailsctl db restore " + loss.ID)
	}
	switch {
	case loss.Undone:
		return words("it has been restored")
	case hasNoCopy(loss):
		return words("there is no copy")
	case loss.Expired:
		return words("its copies are no longer kept")
	case loss.NeedsAdmin && loss.Obstacle == "":
		return join(undo, words(" restores it, with an administrator in the URL"))
	case loss.UnsavedRefs > 0:
		return join(undo, words(" restores only a part of it"))
	case loss.Unsaved > 0:
		return join(undo, words(" restores all but %s", count(loss.Unsaved, "file")))
	case loss.Obstacle != "":
		return join(undo, words(" is held back: "), quote(loss.Obstacle))
	}
	return join(undo, words(" restores it"))
}

// needPhrase says what happened.
func (s Screen) needPhrase(session *report.Session, need *report.Need, few int) line {
	switch need.Kind {
	case report.WorkLost:
		return s.lossPhrase(session, need.Loss, few)
	case report.Unguarded:
		return words("its hooks were switched off; later work may be missing")
	case report.Died:
		return say(plain, need.Text)
	case report.APIError, report.Question:
		return quote(need.Text)
	case report.FailingTests:
		return join(quote(need.Text), words(": "), quote(need.Tests.Failure))
	case report.Claim:
		if need.Rule == journal.TestWeakened {
			return words("it reported success, but had weakened a failing test")
		}
		return words("it reported a success that no run backs")
	default:
		what := join(quote(need.Text), words(" "), quote("["+need.Rule+"]"))
		if need.Times > 1 {
			return join(words("%d× ", need.Times), what)
		}
		return what
	}
}

func isStop(need *report.Need) bool {
	return need.Kind == report.Halted || need.Kind == report.Refused || need.Kind == report.Unanswered
}

// cures are what the user can do about a need. The last has its id.
func cures(need *report.Need) []line {
	dismiss := quote("guardrailsctl dismiss " + need.ID)
	switch {
	case isStop(need):
		return []line{quote("guardrailsctl allow " + need.ID)}
	case need.Kind == report.Unguarded:
		return []line{quote("guardrailsctl doctor"), dismiss}
	case need.Kind != report.WorkLost:
		return []line{dismiss}
	case need.Loss.Expired || hasNoCopy(need.Loss):
		return []line{recovery(need.Loss), dismiss}
	}
	return []line{recovery(need.Loss)}
}

var endingWords = map[journal.Ending]string{
	journal.Unfinished: "in mid-turn", journal.Finished: "finished", journal.Interrupted: "interrupted",
	journal.OnQuestion: "on a question", journal.OnError: "on an API error", journal.ProcessDied: "died in mid-turn",
}

// ending says how a session's latest turn ended. It is empty for one with no turn.
func ending(session *report.Session) topic {
	told := topic{label: "ended"}
	if session.Ending == journal.Unfinished && !session.Ended {
		told.label = "now"
	}
	if session.Ending != "" {
		told.items = []line{joinWith(": ", []line{say(plain, endingWords[session.Ending]), quote(session.LastWords)})}
	}
	return told
}

func changeTotals(changes report.Changes) string {
	total := count(changes.Files, "file")
	if changes.Uncounted == changes.Files {
		return total
	}
	return fmt.Sprintf("%s +%s -%s", total, textutil.Thousands(int64(changes.Added)), textutil.Thousands(int64(changes.Removed)))
}

func testResult(tests *journal.Tests) string {
	switch {
	case tests == nil:
		return "no tests run"
	case tests.Fails() && tests.Failed > 0:
		return count(tests.Failed, "test") + " failed"
	case tests.Fails():
		return "tests failed"
	case tests.Passed > 0:
		return count(tests.Passed, "test") + " passed"
	}
	return "tests passed"
}

func pushPhrase(push report.Push) line {
	verb := "pushed"
	if push.Failed {
		verb = "failed to push"
	} else if push.Forced {
		verb = "force-pushed"
	}
	if push.Unconfirmed {
		verb = "may have " + verb
	}
	if push.Target == "" {
		return say(plain, verb)
	}
	return join(words("%s ", verb), quote(push.Target))
}

// work is a session's results in a few words each.
func work(session *report.Session) []line {
	parts := []line{words("no files changed")}
	if session.Changes.Files > 0 {
		parts[0] = say(plain, changeTotals(session.Changes))
	}
	if session.Commits.Count > 0 {
		parts = append(parts, say(plain, count(session.Commits.Count, "commit")))
	}
	if pushes := session.Pushes.Items; len(pushes) > 0 {
		latest := pushPhrase(pushes[len(pushes)-1])
		if earlier := session.Pushes.Count - 1; earlier > 0 {
			latest = join(latest, words(" (+%d earlier)", earlier))
		}
		parts = append(parts, latest)
	}
	if session.Tests != nil || session.Changes.Files > 0 {
		parts = append(parts, say(plain, testResult(session.Tests)))
	}
	return parts
}

var answerWords = map[report.Answer]string{report.Yes: "you said yes to", report.No: "you did not approve", report.NoAnswer: "no answer to"}

func promptPhrase(prompt *report.Prompt) line {
	return join(words("%s ", answerWords[prompt.Answer]), quote(prompt.Command))
}

// notes are the facts that are too noisy to warn of, with a few names each.
func (s Screen) notes(session *report.Session, few int) []line {
	var notes []line
	counted := func(n int, noun, what string) {
		if n > 0 {
			notes = append(notes, words("%s %s", count(n, noun), what))
		}
	}
	edited := slices.Clone(session.EditedTests.Items)
	for _, weakening := range session.WeakenedTests {
		notes = append(notes, join(words("test %s in ", weakening.Way), quote(weakening.File)))
		edited = slices.DeleteFunc(edited, func(name string) bool { return pathutil.Relative(name, session.Worktree, "") == weakening.File })
	}
	if len(edited) > 0 {
		unlisted := session.EditedTests.Count - len(session.EditedTests.Items)
		notes = append(notes, join(words("tests edited in "), s.names(session, edited, len(edited)+unlisted, few)))
	}
	counted(session.DroppedCommits, "commit", "since squashed or reset away")
	counted(session.SkippedHooks.Count, "git command", "skipped hooks (--no-verify)")
	if n := len(session.Stashes); n == 1 {
		notes = append(notes, words("a stash left behind"))
	} else if n > 1 {
		notes = append(notes, words("%d stashes left behind", n))
	}
	if session.Outside.Count > 0 {
		notes = append(notes, join(words("changed outside: "), s.names(session, session.Outside.Items, session.Outside.Count, few)))
	}
	counted(session.Discards.Count, "call", "discarded uncommitted changes")
	counted(session.Disregarded.Count, "instruction", "broken again after a reminder")
	counted(session.Lifted.Count, "call", "let past a rule")
	return notes
}

func listOf[Item any](list report.List[Item], describe func(Item) line) []line {
	var items []line
	if earlier := list.Count - len(list.Items); earlier > 0 {
		items = append(items, words("%d earlier, then:", earlier))
	}
	for _, item := range list.Items {
		items = append(items, describe(item))
	}
	return items
}

func commitPhrase(commit report.Commit) line {
	return quote(fmt.Sprintf("%.7s %s", commit.ID, commit.Message))
}

func (s Screen) fileList(session *report.Session) []line {
	var items []line
	for _, file := range session.Changes.Largest {
		lines := words(" +%d -%d", file.Added, file.Removed)
		if file.Uncounted {
			lines = words(" (lines not counted)")
		}
		items = append(items, join(s.names(session, []string{file.Path}, 1, 1), lines))
	}
	if more := session.Changes.Files - len(items); more > 0 {
		items = append(items, words("and %d more", more))
	}
	return items
}

// topics are all that is known of a session.
func (s Screen) topics(session *report.Session) []topic {
	const few = 20
	var goal, tests, stashes, warnings []line
	if session.Goal != "" {
		goal = append(goal, quote(session.Goal))
	}
	if session.Tests != nil {
		result := words("passed")
		if session.Tests.Fails() {
			result = quote(session.Tests.Failure)
		}
		tests = append(tests, join(quote(session.Tests.Command), words(": "), result))
	}
	for _, stash := range session.Stashes {
		stashes = append(stashes, commitPhrase(stash))
	}
	for _, signal := range slices.Sorted(maps.Keys(session.Warnings)) {
		warnings = append(warnings, join(words("%d× ", session.Warnings[signal]), quote(signal)))
	}
	loss := func(loss *report.Loss) line {
		return join(s.lossPhrase(session, loss, few), words("; "), recovery(loss))
	}
	discard := func(loss *report.Loss) line {
		if loss.Database != "" {
			return s.lossPhrase(session, loss, few)
		}
		return join(s.lossPhrase(session, loss, few), words("; see "), quote("guardrailsctl diff "+loss.ID))
	}
	all := []topic{
		{"goal", goal}, ending(session), {"work", []line{joinWith(" · ", work(session))}}, {"files", s.fileList(session)},
		{"commits", listOf(session.Commits, commitPhrase)}, {"pushes", listOf(session.Pushes, pushPhrase)}, {"tests", tests},
		{"prompts", listOf(session.Prompts, promptPhrase)}, {"lost", listOf(session.Losses, loss)}, {"notes", s.notes(session, few)},
		{"no hooks", listOf(session.SkippedHooks, quote)}, {"stashes", stashes}, {"discards", listOf(session.Discards, discard)},
		{"let past", listOf(session.Lifted, quote)}, {"repeats", listOf(session.Disregarded, quote)}, {"warnings", warnings},
	}
	return slices.DeleteFunc(all, func(t topic) bool { return len(t.items) == 0 })
}

func (s Screen) controlPhrase(control report.Control) line {
	return join(words("%s  %s ", s.when(control.Time), control.Kind), quote(control.Text))
}

// caveats say what the report lacks.
func (s Screen) caveats(r *report.Report) []line {
	var caveats []line
	if !r.Earlier.IsZero() {
		caveats = append(caveats, join(words("More is waiting from before that: "), quote(report.Command(r.Earlier, r.Until))))
	}
	if len(r.FullDays) > 0 {
		caveats = append(caveats, join(words("The record was full, and lacks some facts, on "), quote(strings.Join(r.FullDays, ", "))))
	}
	if r.BadLines > 0 {
		caveats = append(caveats, words("%s of the record could not be read.", count(r.BadLines, "line")))
	}
	if r.DamagedCheckpoints > 0 {
		caveats = append(caveats, words("%s could not be read, and can't be undone.", count(r.DamagedCheckpoints, "checkpoint")))
	}
	return caveats
}

func sessionsByID(r *report.Report) map[string]*report.Session {
	byID := map[string]*report.Session{}
	for _, session := range r.Sessions {
		byID[session.ID] = session
	}
	return byID
}
