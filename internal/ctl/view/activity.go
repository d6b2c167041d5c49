package view

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"guardrails/internal/fs/pathutil"
	"guardrails/store/journal"
	"guardrails/store/report"
)

// How much of an activity report is shown before the rest is folded.
const (
	maxNeeds    = 8
	maxBlocks   = 4
	maxRows     = 6
	maxProjects = 4
	maxControls = 3
	fewNames    = 2
)

// Activity is the report in about one screen, however long a time it covers.
func (s Screen) Activity(r *report.Report) string {
	lines := slices.Concat(s.activityHeader(r), s.topNeeds(r))
	busy := slices.DeleteFunc(slices.Clone(r.Sessions), s.isRoutine)
	if len(busy) <= maxBlocks {
		for _, session := range busy {
			lines = slices.Concat(lines, []line{nil}, s.sessionBlock(session))
		}
	} else {
		lines = slices.Concat(lines, s.sessionRows(busy), s.projectRows(busy))
	}
	lines = append(lines, nil)
	lines = append(lines, s.controls(r, maxControls)...)
	if routine := len(r.Sessions) - len(busy); routine > 0 {
		lines = append(lines, say(faint, count(routine, "session")+" changed nothing."))
	}
	if len(r.Sessions) > 0 {
		lines = append(lines, say(faint, "More: guardrailsctl report --session ID, --project DIR, or --markdown for all"))
	} else {
		lines = append(lines, say(faint, "To look further back: guardrailsctl report --since 7d"))
	}
	return s.text(lines)
}

// ActivityInFull folds nothing.
func (s Screen) ActivityInFull(r *report.Report) string {
	lines, sessions := s.activityHeader(r), sessionsByID(r)
	for _, need := range r.Needs {
		what := s.needPhrase(sessions[need.Session], need, journal.MaxPaths)
		lines = slices.Concat(lines, wrap(needLabel(need), plain, what.String(), s.Width), s.cureLines(need))
	}
	for _, session := range r.Sessions {
		lines = append(lines, nil, s.sessionTitle(session))
		for _, topic := range s.topics(session) {
			name := topic.label
			for _, item := range topic.items {
				lines = append(lines, wrap(label(name), plain, item.String(), s.Width)...)
				name = ""
			}
		}
	}
	if len(r.Controls) > 0 {
		lines = slices.Concat(lines, []line{nil}, s.controls(r, len(r.Controls)))
	}
	return s.text(lines)
}

func (s Screen) isRoutine(session *report.Session) bool {
	work := session.Changes.Files + session.Commits.Count + session.Pushes.Count
	trouble := session.Needs + session.Prompts.Count + session.Losses.Count
	return work+trouble == 0 && session.Tests == nil && session.LastWords == "" && len(s.notes(session, 0)) == 0
}

func (s Screen) activityHeader(r *report.Report) []line {
	lines := []line{say(bold, s.headline(r))}
	for _, caveat := range s.caveats(r) {
		lines = append(lines, wrap(say(yellow, "! "), plain, caveat.String(), s.Width)...)
	}
	return lines
}

func (s Screen) topNeeds(r *report.Report) []line {
	var lines []line
	sessions := sessionsByID(r)
	shown, folded := pickNeeds(r.Needs, maxNeeds)
	for _, need := range shown {
		lines = append(lines, s.needLines(sessions[need.Session], need)...)
	}
	if len(folded) > 0 {
		lines = append(lines, wrap(say(faint, "  and "), faint, report.Summary(folded), s.Width)...)
	}
	return lines
}

// pickNeeds shows the latest of each kind, and fills the room that is left with the most serious.
func pickNeeds(needs []*report.Need, limit int) (shown, folded []*report.Need) {
	leads := func(i int) bool { return i == 0 || needs[i-1].Kind != needs[i].Kind }
	for i := range needs {
		if leads(i) {
			limit--
		}
	}
	for i, need := range needs {
		switch {
		case leads(i):
			shown = append(shown, need)
		case limit > 0:
			shown = append(shown, need)
			limit--
		default:
			folded = append(folded, need)
		}
	}
	return shown, folded
}

func isGrave(need *report.Need) bool {
	return slices.Index(report.NeedKinds, need.Kind) < slices.Index(report.NeedKinds, report.Question)
}

func needLabel(need *report.Need) line {
	colour := yellow
	if isGrave(need) {
		colour = red
	}
	return join(say(colour, fmt.Sprintf("  %-10s ", need.Kind)), say(faint, shortID(need.Session)+"  "))
}

func (s Screen) cureLines(need *report.Need) []line {
	return wrap(line{}.fit(min(needLabel(need).cells(), s.Width/3)), bold, joinWith("; ", cures(need)).String(), s.Width)
}

// needLines never cuts the id.
func (s Screen) needLines(session *report.Session, need *report.Need) []line {
	what := s.needPhrase(session, need, fewNames)
	first := join(needLabel(need), what)
	switch {
	case isStop(need):
		return []line{s.withEnd(first, say(faint, "allow "+need.ID))}
	case need.Kind == report.WorkLost || need.Kind == report.Unguarded:
		return append([]line{first}, s.cureLines(need)...)
	case need.Kind == report.Question || need.Kind == report.APIError:
		// Its text is given in full.
		lines := wrap(needLabel(need), plain, what.String(), s.Width)
		last, end := len(lines)-1, say(faint, " dismiss "+need.ID)
		if lines[last].cells()+end.cells() > s.Width {
			return append(lines, join(line{}.fit(needLabel(need).cells()-1), end))
		}
		return append(lines[:last], join(lines[last], end))
	}
	return []line{s.withEnd(first, say(faint, "dismiss "+need.ID))}
}

