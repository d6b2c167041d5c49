package secrets

import (
	"strings"

	"guardrails/internal/text/textutil"
)

// This file finds the passwords that people type into a sentence, and the random words in any text.

const (
	// reach is how many words may stand between a password and the word that gives it away.
	reach = 8
	// usualWordLength has a space in it.
	usualWordLength = 6
	// punctuation surrounds a word in a sentence or a command.
	punctuation = "\"'`“”‘’()[]{}<>,.;:\\"
)

var (
	joinsWords    = [256]bool{'=': true, ':': true, ',': true, ';': true, '|': true, '"': true, '\'': true}
	passwordWords = textutil.Set(`password passwords passwd passphrase passcode pw pwd passwort contraseña senha creds credentials`)
	loginWords    = textutil.Set(`login log logs logged sign signin signed auth authenticate connect
		pass account user username token key secret`)
	// leadIns stand just before a secret, near one of the loginWords.
	leadIns = textutil.Set(`/ with using pass key token secret is`)
	// topics follow "password" where it is the subject, as in "log in with password reset".
	topics = textutil.Set(`reset resets recovery field fields input hash hashes hashing auth authentication login logins manager managers
		protection validation confirmation strength policy rules change changes support prompt entry grant provided above below instead
		again alone empty wrong correct incorrect invalid missing required`)
	clauseStarts = textutil.Set(`and then to on at for in if but so please when while as from or via it`)
)

// word is a part of a text, without the punctuation around it.
type word struct {
	text, lower string
	start       int
	// endsClause says that punctuation, or the end of the text, follows.
	endsClause bool
}

// splitWords also splits at the signs that join a name to its value, as in admin:word and NAME=word.
func splitWords(text string) []word {
	words := make([]word, 0, len(text)/usualWordLength)
	for i := 0; i < len(text); i++ {
		start := i
		for i < len(text) && text[i] > ' ' && !joinsWords[text[i]] {
			i++
		}
		rest := strings.TrimLeftFunc(text[start:i], isPunctuation)
		if bare := strings.TrimRightFunc(rest, isPunctuation); bare != "" {
			words = append(words, word{bare, strings.ToLower(bare), i - len(rest), bare != rest || i == len(text) || text[i] != ' '})
		}
	}
	return words
}

func isPunctuation(c rune) bool { return !isAlphanumeric(c) && strings.ContainsRune(punctuation, c) }

// findInProse returns the words that may be secret. A needless mask costs little in the excerpts that this is for.
func findInProse(text string) []Match {
	words := splitWords(text)
	nearPassword, nearLogin := make([]bool, len(words)), make([]bool, len(words))
	for i, w := range words {
		isPasswordWord := passwordWords[w.lower[strings.LastIndexByte(w.lower, '/')+1:]]
		if !isPasswordWord && !loginWords[w.lower] {
			continue
		}
		for n := max(i-reach, 0); n < min(i+reach+1, len(words)); n++ {
			nearLogin[n], nearPassword[n] = true, nearPassword[n] || isPasswordWord
		}
	}
	var matches []Match
	for i, w := range words {
		var secret string
		if isRandomWord(w.text) || nearPassword[i] && isNamedPassword(words, i) {
			secret = w.text
		} else if nearLogin[i] {
			secret = passwordIn(w.text, nearPassword[i] || i > 0 && leadIns[words[i-1].lower])
		}
		if end := w.start + len(w.text); secret != "" && !isInMarker(text, w.start, end) {
			matches = append(matches, Match{Kind: kindUnknown, Start: end - len(secret), End: end})
		}
	}
	return matches
}

// passwordIn returns a word, or the end of user/word, if it looks like a password. Where none is expected it must look more so.
func passwordIn(text string, isExpected bool) string {
	if user, password, isPair := strings.Cut(text, "/"); isPair && user != "" {
		text = password
	}
	// Names such as OAuth2 are short.
	isStrong := countClasses(text) > 2 && len(text) > minValueLength+1
	if looksLikePassword(text) && (isStrong || isExpected) {
		return text
	}
	return ""
}

// isInMarker reports whether a word is a part of a marker, which may have been split from its brackets.
func isInMarker(text string, start, end int) bool {
	return strings.Contains(text[max(start-len(MarkerPrefix), 0):min(end+1, len(text))], MarkerPrefix)
}

// isRandomWord leaves out hashes, paths and the names of files.
func isRandomWord(text string) bool {
	const minLength, minPlainLength, minBase64Length = 12, 16, 32
	isPath := strings.Contains(text, "/") && (len(text) < minBase64Length || strings.ContainsAny(text, "-_~$") || text[0] == '/')
	return len(text) >= minLength && !isPath && !strings.Contains(text, ".") && !isHex(text) && isGenerated(text) &&
		(isRandomValue(text) || (countClasses(text) > 2 || len(text) >= minPlainLength) && !strings.ContainsAny(text, "-_/*?$^%"))
}

// isNamedPassword spots even a plain word in "with password X" and "X as the password".
func isNamedPassword(words []word, i int) bool {
	const minLength = 4
	at := func(offset int) string {
		if i+offset < 0 || i+offset >= len(words) {
			return ""
		}
		return words[i+offset].lower
	}
	if len(at(0)) < minLength || topics[at(0)] || at(0)[0] == '$' {
		return false
	}
	before := at(-2)
	if before == "the" {
		before = at(-3)
	}
	isAfter := passwordWords[at(-1)] && !strings.HasSuffix(at(-1), "s") && (words[i].endsClause || clauseStarts[at(1)]) &&
		(before == "with" || before == "using" || before == "use" || before == "and" || textutil.IsNumber(at(0)))
	return isAfter || at(1) == "as" && (at(2) == "password" || at(3) == "password")
}

// looksLikePassword is for a word that stands where a password may. It has digits or symbols among its letters.
func looksLikePassword(text string) bool {
	const shortHashLength, hashLength = 12, 40
	hasDigitOrSymbol := strings.ContainsFunc(strings.TrimRight(text, "?!"), func(c rune) bool { return isDigit(c) || isSymbol(c) })
	if len(text) < minValueLength || !hasDigitOrSymbol || !strings.ContainsFunc(text, isLetter) || strings.ContainsAny(text[:1], "-^%$@") {
		return false
	}
	isAddress := strings.Contains(text, ".") && !strings.ContainsAny(text, "!#%^") || strings.Contains(text, "/")
	isCommit := isHex(text) && (len(text) <= shortHashLength || len(text) == hashLength) || textutil.Mentions(text, "HEAD", "..")
	return !isAddress && !isCommit && !isPlaceholderValue(text) && !isReadable(text)
}
