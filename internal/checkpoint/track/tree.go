package track

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
)

// tree is the picture of one project: what each path held when it was last looked at.
type tree struct {
	recorder *Recorder
	project  Project
	root     string
	excluded pathutil.Patterns
	ctx      context.Context // Scans outlive the events that start them.
	stop     context.CancelFunc
	// used and expiry are under the Recorder's lock.
	used   time.Time
	expiry *time.Timer
	// entries is how many the last scan saw.
	entries    atomic.Int64
	firstWaits atomic.Int32

	// These belong to the scanning goroutine.
	generation files.Version
	ignored    map[string]bool
	scans      int

	// mu guards the rest. It is never held for I/O.
	mu           sync.Mutex
	folders      map[string]*folder
	repositories map[string]*repository
	// complete says that a scan has finished, so that a path with no node was absent.
	complete bool
	// copied is the size of the present files that are in the store.
	copied int64
	// uncovered has the reason for each path that has no copy.
	uncovered map[string]string
	// claims has the running call that named each path.
	claims map[string]*call
	// suspects are the opaque calls whose changes a scan may yet find.
	suspects []*call
	// formerWork has the last node of uncommitted contents that have left their path, by id.
	formerWork *lru.Cache[string, *node]
	schedule   schedule
}

type folder struct {
	nodes map[string]*node
	// tracked says that git tracks something in it, at any depth.
	tracked bool
	// visited is the number of the last scan that listed it.
	visited int
}

// node is one path. It is replaced, never changed, so a reader needs the lock only to find it.
type node struct {
	version checkpoint.Version
	// signature is zero where nothing is there.
	signature uint64
	// committed is the id of the path's content in HEAD.
	committed string
	// owner is a digest of the session that made all of it that git doesn't have.
	owner uint64
	// copiedAt is when it was last seen to change, in seconds, and churn how often it has in quick succession.
	copiedAt int64
	churn    uint8
	// known is false for a path that git has named and that has not been looked at.
	known bool
	// inGit says that git could give the file back, if perhaps through a filter.
	inGit bool
	// presumed says that git finds the file unchanged and applies no filter, so it need not be read.
	presumed bool
	// recheck says that the file must be read again even if its signature is the same.
	recheck bool
	// scratch says that the owner created it, and skipped that it is a folder which scans stay out of.
	scratch, skipped bool
}

func newTree(r *Recorder, in Project) *tree {
	t := &tree{
		recorder: r, project: in, root: in.Root, excluded: r.exclusions(in), ignored: map[string]bool{},
		folders: map[string]*folder{}, repositories: map[string]*repository{}, uncovered: map[string]string{}, claims: map[string]*call{},
	}
	t.formerWork = bounded.NewCache[string, *node](maxFormerWork)
	t.schedule.hurry = make(chan struct{}, 1)
	t.ctx, t.stop = context.WithCancel(r.lifetime)
	return t
}

func (r *Recorder) exclusions(in Project) pathutil.Patterns {
	return pathutil.NewPatterns(in.Settings.Exclude, in.Home, in.Root, project.Machine{}.Real)
}

// fits reports whether the tree was made under the same settings.
func (t *tree) fits(settings checkpoint.Settings) bool {
	own := t.project.Settings
	return !settings.Off && own.Limits == settings.Limits && slices.Equal(own.Exclude, settings.Exclude)
}

func (t *tree) isLeftOut(name string) bool {
	return pathutil.InsideAny(name, t.recorder.uncopied) || t.excluded.Covers(name)
}

// The methods from here on need the lock, unless they take it.

func (t *tree) node(name string) *node {
	if f := t.folders[path.Dir(name)]; f != nil {
		return f.nodes[path.Base(name)]
	}
	return nil
}

func (t *tree) folder(dir string) *folder {
	f := t.folders[dir]
	if f == nil {
		f = &folder{nodes: map[string]*node{}}
		t.folders[strings.Clone(dir)] = f
	}
	return f
}

