package undo

import (
	"bytes"
	"io"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/files"
)

// firstDeliberate returns the first undone entry that named or harmed a database, or created one that is to be removed.
// It is nil if a program only wrote to the database, as a dev server does all the time.
func (p *planner) firstDeliberate(database checkpoint.Name) (first *checkpoint.Entry) {
	for _, name := range scan.FilesOf(string(database)) {
		for _, l := range p.chains[name] {
			deliberate := l.Named || l.Path == database && (l.Harm != "" || l.Before.Kind == checkpoint.Absent && p.Clean)
			if deliberate && (p.Entry == nil || l.entry == p.Entry) && (first == nil || l.entry.Time.Before(first.Time)) {
				first = l.entry
			}
		}
	}
	return first
}

// isIdleLog reports whether the path is a log that holds no data. Reading a database is enough to change those.
func (s *Step) isIdleLog() bool {
	return s.database && s.Path != string(s.unit) && (s.found.Size == 0 || strings.HasSuffix(s.Path, "-shm"))
}

// isAsLeft reports whether a database has the data that the session's last call left in it, though its files may differ:
// a server that is stopped merges the log into the main file.
func (p *planner) isAsLeft(database checkpoint.Name) bool {
	if isSame, known := p.asLeft[database]; known {
		return isSame
	}
	var left, now [2]io.ReaderAt
	p.asLeft[database] = false
	for i, name := range []string{string(database), string(database) + "-wal"} {
		var content bytes.Buffer
		if changes := p.chains[name]; len(changes) > 0 {
			last := changes[len(changes)-1].After
			if last == nil || last.Kind == checkpoint.File && p.contents.Copy(&content, *last) != nil {
				return false
			}
		}
		left[i], now[i] = bytes.NewReader(content.Bytes()), bytes.NewReader(nil)
		if file, _, err := files.Open(name); err == nil {
			defer file.Close()
			now[i] = file
		}
	}
	digest := scan.PagesDigest(left[0], left[1])
	p.asLeft[database] = digest != "" && digest == scan.PagesDigest(now[0], now[1])
	return p.asLeft[database]
}

// completeDatabases gives each file of a database a step if one of them changes. Then a log that appeared since is
// noticed, and the undo's own entry has the whole database.
func (p *planner) completeDatabases() {
	for _, changed := range p.sortedSteps() {
		if !changed.database || !changed.changes() {
			continue
		}
		for _, name := range scan.FilesOf(string(changed.unit)) {
			if p.steps[name] != nil {
				continue
			}
			step := newStep(name, checkpoint.Version{})
			step.unit, step.database, step.backTo = changed.unit, true, changed.backTo
			switch {
			case name == string(step.unit) && len(p.chains[name]) == 0:
				// Only its logs were recorded, so it must not be removed.
				continue
			case step.found.Kind == checkpoint.Absent:
				step.Action = Unchanged
			case !p.Force && !step.isIdleLog() && !p.isAsLeft(step.unit):
				step.hold(Newer, "")
			}
			p.steps[name] = step
		}
	}
}

// ownsDatabase reports whether a rewind takes back plain writes to a database: nobody else has written to it, or has it open.
func (p *planner) ownsDatabase(database checkpoint.Name) bool {
	if p.Moment == nil {
		return false
	}
	for _, name := range scan.FilesOf(string(database)) {
		changes := p.chains[name]
		if len(changes) == 0 || name == string(database)+"-shm" {
			continue
		} else if last := changes[len(changes)-1]; !changes.isUnbroken() || last.After == nil {
			return false
		} else if !holds(name, *last.After) && !p.isAsLeft(database) {
			return false
		}
	}
	return len(usersOf(p.ctx, []string{string(database)})) == 0
}
