package tasks

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

// makeLine is a line with its continuations.
type makeLine struct {
	text   string
	number int
}

var makeLinesOf = scripts.ByContent(readMakeLines)

func readMakeLines(text string) []makeLine {
	var lines []makeLine
	start, end, number, first := 0, 0, 0, 1
	for line := range strings.Lines(text) {
		end += len(line)
		number++
		if strings.HasSuffix(line, "\\\n") && !strings.HasSuffix(line, "\\\\\n") && end < len(text) {
			continue
		}
		if whole := strings.TrimSuffix(text[start:end], "\n"); strings.TrimSpace(whole) != "" && whole[0] != '#' {
			lines = append(lines, makeLine{whole, first})
		}
		start, first = end, number+1
	}
	return lines
}

// makefile is what make knows after it has read its files.
type makefile struct {
	Shell
	*holes.Table
	variables map[string]makeVariable
	rules     map[string]*makeRule
	patterns  []*makeRule
	firstGoal string
	exported  []string
	// exportsAll is set by a bare export.
	exportsAll bool
	includes   int
	// at is the place of the text being expanded. It loses its trust when a value comes from a file that has none.
	at scripts.Code
}

type makeVariable struct {
	text string
	// expanded is set for a value that is not expanded again, and fixed for one that an assignment can't change.
	expanded, fixed bool
	untrusted       bool
}

type makeRule struct {
	target, stem  string
	prerequisites []string
	recipe        []scripts.Code
	// settings are the assignments that hold for this target.
	settings []scripts.Code
	trusted  bool
}

// makeReader is the state of reading one file.
type makeReader struct {
	*makefile
	// open are the rules that a recipe line belongs to.
	open     []*makeRule
	branches []makeBranch
}

// makeBranch is an open conditional. Where its test can't be decided, each branch is read.
type makeBranch struct{ skipped, decided bool }

func (m *makefile) read(source scripts.Code) {
	m.Descend()
	r := makeReader{makefile: m}
	for lines := makeLinesOf(source.Text); len(lines) > 0; lines = lines[1:] {
		m.Step()
		line := lines[0].text
		m.at = scripts.Code{File: source.File, FirstLine: source.FirstLine - 1 + lines[0].number, Trusted: source.Trusted}
		if line[0] == '\t' && r.open != nil {
			r.addRecipe(line[1:])
			continue
		}
		if heading, isDefine := cutDefine(line); isDefine {
			var body string
			body, lines = definition(lines)
			r.define(heading, body)
		} else {
			r.statement(line)
		}
	}
	m.Depth--
}

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if at := strings.IndexAny(text, " \t("); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

// cutDefine returns what follows the word define: a name, and perhaps an operator.
func cutDefine(line string) (heading string, isDefine bool) {
	word, rest := firstWord(line)
	if word == "export" || word == "override" {
		word, rest = firstWord(rest)
	}
	return rest, word == "define" && !strings.HasPrefix(rest, "=")
}

// definition returns the body of a define, and the lines from its endef on.
func definition(lines []makeLine) (string, []makeLine) {
	var body []string
	for depth := 1; len(lines) > 1; {
		lines = lines[1:]
		if word, _ := firstWord(lines[0].text); word == "define" {
			depth++
		} else if word == "endef" {
			depth--
		}
		if depth == 0 {
			break
		}
		body = append(body, lines[0].text)
	}
	return strings.Join(body, "\n"), lines
}

func (r *makeReader) define(heading, body string) {
	if name, operator, _, _ := cutAssignment(heading); !r.skipping() {
		r.assign(name, cmp.Or(operator, "="), body)
	}
}

func (r *makeReader) skipping() bool {
	return slices.ContainsFunc(r.branches, func(b makeBranch) bool { return b.skipped })
}

func (r *makeReader) addRecipe(text string) {
	if r.skipping() {
		return
	}
	line := r.at
	line.Text = text
	for _, rule := range r.open {
		r.Step()
		rule.recipe = append(rule.recipe, line)
	}
}

func withoutComment(line string) string {
	for at := range len(line) {
		if line[at] == '#' && (at == 0 || line[at-1] != '\\') && strings.Count(line[:at], "(") <= strings.Count(line[:at], ")") {
			return line[:at]
		}
	}
	return strings.ReplaceAll(line, `\#`, "#")
}

func (r *makeReader) statement(line string) {
	r.Steps += strings.Count(line, "#") * len(line) >> 10
	line = strings.TrimSpace(withoutComment(strings.ReplaceAll(line, "\\\n", " ")))
	word, rest := firstWord(line)
	if r.conditional(word, rest) || r.skipping() || line == "" {
		return
	}
	r.open = nil
	switch word {
	case "include", "-include", "sinclude":
		r.include(rest)
		return
	case "vpath":
		return
	case "export":
		names, _, _, _ := cutAssignment(rest)
		r.exported = append(r.exported, strings.Fields(names)...)
		r.exportsAll = r.exportsAll || rest == ""
		line = rest
	}
	if name, operator, value, ok := cutAssignment(line); ok {
		r.assign(name, operator, value)
	} else if colon := indexOutside(line, ":"); colon >= 0 {
		r.rule(line[:colon], strings.TrimPrefix(line[colon+1:], ":"))
	} else {
		r.expand(line)
	}
}

