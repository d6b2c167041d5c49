// Package scan keeps a lasting picture of a project's files, and turns what it finds on the disk into changes.
// It knows nothing of calls: package track says whose each change is.
//
// A look has two steps. Scan or Read goes to the disk and makes the copies, which may take long and blocks no other look.
// Apply then puts the findings into the picture, and returns what has changed.
package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/dirwatch"
	"guardrails/internal/fs/pathutil"
)

// Config says what a picture is of.
type Config struct {
	Store *checkpoint.Store
	// Project is the same for all worktrees of a repository. Root has its symlinks resolved.
	Project, Root string
	// Walk says that scans cover the root. Without it the picture has only the paths that are read by name.
	Walk bool
	// Watch lets the kernel say where to look, on systems that can.
	Watch  bool
	Limits checkpoint.Limits
	// Excluded are the paths that are never copied, and Private the folders of our own state.
	Excluded pathutil.Patterns
	Private  []string
	// Settings is a digest of those that decide which paths are covered.
	Settings uint64
}

// State is what is known of a path at one time.
type State struct {
	Version checkpoint.Version `json:"version"`
	// Committed is the id of the path's content in HEAD.
	Committed string `json:"committed,omitzero"`
	// InGit says that git could give the file back, if perhaps through a filter.
	InGit bool `json:"in_git,omitzero"`
	// Skipped marks a folder that scans stay out of.
	Skipped bool `json:"skipped,omitzero"`
	// Outdated says that the file has changed since this copy, and kept changing while it was read.
	Outdated bool `json:"outdated,omitzero"`
	// OfGit marks one of a repository's settings.
	OfGit bool  `json:"of_git,omitzero"`
	Owner Owner `json:"owner,omitzero"`
	// Database is set for a SQLite file.
	Database *Database `json:"database,omitzero"`
}

// IsWork reports whether the path is a file that git could not give back, and none of git's own.
func (s *State) IsWork() bool { return s.Version.Kind == checkpoint.File && !s.InGit && !s.OfGit }

// IsAbsent reports whether nothing is at the path.
func (s *State) IsAbsent() bool { return s.Version.Kind == checkpoint.Absent }

// node is one path of the picture.
type node struct {
	State
	// signature is zero where nothing is there.
	signature uint64
	// turn orders the looks at a path, as a slow one may be applied after a later one.
	turn uint64
	// unread marks a path that git has named and that has not been looked at. Its InGit is git's own opinion.
	unread bool
	// recheck says that the file must be read again even if its signature is the same.
	recheck bool
	// loose marks a path that scans don't cover.
	loose bool
}

type folder struct {
	nodes map[string]*node
	// tracked says that git tracks something in it, at any depth.
	tracked bool
}

// maxFormerOwners bounds the contents whose owner is remembered after they have left their path.
const maxFormerOwners = 4096

// Picture is what each path of a project held when it was last looked at. Its methods may be called at the same time,
// but only one Scan may be under way.
type Picture struct {
	Config
	turns     atomic.Uint64
	watcher   atomic.Pointer[dirwatch.Tree]
	isDoubted atomic.Bool

	// These belong to the Scan that is under way.
	scanner scanner

	// saving is held while the picture's file is written. It guards savedItems, which counts the items in the file.
	// With none, the next save writes it anew.
	saving     sync.Mutex
	savedItems int64

	// mu guards the rest. It is never held for I/O.
	mu           sync.RWMutex
	folders      map[string]*folder
	repositories map[string]*Repository
	// complete says that a scan has listed all, so that a covered path with no node was absent.
	complete bool
	// nodes counts them all, and copied is the size of those that are in the store.
	nodes, copied int64
	// looks counts those that have started and have not been applied.
	looks int
	// pending are the folders that the next scan must list, whatever the watcher says.
	pending map[string]bool
	// unwatched are the files that can change with no event: those with other names, and databases.
	unwatched map[string]bool
	// modified are the tracked paths that differ from HEAD.
	modified map[string]bool
	// gitSettings are the present paths that are OfGit.
	gitSettings map[string]bool
	// spare are the nodes that Trim may drop, and unsaved those that Save must write.
	spare, unsaved map[string]bool
	// gaps has the reason for each file that has no copy, and folderGaps for each folder that can't be covered.
	gaps, folderGaps map[string]string
	// formerOwners has the owners of uncommitted contents that have left their path, by id.
	formerOwners *bounded.Cache[string, Owner]
	// unsavedOwners are the ids in formerOwners that Save must write.
	unsavedOwners []string
	// unsavedHeader says that complete or repositories has changed.
	unsavedHeader bool
}

