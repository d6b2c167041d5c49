package impact

import (
	"context"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
)

// No scan sees the folders outside the project, so files there are saved on a guess that the call may change them.
// These bound the guesses of one call, as the agent waits for each copy.
const (
	maxGuessedEntries = 500
	maxGuessedBytes   = 16 << 20
)

// guessTally is what the guesses of a call have used of those bounds.
type guessTally struct {
	entries int
	bytes   int64
}

func (t guessTally) entriesLeft() int { return max(maxGuessedEntries-t.entries, 0) }

func (p *planner) isOutsideProject(name string) bool {
	return pathutil.Inside(name, p.Home) && !pathutil.Inside(name, p.Root)
}

// coverSearch plans the files of a folder if the call changes those that a search finds there, as in `grep -rl … | xargs sed -i`.
func (p *planner) coverSearch(ctx context.Context, search *effects.Effect) {
	if !p.isOutsideProject(search.Path) {
		return
	}
	program, _, _ := strings.Cut(search.Origin.Text, " ")
	changesFound := func(e effects.Effect) bool {
		return e.ChangesPath() && !e.Remote && e.Unknown != "" && strings.Contains(e.Unknown, program)
	}
	if slices.ContainsFunc(p.later, changesFound) {
		p.coverFolders(ctx, p.Targets(ctx, search), nil)
	}
}

// coverFolders plans the files below those of some folders that lie outside the project.
func (p *planner) coverFolders(ctx context.Context, folders []string, filter *effects.Filter) {
	for _, folder := range folders {
		if !p.isOutsideProject(folder) || p.guessed.entriesLeft() == 0 {
			continue
		}
		suffixes := p.below(ctx, folder, p.guessed.entriesLeft()+1)[1:]
		p.guessed.entries += len(suffixes)
		for _, suffix := range suffixes {
			if filter.Admits(folder, folder+suffix) {
				p.guess(folder + suffix)
			}
		}
	}
}

// coverGlob plans the files that a glob matches, and returns its other matches, which may be folders.
func (p *planner) coverGlob(ctx context.Context, glob string) (others []string) {
	if p.guessed.entriesLeft() == 0 {
		return nil
	}
	matches := pathutil.Expand(ctx, p.world, glob)
	for _, match := range matches[:min(len(matches), p.guessed.entriesLeft())] {
		name := p.world.Real(match)
		if p.isRegular(name) {
			p.guessed.entries++
			p.guess(name)
		} else {
			others = append(others, name)
		}
	}
	return others
}

// guess plans a file that the call may change without naming it, if it fits the bound on bytes.
func (p *planner) guess(name string) {
	size, ok := p.mentionable(name)
	if ok && p.guessed.bytes+size <= maxGuessedBytes {
		p.guessed.bytes += size
		p.add(Planned{File: File{Path: name}, Step: Mentions, Unnamed: true})
	}
}
