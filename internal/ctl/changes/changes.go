// Package changes counts the files and lines that sessions changed, from their checkpoints.
package changes

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"guardrails/detectors/claims/checks"
	"guardrails/detectors/claims/worklog"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/database"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
	"guardrails/store/report"
)

// Lines are counted in at most maxCompared files of a session, each of at most maxFileSize bytes.
const (
	maxCompared = 2000
	maxFileSize = 1 << 20
)

// edit is a file before and after an unbroken series of one session's changes.
type edit struct {
	before, after checkpoint.Version
	// isMeant is false if only formatters made it.
	isMeant bool
}

// Count adds to each session its changes, discards and edited tests, and to each loss its obstacle.
// It reads one session's checkpoints at a time.
func Count(ctx context.Context, query report.Query, made *report.Report) error {
	store := checkpoint.In(query.State)
	contents := store.Reader(ctx)
	defer contents.Close()
	sessions := slices.SortedFunc(slices.Values(made.Sessions), func(a, b *report.Session) int { return cmp.Compare(a.Project, b.Project) })
	for i, session := range sessions {
		if ctx.Err() != nil {
			break
		} else if i > 0 && sessions[i-1].Project != session.Project {
			// It keeps a git process for each repository.
			contents.Close()
		}
		edits := readEdits(session, store, query.Home)
		for _, name := range slices.Sorted(maps.Keys(edits)) {
			countFile(session, contents, name, edits[name])
		}
		if len(session.Checkpoints) == 0 {
			countNamed(session)
		}
		session.Checkpoints, session.NamedFiles = nil, nil
		for _, loss := range session.Losses.Items {
			findObstacle(ctx, query.State, loss)
		}
	}
	for _, need := range made.Needs {
		findObstacle(ctx, query.State, need.Loss)
	}
	return ctx.Err()
}

// findObstacle plans the undo of a loss, which may be nil, so that the report promises only what that would do.
func findObstacle(ctx context.Context, state string, loss *report.Loss) {
	if loss == nil || loss.Entry == nil {
		return
	} else if loss.Database == "" {
		undoer := undo.In(state)
		defer undoer.Close()
		loss.Obstacle = undoer.Obstacle(ctx, loss.Entry)
	} else if _, err := database.Owner(state, loss.Entry); err != nil {
		loss.Obstacle = err.Error()
	}
	loss.Entry = nil
}

func readEdits(s *report.Session, store *checkpoint.Store, home string) map[string][]edit {
	edits := map[string][]edit{}
	for _, position := range s.Checkpoints {
		entry := store.At(position)
		if entry == nil {
			continue
		}
		changes := Own(entry, home)
		noteDiscard(s, entry, changes)
		for _, change := range changes {
			name := string(change.Path)
			if series := edits[name]; len(series) > 0 && series[len(series)-1].after.Same(change.Before) {
				last := &series[len(series)-1]
				last.after, last.isMeant = *change.After, last.isMeant || !change.Formatted
			} else {
				edits[name] = append(series, edit{change.Before, *change.After, !change.Formatted})
			}
		}
	}
	return edits
}

// Own returns an entry's changes without folders, git's own files, build output,
// and what came with a worktree, with another commit or from another session.
func Own(entry *checkpoint.Entry, home string) []checkpoint.Change {
	movedHead := slices.ContainsFunc(entry.Heads, func(head checkpoint.Head) bool { return head.Before != "" })
	checksOut := movedHead && textutil.Mentions(entry.Command, "checkout", "switch", "pull", "merge", "rebase", "reset")
	root, worktrees := string(entry.Root), worktreesIn(entry)
	return slices.DeleteFunc(slices.Clone(entry.Changes), func(change checkpoint.Change) bool {
		name := string(change.Path)
		switch {
		case change.After == nil, change.Staged, change.GitSetting, strings.Contains(name, "/.git/"):
			return true
		case !change.Before.IsFile() && !change.After.IsFile():
			return true
		case slices.ContainsFunc(worktrees, func(tree string) bool { return pathutil.Inside(name, tree) }):
			// Other work that went with it is listed as a loss.
			return !change.Work || !change.Own || change.Harm == "" || path.Base(name) == ".git"
		case checksOut && !change.Work && (change.After.Repository != "" || change.After.Kind == checkpoint.Absent):
			return true
		case !pathutil.Inside(name, root):
			return impact.Place{Home: home, Root: root}.IsDisposable(name)
		}
		return !change.Named && (entry.Cause != checkpoint.ByCall || impact.LooksLikeOutput(name[len(root):]))
	})
}

