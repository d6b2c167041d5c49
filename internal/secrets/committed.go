package secrets

import (
	"context"
	"strings"
	"sync"
	"time"
)

// gitTime bounds the search of a commit. A value that is not found in that time counts as a secret.
const gitTime = 400 * time.Millisecond

// Repo is the part of git.Repo that tells which values are committed.
type Repo interface {
	Head(ctx context.Context) string
	Search(ctx context.Context, commit string, texts []string) string
}

// commitCache remembers which values one commit holds.
type commitCache struct {
	sync.Mutex
	commit string
	holds  map[string]bool
}

// mark sets those of the values to true that are in HEAD.
func (c *commitCache) mark(ctx context.Context, repo Repo, values map[string]bool) {
	// Output is rewritten after the event's own context has ended.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gitTime)
	defer cancel()
	head := repo.Head(ctx)
	if head == "" {
		return
	}
	c.Lock()
	defer c.Unlock()
	if head != c.commit {
		c.commit, c.holds = head, map[string]bool{}
	}
	var unknown []string
	for value := range values {
		// git grep takes one pattern a line, so it can't look for a value of several.
		if holds, isKnown := c.holds[value]; isKnown || strings.ContainsAny(value, "\n\x00") {
			values[value] = holds
		} else {
			unknown = append(unknown, value)
		}
	}
	found := repo.Search(ctx, head, unknown)
	for _, value := range unknown {
		c.holds[value] = strings.Contains(found, value)
		values[value] = c.holds[value]
	}
}