// set replaces a node, and keeps the totals. A nil node removes it.
func (t *tree) set(name string, n *node) {
	nodes, base := t.folder(path.Dir(name)).nodes, path.Base(name)
	t.copied += n.cost() - nodes[base].cost()
	if n == nil || n.known && n.version.Kind == checkpoint.Absent && n.committed == "" {
		delete(nodes, base)
	} else {
		// The name would otherwise keep the whole path, or all of git's output, in memory.
		nodes[strings.Clone(base)] = n
	}
	if n != nil && n.version.Gap != "" {
		t.uncovered[name] = n.version.Gap.Reason()
	} else if len(t.uncovered) > 0 {
		delete(t.uncovered, name)
	}
}

// cost counts a block for each copy, so that the limit on bytes also bounds their number.
func (n *node) cost() int64 {
	const block = 4096
	if n == nil || !n.version.InStore() {
		return 0
	}
	return max(n.version.Size, block)
}

// update replaces a node by a changed copy.
func (t *tree) update(name string, change func(*node)) {
	var n node
	if old := t.node(name); old != nil {
		n = *old
	} else {
		n.known = t.complete
	}
	change(&n)
	t.set(name, &n)
}

// forgetFolder drops all below a folder, with no change recorded.
func (t *tree) forgetFolder(top string) {
	if t.folders[top] == nil {
		return
	}
	for dir, f := range t.folders {
		if pathutil.Inside(dir, top) {
			for base := range f.nodes {
				t.set(dir+"/"+base, nil)
			}
			delete(t.folders, dir)
		}
	}
}

// covers reports whether scans look at a path. It takes the lock.
func (t *tree) covers(name string) bool {
	if t == nil || name == t.root || !pathutil.Inside(name, t.root) || strings.Contains(name[len(t.root):]+"/", "/.git/") {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for dir := name; dir != t.root; dir = path.Dir(dir) {
		if n := t.node(dir); n != nil {
			return !n.skipped
		} else if impact.IsGenerated(path.Base(dir)) {
			return false
		}
	}
	return true
}

// repositoryOf returns the innermost repository that holds a path, or nil.
func (t *tree) repositoryOf(name string) *repository {
	for dir := path.Dir(name); len(dir) >= len(t.root); dir = path.Dir(dir) {
		if r := t.repositories[dir]; r != nil || dir == "/" {
			return r
		}
	}
	return nil
}

func (t *tree) eachCopy(visit func(name string, n *node)) {
	for dir, f := range t.folders {
		for base, n := range f.nodes {
			if n.version.InStore() {
				visit(dir+"/"+base, n)
			}
		}
	}
}

// listCopies adds the objects that the tree counts on. It takes the lock.
func (t *tree) listCopies(inUse map[string]checkpoint.Rank) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.eachCopy(func(_ string, n *node) {
		rank := checkpoint.Present
		if n.scratch {
			rank = checkpoint.Scratch
		}
		inUse[n.version.ID] = max(inUse[n.version.ID], rank)
	})
}

// noteEvicted takes the lock.
func (t *tree) noteEvicted(ids map[string]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.eachCopy(func(name string, n *node) {
		if ids[n.version.ID] {
			t.update(name, func(n *node) { n.version.Gap = checkpoint.StoreFull })
		}
	})
}

// gaps takes the lock.
func (t *tree) gaps() []Gap {
	const examples = 3
	t.mu.Lock()
	defer t.mu.Unlock()
	byReason := map[string][]string{}
	for name, reason := range t.uncovered {
		byReason[reason] = append(byReason[reason], name)
	}
	var gaps []Gap
	for reason, names := range byReason {
		slices.Sort(names)
		gaps = append(gaps, Gap{Root: t.root, Reason: reason, Examples: names[:min(len(names), examples)], Count: len(names)})
	}
	return gaps
}
