package scan

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// maxNodes bounds one project's picture.
const maxNodes = 250_000

// serverMarkers lie in the data folder of a database server, whose files are no use copied one by one.
var serverMarkers = textutil.Set("PG_VERSION ibdata1 WiredTiger aria_log_control")

// isNeverScanned includes a version-control system's own folder, as an old file put back among the new ones would corrupt it.
func isNeverScanned(base string) bool {
	return folders.Is(base, folders.VersionControl) || strings.HasPrefix(base, checkpoint.WorkPrefix)
}

// visit is a folder to list.
type visit struct {
	dir string
	// deep says that all the folders below it must be listed too.
	deep bool
	// uncovered says that scans stayed out of it until now, so that what is found there is not new.
	uncovered bool
}

// candidate is a path that may have changed.
type candidate struct {
	name string
	size int64
	// gone says that it is known to be absent, and skipped that it is a folder to stay out of.
	gone, skipped bool
	// uncovered is as in visit, and named says that it is read by name.
	uncovered, named bool
	// ofGit is as in State.
	ofGit bool
}

// walk lists folders, one depth at a time, and compares them with the picture.
type walk struct {
	*Picture
	// replaced are the folders that must be listed deeply.
	replaced map[string]bool
	isWhole  bool
	// inGitFolder says that a git folder has had an event.
	inGitFolder bool
	// reread are the files that a move of HEAD has made work, or no longer work. It is under the picture's lock.
	reread []string

	// found guards the rest. It is taken after the picture's lock.
	found sync.Mutex
	// next are the folders to list, and undecided those that are output if git ignores them.
	next, undecided []visit
	candidates      []candidate
	moves           []Move
	// skipped has the folders that turned out to be none to copy, with a reason if the person should know.
	skipped map[string]string
	// newLink says that a file has got another name, which may have been written through.
	newLink bool
}

