package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
)

// Repository is what is known of one work tree's git. It is replaced, never changed.
type Repository struct {
	Tree   string `json:"tree"`
	GitDir string `json:"git_dir"`
	// Objects is the git folder that worktrees share.
	Objects string `json:"objects"`
	// IsReliable is false for a repository that lies within the project, as deleting a folder would take it along.
	IsReliable bool `json:"reliable,omitzero"`
	// Fault says why git can't be used. All the files are then copied, as if there were no repository.
	Fault string `json:"fault,omitzero"`
	// Unlinked is when a linked work tree was first seen without its git folder.
	Unlinked time.Time `json:"unlinked,omitzero"`

	Head string `json:"head,omitzero"`
	// Refs are the branches, tags and stashes.
	Refs       []checkpoint.RefChange `json:"refs,omitzero"`
	Submodules []checkpoint.Name      `json:"submodules,omitzero"`
	// Staged has the index's entries that differ from HEAD, and IndexOnly the copies of those that differ from the file too.
	Staged    map[checkpoint.Name]Staged             `json:"staged,omitzero"`
	IndexOnly map[checkpoint.Name]checkpoint.Version `json:"index_only,omitzero"`
	// Converts says that some files may be stored with other bytes than they have in the work tree.
	Converts bool `json:"converts,omitzero"`
	// Precomposes says that git spells names in their composed form, however the disk does.
	Precomposes bool `json:"precomposes,omitzero"`

	// RefsSignature and IndexSignature tell whether git must be asked again.
	RefsSignature  uint64 `json:"refs_signature"`
	IndexSignature uint64 `json:"index_signature"`

	// compared is just before git compared the files with its index. converted, if set, has the files to which Converts applies.
	compared  time.Time
	converted map[string]bool
}

// Staged is an entry of the index. Its ID is empty if the file was removed from it, or is in a conflict.
type Staged struct {
	ID   string `json:"id,omitzero"`
	Mode string `json:"mode,omitzero"`
}

// Move is a change of a repository's HEAD or refs. Before is nil for one that is new, and After for one that is gone.
type Move struct {
	Before, After *Repository
	// Wiped says that the commit which was checked out no longer exists.
	Wiped      bool
	isReloaded bool
}

// Tree is the top of the work tree that moved.
func (m Move) Tree() string { return cmp.Or(m.After, m.Before).Tree }

// AnyID returns an id of the algorithm that the repository uses, or "". The repository may be nil.
func (r *Repository) AnyID() string {
	if r == nil {
		return ""
	}
	return r.Head
}

// source says where a file's committed content is. The repository may be nil.
func (r *Repository) source(id string) checkpoint.Committed {
	if id == "" || r == nil || r.Fault != "" || !r.IsReliable {
		return checkpoint.Committed{ID: cmp.Or(id, r.AnyID())}
	}
	return checkpoint.Committed{ID: id, Repository: checkpoint.Name(r.Objects)}
}

func (r *Repository) mayConvert(name string) bool {
	return r != nil && r.Converts && (r.converted == nil || r.converted[name])
}

// RepositoryOf returns the innermost repository that holds a path, or nil.
func (p *Picture) RepositoryOf(name string) *Repository {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.repositoryOf(name)
}

// repositoryOf needs the lock.
func (p *Picture) repositoryOf(name string) *Repository {
	for dir, _ := split(name); len(dir) >= len(p.Root) && dir != ""; dir, _ = split(dir) {
		if r := p.repositories[dir]; r != nil {
			return r
		}
	}
	return nil
}

// Repositories lists those that lie in the project.
func (p *Picture) Repositories() []*Repository {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.Collect(maps.Values(p.repositories))
}

// Modified returns the tracked files of a work tree that differ from HEAD, as of the last look.
func (p *Picture) Modified(tree string) map[string]State {
	p.mu.RLock()
	defer p.mu.RUnlock()
	states := map[string]State{}
	for name := range p.modified {
		if r := p.repositoryOf(name); r != nil && r.Tree == tree {
			states[name] = p.node(name).State
		}
	}
	return states
}

// dropRepository needs the lock.
func (p *Picture) dropRepository(tree string) {
	if p.repositories[tree] != nil {
		p.uncommit(tree)
		delete(p.repositories, tree)
		p.unsavedHeader = true
	}
}

// uncommit has all the files of a work tree read again, as if git had none of them. It needs the lock.
func (p *Picture) uncommit(tree string) {
	if !p.isTracked(tree) {
		return
	}
	for name, n := range p.all() {
		if n.Committed == "" || !pathutil.Inside(name, tree) {
			continue
		} else if inner := p.repositoryOf(name); inner == nil || len(inner.Tree) <= len(tree) {
			p.update(name, func(n *node) { n.Committed, n.recheck = "", true })
		}
	}
	for dir, f := range p.folders {
		f.tracked = f.tracked && (!pathutil.Inside(dir, tree) || p.holdsOtherRepository(dir, tree))
	}
}

// holdsOtherRepository reports whether a folder lies in or above a work tree that is nested in another. It needs the lock.
func (p *Picture) holdsOtherRepository(dir, outer string) bool {
	for tree := range p.repositories {
		if len(tree) > len(outer) && (pathutil.Inside(dir, tree) || pathutil.Inside(tree, dir)) {
			return true
		}
	}
	return false
}

