package impact

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"guardrails/internal/config/envvar"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
)

// No scan sees the files outside the project, so those that a call changes there without naming them are planned here.

// isUnscanned reports whether a path lies outside the project. A session that began in the home has no scan at all.
func (p *planner) isUnscanned(name string) bool {
	return !pathutil.Inside(name, p.Root) || pathutil.Inside(p.Home, p.Root)
}

// isElsewhereInHome is for guesses, which stay away from the system's folders.
func (p *planner) isElsewhereInHome(name string) bool {
	return pathutil.Inside(name, p.Home) && p.isUnscanned(name)
}

// coverSearch plans the files of a folder if the call changes those that a search finds there, as in `grep -rl … | xargs sed -i`.
func (p *planner) coverSearch(ctx context.Context, search *effects.Effect) {
	if !p.isUnscanned(search.Path) {
		return
	}
	program, _, _ := strings.Cut(search.Origin.Text, " ")
	changesFound := func(e effects.Effect) bool {
		return e.ChangesPath() && !e.Remote && e.Unknown != "" && strings.Contains(e.Unknown, program)
	}
	if slices.ContainsFunc(p.later, changesFound) {
		for _, target := range p.Targets(ctx, search) {
			p.coverTree(ctx, target, anyFile)
		}
	}
}

func anyFile(string) bool { return true }

// coverBelow plans what a recursive effect changes below one of its targets.
func (p *planner) coverBelow(ctx context.Context, e *effects.Effect, target string) {
	if e.Recursive {
		p.coverTree(ctx, target, func(name string) bool { return e.Filter.Admits(target, name) })
	}
}

// coverTree plans the files that a call rewrites at or below a path outside the project.
func (p *planner) coverTree(ctx context.Context, top string, rewrites func(name string) bool) {
	if !p.isUnscanned(top) || p.IsDisposable(top) {
		return
	}
	suffixes, isWhole := p.below(ctx, top, maxFiles)
	if !isWhole {
		p.plan.Uncovered = append(p.plan.Uncovered, top)
	}
	for _, suffix := range suffixes {
		if name := top + suffix; rewrites(name) && p.isRegular(name) && !p.IsDisposable(name) {
			p.add(Planned{File: File{Path: name}, Step: Amends, Unnamed: true})
		}
	}
}

// sampleTree plans the first files at or below a path that a call may well leave alone. It reports whether those were all.
func (p *planner) sampleTree(ctx context.Context, top string) bool {
	const maxEntries, maxBytes = 500, 16 << 20
	if p.sampled >= maxEntries {
		return false
	}
	suffixes, isWhole := p.below(ctx, top, maxEntries-p.sampled)
	p.sampled += len(suffixes)
	for _, suffix := range suffixes {
		if size, ok := p.mentionable(top + suffix); ok && p.sampledBytes+size <= maxBytes {
			p.sampledBytes += size
			p.add(Planned{File: File{Path: top + suffix}, Step: Mentions, Unnamed: true})
		} else if size > 0 {
			isWhole = false
		}
	}
	return isWhole
}

// coverSettings plans the files in which a program keeps its settings and logins.
func (p *planner) coverSettings(ctx context.Context, run effects.Run) {
	for _, pattern := range run.Settings {
		for glob := range strings.SplitSeq(os.Expand(pattern, p.variable), ":") {
			for _, name := range p.expandSetting(ctx, run.Dir, glob) {
				p.add(Planned{File: File{Path: p.world.Real(name)}, Step: Amends, Setting: true})
			}
		}
	}
}

func (p *planner) expandSetting(ctx context.Context, dir, name string) []string {
	switch name = pathutil.Absolute(dir, pathutil.WithHome(p.Home, name)); {
	case !path.IsAbs(name), strings.Contains(name, unset):
		return nil
	case pathutil.IsGlob(name):
		return pathutil.Expand(ctx, p.world, name)
	}
	return []string{name}
}

// unset stands for a variable that has no value. No path holds it.
const unset = "\x00"

// variable is the value that the call sets, or else that of its environment.
func (p *planner) variable(name string) string {
	for _, e := range slices.Backward(p.effects[:len(p.effects)-len(p.later)]) {
		if set, ok := e.What.(effects.SetVariable); ok && set.Name == name {
			return cmp.Or(set.Value, unset)
		}
	}
	if name == envvar.ConfigHome {
		return cmp.Or(os.Getenv(name), p.Home+"/.config")
	}
	return cmp.Or(p.Environment[name], unset)
}
