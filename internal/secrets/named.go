package secrets

import (
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

// This file finds a random value under a telling name, in any notation: NAME=value, JSON, YAML, XML, a header, a table or a repr.

const (
	maxNameLength = 64
	// maxGapLength bounds the quotes, separators and padding between a name and its value.
	maxGapLength = 120
	// maxNamedLength bounds a value. One over maxRereadLength is not searched for further names, which keeps the time linear.
	maxNamedLength, maxRereadLength = 8 << 10, 512
)

var (
	// nameStems are in each telling name. The search starts from them.
	nameStems = strings.Fields(`pass pwd _pw secret token key cred auth bearer cookie _pat pepper`)
	// gapWords may stand between a name and its value: a scheme, a type, or the second half of a name and value pair.
	gapWords = textutil.Set(`bearer basic token bot apikey is value b u str string secretstr sensitive true type`)
	// hashPrefixes start the digest of a password or a file, or another value that may be public.
	hashPrefixes = strings.Fields(`$2a$ $2b$ $2y$ $argon2 $1$ $5$ $6$ $y$ $apr1$ $pbkdf2 $scrypt pbkdf2 argon2$ bcrypt scrypt:
		md5 sha1 sha256 sha384 sha512 SHA256: SCRAM- {SSHA} h1: ENC[ ssh- phc_ urn:`)
)

// namedAt returns the secrets that follow the name in which a stem lies, and where the search goes on.
func namedAt(text string, stem int) (matches []Match, end int) {
	start, end := stem, stem
	for start > 0 && stem-start < maxNameLength && !isNotInName(rune(text[start-1])) {
		start--
	}
	for end < len(text) && end-stem < maxNameLength && !isNotInName(rune(text[end])) {
		end++
	}
	gap := readGap(text[end:min(end+maxGapLength, len(text))])
	if gap.length == 0 || strings.HasSuffix(text[:start], MarkerPrefix) {
		return nil, end
	}
	name, from := text[start:end], end+gap.length
	rest := text[from:min(from+maxNamedLength, len(text))]
	if gap.separated && hasSuffixFold(name, "cookie", "cookies") {
		if matches, length := cookiesIn(rest, from); len(matches) > 0 || length > maxRereadLength {
			return matches, from + length
		}
	}
	// Only a setting may have brackets in a value with no quotes. Elsewhere that is code.
	isSetting := text[end:from] == "=" && !strings.ContainsFunc(name, isLower)
	value, length := valueAt(rest, gap.quoted, isSetting)
	if first, _, _ := strings.Cut(value, "|"); text[from-1] == '|' || textutil.Mentions(first, nameParts...) {
		// This is a row of cells, or a union of types.
		value = first
	}
	if isGenerated(value) && isOpaque(value) {
		// In prose, such as a commit's subject, a hash may follow any word.
		isProse := !gap.separated && gap.length == 1 && !strings.ContainsAny(name, "-_") && !strings.EqualFold(name, "bearer")
		name = strings.Trim(fullName(text, start, end), "-.")
		if (!isProse || !isHex(value)) && isTellingName(name, value) {
			return []Match{{Kind: name, Start: from, End: from + len(value)}}, from + len(value)
		}
	}
	if length > maxRereadLength {
		return nil, from + length
	}
	return nil, end
}

// fullName adds the word before a name such as "API key", and leaves out the letter of an escape such as \n.
func fullName(text string, start, end int) string {
	if start > 0 && text[start-1] == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
		start++
	}
	before := strings.Fields(text[max(start-maxNameLength, 0):start])
	if len(before) == 0 || text[start-1] != ' ' {
		return text[start:end]
	}
	word := strings.TrimLeft(before[len(before)-1], `"'(*`)
	if upper := strings.ToUpper(word); keyKinds[upper] || plainTokens[upper] {
		return word + "-" + text[start:end]
	}
	return text[start:end]
}

func hasSuffixFold(text string, ends ...string) bool {
	return slices.ContainsFunc(ends, func(end string) bool { return strings.EqualFold(text[max(len(text)-len(end), 0):], end) })
}

