package track

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// lostFromIndexes finds the versions that were only in an index, and are there no longer. ofFiles is what the scan found in the files.
func (s *scan) lostFromIndexes(ofFiles []sighting) []sighting {
	s.mu.Lock()
	repositories := slices.Collect(maps.Values(s.repositories))
	s.mu.Unlock()
	var found []sighting
	for _, repo := range repositories {
		if len(repo.staged)+len(repo.indexOnly) == 0 {
			continue
		}
		next := *repo
		next.indexOnly = s.onlyInIndex(repo)
		for name, version := range repo.indexOnly {
			if lost, ok := s.lostFromIndex(repo, name, version); ok {
				// The staged version has the owner that the file had.
				if at := slices.IndexFunc(ofFiles, func(other sighting) bool { return other.change.Path == lost.change.Path }); at >= 0 {
					lost.before = ofFiles[at].before
				}
				found = append(found, lost)
			}
		}
		s.mu.Lock()
		s.repositories[repo.tree] = &next
		s.mu.Unlock()
	}
	return found
}

func (s *scan) nodeAt(name string) node {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.node(name); n != nil {
		return *n
	}
	return node{}
}

// onlyInIndex copies the staged versions that the files no longer hold.
func (s *scan) onlyInIndex(repo *repository) map[string]checkpoint.Version {
	const most = 200
	versions := map[string]checkpoint.Version{}
	for name, staged := range repo.staged {
		n := s.nodeAt(name)
		switch {
		case staged.NewID == "" || staged.NewID == n.version.ID || staged.NewMode == git.SymlinkMode || s.isLeftOut(name):
		case repo.indexOnly[name].ID == staged.NewID:
			versions[name] = repo.indexOnly[name]
		case len(versions) < most:
			versions[name] = s.recorder.saveStaged(s.ctx, repo.tree, name, staged.NewID, staged.NewMode, s.project.Settings.File)
		}
	}
	return versions
}

func (s *scan) lostFromIndex(repo *repository, name string, version checkpoint.Version) (sighting, bool) {
	n := s.nodeAt(name)
	staged, isStaged := repo.staged[name]
	if version.ID == staged.NewID || version.ID == n.committed || version.ID == n.version.ID {
		return sighting{}, false
	}
	change := checkpoint.Change{Path: checkpoint.Name(name), Staged: true, Work: true, Before: version, Seen: time.Now().UnixNano()}
	change.After = &checkpoint.Version{ID: staged.NewID}
	if !isStaged {
		change.After.ID, change.Harm = n.committed, checkpoint.Reverted
	}
	lost := sighting{change: change, before: n, after: n}
	if info, err := os.Lstat(repo.gitDir + "/index"); err == nil {
		lost.when = pathutil.ChangeTime(info)
	}
	return lost, true
}

// saveStaged copies a blob, as git prunes one that nothing leads to.
func (r *Recorder) saveStaged(ctx context.Context, tree, name, id, mode string, limit int64) checkpoint.Version {
	version := checkpoint.Version{Kind: checkpoint.File, ID: id, Repository: checkpoint.Name(project.Find(tree).Repository)}
	saved := r.store.SaveOutput(ctx, name, limit, func(out io.Writer) error {
		return git.Command{Dir: tree}.Run(ctx, out, "cat-file", "blob", id)
	})
	if saved.ID == id && saved.Gap == "" {
		version = saved
	}
	version.Mode = 0o644
	if strings.HasSuffix(mode, "755") {
		version.Mode = 0o755
	}
	return version
}
