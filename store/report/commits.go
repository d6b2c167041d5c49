package report

import (
	"context"
	"slices"
	"time"

	"guardrails/internal/git"
	"guardrails/internal/secrets"
)

// checkCommits brings each session's commits up to date with what a rebase, an amend or a reset has made of them.
func (t *tally) checkCommits(ctx context.Context) {
	for _, session := range t.sessions {
		if session.Commits.Count > 0 && !session.followCommits(ctx, git.At(session.Worktree)) {
			// The worktree may have been removed.
			session.followCommits(ctx, git.At(session.Project))
		}
	}
}

// followCommits reports false if git can't tell. A commit of another repository is left as it is.
func (s *sessionTally) followCommits(ctx context.Context, repo git.Repo) bool {
	selection := []string{"--no-walk"}
	for _, commit := range s.Commits.Items {
		selection = append(selection, commit.ID)
	}
	made, err := repo.Summaries(ctx, selection...)
	since := "--since=" + s.First.Add(-24*time.Hour).Format(time.RFC3339)
	// The session's own branch comes first, as a remote or a backup branch may keep the commits from before a rebase.
	own, ownErr := repo.Summaries(ctx, since, "refs/heads/"+s.Branch)
	all, allErr := repo.Summaries(ctx, since, "HEAD", "--branches", "--tags", "--remotes")
	if err != nil || allErr != nil {
		return false
	} else if ownErr != nil {
		own = nil
	}
	var kept []Commit
	// The latest comes first, so that an amended commit gives way to what replaced it.
	for _, commit := range slices.Backward(s.Commits.Items) {
		at := slices.IndexFunc(made, func(known git.Summary) bool { return known.ID == commit.ID })
		if at >= 0 {
			now := successor(made[at], own, all)
			if now == nil {
				s.countDropped(made[at], all)
				continue
			}
			commit = Commit{now.ID, secrets.Excerpt(now.Subject, maxMessageLength)}
		}
		if !slices.Contains(kept, commit) {
			kept = append(kept, commit)
		}
	}
	slices.Reverse(kept)
	s.Commits = List[Commit]{Count: s.Commits.Count - len(s.Commits.Items) + len(kept), Items: kept}
	return true
}

const maxMessageLength = 160

// successor is the commit itself or its rewritten form, which has its author's date, and its subject or its files.
func successor(made git.Summary, lists ...[]git.Summary) *git.Summary {
	isItself := func(now git.Summary) bool { return now.ID == made.ID }
	isRewritten := func(now git.Summary) bool {
		return now.Authored == made.Authored && (now.Subject == made.Subject || now.Tree == made.Tree)
	}
	for _, list := range lists {
		for _, fits := range []func(git.Summary) bool{isItself, isRewritten} {
			if at := slices.IndexFunc(list, fits); at >= 0 {
				return &list[at]
			}
		}
	}
	return nil
}

// countDropped passes over a commit that was amended in both its message and its files.
func (s *sessionTally) countDropped(made git.Summary, all []git.Summary) {
	if !slices.ContainsFunc(all, func(now git.Summary) bool { return now.Authored == made.Authored && now.Parents == made.Parents }) {
		s.DroppedCommits++
	}
}
