package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/phrase"
)

// The tokens of each language are its strings, comments, words and single signs.
var (
	appleScriptToken = phrase.Lazy(`(?s)"(?:[^"\\]|\\.)*"|\(\*.*?\*\)|(?:--|#)[^\n]*|¬\s*|\w+|\S|\n`)
	automationToken  = phrase.Lazy(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|/\*.*?\*/|//[^\n]*|\w+|\S|\n`)
)

var (
	// shellPhrases come before shell code: in scripts, in Terminal and in iTerm.
	shellPhrases = [][]string{{"do", "shell", "script"}, {"do", "script"}, {"write", "text"}, {"doshellscript"}, {"doscript"}}
	// powerPhrases end the login session, when they are told to one of powerApps.
	powerPhrases = [][]string{
		{"shut", "down"}, {"restart"}, {"log", "out"}, {"shutdown", "("}, {"logout", "("}, {"aevtrsdn"}, {"aevtrrst"}, {"aevtrlgo"},
	}
	trashPhrases = [][]string{{"empty", "trash"}, {"empty", "the", "trash"}}
	powerApps    = "system events|finder|loginwindow"
)

// appleScript is the tokens of a script that are still to be read, and the text that its variables hold.
type appleScript struct {
	*call
	rest  []string
	texts map[string]string
}

// osascript follows the shell code that an AppleScript, or JavaScript for Automation, spells out.
func osascript(c *call) string {
	program := strings.Join(c.Values("e"), "\n")
	if !c.Has("e") && isStdin(c.Operand(0)) {
		program = c.stdin
	} else if !c.Has("e") {
		program = c.files[c.Absolute(c.Operand(0))]
	}
	if h := c.Only(program); h != nil {
		c.ExecuteForeign(h.Source)
		program = h.Text
	}
	lexer := appleScriptToken
	if strings.EqualFold(c.Value("l"), "JavaScript") {
		lexer = automationToken
	}
	continuesLine := func(token string) bool { return strings.HasPrefix(token, "¬") }
	tokens := slices.DeleteFunc(lexer().FindAllString(c.Bounded(program), -1), continuesLine)
	s := appleScript{call: c, rest: tokens, texts: map[string]string{}}
	return s.run() + c.opaque()
}

func (s *appleScript) run() string {
	var out string
	tellsSystem := false
	for len(s.rest) > 0 {
		s.Step()
		switch {
		case slices.ContainsFunc(shellPhrases, s.take):
			out += s.fork().Script(s.text(), "")
		case tellsSystem && slices.ContainsFunc(powerPhrases, s.take):
			s.Exec([]string{"shutdown"}, "")
		case tellsSystem && slices.ContainsFunc(trashPhrases, s.take):
			s.Destroy(effects.Data, "empties the Trash")
		case len(s.rest) > 2 && (strings.EqualFold(s.rest[0], "set") && strings.EqualFold(s.rest[2], "to") || s.rest[2] == "="):
			name := strings.ToLower(s.rest[1])
			s.rest = s.rest[3:]
			s.texts[name] = s.text()
		default:
			tellsSystem = tellsSystem || effects.MatchesWord(powerApps, strings.ToLower(strings.Trim(s.rest[0], `"'`)))
			s.rest = s.rest[1:]
		}
	}
	return out
}

// take reads past a phrase if it comes next.
func (s *appleScript) take(phrase []string) bool {
	if len(s.rest) < len(phrase) || !slices.EqualFunc(s.rest[:len(phrase)], phrase, strings.EqualFold) {
		return false
	}
	s.rest = s.rest[len(phrase):]
	return true
}

// text reads strings and variables that are joined by & or +. It stops at the first part that is neither.
func (s *appleScript) text() string {
	var text string
	for len(s.rest) > 0 {
		if s.take([]string{"("}) {
			continue
		}
		quoted := s.take([]string{"quoted", "form", "of"})
		part, ok := s.part()
		if !ok {
			return text + s.NewHole(holes.Hole{Label: "…", Harmless: true})
		} else if quoted {
			part = scripts.Quote(part)
		}
		text = s.Bounded(text + part)
		if !s.take([]string{"&"}) && !s.take([]string{"+"}) {
			break
		}
	}
	return text
}

func (s *appleScript) part() (string, bool) {
	if len(s.rest) == 0 {
		return "", false
	}
	token := s.rest[0]
	part, ok := s.texts[strings.ToLower(token)]
	if len(token) > 1 && strings.ContainsAny(token[:1], "\"'`") {
		part, ok = stringEscapes.Replace(token[1:len(token)-1]), true
	}
	if ok {
		s.rest = s.rest[1:]
	}
	return part, ok
}

var stringEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t")
