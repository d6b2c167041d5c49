package pathutil

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Patterns are a policy's paths and globs. Each covers all that lies below what it matches.
type Patterns []pattern

// pattern is a glob below a folder. The folder is literal, whatever characters its name has.
type pattern struct{ base, glob string }

// NewPatterns anchors patterns: ~ and $HOME are the home, one with no slash is a name in any folder, and another
// relative one starts at root. So does an absolute one that is not on the disk, as in a .gitignore.
// real resolves symlinks.
func NewPatterns(texts []string, home, root string, real func(string) string) Patterns {
	var all Patterns
	for _, text := range texts {
		text = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(text), "/**"), "/")
		first, rest, hasSlash := strings.Cut(text, "/")
		base := root
		switch {
		case first == "~" || first == "$HOME" || first == "${HOME}":
			base, text = home, rest
		case first == "":
			base, text = "/", rest
			if rest != "" && !startsOnDisk("/"+rest) {
				all = append(all, NewPatterns([]string{"./" + rest}, home, root, real)...)
			}
		case !hasSlash && text != "." && text != "..":
			base, text = "/", "**/"+text
		}
		all = append(all, anchor(base, text, real))
		// Brackets may also be meant as they stand, as in app/[id].
		if strings.Contains(text, "[") {
			all = append(all, anchor(base, strings.NewReplacer("[", `\[`, "]", `\]`).Replace(text), real))
		}
	}
	return all
}

// startsOnDisk reports whether a path exists or, for a glob, the folder below / that it starts with.
func startsOnDisk(pattern string) bool {
	dir, glob := doublestar.SplitPattern(pattern)
	if !strings.ContainsAny(glob, "*?[{") {
		dir = pattern
	}
	return dir != "/" && Exists(OS{}, dir)
}

func anchor(base, text string, real func(string) string) pattern {
	dir, glob := doublestar.SplitPattern(path.Clean(text))
	if glob == "." || glob == ".." {
		return pattern{base: real(path.Join(base, dir, glob))}
	}
	return pattern{real(path.Join(base, dir)), glob}
}

// Covers reports whether a real path, or a folder above it, matches a pattern.
func (all Patterns) Covers(name string) bool {
	return slices.ContainsFunc(all, func(p pattern) bool {
		if !Inside(name, p.base) {
			return false
		}
		return p.glob == "" || doublestar.MatchUnvalidated(p.glob+"/**", strings.TrimPrefix(name[len(p.base):], "/"))
	})
}

// LieBelow reports whether a path, which may be a glob, can name a folder that holds all that some pattern matches.
func (all Patterns) LieBelow(glob string) bool {
	return slices.ContainsFunc(all, func(p pattern) bool {
		return CanHold(glob, path.Join(p.base, strings.ReplaceAll(p.glob, `\`, "")))
	})
}

// Ignores says what some rules of a folder's .gitignore make of a path below it. The last rule that matches counts,
// and nothing in an ignored folder can be taken out again.
func Ignores(disk FS, rules []string, dir, name string) (ignored, matched bool) {
	if len(rules) == 0 {
		return false, false
	}
	info, err := disk.Lstat(name)
	isFolder := err == nil && info.IsDir()
	parts := strings.Split(name[len(dir)+1:], "/")
	for depth := 1; depth <= len(parts) && !ignored; depth++ {
		for _, rule := range rules {
			pattern, negated := strings.CutPrefix(rule, "!")
			pattern, onlyFolders := strings.CutSuffix(pattern, "/")
			if !strings.Contains(pattern, "/") {
				pattern = "**/" + pattern
			} else if strings.HasSuffix(pattern, "/**") {
				// For git, that leaves out the folder itself.
				pattern += "/*"
			}
			// Git takes a brace as it is.
			pattern = strings.ReplaceAll(pattern, "{", "[{]")
			fits, _ := doublestar.Match(strings.TrimPrefix(pattern, "/"), strings.Join(parts[:depth], "/"))
			if fits && (!onlyFolders || depth < len(parts) || isFolder) {
				ignored, matched = !negated, true
			}
		}
	}
	return ignored, matched
}
