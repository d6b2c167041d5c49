package impact

import (
	"context"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

const maxMentions = 64

var (
	quotedDatabase = phrase.Lazy(`['"]([^'"\s]+\.(?:db3?|sqlite3?|duckdb))['"]`)
	// quotedOutsidePath fits a string that starts at the root, the home or a parent folder, also after the > of Perl's open.
	quotedOutsidePath    = phrase.Lazy(`['"]>*((?:~|\.\.)?/[^'"\n]+)['"]`)
	opensVariableToWrite = phrase.Lazy(`open\([^'"][^'"\n]*['"]wb?['"]`)
)

// mentions covers the files in the arguments of a program that is not understood, such as a formatter.
func (p *planner) mentions(ctx context.Context, run effects.Run) {
	if isUnderstood(run) || !path.IsAbs(run.Dir) {
		return
	}
	snippets := inlineCode(run)
	args := slices.Concat(run.Args, p.pathsInCode(run.Dir, snippets))
	unpacks := run.Is(effects.Unpacks)
	if unpacks {
		args = append(args, ".")
	}
	formats := len(run.Changes.Paths) > 0 && !run.Changes.Upwards
	rewritesFolders := unpacks || formats || run.Fits("--write|--fix|--in-place") || slices.ContainsFunc(snippets, changesFiles)
	for _, arg := range args[:min(len(args), maxMentions)] {
		name, isGlob := p.pathOf(run.Dir, arg)
		if name == "" {
			continue
		}
		names := []string{name}
		if isGlob {
			names = p.coverGlob(ctx, name)
		} else {
			p.mention(name)
		}
		if rewritesFolders {
			p.coverFolders(ctx, names, nil)
		}
	}
}

func inlineCode(run effects.Run) []string {
	return slices.DeleteFunc(slices.Concat(run.Args, []string{run.Input}), func(text string) bool { return !strings.ContainsAny(text, "({") })
}

// changesFiles is a guess, for code whose paths the resolver can't follow.
func changesFiles(code string) bool {
	return textutil.Mentions(code, "write_text(", "write_bytes(", "writeFile", "File.write(", "unlink", "remove(", "rename") ||
		opensVariableToWrite().MatchString(code)
}

// pathsInCode finds the files in inline code that need a name to be undone: those that no scan sees, and databases.
func (p *planner) pathsInCode(dir string, snippets []string) []string {
	var names []string
	for _, code := range snippets {
		for _, match := range quotedDatabase().FindAllStringSubmatch(code, maxMentions) {
			names = append(names, match[1])
		}
		for _, match := range quotedOutsidePath().FindAllStringSubmatch(code, maxMentions) {
			name := match[1]
			if rest, inHome := strings.CutPrefix(name, "~"); inHome {
				name = p.Home + rest
			}
			if name = pathutil.Absolute(dir, name); p.isOutsideProject(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// pathOf is the real path that an argument names, a glob outside the project, or "".
func (p *planner) pathOf(dir, arg string) (name string, isGlob bool) {
	if strings.HasPrefix(arg, "-") {
		_, arg, _ = strings.Cut(arg, "=")
	}
	if arg == "" || strings.Contains(arg, "\n") {
		return "", false
	}
	name = pathutil.Absolute(dir, arg)
	if pathutil.Exists(p.world, name) {
		return p.world.Real(name), false
	}
	if pathutil.IsGlob(arg) && p.isOutsideProject(name) {
		return name, true
	}
	return "", false
}

func (p *planner) mention(name string) {
	if _, ok := p.mentionable(name); ok {
		p.add(Planned{File: File{Path: name}, Step: Mentions})
	}
}

// mentionable leaves credentials out, as programs are mostly given those to log in with.
func (p *planner) mentionable(name string) (size int64, ok bool) {
	info, err := p.world.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIncidentalSize {
		return 0, false
	}
	isOurs := pathutil.Inside(name, p.Home) || pathutil.Inside(name, p.Root)
	return info.Size(), isOurs && !p.IsDisposable(name) && !secrets.IsCredentialFile(name, p.Home)
}
