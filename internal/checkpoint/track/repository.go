package track

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// repository is what is known of one work tree's git. It is replaced, never changed.
type repository struct {
	tree, gitDir string
	// objects is the git folder that worktrees share.
	objects string
	// reliable is false for a repository that lies within the project, as deleting a folder would take it along.
	reliable bool
	// loaded is just before git compared the files with its index.
	loaded time.Time

	refsSignature, indexSignature uint64
	head                          string
	refs                          refSet
	// staged has the index's entries that differ from HEAD, and indexOnly those of them that differ from the file too.
	staged    map[string]git.Difference
	indexOnly map[string]checkpoint.Version
}

// repositoryMove is a change of a repository's HEAD or refs.
type repositoryMove struct {
	before, after *repository
	when          time.Time
}

// signatures tell whether git must be asked again. The time is that of the latest change to a ref.
func signatures(gitDir, objects string) (refs, index uint64, when time.Time) {
	for _, name := range []string{
		gitDir + "/HEAD", gitDir + "/logs/HEAD", objects + "/packed-refs", objects + "/reftable/tables.list",
		// When the last stash goes, only its folder tells the time.
		objects + "/refs", objects + "/refs/stash", objects + "/logs/refs/stash",
	} {
		if info, err := os.Lstat(name); err == nil {
			refs, when = refs*31+pathutil.Signature(info), later(when, pathutil.ChangeTime(info))
		}
	}
	// A branch is written by a rename, which changes its folder's time.
	for pending := []string{objects + "/refs/heads"}; len(pending) > 0; pending = pending[1:] {
		if info, err := os.Lstat(pending[0]); err == nil {
			refs, when = refs*31+uint64(pathutil.ChangeTime(info).UnixNano()), later(when, pathutil.ChangeTime(info))
		}
		entries, _ := os.ReadDir(pending[0])
		refs += uint64(len(entries))
		for _, entry := range entries {
			if entry.IsDir() {
				pending = append(pending, pending[0]+"/"+entry.Name())
			}
		}
	}
	if info, err := os.Lstat(gitDir + "/index"); err == nil {
		index = pathutil.Signature(info)
	}
	return refs, index, when
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// refreshRepository asks git about a work tree, if its files say that something has changed.
func (s *scan) refreshRepository(tree string) {
	s.mu.Lock()
	old := s.repositories[tree]
	s.mu.Unlock()
	var next repository
	if old != nil {
		next = *old
	} else {
		in := project.Find(tree)
		next = repository{tree: tree, gitDir: in.GitDir(), objects: in.Repository, reliable: tree == s.root || !pathutil.Inside(in.Repository, tree)}
	}
	var when time.Time
	next.refsSignature, next.indexSignature, when = signatures(next.gitDir, next.objects)
	if old != nil && next.refsSignature == old.refsSignature && next.indexSignature == old.indexSignature {
		return
	}
	if old == nil || next.refsSignature != old.refsSignature {
		next.head = git.At(tree).Head(s.ctx)
		next.refs = readRefs(s.ctx, tree)
	}
	if old == nil || next.head != old.head && !s.followHead(old, &next) {
		s.loadCommitted(&next)
	}
	next.staged = map[string]git.Difference{}
	if next.head != "" {
		out, _ := git.Output(s.ctx, tree, "diff-index", "--cached", "--raw", "-z", "--no-renames", "--ignore-submodules", next.head, "--")
		for _, difference := range git.Differences(out) {
			next.staged[tree+"/"+difference.Name] = difference
		}
	}
	s.mu.Lock()
	s.repositories[tree] = &next
	s.mu.Unlock()
	if old != nil && next.refsSignature != old.refsSignature {
		s.moves = append(s.moves, repositoryMove{old, &next, when})
	}
}

// forgetRepository has the files of a folder whose .git is gone copied like any others.
func (s *scan) forgetRepository(tree string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repositories[tree] != nil {
		delete(s.repositories, tree)
		s.uncommitAll(tree)
	}
}

// uncommitAll needs the lock.
func (s *scan) uncommitAll(tree string) {
	for dir, f := range s.folders {
		if !pathutil.Inside(dir, tree) {
			continue
		}
		if inner := s.repositoryOf(dir + "/x"); inner != nil && len(inner.tree) > len(tree) {
			continue
		}
		for base, n := range f.nodes {
			if n.committed != "" {
				s.update(dir+"/"+base, func(n *node) { n.committed, n.inGit, n.recheck = "", false, true })
			}
		}
	}
}

// followHead takes in what differs between two commits, and reports whether git could say.
func (s *scan) followHead(old, next *repository) bool {
	if old.head == "" || next.head == "" {
		return false
	}
	out, err := git.Output(s.ctx, next.tree, "diff-tree", "-r", "--raw", "-z", "--no-renames", old.head, next.head)
	for _, difference := range git.Differences(out) {
		if difference.NewMode != git.SubmoduleMode {
			s.noteCommitted(next, difference.Name, difference.NewID, func(*node) {})
		}
	}
	return err == nil
}

func (s *scan) noteCommitted(repo *repository, relative, id string, also func(*node)) {
	name := repo.tree + "/" + relative
	if s.isLeftOut(name) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update(name, func(n *node) {
		n.committed = strings.Clone(id)
		if n.known && id != "" && n.version.ID == id {
			n.inGit, n.scratch = true, false
			if repo.reliable {
				n.version.Repository, n.version.Gap = checkpoint.Name(repo.objects), ""
			}
		}
		also(n)
	})
	for dir := path.Dir(name); id != "" && len(dir) >= len(s.root) && !s.folder(dir).tracked; dir = path.Dir(dir) {
		s.folder(dir).tracked = true
	}
}

// loadCommitted learns what HEAD holds, and which files git knows to be unchanged without reading them.
func (s *scan) loadCommitted(repo *repository) {
	s.mu.Lock()
	s.uncommitAll(repo.tree)
	s.mu.Unlock()
	if repo.head == "" {
		return
	}
	repo.loaded = time.Now().Add(-pathutil.ClockSlack)
	changed, filtered, sure := repo.doubts(s.ctx)
	out, _ := git.Output(s.ctx, repo.tree, "ls-tree", "-r", "-z", "--full-tree", repo.head)
	for _, record := range git.Records(out) {
		head, name, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(head); len(fields) == 3 && fields[1] == "blob" {
			s.noteCommitted(repo, name, fields[2], func(n *node) {
				if !n.known {
					n.inGit = sure && !changed[name]
					n.presumed = n.inGit && !filtered(name)
				}
			})
		}
	}
}

// doubts returns the files that may differ from HEAD, and a test for those whose blob may not be their bytes.
func (repo *repository) doubts(ctx context.Context) (changed map[string]bool, filtered func(string) bool, sure bool) {
	differing, err1 := git.Output(ctx, repo.tree, "diff-index", "--name-only", "-z", "--no-renames", "--ignore-submodules", repo.head, "--")
	flags, err2 := git.Output(ctx, repo.tree, "ls-files", "-v", "-z")
	converted, err3 := git.Output(ctx, repo.tree, "ls-files", "-z", "--", ".", ":(exclude,attr:!filter !ident !eol !text !crlf !working-tree-encoding)")
	autoCRLF, _ := git.Output(ctx, repo.tree, "config", "core.autocrlf")
	changed, attributed := map[string]bool{}, map[string]bool{}
	for _, name := range git.Records(differing) {
		changed[name] = true
	}
	for _, record := range git.Records(flags) {
		// Any other tag is assume-unchanged, skip-worktree or a conflict.
		if tag, name, _ := strings.Cut(record, " "); tag != "H" {
			changed[name] = true
		}
	}
	for _, name := range git.Records(converted) {
		attributed[name] = true
	}
	convertsAll := autoCRLF != "" && autoCRLF != "false\n"
	return changed, func(name string) bool { return convertsAll || attributed[name] }, errors.Join(err1, err2, err3) == nil
}

// ignores returns those of some folders that git ignores.
func (repo *repository) ignores(ctx context.Context, dirs []string) []string {
	// It exits with 1 if there are none.
	out, _ := git.Command{Dir: repo.tree, Input: strings.NewReader(strings.Join(dirs, "\x00") + "\x00")}.Output(ctx, "check-ignore", "--no-index", "--stdin", "-z")
	return git.Records(out)
}

// refreshIndexes keeps a verdict's git status fast after many files have been touched.
func (s *scan) refreshIndexes() {
	s.mu.Lock()
	repo := s.repositories[s.root]
	s.mu.Unlock()
	touched := 0
	for _, c := range s.candidates {
		if c.round == 1 {
			touched++
		}
	}
	if repo == nil || s.isQuickToScan() || touched < manyTouched {
		return
	}
	// Without it git status is only slower.
	_ = s.recorder.store.Indexes().Refresh(s.ctx, repo.tree, repo.gitDir+"/index")
}
