package secrets

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// gitTime bounds the search of a commit. A value that is not found in that time counts as a secret.
const gitTime = 400 * time.Millisecond

// Git is a Disk that can also search commits. The values go to git's standard input, as any user can read its arguments.
type Git interface {
	GitWithInput(ctx context.Context, dir, input string, args ...string) (string, error)
}

// commitCache remembers which values one commit holds.
type commitCache struct {
	sync.Mutex
	commit string
	holds  map[string]bool
}

// holding returns those of the values that are in HEAD.
func (c *commitCache) holding(ctx context.Context, git Git, root string, values []string) map[string]bool {
	// Output is rewritten after the event's own context has ended.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), gitTime)
	defer cancel()
	head, err := git.GitWithInput(ctx, root, "", "rev-parse", "--verify", "--quiet", "HEAD")
	if err != nil {
		return nil
	}
	c.Lock()
	defer c.Unlock()
	if head = strings.TrimSpace(head); head != c.commit {
		c.commit, c.holds = head, map[string]bool{}
	}
	// git grep takes one pattern a line, so it can't look for a value of several.
	unknown := slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, known := c.holds[value]
		return known || strings.ContainsAny(value, "\n\x00")
	})
	if len(unknown) > 0 {
		input := strings.Join(unknown, "\n") + "\n"
		found, _ := git.GitWithInput(ctx, root, input, "grep", "--no-color", "-h", "-o", "-I", "-F", "-f", "-", head, "--")
		for _, value := range unknown {
			c.holds[value] = strings.Contains(found, value)
		}
	}
	held := map[string]bool{}
	for _, value := range values {
		held[value] = c.holds[value]
	}
	return held
}
