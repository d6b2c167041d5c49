package git

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// Push is a move of a remote-tracking branch by git push.
type Push struct {
	// Ref is the branch's full name, such as refs/remotes/origin/main, and ID the commit that it moved to.
	Ref, ID string
	Time    time.Time
}

// Pushes lists the latest pushes that the reflogs of the remote-tracking branches have, newest first.
func (r Repo) Pushes(ctx context.Context, limit int) []Push {
	log, _ := r.run(ctx, "log", "--walk-reflogs", "--remotes", "--grep-reflog=^update by push",
		"--max-count="+strconv.Itoa(limit), "--date=unix", "--format=%H %gd", "--")
	var pushes []Push
	for line := range strings.Lines(log) {
		id, selector, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, when := parseSelector(selector)
		name = strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "remotes/")
		pushes = append(pushes, Push{"refs/remotes/" + name, id, when})
	}
	return pushes
}

// WasForced reports whether the latest push of a branch dropped commits from it.
func (r Repo) WasForced(ctx context.Context, latest Push) bool {
	dropped, _ := r.run(ctx, "rev-list", "--max-count=1", latest.Ref+"@{1}", "^"+latest.ID, "--")
	return dropped != ""
}

// GitPath returns where a file of the git folder lies, such as logs/HEAD. A linked worktree shares some with the main one.
func (r Repo) GitPath(ctx context.Context, name string) string {
	out, _ := r.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
	return strings.TrimSpace(out)
}

// parseSelector reads a reflog's name for an entry, such as HEAD@{1700000000}.
func parseSelector(selector string) (ref string, when time.Time) {
	ref, digits, _ := strings.Cut(strings.TrimSuffix(selector, "}"), "@{")
	seconds, _ := strconv.ParseInt(digits, 10, 64)
	return ref, time.Unix(seconds, 0)
}
