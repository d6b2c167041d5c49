package scan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"guardrails/internal/fs/files"
)

// scanner is what one Scan leaves for the next.
type scanner struct {
	// watched says that a whole scan has set the watches, and root which folder that was.
	watched bool
	root    uint64
	// generation is the store's, as it was when the copies were last checked.
	generation files.Version
	checked    bool
	// ignored has git's answers for the folders that a build may fill.
	ignored map[string]bool
}

// Scan finds all that has changed below the root, and copies it. With a watcher it lists only the folders that had
// an event, unless whole is set. If the context ends, the findings are not complete.
func (p *Picture) Scan(ctx context.Context, whole bool) *Findings {
	findings := p.startLook()
	if !p.Walk {
		return findings
	}
	findings.MayLackCopies = p.checkCopies()
	w := p.startWalk(whole)
	w.run(ctx)
	// The first scan only lists, so that there is soon a picture to compare with. The next one makes the copies.
	findings.isFirst = !p.IsComplete()
	p.read(ctx, findings, w.candidates)
	findings.Moves = w.moves
	findings.scanned = ctx.Err() == nil
	p.scanner.watched = findings.scanned
	return findings
}

// IsComplete reports whether a scan has ever listed all of the project. It is always true if the root is not walked.
func (p *Picture) IsComplete() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.complete || !p.Walk
}

// IsWatched reports whether Wait can tell of changes.
func (p *Picture) IsWatched() bool { return p.watcher.Load() != nil }

// Wait returns when a scan may find something, or when the context ends. With no watcher it returns at once.
func (p *Picture) Wait(ctx context.Context) {
	if watcher := p.watcher.Load(); watcher != nil && watcher.Wait(ctx) != nil {
		p.Close()
	}
}

// watch must come before a folder is listed, so that no change falls between the two.
func (p *Picture) watch(dir string) {
	watcher := p.watcher.Load()
	if watcher == nil {
		return
	}
	// The folder above tells when one that is gone or closed to us comes back.
	if err := watcher.Add(dir); err != nil && !isGone(err) && !errors.Is(err, unix.EACCES) {
		p.Close()
	}
}

// startWalk decides which folders to list.
func (p *Picture) startWalk(whole bool) *walk {
	w := &walk{Picture: p}
	watcher := p.watcher.Load()
	root := rootIdentity(p.Root)
	whole = whole || watcher == nil || !p.scanner.watched || root != p.scanner.root
	p.scanner.root = root
	dirty := map[string]bool{}
	if watcher != nil {
		changes := watcher.Take()
		whole = whole || changes.Missed || changes.Replaced[p.Root]
		maps.Copy(dirty, changes.Folders)
		w.replaced = changes.Replaced
	}
	p.mu.Lock()
	maps.Copy(dirty, p.pending)
	clear(p.pending)
	unwatched := slices.Collect(maps.Keys(p.unwatched))
	p.mu.Unlock()
	if whole {
		p.scanner.ignored = map[string]bool{}
		w.next, w.isWhole = []visit{{dir: p.Root, deep: true}}, true
		return w
	}
	for _, name := range unwatched {
		if dir, _ := split(name); !p.IsAsSeen(name) {
			dirty[dir] = true
		}
	}
	w.narrow(dirty)
	return w
}

// rootIdentity changes when the root, or a folder above it, is replaced. No watch tells of that.
func rootIdentity(root string) uint64 {
	var stat unix.Stat_t
	if unix.Lstat(root, &stat) != nil {
		return 0
	}
	return stat.Ino
}

// narrow makes the folders that had an event the start of the walk.
func (w *walk) narrow(dirty map[string]bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.replaced == nil {
		w.replaced = map[string]bool{}
	}
	// Whether a skipped folder still is one is decided where it is listed.
	for dir := range dirty {
		if n := w.node(dir); n != nil && n.Skipped {
			w.replaced[dir] = true
		}
	}
	for dir := range w.replaced {
		parent, _ := split(dir)
		dirty[parent] = true
	}
	starts := map[string]bool{}
	for dir := range dirty {
		if dir == w.Root || w.covers(dir) {
			starts[dir] = true
			continue
		}
		// The only other folders that are watched are git's own.
		w.inGitFolder = true
		for tree := range w.repositories {
			starts[tree] = true
		}
	}
	for dir := range starts {
		if !w.liesInReplaced(dir) {
			w.next = append(w.next, visit{dir: dir})
		}
	}
}

// liesInReplaced reports whether the walk will reach a folder from above, if it is still there.
func (w *walk) liesInReplaced(dir string) bool {
	for ; len(dir) > len(w.Root); dir, _ = split(dir) {
		if w.replaced[dir] {
			return true
		}
	}
	return false
}