func (r *makeReader) conditional(word, rest string) bool {
	last := len(r.branches) - 1
	switch {
	case word == "ifeq" || word == "ifneq" || word == "ifdef" || word == "ifndef":
		if len(r.branches) > holes.MaxDepth {
			panic(holes.Limit("it is nested too deeply"))
		}
		branch := makeBranch{skipped: true}
		if !r.skipping() {
			branch = r.branchOf(word, rest)
		}
		r.branches = append(r.branches, branch)
	case word == "else" && last >= 0:
		branch := makeBranch{skipped: r.branches[last].decided, decided: true}
		if test, operands := firstWord(rest); test != "" && !branch.skipped {
			branch = r.branchOf(test, operands)
		}
		r.branches[last] = branch
	case word == "endif" && last >= 0:
		r.branches = r.branches[:last]
	default:
		return false
	}
	return true
}

func (r *makeReader) branchOf(test, operands string) makeBranch {
	var left, right string
	if strings.HasSuffix(test, "def") {
		left = r.value(r.expand(operands))
	} else if inner, ok := strings.CutPrefix(operands, "("); ok {
		pair := append(splitArguments(strings.TrimSuffix(inner, ")"), 2), "")
		left, right = r.expand(pair[0]), r.expand(pair[1])
	} else {
		left, right = firstWord(operands)
		left, right = r.expand(strings.Trim(left, `"'`)), r.expand(strings.Trim(right, `"'`))
	}
	left, right = r.settled(left), r.settled(right)
	if !holes.Known(left + right) {
		return makeBranch{}
	}
	holds := (left == right) == (test == "ifeq" || test == "ifndef")
	return makeBranch{skipped: !holds, decided: holds}
}

// cutAssignment splits NAME = value. For any other line, the name is the line.
func cutAssignment(line string) (name, operator, value string, ok bool) {
	at := indexOutside(line, "=")
	if at < 0 {
		return line, "", "", false
	}
	name = strings.TrimRight(line[:at], ":+?!")
	if indexOutside(name, ":") >= 0 {
		return line, "", "", false
	}
	return strings.TrimSpace(name), line[len(name) : at+1], strings.TrimSpace(line[at+1:]), true
}

func (m *makefile) assign(name, operator, text string) {
	name, overrides := strings.CutPrefix(name, "override ")
	name = strings.TrimSpace(m.expand(strings.TrimPrefix(name, "export ")))
	old, isSet := m.variables[name]
	if old.fixed && !overrides || operator == "?=" && (isSet || m.IsSet(name)) {
		return
	}
	v := makeVariable{text: text}
	switch {
	case operator == "!=":
		v.text, v.expanded = m.shellOutput(m.expand(text)), true
	case operator[0] == ':' || operator == "+=" && old.expanded:
		v.text, v.expanded = m.expand(text), true
	}
	v.untrusted = !m.at.Trusted
	if operator == "+=" && isSet {
		v.text, v.untrusted = m.Bounded(old.text+" "+v.text), v.untrusted || old.untrusted
	}
	m.variables[name] = v
}

func (r *makeReader) rule(targets, rest string) {
	setting := r.at
	var recipe string
	if _, _, _, ok := cutAssignment(rest); ok && indexOutside(rest[:indexOutside(rest, "=")], ";") < 0 {
		setting.Text, rest = rest, ""
	} else if at := indexOutside(rest, ";"); at >= 0 {
		rest, recipe = rest[:at], rest[at+1:]
	}
	pattern, needed, isStatic := strings.Cut(r.expand(rest), ":")
	if !isStatic {
		needed = pattern
	}
	r.open = []*makeRule{}
	for target := range strings.FieldsSeq(r.expand(targets)) {
		rule := r.ruleFor(target)
		prerequisites := needed
		if isStatic {
			rule.stem, _ = stemOf(strings.TrimSpace(pattern), target)
			prerequisites = r.ReplaceAll(needed, "%", rule.stem)
		}
		r.Steps += len(prerequisites) >> 4
		rule.prerequisites = append(rule.prerequisites, strings.Fields(strings.ReplaceAll(prerequisites, "|", " "))...)
		if setting.Text != "" {
			rule.settings = append(rule.settings, setting)
		} else if r.firstGoal == "" && target[0] != '.' && !strings.Contains(target, "%") {
			r.firstGoal = target
		}
		r.open = append(r.open, rule)
	}
	if recipe != "" {
		r.addRecipe(recipe)
	}
}

func (m *makefile) ruleFor(target string) *makeRule {
	m.Step()
	target = strings.TrimPrefix(target, "./")
	rule := m.rules[target]
	if rule == nil {
		rule = &makeRule{target: target, trusted: m.at.Trusted}
		if strings.Contains(target, "%") {
			m.patterns = append(m.patterns, rule)
		} else {
			m.rules[target] = rule
		}
	}
	return rule
}

func (m *makefile) include(names string) {
	for name := range strings.FieldsSeq(m.expand(names)) {
		for _, file := range m.Matching(name) {
			m.includeFile(m.Absolute(file))
		}
	}
}

func (m *makefile) includeFile(full string) {
	// The values in a .env file stay unknown, so that no message shows them.
	if m.IsCredential(full) {
		return
	}
	// A compiler writes thousands of these, and they only list headers.
	if strings.HasSuffix(full, ".d") || strings.Contains(full, "/.deps/") {
		if !textutil.Mentions(m.TextOfFile(full), "\n\t", "=", "$", ";") {
			return
		}
	}
	if m.includes++; m.includes > maxIncludes {
		panic(tooManyIncludes)
	}
	if e, ok := m.EntryAt(full); ok {
		list := m.variables["MAKEFILE_LIST"]
		list.text += " " + full
		m.variables["MAKEFILE_LIST"] = list
		m.read(e.Code(e.Text, 1))
	}
}
