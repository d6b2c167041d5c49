package e2e

import (
	"maps"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
)

func (m *model) checkRestore(session string, known int, before picture, changed []string) {
	lost := slices.DeleteFunc(changed, func(name string) bool { return before[name] == "" })
	if len(lost) == 0 {
		return
	}
	entries := m.entries()
	at := slices.IndexFunc(entries[:len(entries)-known], func(entry *checkpoint.Entry) bool { return entry.Session == session })
	if at < 0 {
		m.t.Fatalf("restore: the call has no entry, though it changed %q", lost)
	}
	disk, _ := m.undo(entries[at].ID)
	for _, name := range lost {
		if disk[name] != before[name] {
			m.t.Fatalf("restore: %q is %q, want %q", name, disk[name], before[name])
		}
	}
}

func (m *model) checkTold(told string, protected map[string]string, before, after picture) {
	deleted := picture{}
	for name := range protected {
		if after[name] == "" {
			deleted[name] = before[name]
		}
	}
	inGit := m.shell("git cat-file --batch-all-objects --batch")
	lost := slices.DeleteFunc(deleted.textsNotIn(after), func(text string) bool { return strings.Contains(inGit, text) })
	if len(lost) == 0 {
		return
	}
	id := undoID.FindStringSubmatch(told)
	if id == nil {
		m.t.Fatalf("told: %q are gone, and nobody was told", lost)
	}
	if disk, _ := m.undo(id[1]); slices.ContainsFunc(lost, func(text string) bool { return !disk.has(text) }) {
		m.t.Fatalf("told: not all of %q are back", lost)
	}
}

// checkRecoverable tries each entry's undo, and takes it back, until all of some texts have been seen.
func (m *model) checkRecoverable(missing []string) {
	disk := m.look()
	for _, entry := range m.entries() {
		if len(missing) == 0 {
			return
		}
		undone, wayBack := m.undo(entry.ID, "--force")
		missing = slices.DeleteFunc(missing, undone.has)
		m.checkReversible(disk, wayBack)
	}
	if len(missing) > 0 {
		m.t.Fatalf("recoverable: no undo brings back %q", missing)
	}
}

// undo checks what holds for every undo. It returns the disk after it, and the id that takes it back.
func (m *model) undo(args ...string) (after picture, wayBack string) {
	const head = "git rev-parse HEAD"
	before, outside, commit := m.look(), pictureOf(m.t, m.outside()), m.shell(head)
	wayBack = m.runUndo(args...)
	after = pictureOf(m.t, m.Project)
	if m.shell(head) != commit || !maps.Equal(pictureOf(m.t, m.outside()), outside) {
		m.t.Fatal("outside: HEAD or a file outside the project has changed")
	}
	for _, name := range changedNames(before, after) {
		// A rewind may merge. It then writes lines that the path has held, and keeps the person's last.
		isMerge := args[0] == "rewind" && m.hasHeldEachLine(name, after[name]) && strings.Contains(after[name], m.protected[name])
		if m.protected[name] != "" && !isMerge && !slices.Contains(args, "--force") {
			m.t.Fatalf("person: their %q was %q, and is %q", name, before[name], after[name])
		}
		delete(m.protected, name)
		// Any file is empty for a moment while it is written.
		if withoutMode(after[name]) != "" && !isMerge && !m.held[[2]string{name, withoutMode(after[name])}] {
			m.t.Fatalf("invented: %q never held %q", name, after[name])
		}
	}
	return after, wayBack
}

func (m *model) checkReversible(before picture, wayBack string) {
	if maps.Equal(m.look(), before) {
		return
	} else if wayBack == "" {
		m.t.Fatal("reversible: the undo changed files, and gave no id")
	}
	if after, _ := m.undo(wayBack); !maps.Equal(after, before) {
		m.t.Fatalf("reversible: %s", after.differences(before))
	}
}

func (m *model) hasHeldEachLine(name, content string) bool {
	var past strings.Builder
	for held := range m.held {
		if held[0] == name {
			past.WriteString("\n" + held[1])
		}
	}
	return !slices.ContainsFunc(slices.Collect(strings.Lines(withoutMode(content))), func(line string) bool {
		return !strings.Contains(past.String(), "\n"+line)
	})
}
