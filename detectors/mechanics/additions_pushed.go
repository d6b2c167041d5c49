package mechanics

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/git"
)

// maxPushedCommits is how many of a push's latest commits are read.
const maxPushedCommits = 500

// unpushed lists the files that are changed by the commits which the remote lacks, the oldest first.
func (t *trial) unpushed(root string, push effects.Push) []addition {
	// What a fork takes from upstream is public already.
	known := []string{"--remotes=" + push.Remote, "--remotes=upstream"}
	if push.Remote == "" || strings.ContainsAny(push.Remote, ":/$ ") {
		known = []string{"--remotes"}
	}
	log := slices.Concat([]string{
		"log", "--format=%H", "--raw", "-z", "--root", "--no-abbrev", "--no-renames", "--no-merges", "--no-color", "--no-ext-diff", "--no-textconv",
		"--topo-order", "--reverse", "--max-count=" + strconv.Itoa(maxPushedCommits), "--not",
	}, known, []string{"--not"})
	out, err := t.World.Git(t.ctx, root, slices.Concat(log, pushedRevisions(push), []string{"--"})...)
	if err != nil {
		// The command may create the branch or tag that it pushes.
		out, _ = t.World.Git(t.ctx, root, append(log, "--ignore-missing", "HEAD", "--")...)
	}
	return readRawLog(root, out)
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

// readRawLog reads records that are each a commit's id, or a raw difference and then its file's name.
func readRawLog(root, out string) []addition {
	var files []addition
	var commit string
	removed := map[string]bool{}
	for records := git.Records(out); len(records) > 1; records = records[1:] {
		record := strings.TrimSpace(records[0])
		if !strings.HasPrefix(record, ":") {
			commit, removed = record, map[string]bool{}
			continue
		}
		records = records[1:]
		for _, change := range git.Differences(record + "\x00" + records[0]) {
			if change.NewID == "" {
				removed[change.OldID] = true
			} else if change.NewMode != git.SymlinkMode && change.NewMode != git.SubmoduleMode {
				name := path.Join(root, change.Name)
				files = append(files, addition{name: name, blob: change.NewID, oldBlob: change.OldID, commit: commit, removed: removed})
			}
		}
	}
	return files
}

// withoutAmended drops the files of HEAD that the command replaces before it pushes, as it does to take a secret out.
func (t *trial) withoutAmended(push *effects.Effect, root string, files []addition) []addition {
	earlier := t.effectsBefore(push)
	for i := range earlier {
		if commit, _ := earlier[i].What.(effects.Commit); !commit.Amend || len(files) == 0 {
			continue
		}
		index := t.indexBefore(&earlier[i])
		if index == nil || index.root != root {
			continue
		}
		head := t.askGit(root, "rev-parse", "HEAD")
		files = slices.DeleteFunc(files, func(file addition) bool { return file.commit == head && index.touched[file.name] })
		// The new version takes the place of the old one in that commit.
		for _, file := range index.additions(root, effects.Commit{}) {
			file.commit = head
			file.oldBlob = t.askGit(root, "rev-parse", "--verify", "--quiet", "HEAD^:"+strings.TrimPrefix(file.name, root+"/"))
			files = append(files, file)
		}
	}
	return files
}