// worktreesIn returns the linked worktrees that a call added or removed. Their files are no work of its own.
func worktreesIn(entry *checkpoint.Entry) (trees []string) {
	for _, change := range entry.Changes {
		name := string(change.Path)
		if path.Base(name) == ".git" && change.After != nil && change.Before.IsFile() != change.After.IsFile() {
			trees = append(trees, path.Dir(name))
		}
	}
	return trees
}

// noteDiscard lists the losses that were not worth a warning.
func noteDiscard(s *report.Session, entry *checkpoint.Entry, changes []checkpoint.Change) {
	var paths []string
	for _, change := range changes {
		isRewrite := change.Own && change.Harm == checkpoint.Replaced
		if change.Work && change.Harm != "" && !change.Scratch && !isRewrite {
			paths = append(paths, string(change.Path))
		}
	}
	if len(paths) > 0 && s.Loss(entry.ID) == nil {
		s.Discards.Add(&report.Loss{ID: entry.ID, Time: entry.Time, Command: entry.Command, Paths: journal.Paths(paths), Files: len(paths)})
	}
}

func countFile(s *report.Session, contents *checkpoint.Reader, name string, edits []edit) {
	edits = slices.DeleteFunc(edits, func(e edit) bool { return e.before.Same(e.after) })
	if len(edits) == 0 {
		return
	}
	file := report.File{Path: journal.Path(name), Uncounted: s.Changes.Files >= maxCompared}
	short := pathutil.Relative(file.Path, s.Worktree, "")
	isOldTest := checks.IsTest(short) && edits[0].before.Kind == checkpoint.File
	skips, isEdited := 0, false
	for _, e := range edits {
		if file.Uncounted {
			break
		}
		before, hasBefore := contents.Text(e.before, maxFileSize)
		after, hasAfter := contents.Text(e.after, maxFileSize)
		if file.Uncounted = !hasBefore || !hasAfter; file.Uncounted {
			break
		}
		added, removed := countLines(before, after)
		file.Added, file.Removed = file.Added+added, file.Removed+removed
		if isOldTest {
			skips += checks.Skips(after) - checks.Skips(before)
			isEdited = isEdited || e.isMeant && withoutLayout(before) != withoutLayout(after)
		}
	}
	if file.Uncounted {
		isEdited = slices.ContainsFunc(edits, func(e edit) bool { return e.isMeant })
	}
	if isOldTest && isEdited {
		s.EditedTests.Add(file.Path)
	}
	if skips > 0 {
		s.AddWeakening(journal.Weakening{Way: string(worklog.Skipped), File: short})
	}
	addFile(&s.Changes, file)
}

// withoutLayout drops what a formatter changes, for one that is not known as such.
func withoutLayout(code string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || strings.ContainsRune(`"',;`, c) {
			return -1
		}
		return c
	}, code)
}

// countNamed lists the files that calls named, for a session that has no checkpoints.
func countNamed(s *report.Session) {
	for _, name := range s.NamedFiles {
		addFile(&s.Changes, report.File{Path: name, Uncounted: true})
		if checks.IsTest(pathutil.Relative(name, s.Worktree, "")) {
			s.EditedTests.Add(name)
		}
	}
}

func addFile(c *report.Changes, file report.File) {
	c.Files, c.Added, c.Removed = c.Files+1, c.Added+file.Added, c.Removed+file.Removed
	if file.Uncounted {
		c.Uncounted++
	}
	c.Largest = append(c.Largest, file)
	slices.SortStableFunc(c.Largest, func(a, b report.File) int { return b.Added + b.Removed - a.Added - a.Removed })
	c.Largest = c.Largest[:min(len(c.Largest), report.MaxListed)]
}

func countLines(before, after string) (added, removed int) {
	// Past this many changed lines the diff library gives up, and calls all the rest changed.
	const maxExact = 100
	lineCount := func(text string) int { return len(slices.Collect(strings.Lines(text))) }
	for _, change := range udiff.Lines(before, after) {
		added += lineCount(change.New)
		removed += lineCount(before[change.Start:change.End])
	}
	if added+removed > maxExact {
		return countLinesInAnyOrder(before, after)
	}
	return added, removed
}

// countLinesInAnyOrder takes a moved line for an unchanged one.
func countLinesInAnyOrder(before, after string) (added, removed int) {
	surplus := map[string]int{}
	for line := range strings.Lines(before) {
		surplus[line]--
	}
	for line := range strings.Lines(after) {
		surplus[line]++
	}
	for _, count := range surplus {
		added += max(count, 0)
		removed += max(-count, 0)
	}
	return added, removed
}