// Open returns a project's picture as it was last saved, or an empty one. Close it after use.
func Open(config Config) *Picture {
	p := newPicture(config)
	p.load()
	if config.Walk && config.Watch {
		if watcher, err := dirwatch.NewTree(); err == nil {
			p.watcher.Store(watcher)
		}
	}
	return p
}

func newPicture(config Config) *Picture {
	return &Picture{
		Config:       config,
		folders:      map[string]*folder{},
		repositories: map[string]*Repository{},
		pending:      map[string]bool{},
		unwatched:    map[string]bool{},
		modified:     map[string]bool{},
		gitSettings:  map[string]bool{},
		spare:        map[string]bool{},
		unsaved:      map[string]bool{},
		gaps:         map[string]string{},
		folderGaps:   map[string]string{},
		formerOwners: bounded.NewCache[string, Owner](maxFormerOwners),
	}
}

// Close ends the watcher. Any further scan is a whole one.
func (p *Picture) Close() {
	if watcher := p.watcher.Swap(nil); watcher != nil {
		watcher.Close()
	}
}

// IsLeftOut reports whether a path is never copied.
func (p *Picture) IsLeftOut(name string) bool {
	return pathutil.InsideAny(name, p.Private) || p.Excluded.Covers(name)
}

// Covers reports whether scans look at a path.
func (p *Picture) Covers(name string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.covers(name)
}

// IsTracked reports whether git tracks a file, or any in a folder.
func (p *Picture) IsTracked(name string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.isTracked(name)
}

// StateOf returns what a path held at the last look.
func (p *Picture) StateOf(name string) State {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if n := p.node(name); n != nil {
		return n.State
	}
	return State{}
}

// NamesIn lists the paths in a folder at which something was seen.
func (p *Picture) NamesIn(dir string) []string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	var names []string
	if f := p.folders[dir]; f != nil {
		for base := range f.nodes {
			names = append(names, dir+"/"+base)
		}
	}
	return names
}

// Size is the number of paths in memory.
func (p *Picture) Size() int64 {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.nodes
}

// Gaps returns the paths that have no copy, by reason.
func (p *Picture) Gaps() map[string][]string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	byReason := map[string][]string{}
	for _, gaps := range []map[string]string{p.gaps, p.folderGaps} {
		for name, reason := range gaps {
			byReason[reason] = append(byReason[reason], name)
		}
	}
	return byReason
}

// Holders returns a file that now holds each of some contents and passes a test, if there is one.
func (p *Picture) Holders(ids map[string]bool, passes func(name string) bool) map[string]string {
	if len(ids) == 0 {
		return nil
	}
	found := map[string][]string{}
	p.mu.RLock()
	for dir, f := range p.folders {
		for base, n := range f.nodes {
			if ids[n.Version.ID] && !n.loose && !n.OfGit {
				found[n.Version.ID] = append(found[n.Version.ID], dir+"/"+base)
			}
		}
	}
	p.mu.RUnlock()
	holders := map[string]string{}
	for id, names := range found {
		slices.Sort(names)
		if at := slices.IndexFunc(names, func(name string) bool { return passes(name) && p.IsAsSeen(name) }); at >= 0 {
			holders[id] = names[at]
		}
	}
	return holders
}

// IsAsSeen reports whether a path has a node, and has not changed since.
func (p *Picture) IsAsSeen(name string) bool {
	signature := signatureAt(name)
	p.mu.RLock()
	defer p.mu.RUnlock()
	n := p.node(name)
	return n != nil && !n.unread && n.signature == signature
}

// Assume says what a path held when another process looked at it, unless the picture knows.
func (p *Picture) Assume(name string, state State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.node(name); old == nil || old.unread {
		p.set(name, &node{State: state, recheck: true, loose: !p.covers(name)})
	}
}

// maxOwnedLoose bounds the paths that scans don't cover and that are remembered for their owner.
const maxOwnedLoose = 5000

// Trim forgets absent paths, and those that scans don't cover, unless they are needed or a session owns them.
func (p *Picture) Trim(needed func(name string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.looks > 0 {
		return
	}
	var owned []string
	for name := range p.spare {
		switch n := p.node(name); {
		case needed(name):
		case n.Owner.Session != 0 && !n.IsAbsent():
			owned = append(owned, name)
		default:
			p.set(name, nil)
		}
	}
	if len(owned) > maxOwnedLoose {
		slices.SortFunc(owned, func(a, b string) int { return int(p.node(a).Owner.Until - p.node(b).Owner.Until) })
		for _, name := range owned[:len(owned)-maxOwnedLoose/2] {
			p.set(name, nil)
		}
	}
}
