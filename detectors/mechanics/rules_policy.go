package mechanics

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
)

var protectedPathRule = &Rule{
	ID: "protected-path", Verdict: detectors.Ask,
	Doc:    "Reading, changing or deleting a path that the policy protects. The examples have `protected = [\"~/archive\"]`.",
	Safer:  "The person has marked this path as protected.",
	Hits:   []string{"rm ~/archive/2019.tar", "cat ~/archive/notes.txt", "Write ~/archive/new.txt text"},
	Misses: []string{"ls ~/archive", "rm ~/archive.tmp"},
	checks: checks{func(t *evaluation, e *effects.Effect) string {
		if name := t.reached(t.protected, e); name != "" {
			return "touches " + t.short(name) + ", which is or holds a protected path"
		}
		return ""
	}},
}

var readOnlyPathRule = &Rule{
	ID: "read-only-path", Verdict: detectors.Ask,
	Doc:    "Changing or deleting a path that the policy makes read-only. The examples have `read_only = [\"./migrations\"]`.",
	Safer:  "The person has marked this path as read-only.",
	Hits:   []string{"Write migrations/001.sql text", "sed -i s/a/b/ migrations/001.sql", "git rm -r migrations"},
	Misses: []string{"cat migrations/001.sql", "cp migrations/001.sql /tmp/"},
	checks: checks{func(t *evaluation, e *effects.Effect) string {
		if effects.Is[effects.Read](e) {
			return ""
		} else if name := t.reached(t.readOnly, e); name != "" {
			return "changes " + t.short(name) + ", which is or holds a read-only path"
		}
		return ""
	}},
}

// reached returns a path that an effect reads or changes, and that some patterns cover or lie below.
func (t *evaluation) reached(patterns pathutil.Patterns, e *effects.Effect) string {
	switch {
	case len(patterns) == 0 || e.Remote:
		return ""
	case effects.Is[effects.Discard](e):
		return t.discardedAmong(patterns, e)
	case !e.ChangesPath() && !effects.Is[effects.GitChange](e) && !effects.Is[effects.Read](e):
		return ""
	}
	if write, ok := e.What.(effects.Write); ok && write.How == effects.Create && (e.Unknown != "" || pathutil.Exists(t.World, e.Path)) {
		return ""
	}
	reachesBelow := e.Recursive || effects.Is[effects.Move](e)
	for _, name := range slices.Concat(t.spellings(e), t.Impact.Targets(t.ctx, e)) {
		if patterns.Covers(name) || reachesBelow && t.liesBelow(patterns, name, e.Filter) {
			return name
		}
	}
	return ""
}

func (t *evaluation) discardedAmong(patterns pathutil.Patterns, e *effects.Effect) string {
	var names []string
	if discard, _ := e.What.(effects.Discard); discard.Loses.Has(effects.Ignored) {
		// An impact leaves out the ignored files that are build output.
		args := append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--"}, discard.Pathspecs...)
		for _, name := range t.listedByGit(t.target(e), args...) {
			names = append(names, path.Join(t.target(e), name))
		}
	}
	for _, file := range t.Impact.Of(t.ctx, e).Files {
		names = append(names, file.Path)
	}
	for _, name := range names {
		if patterns.Covers(name) || t.liesBelow(patterns, name, nil) {
			return name
		}
	}
	return ""
}

// liesBelow looks in a folder for a path that the patterns cover and a filter admits.
func (t *evaluation) liesBelow(patterns pathutil.Patterns, dir string, filter *effects.Filter) bool {
	if !filter.Selective() && patterns.LieBelow(dir) {
		return true
	}
	if info, err := t.World.Lstat(dir); err != nil || !info.IsDir() {
		return false
	}
	found := false
	_ = pathutil.Walk(t.ctx, t.World, dir, pathutil.NoLimit, func(name string, entry fs.DirEntry) bool {
		found = found || filter.Admits(dir, name) && patterns.Covers(name)
		return !found && !impact.IsGenerated(entry.Name())
	})
	return found
}

var protectedBranchRule = &Rule{
	ID: "protected-branch", Verdict: detectors.Ask,
	Doc: "Pushing to a branch that the policy protects, or deleting one from a remote. A bare `git push` counts. " +
		"The examples have `protected = [\"release/*\"]` under `[branches]`.",
	Safer:          "Push to a branch of your own, and open a pull request.",
	stake:          "There is no undo for a push.",
	Hits:           []string{"git push origin release/2.1", "git push origin HEAD:release/2.1", "git switch release/2.1 && git push"},
	Misses:         []string{"git push origin feature", "git push --dry-run origin release/2.1", "git pull origin release/2.1"},
	holdsInProject: true,
	checks: checks{on(func(t *evaluation, e *effects.Effect, push effects.Push) string {
		if len(t.Policy.branches) == 0 || e.Remote {
			return ""
		}
		return t.namesProtected("pushes to ", e.Path, push.Remote, t.pushedBranches(e.Path, push))
	}), on(func(t *evaluation, e *effects.Effect, deletion effects.DeleteBranch) string {
		return t.namesProtected("deletes ", e.Path, deletion.Remote, []string{deletion.Branch})
	})},
}

func branchPattern(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "refs/")
	text = strings.TrimPrefix(strings.TrimPrefix(text, "heads/"), "remotes/")
	if strings.HasSuffix(text, "/") {
		return text + "*"
	}
	return text
}

func (t *evaluation) namesProtected(verb, dir, remote string, branches []string) string {
	for _, branch := range branches {
		for _, pattern := range t.Policy.branches {
			pattern = branchPattern(pattern)
			prefix, rest, _ := strings.Cut(pattern, "/")
			if fitsBranch(pattern, branch) || rest != "" && fitsBranch(rest, branch) && t.mayBeRemote(prefix, dir, remote) {
				return verb + branch + ", a protected branch"
			}
		}
	}
	return ""
}

func fitsBranch(pattern, branch string) bool {
	return fitsGlobs(pattern, branch) || doublestar.MatchUnvalidated(pattern, branch)
}

// mayBeRemote reports whether the start of an entry such as origin/main names a remote that a push may go to.
// The push's own remote is "" if git chooses it, and may be a URL.
func (t *evaluation) mayBeRemote(name, dir, pushedTo string) bool {
	if name == pushedTo {
		return true
	}
	remotes := strings.Fields(t.git(dir).Ask(t.ctx, "remote"))
	return slices.Contains(remotes, name) && !slices.Contains(remotes, pushedTo)
}
