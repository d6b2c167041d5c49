package report

import (
	"cmp"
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

// followCommits reports false if git can't tell.
func (s *sessionTally) followCommits(ctx context.Context, repo git.Repo) bool {
	fates, err := Follow(ctx, repo, "refs/heads/"+s.Branch, s.First, s.Commits.Items)
	if err != nil {
		return false
	}
	var kept []Commit
	// The latest comes first, so that an amended commit gives way to what replaced it.
	for _, fate := range slices.Backward(fates) {
		if fate.IsDropped {
			s.DroppedCommits++
		} else if fate.ID != "" && !slices.Contains(kept, fate.Commit) {
			kept = append(kept, fate.Commit)
		}
	}
	slices.Reverse(kept)
	s.Commits = List[Commit]{Count: s.Commits.Count - len(s.Commits.Items) + len(kept), Items: kept}
	return true
}

// Fate is what has become of a commit. Its Commit is empty if it was dropped, or amended in both its message and its files.
type Fate struct {
	Commit
	IsDropped bool
}

// Follow returns the fate of each of some commits that were made from a time on. One of another repository stays as it is.
// It looks on a branch first, as a remote or a backup branch may keep the commits from before a rebase.
func Follow(ctx context.Context, repo git.Repo, branch string, from time.Time, commits []Commit) ([]Fate, error) {
	selection := []string{"--no-walk"}
	for _, commit := range commits {
		selection = append(selection, commit.ID)
	}
	made, err := repo.Summaries(ctx, selection...)
	since := "--since=" + from.Add(-24*time.Hour).Format(time.RFC3339)
	own, _ := repo.Summaries(ctx, since, branch)
	all, allErr := repo.Summaries(ctx, since, "HEAD", "--branches", "--tags", "--remotes")
	fates := make([]Fate, len(commits))
	for i, commit := range commits {
		if at := slices.IndexFunc(made, func(known git.Summary) bool { return known.ID == commit.ID }); at < 0 {
			fates[i].Commit = commit
		} else if now := successor(made[at], own, all); now != nil {
			// The recorded message was masked when more was known, such as a password that a prompt gave.
			fates[i].Commit = Commit{now.ID, commit.Message}
			if now.Subject != made[at].Subject {
				fates[i].Message = secrets.Excerpt(now.Subject, maxMessageLength)
			}
		} else {
			// What an amend made of it may have been rebased since, so the given commits are searched too.
			isAmended := func(now git.Summary) bool {
				return now.ID != commit.ID && now.Authored == made[at].Authored && now.Parents == made[at].Parents
			}
			fates[i].IsDropped = !slices.ContainsFunc(slices.Concat(all, made), isAmended)
		}
	}
	return fates, cmp.Or(err, allErr)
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

// checkStashes keeps the stashes that their repository still has.
func (t *tally) checkStashes(ctx context.Context) {
	kept := map[string][]git.Stash{}
	for _, session := range t.sessions {
		if _, read := kept[session.Project]; !read && len(session.Stashes) > 0 {
			kept[session.Project], _ = git.At(session.Project).Stashes(ctx)
		}
		session.Stashes = slices.DeleteFunc(session.Stashes, func(made Commit) bool {
			return !slices.ContainsFunc(kept[session.Project], func(stash git.Stash) bool { return stash.ID == made.ID })
		})
	}
}
