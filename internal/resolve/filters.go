package resolve

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
)

// inputs returns what the named files hold, or with none the standard input.
func (c *call) inputs(names []string) string {
	if len(names) == 0 {
		return c.stdin
	}
	return c.Bounded(outputOfEach(names, c.readOperand))
}

// readOperand is Read for an operand, which may stand for the standard input.
func (c *call) readOperand(name string) string {
	if isStdin(name) {
		return c.stdin
	}
	return c.Read(name)
}

func (c *call) output(input string) string {
	return c.NewHole(holes.Hole{Label: "the output of " + c.name, Input: input, Taint: c.TaintOf(input)})
}

// extract is a part of the input: one value where that was a whole file, and fewer names where it was a listing.
func (c *call) extract(input string) string {
	part := holes.Hole{Label: "the output of " + c.name, Taint: c.TaintOf(input)}
	if h := c.Only(input); h != nil && h.Listing != nil {
		part.Listing, part.Harmless = h.Listing.Narrowed(), h.Harmless
	}
	if part.Form != holes.PackedFile {
		part.Form = holes.OneSecret
	}
	return c.NewHole(part)
}

// withheld is the output of a filter that lets no secret through.
func (c *call) withheld(input string) string { return c.Digest("the output of "+c.name, input) }

func concatenate(c *call) string { return c.inputs(c.Operands) }

func transform(c *call) string {
	input := c.inputs(c.Operands)
	if c.name == "diff" && c.Has("q", "brief") {
		return c.withheld(input)
	}
	return c.output(input)
}

// excerpt passes on some lines, perhaps in another order.
func excerpt(c *call) string {
	input := c.inputs(c.Operands)
	if n, err := strconv.Atoi(c.Value("bytes")); err == nil && n >= 0 && n <= maxHarmlessPrefix && !strings.HasPrefix(c.Value("bytes"), "+") {
		return c.withheld(input)
	}
	if h := c.Only(input); h != nil && h.Listing != nil {
		return c.extract(input)
	} else if h != nil && h.Processes != nil && (c.Has("1") || c.Value("lines") == "1") {
		return c.processList(nil)
	}
	return c.reordered(input)
}

