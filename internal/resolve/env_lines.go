package resolve

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

func parseEnvLines(text string) []holes.EnvLine {
	var lines []holes.EnvLine
	for line := range strings.Lines(text) {
		lines = append(lines, holes.EnvLine{Text: strings.TrimSuffix(line, "\n")})
	}
	isSetting := make([]bool, len(lines))
	for _, variable := range secrets.ParseDotenv(text) {
		secret := isSecretSetting(variable.Name, variable.Value)
		for i := variable.Line - 1; i < min(variable.EndLine, len(lines)); i++ {
			lines[i].Secret, isSetting[i] = secret, !variable.Commented
		}
		if variable.Line <= len(lines) {
			first := &lines[variable.Line-1]
			first.ValueAt = strings.Index(first.Text, variable.Name) + len(variable.Name) + 1
		}
	}
	// An old key often stays in a comment.
	for i := range lines {
		remark := lines[i].Text
		// A lone carriage return ends a setting, but not a line of grep's.
		lines[i].Secret = lines[i].Secret || strings.Contains(strings.TrimRight(remark, "\r"), "\r")
		if isSetting[i] {
			_, remark, _ = strings.Cut(remark, " #")
		}
		if slices.ContainsFunc(strings.Fields(strings.TrimLeft(remark, "#")), func(word string) bool { return secrets.IsSecret("NOTE", word) }) {
			lines[i].Secret = true
		}
	}
	return lines
}

var noValues = textutil.Set(`true false yes no on off none null 0 1`)

// isSecretSetting also counts a password that is too short or too plain to be looked for by its value.
func isSecretSetting(name, value string) bool {
	isPublic := strings.HasPrefix(name, "VITE_") || strings.HasPrefix(name, "REACT_APP_")
	return secrets.IsSecret(name, value) || secretName(strings.ToUpper(name)) && !isPublic && value != "" && !noValues[strings.ToLower(value)]
}

func hasSecretLine(lines []holes.EnvLine) bool {
	return slices.ContainsFunc(lines, func(line holes.EnvLine) bool { return line.Secret })
}

// linesOf returns the lines that a hole stands for, or nil unless they are those of .env files that can be read.
func (sh *shell) linesOf(h *holes.Hole) []holes.EnvLine {
	if h.Lines != nil || h.Form != holes.WholeFile || h.File == "" || h.Remote {
		return h.Lines
	}
	var lines []holes.EnvLine
	for _, name := range sh.filesAt(h.File) {
		_, rewritten := sh.files[name]
		text := sh.TextOfFile(name)
		if rewritten || !secrets.IsDotenv(name) || sh.hasDone(fetchesSettings) {
			return nil
		}
		// A file with no setting in it is in some other format.
		if !strings.Contains(text, "=") && secrets.IsCredentialFile(name, sh.home) {
			return nil
		}
		sh.Charge(len(text)<<4, 0)
		parsed := parseEnvLines(text)
		for i := range parsed {
			parsed[i].Secret = parsed[i].Secret && secrets.IsCredentialFile(name, sh.home)
		}
		lines = append(lines, parsed...)
	}
	return lines
}

// lineFilter is what a search does to lines.
type lineFilter struct {
	// prints says whether a line, which counts from 1, is printed in whole or in part. It is nil if that can't be told.
	prints lineTest
	// before and after are how many lines are printed around such a one.
	before, after int
	// positional says that it goes by the place of a line, and verbatim that it prints the lines as they are.
	positional, verbatim bool
}

type lineTest func(number int, line holes.EnvLine) bool

func (f lineFilter) pick(lines []holes.EnvLine) []holes.EnvLine {
	var printed []holes.EnvLine
	next := 0
	for i, line := range lines {
		if f.prints(i+1, line) {
			end := min(i+f.after+1, len(lines))
			printed = append(printed, lines[max(next, i-f.before):end]...)
			next = end
		}
	}
	return printed
}

// searchedLines is the outcome of a search in .env files.
type searchedLines struct {
	// input has no secret left of the files whose printed lines hold none.
	input string
	// showsSecret says that a file could be read, and that a secret of it may be printed.
	showsSecret bool
	// printed is the whole output, if that is known to be lines of one file.
	printed []holes.EnvLine
}

// searchLines applies a filter to the .env files in some input. The filter is only built if there is one.
func (c *call) searchLines(input string, build func() lineFilter) searchedLines {
	unknowns := c.HolesIn(input)
	lines := map[*holes.Hole][]holes.EnvLine{}
	for _, h := range unknowns {
		if h.Secret != "" && lines[h] == nil {
			if found := c.linesOf(h); found != nil {
				lines[h] = found
			}
		}
	}
	if len(lines) == 0 && !slices.ContainsFunc(unknowns, c.isAbsentEnvFile) {
		return searchedLines{input: input}
	}
	filter, isAlone := build(), c.Only(input) != nil
	var result searchedLines
	result.input = c.Fill(input, func(h *holes.Hole) string {
		printed, isRead := lines[h]
		isPlaceKnown := !h.Reordered && (isAlone || input != c.stdin && isGrep(c.name))
		if isRead && filter.prints != nil && (!filter.positional || isPlaceKnown) {
			printed = filter.pick(printed)
			if isAlone && filter.verbatim {
				result.printed = printed
			}
		}
		if isRead && !hasSecretLine(printed) || !isRead && c.isAbsentEnvFile(h) {
			return c.NewHole(holes.Hole{Label: h.Label})
		}
		result.showsSecret = result.showsSecret || isRead
		return c.NewHole(*h)
	})
	return result
}

