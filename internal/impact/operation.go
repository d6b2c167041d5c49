package impact

import (
	"bytes"
	"context"
	"time"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// Operation is a git command that has stopped half way, and waits for --continue or --abort.
type Operation struct {
	// Name is the subcommand. It is empty if none is under way.
	Name  string
	Began time.Time
	// MovesHead says that it has made commits on its way.
	MovesHead bool
}

// operationMarkers are the files that git writes when an operation begins. A rebase may also have one of the later ones.
var operationMarkers = []struct {
	file, name string
	movesHead  bool
}{
	{"rebase-merge/orig-head", "rebase", true},
	{"rebase-apply/applying", "am", true},
	{"rebase-apply/last", "rebase", true},
	{"MERGE_HEAD", "merge", false},
	{"CHERRY_PICK_HEAD", "cherry-pick", false},
	{"REVERT_HEAD", "revert", false},
}

// OperationIn returns the operation that is under way in a work tree.
func OperationIn(disk pathutil.FS, tree string) Operation {
	return OperationAt(disk, project.Find(tree).GitDir())
}

// OperationAt is OperationIn, given the work tree's git folder.
func OperationAt(disk pathutil.FS, gitDir string) Operation {
	for _, marker := range operationMarkers {
		if info, err := disk.Lstat(gitDir + "/" + marker.file); err == nil {
			return Operation{Name: marker.name, Began: info.ModTime(), MovesHead: marker.movesHead}
		}
	}
	return Operation{}
}

// mergedVersions has the ids that a stopped merge can give each changed file again: its result, and its sides.
func (a *Assessor) mergedVersions(ctx context.Context, tree string, s *status) map[string][]string {
	inOperation := len(s.changed) > 0 && OperationIn(a.world, tree).Name != ""
	versions := map[string][]string{}
	for name, c := range s.changed {
		if c.Conflicted {
			versions[name] = nil
		}
	}
	if !inOperation && len(versions) == 0 {
		return nil
	}
	// AUTO_MERGE is the result of the merge, with its conflict markers.
	repo := git.In(a.world, tree)
	for _, side := range []string{"AUTO_MERGE", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "refs/stash"} {
		differences, _ := repo.Diff(ctx, "HEAD", side)
		for _, difference := range differences {
			name := tree + "/" + difference.Name
			// git stash pop merges into the index, so its result may also hold what the person had staged.
			if c, ok := s.changed[name]; ok && (inOperation || c.Conflicted && c.HeadID == difference.OldID) {
				versions[name] = append(versions[name], difference.NewID)
			}
		}
	}
	// Git writes AUTO_MERGE since version 2.34. Before that, a file that still has markers counts as untouched.
	hasResult := repo.Resolve(ctx, "AUTO_MERGE") != ""
	for name := range versions {
		if c := s.changed[name]; c.Conflicted && inOperation {
			versions[name] = append(versions[name], c.HeadID)
		}
		if hasResult || !s.changed[name].Conflicted {
			continue
		}
		if content, _ := a.world.ReadFile(name, maxComparedLength); bytes.Contains(content, []byte("\n>>>>>>> ")) {
			versions[name] = append(versions[name], git.BlobID(s.changed[name].HeadID, content))
		}
	}
	return versions
}
