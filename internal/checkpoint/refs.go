package checkpoint

import (
	"context"
	"errors"
	"strings"

	"guardrails/internal/git"
	"guardrails/internal/secrets"
)

// StashRef is the name that all stashes share.
const StashRef = "refs/stash"

// TagPrefix starts the name of a tag.
const TagPrefix = "refs/tags/"

// RefChange is a branch, a tag or a stash that was dropped, or Created. See also OperationPrefix.
type RefChange struct {
	Tree    Name   `json:"tree"`
	Name    string `json:"name"`
	Commit  string `json:"commit"`
	Message string `json:"message,omitzero"`
	Created bool   `json:"created,omitzero"`
	// Reset says that it was pointed at another object, not deleted. For a tag that is To.
	Reset bool   `json:"reset,omitzero"`
	To    string `json:"to,omitzero"`
	// Pack has the objects that no other ref led to, as git prunes those.
	Pack Version `json:"pack,omitzero"`
	// Listing names what is in the Pack, for Forget. It is the output of git rev-list --objects.
	Listing Version `json:"listing,omitzero"`
	// Lost says that the ref's work was nowhere else.
	Lost bool `json:"lost,omitzero"`
}

// IsStash reports whether it is a stash, which is known by its commit.
func (r RefChange) IsStash() bool { return r.Name == StashRef }

// IsTag reports whether it is a tag.
func (r RefChange) IsTag() bool { return strings.HasPrefix(r.Name, TagPrefix) }

// IsOperation reports whether it stands for an aborted merge or the like.
func (r RefChange) IsOperation() bool { return strings.HasPrefix(r.Name, OperationPrefix) }

// Title names the ref for a person.
func (r RefChange) Title() string {
	if r.IsStash() {
		return "stash " + r.Commit[:min(len(r.Commit), 7)]
	} else if tag, isTag := strings.CutPrefix(r.Name, TagPrefix); isTag {
		return "tag " + tag
	} else if operation, isOperation := strings.CutPrefix(r.Name, OperationPrefix); isOperation {
		return "the unfinished " + operation
	}
	return "branch " + strings.TrimPrefix(r.Name, "refs/heads/")
}

// ReadRefs lists a repository's branches, tags and stashes, and the refs in any further folders.
func ReadRefs(ctx context.Context, tree string, folders ...string) ([]RefChange, error) {
	refs, err := git.At(tree).Refs(ctx, append(folders, "refs/heads", TagPrefix, StashRef)...)
	var all []RefChange
	for _, ref := range refs {
		if ref.Name != StashRef {
			all = append(all, RefChange{Tree: Name(tree), Name: ref.Name, Commit: ref.ID})
			continue
		}
		stashes, stashErr := git.At(tree).Stashes(ctx)
		err = errors.Join(err, stashErr)
		for _, stash := range stashes {
			all = append(all, RefOfStash(tree, stash))
		}
	}
	return all, err
}

// RefOfStash describes a stash as the checkpoints do.
func RefOfStash(tree string, stash git.Stash) RefChange {
	return RefChange{Tree: Name(tree), Name: StashRef, Commit: stash.ID, Message: secrets.Excerpt(stash.Message, 200)}
}