// maxGitTime ends a git that hangs, which would hold up all scans of the project.
const maxGitTime = time.Minute

// refreshRepository asks git about a folder that is or was a work tree, if its files say that something has changed.
// It returns nil unless HEAD or a ref has moved.
func (w *walk) refreshRepository(ctx context.Context, tree string, hasGit bool) *Move {
	w.mu.RLock()
	old := w.repositories[tree]
	w.mu.RUnlock()
	if !hasGit && old == nil || w.isBeingRemoved(old, hasGit) {
		return nil
	} else if !hasGit {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.dropRepository(tree)
		return &Move{Before: old, Wiped: true, isReloaded: true}
	}
	next := &Repository{Tree: tree}
	if old != nil {
		*next = *old
		next.Unlinked = time.Time{}
	}
	found := project.Find(tree)
	next.GitDir, next.Objects = found.GitDir(), found.Repository
	next.IsReliable = tree == w.Root || !pathutil.Inside(next.Objects, tree)
	next.RefsSignature, next.IndexSignature = w.signRefs(next), signatureAt(next.GitDir+"/index")
	hasMoved := old == nil || next.RefsSignature != old.RefsSignature || old.Fault != "" && w.isWhole
	if !hasMoved && next.IndexSignature == old.IndexSignature {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, maxGitTime)
	defer cancel()
	move := &Move{Before: old, After: next}
	var err error
	if hasMoved {
		err = w.followRefs(asking, move)
	}
	if err == nil && next.Fault == "" {
		err = next.readStaged(asking)
	}
	if ctx.Err() != nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		next.Fault, next.Head, next.Refs, next.Staged = secrets.Excerpt(err.Error(), 200), "", nil, nil
		move.isReloaded = old == nil || old.Fault == ""
		if move.isReloaded {
			w.uncommit(tree)
		}
		move.Wiped = old != nil && old.Fault == "" && signatureAt(old.Objects+"/objects") == 0
	}
	w.repositories[tree], w.unsavedHeader = next, true
	if !hasMoved && err == nil {
		return nil
	}
	return move
}

// isBeingRemoved reports whether a linked work tree has just lost its link. Its files will soon follow, and their commit is still there.
func (w *walk) isBeingRemoved(r *Repository, hasGit bool) bool {
	const removalTime = time.Minute
	if r == nil || r.Fault != "" || pathutil.Inside(r.Objects, r.Tree) || signatureAt(r.Objects+"/objects") == 0 {
		return false
	} else if hasGit && signatureAt(project.Find(r.Tree).GitDir()+"/HEAD") != 0 {
		return false
	} else if !r.Unlinked.IsZero() {
		return time.Since(r.Unlinked).Abs() < removalTime
	}
	next := *r
	next.Unlinked = time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.repositories[r.Tree], w.unsavedHeader = &next, true
	return true
}

// signRefs returns a number that changes with HEAD or a ref, and watches the folders in which they lie.
func (w *walk) signRefs(r *Repository) uint64 {
	for _, dir := range []string{r.GitDir, r.Objects, r.Objects + "/refs", r.Objects + "/logs/refs", r.Objects + "/reftable"} {
		w.watch(dir)
	}
	// Of the objects, only that they are there counts.
	sum := min(signatureAt(r.Objects+"/objects"), 1)
	for _, name := range []string{
		r.GitDir + "/HEAD", r.GitDir + "/logs/HEAD", r.GitDir + "/reftable/tables.list", r.Objects + "/reftable/tables.list",
		r.Objects + "/packed-refs", r.Objects + "/refs/stash", r.Objects + "/logs/refs/stash", r.Objects + "/config",
	} {
		sum = sum*31 + signatureAt(name)
	}
	reader, _ := listers.Get().(*lister)
	defer listers.Put(reader)
	for pending := []string{r.Objects + "/refs/heads", r.Objects + "/refs/tags"}; len(pending) > 0; pending = pending[1:] {
		w.watch(pending[0])
		entries, _ := reader.list(pending[0])
		for _, e := range entries {
			if e.isDir {
				pending = append(pending, pending[0]+"/"+e.base)
			} else {
				sum += e.signature
			}
		}
	}
	return sum
}

// followRefs fills in where HEAD and the refs now are, and what HEAD holds.
func (w *walk) followRefs(ctx context.Context, move *Move) (err error) {
	old, next := move.Before, move.After
	next.Fault = ""
	if next.Head, err = git.At(next.Tree).HeadOrError(ctx); err != nil {
		return err
	}
	if next.Refs, err = checkpoint.ReadRefs(ctx, next.Tree); err != nil {
		return err
	}
	hadHead := old != nil && old.Head != ""
	isSamePlace := hadHead && old.Objects == next.Objects
	if isSamePlace && (next.Head == old.Head || next.Head != "" && w.followHead(ctx, move) == nil) {
		return nil
	}
	move.Wiped = hadHead && git.At(next.Tree).Resolve(ctx, old.Head+"^{commit}") == ""
	move.isReloaded = true
	return w.loadHead(ctx, next)
}
