package mechanics

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/git"
)

// unpushed lists the files that are changed by the commits which the remote lacks, the oldest first.
func (t *evaluation) unpushed(root string, push effects.Push) []addition {
	// What a fork takes from upstream is public already.
	known := []string{"--remotes=" + push.Remote, "--remotes=upstream"}
	if push.Remote == "" || strings.ContainsAny(push.Remote, ":/$ ") {
		known = []string{"--remotes"}
	}
	options := []string{"-c", "--topo-order", "--reverse"}
	options = slices.Concat(options, []string{"--not"}, known, []string{"--not"})
	commits, err := t.git(root).Log(t.ctx, slices.Concat(options, pushedRevisions(push))...)
	if err != nil {
		// The command may create the branch or tag that it pushes.
		commits, _ = t.git(root).Log(t.ctx, append(options, "--ignore-missing", "HEAD")...)
	}
	return additionsOf(root, commits)
}

func pushedRevisions(push effects.Push) []string {
	current := cmp.Or(push.CheckedOut, "HEAD")
	if push.All {
		return []string{"--branches"}
	} else if len(push.Refspecs) == 0 {
		return []string{"--end-of-options", current}
	}
	var sets, names []string
	for _, refspec := range push.Refspecs {
		switch source, _, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":"); {
		case source == "refs/tags/":
			sets = append(sets, "--tags")
		case strings.Contains(source, "*"):
			sets = append(sets, "--glob="+source)
		case source == "HEAD", source == "":
			names = append(names, current)
		default:
			names = append(names, source)
		}
	}
	return slices.Concat(sets, []string{"--end-of-options"}, names)
}

func additionsOf(root string, commits []git.Commit) []addition {
	var files []addition
	for _, commit := range commits {
		removed := map[string]bool{}
		for _, change := range commit.Files {
			if change.NewID == "" {
				removed[change.OldID] = true
			} else if change.NewMode != git.SymlinkMode && change.NewMode != git.SubmoduleMode {
				name := path.Join(root, change.Name)
				files = append(files, addition{name: name, blob: change.NewID, oldBlob: change.OldID, commit: commit.ID, removed: removed})
			}
		}
	}
	return files
}

// withoutAmended drops the files of HEAD that the command replaces before it pushes, as it does to take a secret out.
func (t *evaluation) withoutAmended(push *effects.Effect, root string, files []addition) []addition {
	earlier := t.effectsBefore(push)
	for i := range earlier {
		if commit, _ := earlier[i].What.(effects.Commit); !commit.Amend || len(files) == 0 {
			continue
		}
		index := t.indexBefore(&earlier[i])
		if index == nil || index.root != root {
			continue
		}
		head := t.git(root).Head(t.ctx)
		files = slices.DeleteFunc(files, func(file addition) bool { return file.commit == head && index.touched[file.name] })
		// The new version takes the place of the old one in that commit.
		for _, file := range index.additions(root, effects.Commit{}) {
			file.commit = head
			file.oldBlob = t.git(root).Resolve(t.ctx, "HEAD^:"+strings.TrimPrefix(file.name, root+"/"))
			files = append(files, file)
		}
	}
	return files
}