// withEnd cuts a line so that its end still fits.
func (s Screen) withEnd(start, end line) line {
	return join(start.cut(s.Width-end.cells()-2), say(plain, "  "), end)
}

func (s Screen) sessionTitle(session *report.Session) line {
	start := join(say(plain, shortID(session.ID)+"  "), say(faint, session.Agent+"  "))
	end := say(faint, s.sessionTime(session))
	where := place(pathutil.Relative(session.Worktree, "", s.Home), session.Branch)
	if start.cells()+where.cells()+end.cells()+2 > s.Width {
		where = place("…/"+filepath.Base(session.Worktree), session.Branch)
	}
	return s.withEnd(join(start, where), end)
}

func (s Screen) sessionBlock(session *report.Session) []line {
	lines := []line{s.sessionTitle(session)}
	if session.Goal != "" {
		lines = append(lines, join(label("goal"), say(plain, session.Goal)))
	}
	told := ending(session)
	lines = append(lines, s.packed(told.label, told.items)...)
	lines = append(lines, s.packed("work", work(session))...)
	lines = append(lines, s.packed("prompts", briefPrompts(session))...)
	notes := s.notes(session, fewNames)
	undone := slices.DeleteFunc(slices.Clone(session.Losses.Items), func(loss *report.Loss) bool { return !loss.Undone })
	if len(undone) > 0 {
		notes = append(notes, words("work lost in %s has been restored", count(len(undone), "call")))
	}
	return append(lines, s.packed("notes", notes)...)
}

func briefPrompts(session *report.Session) []line {
	prompts := session.Prompts.Items
	var parts []line
	for _, prompt := range prompts[max(len(prompts)-fewNames, 0):] {
		parts = append(parts, promptPhrase(prompt))
	}
	if earlier := session.Prompts.Count - len(parts); earlier > 0 {
		parts = append(parts, words("%d earlier", earlier))
	}
	return parts
}

// packed puts as many whole items on a line as fit.
func (s Screen) packed(name string, items []line) []line {
	var lines []line
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && lines[last].cells()+3+item.cells() <= s.Width {
			lines[last] = join(lines[last], say(faint, " · "), item)
		} else {
			lines = append(lines, join(label(name), item))
			name = ""
		}
	}
	return lines
}

func (s Screen) sessionRows(sessions []*report.Session) []line {
	lines := []line{nil}
	for _, session := range sessions[:min(len(sessions), maxRows)] {
		results := joinWith(" · ", slices.Concat(work(session), s.notes(session, fewNames), ending(session).items)).String()
		lines = append(lines, join(
			say(plain, shortID(session.ID)).fit(10), place(filepath.Base(session.Worktree), session.Branch).fit(min(s.Width*3/10, 40)),
			say(faint, " "+s.when(session.First)).fit(14), say(plain, session.Goal),
		), join(line{}.fit(10), say(faint, results)))
	}
	if more := len(sessions) - maxRows; more > 0 {
		lines = append(lines, say(faint, "and "+count(more, "more session")))
	}
	return lines
}

// projectRows has the totals of the busiest projects, where not every session has a row.
func (s Screen) projectRows(sessions []*report.Session) []line {
	if len(sessions) <= maxRows {
		return nil
	}
	type total struct {
		project           string
		sessions, commits int
		changes           report.Changes
	}
	totals := map[string]total{}
	for _, session := range sessions {
		sum := totals[session.Project]
		sum.project, sum.sessions, sum.commits = session.Project, sum.sessions+1, sum.commits+session.Commits.Count
		sum.changes.Files += session.Changes.Files
		sum.changes.Uncounted += session.Changes.Uncounted
		sum.changes.Added += session.Changes.Added
		sum.changes.Removed += session.Changes.Removed
		totals[session.Project] = sum
	}
	busiest := slices.SortedFunc(maps.Values(totals), func(a, b total) int {
		return cmp.Or(b.sessions-a.sessions, cmp.Compare(a.project, b.project))
	})
	lines := []line{nil}
	for _, sum := range busiest[:min(len(busiest), maxProjects)] {
		name := say(bold, pathutil.Relative(sum.project, "", s.Home)).fit(min(s.Width/4, 40))
		figures := words("  %s · %s · %s", count(sum.sessions, "session"), changeTotals(sum.changes), count(sum.commits, "commit"))
		lines = append(lines, join(name, figures))
	}
	if more := len(busiest) - maxProjects; more > 0 {
		lines = append(lines, say(faint, "and "+count(more, "more project")))
	}
	return lines
}

func (s Screen) controls(r *report.Report, limit int) []line {
	var lines []line
	earlier := max(len(r.Controls)-limit, 0)
	if earlier > 0 {
		lines = append(lines, join(heading("You"), say(faint, count(earlier, "earlier command")+", then:")))
	}
	for _, control := range r.Controls[earlier:] {
		lines = append(lines, join(heading("You"), s.controlPhrase(control)))
	}
	return lines
}