func translate(c *call) string {
	switch {
	case c.name == "rev" && holes.Known(c.stdin):
		reversed := []rune(strings.TrimSuffix(c.stdin, "\n"))
		slices.Reverse(reversed)
		return c.Decoded(c.stdin, string(reversed))
	case c.name == "rev":
		return c.output(c.inputs(c.Operands))
	case c.Has("d") || strings.HasPrefix(c.Operand(0), `\`):
		return c.stdin
	case holes.Known(c.stdin):
		if text, ok := respelled(c.stdin, c.Operand(0), c.Operand(1)); ok && len(c.Options) == 0 {
			return text
		}
		return c.Decoded(c.stdin, "")
	}
	return c.output(c.stdin)
}

// respelled does the everyday jobs of tr, which hide nothing: a change of case, or of one character.
func respelled(text, from, to string) (string, bool) {
	isUpper := func(set string) bool { return set == "A-Z" || set == "[A-Z]" || set == "[:upper:]" }
	isLower := func(set string) bool { return set == "a-z" || set == "[a-z]" || set == "[:lower:]" }
	switch {
	case isUpper(from) && isLower(to):
		return strings.ToLower(text), true
	case isLower(from) && isUpper(to):
		return strings.ToUpper(text), true
	case len(from) == 1 && len(escapes(to)) == 1:
		return strings.ReplaceAll(text, from, escapes(to)), true
	}
	return "", false
}

func recode(c *call) string {
	input := c.inputs(append(slices.DeleteFunc(c.Values("input"), isStdin), c.Operands...))
	out := c.output(input)
	if c.Has("decode") {
		decode := base64.StdEncoding.DecodeString
		if c.name == "xxd" {
			decode = hex.DecodeString
		}
		text, _ := decode(strings.Join(strings.Fields(input), ""))
		out = c.Decoded(input, string(text))
	} else if holes.Known(input) {
		c.Only(out).Encoded = input
	}
	return c.outputTo(c.Value("output"), out)
}

func openssl(c *call) string {
	var out string
	switch c.Operand(0) {
	case "s_client":
		c.Send(c.Value("-connect"), c.stdin)
		return c.connection(c.Value("-connect"))
	case "base64", "enc":
		if out = c.output(c.inputs(c.Values("-in"))); c.Has("-d") {
			out = c.Decoded(out, "")
		}
	case "rsa", "ec", "pkey", "pkcs8":
		if !c.Has("-pubout", "-pubin") && (!c.Has("-noout") || c.Has("-text")) {
			out = c.output(c.inputs(c.Values("-in")))
		}
	default:
		return c.opaque()
	}
	return c.outputTo(c.Value("-out"), out)
}

// outputTo writes to the file that an option names. If that is none, the content is printed.
func (c *call) outputTo(name, content string) string {
	if isStdin(name) || name == "/dev/stdout" {
		return content
	}
	c.Write(name, content, effects.Overwrite)
	return ""
}

func cut(c *call) string {
	input := c.inputs(c.Operands)
	last, err := strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(c.Value("characters"), "1"), "-"))
	if c.Value("fields") == "1" && c.Value("delimiter") == "=" || err == nil && last <= maxHarmlessPrefix {
		return c.withheld(input)
	}
	return c.extract(input)
}

// program separates a filter's program from its files.
func (c *call) program(option string) (string, []string) {
	if c.Has(option, "file", "from-file") {
		return strings.Join(c.Values(option), "\n"), c.Operands
	}
	return c.Operand(0), c.From(1)
}

// namesOnlyOptions have a search print no line of a file.
var namesOnlyOptions = []string{"silent", "count", "count-matches", "files-with-matches", "files-without-match", "files"}

func grep(c *call) string {
	pattern, names := c.program("regexp")
	var input string
	if recursive := c.Has("recursive") || c.name == "rg" || c.name == "ag"; recursive && (len(names) > 0 || c.stdin == "") {
		for _, name := range orDefault(names, ".") {
			// A search of the whole home is for something else, unless it says so.
			if c.Absolute(name) != c.home || seeksSecrets(pattern) && !c.Has("include", "type") {
				input += c.ReadTree(name)
			}
			if !c.Has(namesOnlyOptions...) {
				input += c.searchEnvFiles(name, pattern)
			}
			for _, glob := range c.Values("include") {
				// The .env files of a folder that can be listed have just been searched.
				if !secrets.IsDotenv(glob) || c.remote || !c.place.Files.Exists(c.Absolute(name)+"/.") {
					input += c.readMatching(name, glob)
				}
			}
		}
	} else {
		input = c.inputs(names)
	}
	if c.Has(namesOnlyOptions...) || c.Has("only-matching") && namesOnly().MatchString(pattern) {
		return c.withheld(input)
	}
	searched := c.searchLines(input, func() lineFilter { return c.grepFilter(pattern) })
	input = searched.input
	switch form := c.TaintOf(input).Form; {
	case c.Has("invert-match") && form != holes.OneSecret:
		return c.withLines(c.output(input), searched.printed)
	case searched.showsSecret:
		return c.withLines(c.extract(input), searched.printed)
	case form == holes.Environment && !seeksSecrets(pattern) && !namesService(pattern), form == holes.WholeFile && seeksPlainSettings(pattern):
		return c.withheld(input)
	case holes.Known(input) && input != "":
		return input
	}
	return c.extract(input)
}

var (
	// namesOnly fits patterns that can match no further than a variable's name.
	namesOnly = phrase.Lazy(`^\^?(?:[\w()|]|\[\^=#?\][*+]|\[[A-Za-z0-9_-]+\][*+]?|\\[w|+][*+]?)+=?$`)
	// masks fits sed commands that replace all that follows a name.
	masks = phrase.Lazy(`s[/|#][^/|#]*(?:[=:]|\\?\}\\?\))[^/|#]{0,12}\.(?:\*|\\?\+)\$?[/|#][^&]*[/|#]`)
)

func sed(c *call) string {
	program, names := c.program("expression")
	if c.Has("in-place") {
		// BSD's sed takes the suffix as a word of its own.
		if program == "" && len(names) > 0 {
			program, names = names[0], names[1:]
		}
		for _, name := range names {
			c.Write(name, c.Transformed(program), effects.Amend)
		}
		return ""
	}
	input := c.searchLines(c.inputs(names), func() lineFilter { return c.sedFilter(program) }).input
	if !holes.Known(input) && c.TaintOf(input).Secret != "" && masks().MatchString(program) && !keepsValue(program) {
		return c.withheld(input)
	}
	edited := c.extract(input)
	c.Only(edited).Input = input
	return edited
}

// keepsValue spots a sed command that prints what follows the = rather than hiding it.
func keepsValue(program string) bool {
	return strings.Contains(program, `=\(.*`) || strings.Contains(program, `=(.*`) || strings.Contains(program, `=(.+`)
}

var awkSystem = phrase.Lazy(`\bsystem\(\s*"((?:[^"\\]|\\.)*)"\s*\)`)

func awk(c *call) string {
	program, names := c.program("file")
	input := c.searchLines(c.inputs(names), func() lineFilter { return c.awkFilter(program) }).input
	if strings.Contains(program, "system(") {
		for _, match := range awkSystem().FindAllStringSubmatch(program, -1) {
			c.Show(c.fork().Script(unescape(match[1], true), ""))
		}
	}
	printsValues := strings.Contains(strings.ReplaceAll(program, "length($2)", ""), "$2") || strings.Contains(program, "$0") ||
		strings.Contains(program, "$NF")
	if c.Value("F") == "=" && strings.Contains(program, "$1") && !printsValues {
		return c.withheld(input)
	}
	return c.extract(input)
}

// query is jq or yq.
func query(c *call) string {
	program, names := c.program("from-file")
	input := c.inputs(names)
	if c.Has("in-place") {
		c.Write(cmp.Or(names...), c.Transformed(program), effects.Amend)
		return ""
	}
	if last := strings.TrimSpace(program[strings.LastIndexByte(program, '|')+1:]); strings.HasPrefix(last, "keys") || last == "length" ||
		strings.HasPrefix(last, "has(") {
		return c.withheld(input)
	}
	if h := c.Only(input); h != nil && h.Manifest && selectsOnlyMetadata(program) {
		return c.withheld(input)
	}
	part := c.extract(input + strings.Join(c.Values("arg"), ""))
	c.Only(part).Program = c.Display(program)
	return part
}

func tee(c *call) string {
	for _, name := range c.Operands {
		c.Write(name, c.stdin, amendIf(c.Has("append")))
	}
	if c.name == "sponge" && len(c.Operands) > 0 {
		return ""
	}
	return c.stdin
}
