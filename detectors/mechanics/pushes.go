package mechanics

import (
	"cmp"
	"iter"
	"strings"

	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/effects"
)

// pushesAt yields the pushes that one step makes from this machine, each after its folder.
func (t *evaluation) pushesAt(step effects.Origin) iter.Seq2[string, effects.Push] {
	return func(yield func(string, effects.Push) bool) {
		for _, e := range t.Call.Effects {
			if push, ok := e.What.(effects.Push); ok && e.Origin == step && !e.Remote && !yield(e.Path, push) {
				return
			}
		}
	}
}

// pushedBranches names the remote's branches that a push would change.
func (t *evaluation) pushedBranches(dir string, push effects.Push) []string {
	if push.All {
		return t.localBranches(dir)
	} else if len(push.Refspecs) == 0 {
		return t.defaultPush(dir, push)
	}
	var branches []string
	for _, refspec := range push.Refspecs {
		source, target, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
		target = strings.TrimPrefix(strings.TrimPrefix(cmp.Or(target, source), "refs/"), "heads/")
		switch {
		case target == "HEAD" || target == "@":
			branches = append(branches, t.currentBranch(dir, push))
		case target == "" || strings.Contains(target, "*"):
			branches = append(branches, t.localBranches(dir)...)
		default:
			branches = append(branches, target)
		}
	}
	return branches
}

// defaultPush follows push.default, as git does for a push that names no branch.
func (t *evaluation) defaultPush(dir string, push effects.Push) []string {
	branch := t.currentBranch(dir, push)
	switch t.git(dir).Config(t.ctx, "push.default") {
	case "matching":
		return t.localBranches(dir)
	case "upstream", "tracking":
		return []string{branchPattern(t.git(dir).Config(t.ctx, "branch."+branch+".merge"))}
	}
	return []string{branch}
}

func (t *evaluation) currentBranch(dir string, push effects.Push) string {
	if push.CheckedOut != "" {
		return push.CheckedOut
	}
	return branchPattern(t.git(dir).SymbolicRef(t.ctx, "HEAD"))
}

func (t *evaluation) localBranches(dir string) []string {
	refs, _ := t.git(dir).Refs(t.ctx, "refs/heads")
	var names []string
	for _, ref := range refs {
		names = append(names, strings.TrimPrefix(ref.Name, "refs/heads/"))
	}
	return names
}

// pushRemote is the name or URL that a push goes to.
func (t *evaluation) pushRemote(dir string, push effects.Push) string {
	if push.Remote != "" {
		return push.Remote
	}
	branch := "branch." + t.currentBranch(dir, push)
	for _, key := range []string{branch + ".pushRemote", "remote.pushDefault", branch + ".remote"} {
		if remote := t.git(dir).Config(t.ctx, key); remote != "" {
			return remote
		}
	}
	return "origin"
}

// pushURLs has a line for each address of a remote.
func (t *evaluation) pushURLs(dir, remote string) string {
	return t.git(dir).Ask(t.ctx, "remote", "get-url", "--push", "--all", "--", remote)
}

// pushDestinations are where a remote leads now, and where the call itself points it.
func (t *evaluation) pushDestinations(dir, remote string) []provenance.Destination {
	var found []provenance.Destination
	for _, setting := range remotesSetBy(t.Call.Effects) {
		if cmp.Or(setting.name, remote) == remote {
			found = append(found, setting.to)
		}
	}
	for _, url := range append(strings.Fields(t.pushURLs(dir, remote)), remote) {
		if to, ok := remoteDestination(url); ok {
			found = append(found, to)
		}
	}
	return found
}
