package resolve

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// maxPatternLength bounds the patterns and programs that are run against a file's lines.
const maxPatternLength = 4 << 10

// goPattern rewrites a POSIX pattern, basic or extended, in Go's syntax.
func goPattern(pattern, dialect string) string {
	const operators = `|(){}+?`
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		char := pattern[i : i+1]
		switch {
		case char == "[":
			class := posixClass().FindString(pattern[i:])
			out.WriteString("[" + strings.ReplaceAll(strings.TrimPrefix(class, "["), `\`, `\\`))
			i += max(len(class)-1, 0)
		case char == `\` && i+1 < len(pattern):
			i++
			if char = pattern[i : i+1]; char == "<" || char == ">" {
				out.WriteString(`\b`)
			} else if dialect == basicSyntax && strings.Contains(operators, char) {
				out.WriteString(char)
			} else {
				out.WriteString(`\` + char)
			}
		case dialect == basicSyntax && strings.Contains(operators, char):
			out.WriteString(`\` + char)
		default:
			out.WriteString(char)
		}
	}
	return out.String()
}

// The dialects of patterns, named as grep's options are.
const (
	basicSyntax    = "basic-regexp"
	extendedSyntax = "extended-regexp"
	fixedSyntax    = "fixed-strings"
	perlSyntax     = "perl-regexp"
)

var posixClass = phrase.Lazy(`^\[\^?\]?(?:\[:\w+:\]|[^\]])*\]`)

// compilePatterns returns nil for patterns that are not known, or that Go can't run. The frame has a %s for them.
func compilePatterns(patterns, dialect, frame string) *regexp.Regexp {
	if !holes.Known(patterns) || len(patterns) > maxPatternLength {
		return nil
	}
	alternatives := strings.Split(patterns, "\n")
	for i, pattern := range alternatives {
		if dialect == fixedSyntax {
			alternatives[i] = regexp.QuoteMeta(pattern)
		} else if dialect != perlSyntax {
			alternatives[i] = goPattern(pattern, dialect)
		}
	}
	compiled, err := regexp.Compile(strings.Replace(frame, "%s", "(?:"+strings.Join(alternatives, "|")+")", 1))
	if err != nil {
		return nil
	}
	compiled.Longest()
	return compiled
}

func isGrep(name string) bool { return name != "sed" && !strings.HasSuffix(name, "awk") }

var (
	// selectingOptions choose lines or files, and decoratingOptions change how a line is printed. Any other is not understood.
	selectingOptions = textutil.Set(`regexp basic-regexp extended-regexp fixed-strings perl-regexp ignore-case smart-case case-sensitive
		word-regexp line-regexp invert-match s no-messages a text I no-filename N no-line-number line-buffered binary-files`)
	decoratingOptions = textutil.Set(`n line-number H with-filename b color colour only-matching after-context before-context context
		max-count recursive include exclude exclude-dir type type-not hidden no-ignore no-ignore-vcs unrestricted no-heading heading
		max-columns max-depth sort`)
)

func (c *call) grepDialect() string {
	for _, dialect := range []string{fixedSyntax, perlSyntax, extendedSyntax} {
		if c.Has(dialect) {
			return dialect
		}
	}
	switch c.name {
	case "fgrep":
		return fixedSyntax
	case "egrep":
		return extendedSyntax
	case "rg", "ag", "ack":
		return perlSyntax
	}
	return basicSyntax
}

func (c *call) grepPattern(pattern string) *regexp.Regexp {
	frame := "%s"
	if c.Has("line-regexp") {
		frame = "^%s$"
	} else if c.Has("word-regexp") {
		frame = `(?:^|\W)%s(?:\W|$)`
	}
	if c.Has("ignore-case") || (c.Has("smart-case") || c.name == "ag") && pattern == strings.ToLower(pattern) {
		frame = "(?i)" + frame
	}
	return compilePatterns(pattern, c.grepDialect(), frame)
}

// grepContext is how many lines are printed around a match.
func (c *call) grepContext(side string) (lines int, ok bool) {
	for _, value := range c.Values(side, "context") {
		count, err := strconv.Atoi(value)
		if err != nil {
			return 0, false
		}
		lines = max(lines, min(count, MaxSize))
	}
	return lines, true
}

func (c *call) grepFilter(pattern string) lineFilter {
	compiled := c.grepPattern(pattern)
	before, knowsBefore := c.grepContext("before-context")
	after, knowsAfter := c.grepContext("after-context")
	isStrange := slices.ContainsFunc(c.Options, func(o programs.Option) bool {
		return !selectingOptions[o.Name] && !decoratingOptions[o.Name]
	})
	if compiled == nil || isStrange || !knowsBefore || !knowsAfter {
		return lineFilter{}
	}
	inverts, printsPart := c.Has("invert-match"), c.Has("only-matching") && before+after == 0
	prints := func(_ int, line holes.EnvLine) bool {
		c.Charge(len(line.Text)*len(pattern), 0)
		return compiled.MatchString(line.Text) != inverts && (!printsPart || reachesValue(compiled, line))
	}
	verbatim := !slices.ContainsFunc(c.Options, func(o programs.Option) bool { return decoratingOptions[o.Name] })
	return lineFilter{prints: prints, before: before, after: after, positional: before+after > 0, verbatim: verbatim}
}

func reachesValue(pattern *regexp.Regexp, line holes.EnvLine) bool {
	return slices.ContainsFunc(pattern.FindAllStringIndex(line.Text, -1), func(match []int) bool { return match[1] > line.ValueAt })
}

// sedCommand fits the first command of a program: /pattern/p, /pattern/d, s/pattern/text/p, 3p or 3,5p.
var sedCommand = phrase.Lazy(`^\s*(?:/` + sedPattern + `/(I?)\s*([pd])|s/` + sedPattern + `/(?:[^/\\]|\\.)*/g?p|` +
	`(\d+)(?:,(\d+))?([pd]))\s*(?:[;\n]|$)`)

const sedPattern = `((?:[^/\\]|\\.)+)`

// sedFilter reads a program that only prints lines, under -n, or that only deletes them.
func (c *call) sedFilter(program string) lineFilter {
	dialect, verb := basicSyntax, "d"
	if c.Has("E", "r", "regexp-extended") {
		dialect = extendedSyntax
	}
	if c.Has("quiet") {
		verb = "p"
	}
	var filter lineFilter
	var conditions []lineTest
	for rest := program; len(conditions) == 0 || strings.TrimSpace(rest) != ""; {
		match := sedCommand().FindStringSubmatch(rest)
		if match == nil || len(program) > maxPatternLength || c.Has("file", "z", "null-data") {
			return lineFilter{}
		}
		rest = rest[len(match[0]):]
		// After a substitution, the next command would see another line.
		if substitutes := match[4] != ""; substitutes && (verb != "p" || rest != "") || !substitutes && match[3]+match[7] != verb {
			return lineFilter{}
		}
		if first, err := strconv.Atoi(match[5]); err == nil {
			last, _ := strconv.Atoi(match[6])
			filter.positional = true
			conditions = append(conditions, func(number int, _ holes.EnvLine) bool { return number >= first && number <= max(first, last) })
			continue
		}
		pattern := compilePatterns(match[1]+match[4], dialect, strings.ReplaceAll(match[2], "I", "(?i)")+"%s")
		if pattern == nil || match[5] != "" {
			return lineFilter{}
		}
		conditions = append(conditions, func(_ int, line holes.EnvLine) bool { return pattern.MatchString(line.Text) })
	}
	filter.prints = func(number int, line holes.EnvLine) bool {
		return slices.ContainsFunc(conditions, func(applies lineTest) bool { return applies(number, line) }) == (verb == "p")
	}
	return filter
}

// awkRule fits a program of one rule, /pattern/, $1 ~ /pattern/ or $1 == "name", which does nothing but print.
var awkRule = phrase.Lazy(`^\s*(?:(\$1\s*~\s*)?/((?:[^/\\]|\\.)+)/|\$1\s*==\s*"(\w+)")\s*(?:\{\s*print[^{};]*(?:;\s*exit)?;?\s*\})?\s*$`)

func (c *call) awkFilter(program string) lineFilter {
	match := awkRule().FindStringSubmatch(program)
	if match == nil || c.Has("file", "v") || strings.Contains(program, "getline") {
		return lineFilter{}
	}
	pattern := compilePatterns(match[2]+match[3], extendedSyntax, "%s")
	testsField := match[1] != "" || match[3] != ""
	if pattern == nil || testsField && c.Value("F") != "=" {
		return lineFilter{}
	}
	prints := func(_ int, line holes.EnvLine) bool {
		text := line.Text
		if testsField {
			text, _, _ = strings.Cut(text, "=")
		}
		return pattern.MatchString(text) && (match[3] == "" || text == match[3])
	}
	return lineFilter{prints: prints}
}
