package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

func startPowerShell(c *call) string {
	for i, word := range c.words {
		switch rest := c.words[i+1:]; {
		case abbreviates(word, "-command"):
			code := strings.Join(rest, " ")
			if code == "-" {
				code = c.stdin
			}
			c.ExecuteForeign(c.TaintOf(code).Source)
			return c.fork().powerShell(code)
		case abbreviates(word, "-encodedcommand"), strings.EqualFold(word, "-ec"):
			c.ExecuteForeign(holes.Decoded)
			return c.opaque()
		}
	}
	if len(c.Operands) == 0 {
		c.ExecuteForeign(c.TaintOf(c.stdin).Source)
		return c.fork().powerShell(c.stdin)
	}
	return c.opaque()
}

// powerShell follows PowerShell code in outline. Each statement is taken to run once, in every branch and block.
// The cmdlets that it knows are turned into the programs that do the same.
func (sh *shell) powerShell(code string) string {
	sh.Descend()
	sh.Steps += len(code) >> 6
	scanner := psScanner{code: textutil.Decode(code)}
	var out strings.Builder
	var statement []psToken
	for more := true; more; {
		var token psToken
		token, more = scanner.next()
		continues := len(statement) > 0 && statement[len(statement)-1].kind == psPipe
		if more && token.kind != psEnd {
			statement = append(statement, token)
		} else if len(statement) > 0 && (!more || !continues) {
			outer := sh.Origin
			sh.Origin.Text, _, _ = strings.Cut(scanner.code[statement[0].start:statement[len(statement)-1].end], "\n")
			out.WriteString(sh.psStatement(statement))
			sh.Origin = outer
			statement = nil
		}
	}
	sh.Depth--
	return sh.Bounded(out.String())
}

func (sh *shell) psStatement(tokens []psToken) string {
	var stream string
	variable, tokens := psAssignment(tokens)
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, func(token psToken) bool { return token.kind == psPipe })
		if end < 0 {
			end = len(tokens)
		}
		stream = sh.psCommand(tokens[:end], stream)
		tokens = tokens[min(end+1, len(tokens)):]
	}
	if variable == "" {
		return stream
	}
	sh.Set(psVariableKey(variable), strings.TrimSpace(stream))
	return ""
}

// psAssignment splits `$name = value`, with or without the spaces.
func psAssignment(tokens []psToken) (variable string, value []psToken) {
	first := tokens[0]
	if first.kind != psWord || !strings.HasPrefix(first.text, "$") {
		return "", tokens
	} else if name, rest, found := strings.Cut(first.text[1:], "="); found {
		first.text = rest
		return name, append([]psToken{first}, tokens[1:]...)
	} else if len(tokens) > 1 && tokens[1].kind == psWord && tokens[1].text == "=" {
		return first.text[1:], tokens[2:]
	}
	return "", tokens
}

// psVariableKey keeps PowerShell's variables, which ignore case, apart from the environment.
func psVariableKey(name string) string {
	if strings.HasPrefix(strings.ToLower(name), "env:") {
		return name[len("env:"):]
	}
	return "$" + strings.ToLower(name)
}

var psKeywords = textutil.Set(`if elseif else foreach for while do until switch try catch finally function param return`)

func (sh *shell) psCommand(tokens []psToken, stdin string) string {
	var words []string
	var printed, target string
	var how effects.WriteMode
	isValue := len(tokens) > 0 && tokens[0].kind != psWord
	for i, token := range tokens {
		sh.Step()
		value := sh.psValue(token, stdin)
		switch {
		case token.kind == psBlock:
			printed += value
		case token.kind == psRedirect, token.kind == psWord && token.text == "":
		case i > 0 && tokens[i-1].kind == psRedirect:
			target, how = value, amendIf(tokens[i-1].text == ">>")
		case token.kind == psWord && psDownloadMethod().MatchString(token.text):
			words = append(words, sh.download("an address"))
		case i > 0 && len(words) > 0 && tokens[i-1].end == token.start && tokens[i-1].text != "" && !psKeywords[strings.ToLower(words[0])]:
			words[len(words)-1] += value
		default:
			isValue = isValue || i == 0 && strings.HasPrefix(token.text, "$")
			words = append(words, value)
		}
	}
	if isValue {
		printed += strings.Join(words, "\n")
	} else if len(words) > 0 && !psKeywords[strings.ToLower(words[0])] {
		printed += sh.cmdlet(words, stdin)
	}
	if target == "" {
		return printed
	}
	sh.Write(target, printed, how)
	return ""
}

var (
	psDownloadMethod = phrase.Lazy(`(?i)\.(DownloadString|DownloadData|GetStringAsync)$`)
	psExpansion      = phrase.Lazy("`.|" + `\$\([^()]*\)|\$\{[^}]*\}|\$(?i:env:)?\w+(?i:\.FullName|\.Path)?`)
)

func (sh *shell) psValue(token psToken, stdin string) string {
	switch token.kind {
	case psGroup:
		return strings.TrimSpace(sh.powerShell(token.text))
	case psBlock:
		sh.Set("$_", strings.TrimSpace(stdin))
		return sh.powerShell(token.text)
	case psWord, psQuoted:
		return sh.Bounded(psExpansion().ReplaceAllStringFunc(token.text, sh.psExpand))
	default:
		return token.text
	}
}

func (sh *shell) psExpand(text string) string {
	if escaped, ok := strings.CutPrefix(text, "`"); ok {
		return escaped
	} else if code, ok := strings.CutPrefix(text, "$("); ok {
		return strings.TrimSpace(sh.powerShell(strings.TrimSuffix(code, ")")))
	}
	name, _, _ := strings.Cut(strings.Trim(text, "${}"), ".")
	key := psVariableKey(name)
	if values := sh.ValuesOf(key); values != nil {
		return sh.Bounded(strings.Join(values, " "))
	}
	switch key {
	case "$home", "HOME", "USERPROFILE":
		return sh.home
	case "$pwd", "PWD":
		return sh.dir
	case "TEMP", "TMP", "TMPDIR":
		return "/tmp"
	case "$null":
		return "/dev/null"
	case "$true", "$false":
		return key
	}
	return sh.NewHole(holes.Hole{Label: text, Variable: true, Unset: true})
}
