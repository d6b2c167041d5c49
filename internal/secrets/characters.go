package secrets

import "strings"

func isLower(c rune) bool  { return c >= 'a' && c <= 'z' }
func isLetter(c rune) bool { return isLower(c) || c >= 'A' && c <= 'Z' }
func isDigit(c rune) bool  { return c >= '0' && c <= '9' }

func isAlphanumeric(c rune) bool { return isLetter(c) || isDigit(c) }
func isNotInName(c rune) bool    { return !isAlphanumeric(c) && !strings.ContainsRune("_.-", c) }
func isBase64Digit(c rune) bool  { return isAlphanumeric(c) || strings.ContainsRune("+/-_", c) }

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
