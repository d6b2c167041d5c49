package resolve

import (
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/text/textutil"
)

// everydayNames are programs and builtins whose names projects also give to unrelated scripts.
// A script that is named after a tool, such as ./terraform, is not among them: it mostly wraps that tool.
var everydayNames = textutil.Set(`env printenv set export install link unlink truncate shred pass security at batch watch script
	mail host fetch shutdown reboot halt poweroff init kill killall service passwd`)

// isNamesake reports whether a word names a script that can be read, and that only shares its name with a program.
func (sh *shell) isNamesake(word, program string) bool {
	if !everydayNames[program] || !strings.Contains(word, "/") || sh.remote {
		return false
	}
	full := sh.Absolute(word)
	return holes.Known(full) && sh.place.Files.Script(full).Text != ""
}
