package config

import (
	"context"
	"errors"
	"maps"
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
		return nil
	}
	known, ok := l.committed.Get(in.Repository)
	if ok && slices.Equal(known.refs, versions) && (known.err == nil || time.Since(known.read) < gitRetry) {
		return known
	}
	ctx, cancel := withGitPatience(ctx)
	defer cancel()
	for i := range refs {
		refs[i] += ":" + ProjectPolicyFile
	}
	source := policySource{name: "the default branch's " + ProjectPolicyFile, key: in.Repository, ofProject: true}
	blobs, err := git.At(in.Root).BlobContents(ctx, refs)
	if err != nil {
		source.err = errNoAnswer
	}
	for _, id := range slices.Sorted(maps.Keys(blobs)) {
		source.texts = append(source.texts, textutil.Decode(blobs[id]))
	}
	known = &committedPolicy{source, versions, time.Now()}
	l.committed.Add(in.Repository, known)
	return known
}
