package undo

import (
	"bytes"
	"io"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/files"
)

// databaseSuffixes make the names of a database's files: its own, then those of SQLite's and DuckDB's logs.
var databaseSuffixes = []string{"", "-wal", "-shm", "-journal", ".wal"}

// firstDeliberate returns the first undone entry that named or harmed a database, or created one that is to be removed.
// It is nil if a program only wrote to the database, as a dev server does all the time.
func (p *planner) firstDeliberate(database checkpoint.Name) (first *checkpoint.Entry) {
	for _, suffix := range databaseSuffixes {
		for _, l := range p.chains[string(database)+suffix] {
			deliberate := l.Named || suffix == "" && (l.Harm != "" || l.Before.Kind == checkpoint.Absent && p.Clean)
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
			if last == nil || last.Kind == checkpoint.File && p.reader(p.ctx).Copy(&content, *last) != nil {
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
		for _, suffix := range databaseSuffixes {
			name := string(changed.unit) + suffix
			if p.steps[name] != nil {
				continue
			}
			step := newStep(name, checkpoint.Version{})
			step.unit, step.database = changed.unit, true
			switch {
			case suffix == "" && len(p.chains[name]) == 0:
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

// holdOpenFiles leaves alone what a process is writing to. It would go on writing to the file that was replaced,
// and in a database that corrupts the new one. Force overrides this for other files only.
func (p *planner) holdOpenFiles() {
	changing := map[checkpoint.Name]bool{}
	for _, step := range p.steps {
		// A database that a process is using is often newer too, and the process is the thing to tell of.
		if step.database && (step.changes() || step.Action == Newer) {
			changing[step.unit] = true
		}
	}
	var names []string
	for name, step := range p.steps {
		if step.found.Kind == checkpoint.File && (changing[step.unit] || step.changes() && !p.Force) {
			names = append(names, name)
		}
	}
	inUse := map[checkpoint.Name]process{}
	for name, user := range usersOf(p.ctx, names) {
		step := p.steps[name]
		step.hold(Blocked, user.reason())
		if step.database {
			inUse[step.unit] = user
		}
	}
	for _, step := range p.steps {
		if user, ok := inUse[step.unit]; ok && (step.changes() || step.Action == Newer) {
			step.hold(Blocked, user.reason())
		}
	}
}