func (w *walk) run(ctx context.Context) {
	w.skipped = map[string]string{}
	w.listAll(ctx)
	if w.newLink && !w.isWhole {
		w.next, w.candidates = []visit{{dir: w.Root, deep: true}}, nil
		w.listAll(ctx)
	}
	if w.isWhole || w.inGitFolder || len(w.moves)+len(w.replaced) > 0 {
		w.compareGitSettings()
	}
	w.candidates = slices.DeleteFunc(w.candidates, func(c candidate) bool {
		_, isSkipped := w.skipped[c.name]
		return isSkipped
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range w.reread {
		if !w.liesInReplaced(name) && !w.isWhole {
			w.candidates = append(w.candidates, candidate{name: name})
		}
	}
	for dir, reason := range w.skipped {
		if n := w.node(dir); n == nil || !n.Skipped {
			w.candidates = append(w.candidates, candidate{name: dir, skipped: true})
		}
		if reason != "" {
			w.folderGaps[dir] = reason
		}
	}
}

func (w *walk) listAll(ctx context.Context) {
	for len(w.next) > 0 && ctx.Err() == nil {
		level := w.next
		w.next = nil
		inParallel(len(level), func(i int) {
			if ctx.Err() == nil {
				w.list(ctx, level[i])
			}
		})
		w.decide(ctx)
	}
}

func (w *walk) list(ctx context.Context, v visit) {
	if v.deep {
		w.watch(v.dir)
	}
	reader, _ := listers.Get().(*lister)
	defer listers.Put(reader)
	entries, err := reader.list(v.dir)
	if err != nil && (!isGone(err) || v.dir != w.Root) {
		// The picture keeps what it has. If the folder is gone, the one above it tells.
		if !isGone(err) {
			w.noteFolderGap(v.dir, checkpoint.Unreadable.Reason())
		}
		return
	}
	w.noteFolderGap(v.dir, "")
	hasGit := slices.ContainsFunc(entries, func(e entry) bool { return e.base == ".git" })
	if move := w.refreshRepository(ctx, v.dir, hasGit); move != nil {
		w.found.Lock()
		w.moves = append(w.moves, *move)
		w.found.Unlock()
		// Any file of the work tree may now stand differently with git.
		v.deep = v.deep || move.isReloaded
	}
	w.compare(v, entries)
}

func (w *walk) noteFolderGap(dir, reason string) {
	w.mu.RLock()
	isSame := w.folderGaps[dir] == reason
	w.mu.RUnlock()
	if isSame {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.folderGaps[dir] = reason
	maps.DeleteFunc(w.folderGaps, func(_, reason string) bool { return reason == "" })
}

// compare adds to the walk what differs between a folder's entries and its nodes.
func (w *walk) compare(v visit, entries []entry) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if reason, isSkipped := w.skipsByContent(v.dir, entries); isSkipped {
		w.skip(v.dir, reason)
		return
	}
	var nodes map[string]*node
	if f := w.folders[v.dir]; f != nil {
		nodes = f.nodes
	}
	isVenv := slices.ContainsFunc(entries, func(e entry) bool { return e.base == impact.VenvMarker })
	listed := 0
	for _, e := range entries {
		n := nodes[e.base]
		if n != nil {
			listed++
		}
		if e.isDir || !n.matches(e) || e.hasOtherNames {
			w.compareEntry(v, e, n, isVenv)
		}
	}
	if listed < len(nodes) {
		w.addMissing(v.dir, nodes, entries)
	}
}

func (w *walk) skip(dir, reason string) {
	w.found.Lock()
	defer w.found.Unlock()
	w.skipped[dir] = reason
}

// isFull needs the picture's lock.
func (w *walk) isFull() bool {
	w.found.Lock()
	defer w.found.Unlock()
	return max(w.nodes, int64(len(w.candidates))) > maxNodes
}

// skipsByContent reports whether a folder is one to stay out of, and gives a reason if that is a gap. It needs the lock.
func (w *walk) skipsByContent(dir string, entries []entry) (reason string, skips bool) {
	if dir == w.Root {
		return "", false
	}
	if n := w.node(dir); (n == nil || n.Skipped) && w.isFull() {
		return "past the limit of " + textutil.Thousands(maxNodes) + " files for a project", true
	} else if w.isTracked(dir) {
		return "", false
	}
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.base
		if serverMarkers[e.base] {
			return "a database server's data", true
		}
	}
	return "", impact.IsToolFolder(names)
}

// matches reports whether the node, which may be nil, is up to date.
func (n *node) matches(e entry) bool {
	if n == nil {
		return e.signature == 0
	}
	return n.signature == e.signature && !n.unread && !n.recheck && !n.loose
}

func (w *walk) compareEntry(v visit, e entry, n *node, inVenv bool) {
	name := v.dir + "/" + e.base
	isInDoubt := e.isDir && (impact.IsBuildName(e.base) || folders.Is(e.base, folders.Everyday))
	isGenerated := impact.IsGenerated(e.base) && !isInDoubt || inVenv && e.isDir && impact.IsVenvLibrary(e.base)
	switch {
	case isNeverScanned(e.base) && (e.isDir || e.base != ".git"):
		return
	case w.IsLeftOut(name), isGenerated && !w.isTracked(name):
		if e.isDir {
			w.skip(name, "")
		}
		return
	}
	w.found.Lock()
	defer w.found.Unlock()
	isNewLink := e.hasOtherNames && !w.unwatched[name]
	w.newLink = w.newLink || isNewLink
	wasSkipped := n != nil && n.Skipped
	isKnown := n != nil && n.Version.Kind == checkpoint.Folder && !n.loose
	inside := visit{dir: name, deep: true, uncovered: v.uncovered || wasSkipped}
	switch {
	case !e.isDir:
	case isKnown && !v.deep && !w.replaced[name]:
		return
	case isInDoubt && !w.isTracked(name):
		w.undecided = append(w.undecided, inside)
	default:
		w.next = append(w.next, inside)
	}
	if !n.matches(e) || wasSkipped || isNewLink {
		w.candidates = append(w.candidates, candidate{name: name, size: e.size, uncovered: inside.uncovered})
	}
}

// addMissing adds the nodes of a folder that its listing lacks.
func (w *walk) addMissing(dir string, nodes map[string]*node, entries []entry) {
	listed := make(map[string]bool, len(entries))
	for _, e := range entries {
		listed[e.base] = true
	}
	w.found.Lock()
	defer w.found.Unlock()
	for base, n := range nodes {
		if !listed[base] && (n.unread || !n.IsAbsent()) {
			w.candidates = append(w.candidates, candidate{name: dir + "/" + base})
		}
	}
}

// decide skips the folders with a build's name that lie where builds write and, in a repository, are ignored.
// Any other may well hold work, and so may a small one with a document in it.
func (w *walk) decide(ctx context.Context) {
	ignored := w.scanner.ignored
	unasked := map[string][]string{}
	for _, v := range w.undecided {
		if _, isKnown := ignored[v.dir]; isKnown && !w.replaced[v.dir] {
			continue
		}
		isCache := impact.IsGenerated(path.Base(v.dir))
		ignored[v.dir] = (isCache || impact.IsBesideManifest(pathutil.OS{}, v.dir)) && !mayHoldWork(ctx, v.dir)
		if repository := w.RepositoryOf(v.dir); repository != nil && ignored[v.dir] && !isCache {
			ignored[v.dir] = false
			unasked[repository.Tree] = append(unasked[repository.Tree], v.dir)
		}
	}
	for tree, dirs := range unasked {
		for _, dir := range git.At(tree).Ignored(ctx, dirs) {
			ignored[dir] = true
		}
	}
	for _, v := range w.undecided {
		if ignored[v.dir] {
			w.skipped[v.dir] = ""
		} else {
			w.next = append(w.next, v)
		}
	}
	w.undecided = nil
}
