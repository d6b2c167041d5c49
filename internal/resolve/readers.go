package resolve

import (
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/code"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/mcp"
	"guardrails/internal/resolve/tasks"
)

// The readers of other languages each see the shell through an interface. Most of its methods are the shell's exported ones.
type (
	mcpShell  struct{ *shell }
	taskShell struct{ *shell }
	codeShell struct{ *shell }
)

func (sh *shell) Holes() *holes.Table     { return &sh.Table }
func (sh *shell) Found() []effects.Effect { return sh.found }
func (sh *shell) Dir() string             { return sh.dir }
func (sh *shell) Home() string            { return sh.home }

func (sh mcpShell) In(dir string) mcp.Shell        { return mcpShell{sh.in(dir)} }
func (sh mcpShell) Elsewhere(dir string) mcp.Shell { return mcpShell{sh.elsewhere(dir)} }
func (sh mcpShell) HasFolder(name string) bool {
	return sh.place.Files.Exists(sh.Absolute(name) + "/.")
}

func (sh taskShell) In(dir string) tasks.Shell     { return taskShell{sh.in(dir)} }
func (sh taskShell) IsCredential(full string) bool { return sh.credentialAt(full, true) != "" }
func (sh taskShell) LeaveTest()                    { sh.inTest = false }

func (sh taskShell) EnterTask(name string, trusted bool) (leave func()) {
	outer := sh.inTest
	sh.inTest = outer || trusted && isTestName(name)
	return func() { sh.inTest = outer }
}

func (sh taskShell) Matching(pattern string) []string {
	sh.Steps += holes.StepsPerFile
	full := sh.Absolute(sh.Tilde(pattern))
	switch {
	case !holes.Known(full):
		return []string{pattern}
	case pathutil.IsGlob(pattern):
		var names []string
		for _, name := range sh.place.Files.Glob(full) {
			names = append(names, holes.Plain(strings.TrimPrefix(name, sh.dir+"/")))
		}
		return names
	case sh.written(full) || sh.place.Files.Exists(full):
		return []string{sh.Tilde(pattern)}
	}
	return nil
}

func (sh codeShell) In(dir string) code.Shell { return codeShell{sh.in(dir)} }
func (sh codeShell) ChangeDir(dir string)     { sh.dir = sh.in(dir).dir }

func (sh codeShell) Fetch(url, login, body string) string {
	fields, body := sh.splitLogin(url, body)
	user, host, rest := effects.SplitAddress(url)
	sh.Authenticate(url, user+login+fields)
	// Code hands its key to an API in too many ways to tell from a leak, so only files of secrets count.
	for _, data := range []string{host + rest, body} {
		sh.transmit(url, data, effects.Transmit{})
		sh.leakFiles(url, data)
	}
	return sh.download(url)
}
