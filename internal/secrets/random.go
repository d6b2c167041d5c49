package secrets

import (
	"strings"

	"guardrails/internal/text/textutil"
)

// passwordSymbols are in passwords, and seldom in names or paths.
const passwordSymbols = "!@#$%^&*+?~"

// nameParts are in the names that code gives to secrets.
var nameParts = strings.Fields(`key Key KEY secret Secret SECRET token Token TOKEN passw Passw PASSW`)

func isLower(c rune) bool  { return c >= 'a' && c <= 'z' }
func isUpper(c rune) bool  { return c >= 'A' && c <= 'Z' }
func isLetter(c rune) bool { return isLower(c) || isUpper(c) }
func isDigit(c rune) bool  { return c >= '0' && c <= '9' }

func isAlphanumeric(c rune) bool { return isLetter(c) || isDigit(c) }
func isNotInName(c rune) bool    { return !isAlphanumeric(c) && c != '_' && c != '.' && c != '-' }
func isBase64Digit(c rune) bool  { return isAlphanumeric(c) || strings.ContainsRune("+/-_", c) }
func isSymbol(c rune) bool       { return strings.ContainsRune(passwordSymbols, c) }

// isHex also takes a UUID.
func isHex(text string) bool {
	return strings.Trim(strings.Replace(text, "0x", "", 1), "0123456789abcdefABCDEF-") == ""
}

// classChanges counts the changes between small letters, capitals and digits.
func classChanges(text string) int {
	changes := 0
	for i := 1; i < len(text); i++ {
		a, b := rune(text[i-1]), rune(text[i])
		if isAlphanumeric(a) && isAlphanumeric(b) && (isLower(a) != isLower(b) || isDigit(a) != isDigit(b)) {
			changes++
		}
	}
	return changes
}

// countClasses says how many of small letters, capitals, digits and symbols a text has.
func countClasses(text string) int {
	count := 0
	for _, class := range []func(rune) bool{isLower, isUpper, isDigit, isSymbol} {
		if strings.ContainsFunc(text, class) {
			count++
		}
	}
	return count
}

// isRandomValue judges a value that nothing labels: it needs a long run in which letters, capitals and digits keep changing.
func isRandomValue(value string) bool {
	const minRunLength = 16
	if isPlaceholderValue(value) || strings.ContainsAny(value, " ,@") {
		return false
	}
	isHost := strings.Contains(value, ".") && value == strings.ToLower(value)
	for run := range strings.FieldsFuncSeq(value, func(c rune) bool { return !isAlphanumeric(c) && c != '+' }) {
		if !isHost && len(run) >= minRunLength && strings.ContainsFunc(run, isDigit) && classChanges(run)*10 >= len(run)*3 {
			return true
		}
	}
	return false
}

// isGenerated tells a value that a program made from a name or an expression in code, which are made of words.
func isGenerated(value string) bool {
	const minLength, minHexLength, minRunLength, maxNameLength, maxNumbers = 10, 16, 16, 40, 2
	if len(value) < minLength || !strings.ContainsFunc(value, isLetter) || isPlaceholderValue(value) || isMadeUp(value) {
		return false
	} else if isHex(value) {
		return len(value) >= minHexLength && countDistinct(value) >= minHexLength/2
	}
	var length, longestRun, inWords, words, numbers int
	for run := range strings.FieldsFuncSeq(value, func(c rune) bool { return !isAlphanumeric(c) }) {
		length, longestRun = length+len(run), max(longestRun, len(run))
		for run != "" {
			piece := firstPiece(run)
			if run = run[len(piece):]; isPronounceable(piece) {
				inWords, words = inWords+len(piece), words+1
			} else if isDigit(rune(piece[0])) && len(run) > 0 {
				numbers++
			}
		}
	}
	isName := len(value) < maxNameLength && textutil.Mentions(value, nameParts...)
	// Chance makes words too, but short ones.
	changes := classChanges(value)
	if longestRun >= minRunLength && (numbers > maxNumbers || changes*5 >= len(value)*3) {
		return true
	} else if isName && (!isRandomValue(value) || inWords*3 >= length) || (inWords-words)*2 >= length {
		return false
	}
	if strings.ContainsFunc(value, isSymbol) && countClasses(value) == 4 {
		changes += len(value) - length
	}
	isMixed := changes*3 >= len(value) && (strings.ContainsFunc(value, isDigit) || countClasses(value) > 2 || longestRun == len(value))
	return length >= minLength-2 && (longestRun >= minRunLength || isMixed)
}

// firstPiece returns the word, abbreviation or number that a run of letters and digits starts with.
func firstPiece(run string) string {
	rest := strings.TrimLeftFunc(run, isUpper)
	capitals := len(run) - len(rest)
	switch {
	case isDigit(rune(run[0])):
		rest = strings.TrimLeftFunc(run, isDigit)
	case capitals <= 1:
		rest = strings.TrimLeftFunc(rest, isLower)
	case rest != "" && isLower(rune(rest[0])):
		// The last capital starts the next word.
		return run[:capitals-1]
	}
	return run[:len(run)-len(rest)]
}

func isPronounceable(piece string) bool {
	const minLength, maxConsonants = 3, 4
	vowels, consonants, rare := 0, 0, 0
	for _, c := range piece {
		if strings.ContainsRune("jqxzJQXZ", c) {
			rare++
		}
		if strings.ContainsRune("aeiouyAEIOUY", c) {
			vowels, consonants = vowels+1, 0
		} else if consonants++; consonants > maxConsonants {
			return false
		}
	}
	return len(piece) >= minLength && vowels*6 >= len(piece) && rare*4 <= len(piece)
}