// gap is what stands between a name and its value.
type gap struct {
	length int
	// separated says that it has more than spaces, and quoted that a quote opens the value.
	separated, quoted bool
}

// readGap has no length if no value follows.
func readGap(text string) gap {
	var g gap
	// A comma or a line break may end the entry. It goes on in ("name", "value"), and in name: N, value: V.
	var needsValueWord, isQuotedName bool
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"', c == '\'', c == '`':
			isQuotedName = isQuotedName || i <= 1
			g.quoted = true
		case c == '\x1b':
			i += terminalCode(text[i+1:])
		case c == '\\' && strings.HasPrefix(text[i:], `\n`):
			needsValueWord = true
			i++
		case c == ' ', c == '\t', c == '\\', c == '\r', c == ']':
		case c == '[' && g.separated, c == '(' && g.separated:
		case c == '{' && g.separated:
			needsValueWord = true
		case c == '=', c == ':', c == '>', c == '|':
			g.separated, g.quoted = true, false
		case c == ',', c == '\n':
			needsValueWord = needsValueWord || c == '\n' && !opensBlock(text[:i]) || c == ',' && (!isQuotedName || g.separated)
			g.quoted = false
		case strings.HasPrefix(text[i:], "│"):
			g.separated = true
			i += len("│") - 1
		default:
			rest := strings.TrimLeftFunc(text[i:], isLetter)
			word := strings.ToLower(text[i : len(text)-len(rest)])
			if i == 0 || rest == "" || !gapWords[word] || !strings.ContainsAny(rest[:1], " :=,(\"'\\") {
				if !needsValueWord {
					g.length = i
				}
				return g
			}
			needsValueWord = needsValueWord && word != "value"
			g.separated = g.separated || word != "is"
			i += len(word) - 1
		}
		i++
	}
	return gap{}
}

// opensBlock reports whether a line ends so that its value is on the next one, as after a formatter or in YAML.
func opensBlock(line string) bool {
	return hasSuffixFold(strings.TrimRight(line, "\r"), " =", ": [", ": |", ": >")
}

// valueAt returns the value that a text starts with, and how many bytes it has read.
func valueAt(text string, isQuoted, isSetting bool) (value string, length int) {
	for ; length < len(text); length++ {
		c := text[length]
		if c <= ' ' || c > '~' || c == '"' || c == '\'' || c == '`' || c == '\\' {
			break
		} else if isQuoted {
			continue
		}
		if (c == '&' || c == ';' || c == ',') && startsSetting(text[length+1:]) || strings.HasPrefix(text[length:], "</") {
			break
		} else if !isSetting && (c == '(' || c == '[' || c == '{' || c == '<') {
			return "", length
		}
	}
	if isQuoted {
		return text[:length], length
	}
	return strings.TrimRight(text[:length], ".,;:)]}>|"), length
}

// startsSetting spots the next name=value of a query, a connection string or a list.
func startsSetting(text string) bool {
	end := strings.IndexFunc(text, isNotInName)
	return end > 0 && (text[end] == '=' || text[end] == ':')
}

// isOpaque is false for a value that only points to a secret, or is its digest.
func isOpaque(value string) bool {
	return !isPath(value) && !isID(value) && !strings.Contains(value, "://") && !textutil.StartsWithAny(value, hashPrefixes...)
}

// cookiesIn finds the random values in a line of name=value pairs, which starts at from. It also returns the line's length.
func cookiesIn(line string, from int) (matches []Match, length int) {
	if end := strings.IndexAny(line, "\n\"'\\"); end >= 0 {
		line = line[:end]
	}
	for pair := range strings.SplitSeq(line, ";") {
		name, rest, _ := strings.Cut(pair, "=")
		value, _ := valueAt(rest, false, false)
		if !strings.ContainsFunc(strings.TrimSpace(name), isNotInName) && isGenerated(value) {
			start := from + len(name) + len("=")
			matches = append(matches, Match{Kind: "cookie", Start: start, End: start + len(value)})
		}
		from += len(pair) + len(";")
	}
	return matches, len(line)
}
