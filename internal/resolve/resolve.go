// Package resolve works out what a tool call would do, without running any of it.
//
// A command is parsed, then walked the way a shell would run it. Values, pipes and files are
// strings in which each unknown part is a "hole" (package holes) that remembers where it came from.
// What is known of each program is in package programs. Those that need code have a handler (handlers.go).
package resolve

import (
	"cmp"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/mcp"
	"guardrails/internal/resolve/scripts"
)

const (
	// MaxSize bounds a command, and each script that is read.
	MaxSize = holes.MaxSize
	// MaxContents bounds a file of data, such as a dump.
	MaxContents = 16 << 20
)

// Files is what the resolver may ask about this machine.
type Files interface {
	// Real follows the symlinks in as much of an absolute path as exists.
	Real(path string) string
	Exists(path string) bool
	Glob(pattern string) []string
	// Text returns what a file holds, or "" if it is missing or over MaxSize.
	Text(path string) string
	// Contents is Text for a file that may be gzipped, or up to MaxContents. An error says what kept it from being read to its end.
	Contents(path string) (string, error)
	// CutShort reports whether time ran out, so that Glob may have missed files.
	CutShort() bool
	// Script returns a file that is about to be run, if it is one to look into.
	Script(path string) Script
	// Credentials lists the credential files below a folder, and reports whether it searched all of it.
	Credentials(dir string) (files []string, complete bool)
	// Dotenvs lists just the .env files, down to some depth of folders. It is quick, as every recursive search asks.
	Dotenvs(dir string, depth int) []string
	// CopyOf names the credential that an earlier call has put into a file, if any.
	CopyOf(path string) effects.Credential
}

// Script is a file of code.
type Script = scripts.Script

// Place is where a call is made.
type Place struct {
	Home, Dir string
	// Root is the top of the project's work tree.
	Root  string
	Files Files
	// Copies, if set, are kept in the folder State.
	Copies Copies
	State  string
}

// Call returns the effects of each of a call's operations, in order.
func Call(call *event.Call, place Place) []effects.Effect {
	sh := newShell(place)
	if call.Action() == event.External {
		sh.Emit(effects.Invoke{Tool: call.Tool})
		sh.guard(func() { mcp.Resolve(mcpShell{sh}, call) })
	}
	for _, operation := range call.Operations {
		sh.guard(func() { sh.in(sh.Tilde(holes.Plain(operation.Dir))).operation(call, &operation) })
	}
	if place.Files.CutShort() {
		sh.found = append(sh.found, effects.Effect{What: effects.Unchecked{Limit: "the files that it names were not listed in time"}})
	}
	return sh.found
}

// Command returns the effects of a shell command.
func Command(command string, place Place) []effects.Effect {
	return Call(event.NewCall("", event.Operation{Action: event.Shell, Command: command}), place)
}

func (sh *shell) operation(call *event.Call, op *event.Operation) {
	name := sh.Tilde(holes.Plain(op.Path))
	switch op.Action {
	case event.Shell:
		command := holes.Plain(holes.Checked(op.Command))
		if op.PowerShell {
			sh.Show(sh.powerShell(command))
		} else {
			sh.Show(sh.Script(command, ""))
		}
	case event.Read:
		sh.Show(sh.Read(name))
	case event.Search:
		if op.ShowsContent {
			sh.Search(holes.Plain(op.Pattern), cmp.Or(name, "."), searchOptions(call, op.Globs))
		}
	case event.Fetch:
		sh.fetchTool(holes.Plain(op.Target))
	case event.Upload:
		data := holes.Plain(op.Text)
		if name != "" {
			data += sh.ReadTree(name)
		}
		sh.Send("", data)
	case event.Write:
		sh.EmitAt(name, effects.Write{Content: op.Text, Exact: true})
	case event.Edit:
		sh.Edit(name, op)
	case event.Delete:
		sh.EmitAt(name, effects.Delete{})
	case event.Move:
		sh.move(name, sh.Tilde(holes.Plain(op.To)))
	case event.RemoveWorktree:
		sh.removeWorktree(effects.Ignored)
	case event.DiscardWorktree:
		sh.removeWorktree(allWork)
	default:
	}
}

// Search is a tool that shows the matching lines of files, as ripgrep does.
func (sh *shell) Search(pattern, name string, options []string) {
	sh.Show(sh.Exec(append([]string{"rg", "-e", pattern, name}, options...), ""))
}

// searchOptions turns the arguments of a search tool into ripgrep's.
func searchOptions(call *event.Call, globs []string) []string {
	var options []string
	for _, glob := range globs {
		options = append(options, "--glob", holes.Plain(glob))
	}
	// Other agents' tools ignore case unless they are told otherwise.
	if call.Tool != "Grep" {
		options = append(options, "-i")
	}
	if call.Arguments == nil {
		return options
	}
	for _, argument := range call.Arguments() {
		switch name := argument.Name; {
		case name == "-A", name == "-B", name == "-C":
			options = append(options, name, holes.Plain(argument.Value))
		case name == "context", name == "before", name == "after":
			options = append(options, "-C", holes.Plain(argument.Value))
		case name == "-i" && argument.Value == "true":
			options = append(options, "-i")
		case name == "multiline" && argument.Value == "true":
			options = append(options, "--multiline")
		}
	}
	return options
}

func (sh *shell) Edit(name string, op *event.Operation) {
	sh.EmitAt(name, effects.Write{How: effects.Edit, Content: op.Written(), Edits: op.Edits})
}

// NoFiles is a machine whose files are not looked at.
type NoFiles struct{}

// Real returns the path as it is.
func (NoFiles) Real(path string) string { return path }

// Exists is true, but nothing is known to be a folder.
func (NoFiles) Exists(path string) bool { return !strings.HasSuffix(path, "/.") }

// Glob matches nothing.
func (NoFiles) Glob(string) []string { return nil }

// Text is always empty.
func (NoFiles) Text(string) string { return "" }

// Contents is always empty.
func (NoFiles) Contents(string) (string, error) { return "", nil }

// CutShort is false.
func (NoFiles) CutShort() bool { return false }

// Script finds none.
func (NoFiles) Script(string) Script { return Script{} }

// Credentials finds none.
func (NoFiles) Credentials(string) ([]string, bool) { return nil, true }

// Dotenvs finds none.
func (NoFiles) Dotenvs(string, int) []string { return nil }

// CopyOf knows of none.
func (NoFiles) CopyOf(string) effects.Credential { return effects.Credential{} }
