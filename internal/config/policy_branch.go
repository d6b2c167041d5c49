package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"guardrails/internal/fs/files"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

const (
	// gitPatience is the longest wait for git. A hook gives it a quarter of its time at most.
	gitPatience = 2 * time.Second
	// gitRetry keeps a git that hangs from holding up every hook.
	gitRetry = 10 * time.Second
)

func withGitPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, min(gitPatience, time.Until(deadline)/4))
	}
	return context.WithTimeout(ctx, gitPatience)
}

// errNoAnswer means that git failed. That is no fault of the policy, whose last good version is used.
var errNoAnswer = errors.New("git gave no answer")

// committedPolicy is the project's policy as its default branch has it.
type committedPolicy struct {
	policySource
	refs []files.Version
	read time.Time
}

// committedPolicy runs git only when the default branch has moved. It returns nil where there is none.
func (l *Loader) committedPolicy(ctx context.Context, in project.Project) *committedPolicy {
	refs := in.DefaultBranch()
	if refs == nil {
		return nil
	}
	versions := in.RefVersions(refs)
	if !slices.ContainsFunc(versions, func(v files.Version) bool { return v != files.Version{} }) {
		l.committed.Remove(in.Repository)
		return nil
	}
	known, ok := l.committed.Get(in.Repository)
	if ok && slices.Equal(known.refs, versions) && (known.err == nil || time.Since(known.read) < gitRetry) {
		return known
	}
	source := policySource{name: "the default branch's " + ProjectPolicyFile, key: in.Repository, ofProject: true}
	// Most projects have no policy. A note of that spares each one-shot run a git process.
	note, stamp := policyStatePath(l.StateDir, in.Repository, ".none"), fmt.Sprint(refs, versions)
	if noted, _ := os.ReadFile(note); string(noted) != stamp {
		source.texts, source.err = policiesAt(ctx, in.Root, refs)
		if source.texts == nil && source.err == nil && note != "" {
			files.Keep(note, []byte(stamp))
		}
	}
	known = &committedPolicy{source, versions, time.Now()}
	l.committed.Add(in.Repository, known)
	return known
}

func policiesAt(ctx context.Context, root string, refs []string) (texts []string, err error) {
	ctx, cancel := withGitPatience(ctx)
	defer cancel()
	var names []string
	for _, ref := range refs {
		names = append(names, ref+":"+ProjectPolicyFile)
	}
	blobs, err := git.At(root).BlobContents(ctx, names)
	if err != nil {
		return nil, errNoAnswer
	}
	for _, id := range slices.Sorted(maps.Keys(blobs)) {
		texts = append(texts, textutil.Decode(blobs[id]))
	}
	return texts, nil
}