// isAbsentEnvFile reports whether a hole stands for a .env file that the project doesn't have, and that nothing may have made by now.
func (sh *shell) isAbsentEnvFile(h *holes.Hole) bool {
	if h.Form != holes.WholeFile || h.Remote || !secrets.IsDotenv(h.File) || !pathutil.Inside(h.File, sh.place.Root) {
		return false
	}
	seesDisk := sh.place.Files.Exists(sh.place.Root + "/.")
	return seesDisk && !strings.Contains(h.File, "**") && len(sh.place.Files.Glob(h.File)) == 0 && !sh.hasDone(func(e effects.Effect) bool {
		run, isRun := e.What.(effects.Run)
		return isRun && !run.Is(effects.ReadsOnly) || e.ChangesPath()
	})
}

// fetchesSettings spots a run such as `vercel env pull`, after which a .env file is not as it was.
func fetchesSettings(e effects.Effect) bool {
	run, isRun := e.What.(effects.Run)
	return isRun && run.Program != "git" && run.Program != "docker" && run.Fits("... pull|decrypt|inject|env:pull")
}

// withLines notes which lines an output consists of, for the next search in a pipe.
func (sh *shell) withLines(output string, lines []holes.EnvLine) string {
	if h := sh.Only(output); h != nil {
		h.Lines = lines
	}
	return output
}

// reordered is some input after its lines may have changed places.
func (sh *shell) reordered(input string) string {
	if sh.TaintOf(input).Secret == "" {
		return input
	}
	return sh.Fill(input, func(h *holes.Hole) string {
		moved := *h
		moved.Reordered = true
		return sh.NewHole(moved)
	})
}

// searchDepth is how many folders deep a recursive search is followed, which reaches apps/api/.env.
// A deeper file is left to masking, which learns its values when the output names it.
const searchDepth = 2

// searchEnvFiles returns what the .env files below a folder hold, if a recursive search would print a secret of theirs.
func (c *call) searchEnvFiles(dir, pattern string) string {
	full := c.Absolute(dir)
	if c.remote || !holes.Known(full) || c.skipsIgnoredFiles() {
		return ""
	}
	var content string
	filter := c.grepFilter(pattern)
	names := c.place.Files.Dotenvs(full, searchDepth)
	if c.Has("no-filename") {
		deeper, _ := c.place.Files.Credentials(full)
		names = append(names, slices.DeleteFunc(deeper, func(name string) bool { return !secrets.IsDotenv(name) })...)
	}
	for _, name := range names {
		if !c.searchesFile(strings.TrimPrefix(name, full+"/")) {
			continue
		}
		lines := parseEnvLines(c.TextOfFile(name))
		if filter.prints != nil && hasSecretLine(filter.pick(lines)) ||
			filter.prints == nil && holes.Known(pattern) && seeksSecrets(pattern) && hasSecretLine(lines) {
			content += c.readPath(name)
		}
	}
	return content
}

// skipsIgnoredFiles reports whether a recursive search passes over every .env file, as one is hidden and git ignores it.
func (c *call) skipsIgnoredFiles() bool {
	namesFiles := slices.ContainsFunc(c.Values("include"), func(glob string) bool { return !strings.HasPrefix(glob, "!") })
	if c.name != "rg" && c.name != "ag" || namesFiles {
		return false
	}
	searchesAll := len(c.Values("unrestricted")) > 1 || c.Has("hidden") && c.Has("no-ignore", "no-ignore-vcs", "unrestricted")
	return c.Has("type") || !searchesAll
}

// searchesFile reports whether a recursive search's globs let it look into a file.
func (c *call) searchesFile(relative string) bool {
	var included, excluded []string
	for _, glob := range c.Values("include") {
		if negated, ok := strings.CutPrefix(glob, "!"); ok {
			excluded = append(excluded, negated)
		} else {
			included = append(included, path.Base(glob))
		}
	}
	if matchesPart(slices.Concat(excluded, c.Values("exclude", "exclude-dir")), relative) {
		return false
	}
	// A search tool's glob may have braces.
	fits := func(glob string) bool { return doublestar.MatchUnvalidated(glob, path.Base(relative)) }
	return len(included) == 0 || matchesPart(included, path.Base(relative)) || slices.ContainsFunc(included, fits)
}
