package mechanics

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
)

// selection is git's pathspecs as absolute patterns. They are matched here, and not by git,
// as they must also match files that the command has yet to write.
type selection struct{ included, excluded []string }

func (x *pendingIndex) selection(dir string, pathspecs []string) selection {
	var s selection
	for _, pathspec := range pathspecs {
		magic, pattern := splitMagic(pathspec)
		switch {
		case strings.Contains(magic, "/") || strings.Contains(magic, "top"):
			pattern = path.Join(x.root, pattern)
		case path.IsAbs(pattern):
			pattern = x.entryPath(pattern)
		default:
			pattern = path.Join(dir, pattern)
		}
		if strings.ContainsAny(magic, "!^") || strings.Contains(magic, "exclude") {
			s.excluded = append(s.excluded, pattern)
		} else {
			s.included = append(s.included, pattern)
		}
	}
	return s
}

// splitMagic cuts off the start of a pathspec such as ":!dist" or ":(exclude)dist".
func splitMagic(pathspec string) (magic, pattern string) {
	rest, ok := strings.CutPrefix(pathspec, ":")
	if !ok {
		return "", pathspec
	} else if strings.HasPrefix(rest, "(") {
		magic, pattern, _ = strings.Cut(rest, ")")
		return magic, pattern
	}
	pattern = strings.TrimLeft(rest, "/!^")
	return rest[:len(rest)-len(pattern)], strings.TrimPrefix(pattern, ":")
}

func (s selection) has(name string) bool {
	matches := func(pattern string) bool {
		if pathutil.Inside(name, pattern) || !pathutil.IsGlob(pattern) {
			return pathutil.Inside(name, pattern)
		}
		// The shell expands a bare *, and passes over hidden files.
		if dir, ok := strings.CutSuffix(pattern, "/*"); ok && strings.HasPrefix(name, dir+"/.") {
			return false
		}
		return effects.MatchesWord(pattern, name) || effects.MatchesWord(pattern+"/*", name)
	}
	return (len(s.included) == 0 || slices.ContainsFunc(s.included, matches)) && !slices.ContainsFunc(s.excluded, matches)
}

func (x *pendingIndex) addIgnoreRules(dir, text string) {
	for line := range strings.Lines(text) {
		if rule := strings.TrimSpace(line); rule != "" && rule[0] != '#' {
			x.ignoreRules[dir] = append(x.ignoreRules[dir], rule)
		}
	}
}

// isIgnored goes by the rules that the command writes. Those of the nearest folder count.
func (x *pendingIndex) isIgnored(name string) bool {
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		if ignored, matched := pathutil.Ignores(x.World, x.ignoreRules[dir], dir, name); matched {
			return ignored
		}
	}
	return false
}
