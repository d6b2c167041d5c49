package resolve

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/resolve/holes"
)

// splitter collects the fields that words expand to.
type splitter struct {
	fields  []string
	current []byte
	// open says that a field has begun, if only with empty quotes.
	open bool
	// whole turns splitting off, as in an assignment.
	whole bool
}

func (s *splitter) add(text string) { s.current, s.open = append(s.current, text...), true }

func (s *splitter) end() {
	if s.open {
		s.fields = append(s.fields, string(s.current))
	}
	s.current, s.open = s.current[:0], false
}

// addAll adds the values of an expansion, which are split at blanks unless it is quoted.
func (s *splitter) addAll(values []string, quoted bool) {
	if s.whole {
		s.add(strings.Join(values, " "))
		return
	}
	for i, value := range values {
		if i > 0 {
			s.end()
		}
		if quoted {
			s.add(value)
			continue
		}
		for at := range len(value) {
			if strings.IndexByte(" \t\n", value[at]) >= 0 {
				s.end()
			} else {
				s.add(value[at : at+1])
			}
		}
	}
}

// fields expands the words of a command. Globs are left for whoever needs the files.
func (sh *shell) fields(words []*syntax.Word) []string {
	s := splitter{fields: make([]string, 0, len(words))}
	for _, word := range words {
		variants := []*syntax.Word{word}
		if slices.ContainsFunc(word.Parts, hasBrace) {
			variants = sh.braces(word)
		}
		for _, variant := range variants {
			sh.parts(&s, variant.Parts, false)
			s.end()
		}
	}
	sh.Steps += len(s.fields) / 8
	return s.fields
}

// word expands a word that is not split.
func (sh *shell) word(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	s := splitter{whole: true}
	sh.parts(&s, word.Parts, false)
	return string(s.current)
}

func hasBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{")
}

func (sh *shell) braces(word *syntax.Word) []*syntax.Word {
	if text := sh.textOf(word); strings.Count(text, "{") > holes.MaxDepth {
		panic(holes.Limit("it is nested too deeply"))
	}
	split := *word
	if !syntax.SplitBraces(&split) {
		return []*syntax.Word{word}
	}
	// The numbers of a long range are all alike, so a hole stands for them.
	for i, part := range split.Parts {
		if brace, ok := part.(*syntax.BraceExp); ok && brace.Sequence && len(brace.Elems[0].Lit())+len(brace.Elems[1].Lit()) > 3 {
			split.Parts[i] = &syntax.Lit{Value: sh.NewHole(holes.Hole{Label: "N", Harmless: true})}
		}
	}
	var words []*syntax.Word
	for variant, err := range expand.BracesSeq(nil, &split) {
		if words = append(words, variant); err != nil || len(words) > holes.MaxVariants {
			panic(holes.Limit("one word stands for too many others"))
		}
	}
	return words
}

func (sh *shell) parts(s *splitter, parts []syntax.WordPart, quoted bool) {
	sh.Descend()
	for i, part := range parts {
		before := len(s.current)
		switch p := part.(type) {
		case *syntax.Lit:
			text := p.Value
			if i == 0 && !quoted && (len(parts) == 1 || strings.Contains(text, "/") || isBraceRest(parts[1])) {
				text = sh.Tilde(text)
			}
			if text != "" {
				s.add(unescape(text, quoted))
			}
		case *syntax.SglQuoted:
			if p.Dollar {
				s.add(escapes(p.Value))
			} else {
				s.add(p.Value)
			}
		case *syntax.DblQuoted:
			if len(p.Parts) == 0 {
				s.add("")
			}
			sh.parts(s, p.Parts, true)
		case *syntax.ParamExp:
			values := sh.parameter(p)
			if len(values) == 1 && !quoted && !s.whole && len(s.fields) > 0 {
				values = []string{sh.spreadLists(values[0])}
			}
			s.addAll(values, quoted)
		default:
			s.addAll([]string{sh.substitute(part)}, quoted)
		}
		sh.Charge(max(len(s.current)-before, 0), len(s.current))
	}
	sh.Depth--
}

// spreadLists turns each list that branches have built, as with files="$files x", into a choice of its words.
func (sh *shell) spreadLists(value string) string {
	hasSpace := func(text string) bool { return strings.Contains(text, " ") }
	isPadded := func(text string) bool { return strings.Trim(text, " ") != text }
	for _, c := range value {
		if h := sh.Lookup(c); h == nil || !slices.ContainsFunc(h.Choices, hasSpace) {
			continue
		}
		if lists := sh.Variants(string(c)); slices.ContainsFunc(lists, isPadded) {
			words := strings.Fields(strings.Join(lists, " "))
			value = sh.Bounded(strings.ReplaceAll(value, string(c), sh.Either(append(words, "")...)))
		}
	}
	return value
}

// isBraceRest is true of the literals that braces leave, as in {~,/}x.
func isBraceRest(part syntax.WordPart) bool {
	_, ok := part.(*syntax.Lit)
	return ok
}

func (sh *shell) substitute(part syntax.WordPart) string {
	switch p := part.(type) {
	case *syntax.CmdSubst:
		return sh.asValue(sh.subshell(p.Stmts, sh.input), sh.textOf(p))
	case *syntax.ProcSubst:
		name := "/dev/fd/" + strconv.Itoa(100+len(sh.files)+len(sh.sinks))
		if p.Op == syntax.CmdOut {
			sh.sinks[name] = p.Stmts
			sh.Show(sh.subshell(p.Stmts, ""))
		} else {
			sh.files[name] = sh.subshell(p.Stmts, "")
		}
		return name
	case *syntax.ArithmExp:
		if p.X != nil {
			sh.within(p.X, "")
		}
		return sh.NewHole(holes.Hole{Label: "N", Harmless: true})
	}
	// An extended glob is taken to match anything.
	return "*"
}

// asValue is a command's output in the place of a word. If it is unknown, a label that is not "" renames it.
func (sh *shell) asValue(output, label string) string {
	output = strings.TrimRight(output, "\n")
	if h := sh.Only(output); h != nil && h.Choices == nil {
		value := *h
		value.Label, value.Variable = cmp.Or(sh.Display(label), h.Label), true
		return sh.NewHole(value)
	}
	return output
}

// escapes reads backslash sequences such as \x72.
func escapes(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	if read, _, err := expand.Format(nil, text, nil); err == nil {
		return read
	}
	return text
}

func unescape(text string, quoted bool) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\\n", text[i+1]) >= 0) {
			if i++; text[i] == '\n' {
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// Tilde expands ~ at the start of a word, or after the = of one such as of=~/x.
func (sh *shell) Tilde(text string) string {
	if !strings.HasPrefix(text, "~") {
		if name, value, ok := strings.Cut(text, "=~"); ok && syntax.ValidName(name) {
			return name + "=" + sh.Tilde("~"+value)
		}
		return text
	}
	user, _, _ := strings.Cut(text[1:], "/")
	rest := text[1+len(user):]
	switch {
	case user == "":
		return sh.Variable("HOME")[0] + rest
	case user == "+":
		return sh.dir + rest
	case user == "-":
		return sh.Variable("OLDPWD")[0] + rest
	case user == path.Base(sh.home):
		return sh.home + rest
	case user == "root":
		return "/root" + rest
	case syntax.ValidName(user):
		return "/home/" + user + rest
	}
	return text
}
