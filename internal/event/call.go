package event

import (
	"cmp"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// Action is what a tool does, whatever the agent calls it.
type Action int

// The actions that detectors tell apart.
const (
	Other Action = iota
	Shell
	Read
	// Search looks into files, and List only at their names.
	Search
	List
	Write
	Edit
	// Fetch brings in text from the web, and External from an MCP server.
	Fetch
	External
	// Delegate starts a subagent.
	Delegate
	// Plan puts a plan before the person.
	Plan
	// Wait looks at something that runs in the background.
	Wait
	// Delete and Move are operations of a patch.
	Delete
	Move
	// RemoveWorktree removes the worktree that the agent is in, if it is clean. DiscardWorktree removes it with all its work.
	RemoveWorktree
	DiscardWorktree
	// Upload sends a file or a text to the agent's own service.
	Upload
)

// Operation is one step of a call. A patch has one for each file; most calls have just one.
type Operation struct {
	Action Action
	// Dir is the folder that it runs in, if that is not the event's. It may be relative to the event's.
	Dir     string
	Command string
	// PowerShell says that the Command is written for it, not for a POSIX shell.
	PowerShell bool
	// Path is the file or folder that a file tool works on, and To is where a Move puts it.
	Path, To string
	// Pattern is what a Search or List looks for, and Globs the files that a Search is limited to.
	Pattern string
	Globs   []string
	// ShowsContent says that a Search prints the lines that it finds.
	ShowsContent bool
	// Target is the URL or query of a Fetch.
	Target string
	// Text is what a Write writes or an Upload sends, a subagent's prompt, or a plan.
	Text  string
	Edits []effects.Replacement
}

// Argument is one value in a tool's input, at any depth.
type Argument struct {
	// Name is the dotted path of its keys, without array indexes, such as "files.path".
	// Value is a string's text, or else the JSON of a number or a boolean.
	Name, Value string
}

// MaxArguments bounds what Call.Arguments returns. A list of this length may have been cut short.
const MaxArguments = 100_000

// Written is all the new text of a Write or an Edit.
func (o *Operation) Written() string {
	if len(o.Edits) == 0 {
		return o.Text
	}
	var text strings.Builder
	text.WriteString(o.Text)
	for _, edit := range o.Edits {
		text.WriteString(edit.New + "\n")
	}
	return text.String()
}

// Call is one use of a tool.
type Call struct {
	ID, Tool string
	// Operations are all that the call does.
	Operations []Operation

	// Background marks a command whose result comes later. Task is the agent's id for it, once it has started.
	Background bool
	Task       string
	// Input identifies the arguments, leaving out those that don't change what the call does.
	Input [32]byte
	// Arguments flattens the tool's input each time that it is called, so most calls never pay for it. It may be nil.
	Arguments func() []Argument

	// Outcome and Output are set once the call has ended.
	Outcome Outcome
	Output  string
	// Ran says that the call is known to have been started.
	Ran bool
	// Created says that a Write made a new file.
	Created bool
	// Unchanged says that the tool gave no output because it is the same as last time.
	Unchanged bool
	// Replaceable says that the model has not yet seen the output, so a finding may rewrite it.
	Replaceable bool
	// Approved names the rule that the person let this call past.
	Approved string
	// Effects are what the call does. The engine resolves them before it runs, and keeps them for its end.
	Effects []effects.Effect
}

// NewCall returns a call of a tool that does some operations.
func NewCall(tool string, operations ...Operation) *Call {
	return &Call{Tool: tool, Operations: operations}
}

// Add appends operations to the call.
func (c *Call) Add(operations ...Operation) {
	c.Operations = append(c.Operations, operations...)
}

// First returns the first operation, which is the only one of all calls but patches. It is never nil.
func (c *Call) First() *Operation {
	if len(c.Operations) == 0 {
		return &Operation{}
	}
	return &c.Operations[0]
}

// Action is that of the first operation.
func (c *Call) Action() Action { return c.First().Action }

// Outcome is how a call ended. Sessions store these numbers.
type Outcome int32

// The outcomes.
const (
	NotEnded Outcome = iota
	Succeeded
	Failed
	// MissingPath is a call that named a path which does not exist.
	MissingPath
	// MissingText is an edit of text that is not in the file.
	MissingText
	// FoundNothing is a search with no match.
	FoundNothing
	// NotRun is a call that was refused, interrupted or cancelled.
	NotRun
)

// IsFailure reports whether the call ran and went wrong.
func (o Outcome) IsFailure() bool { return o == Failed || o == MissingPath || o == MissingText }

// Name is the tool's, fit to show or store.
func (c *Call) Name() string { return secrets.MaskKnown(c.Tool) }

// Summary is the argument that says most about the call, fit to show or store. Paths are from root.
func (c *Call) Summary(root string, limit int) string {
	if c.Action() == External && c.Arguments != nil {
		return c.argumentsInShort(limit)
	}
	first := c.First()
	argument := cmp.Or(first.Command, first.Target, first.Pattern, pathutil.Relative(first.Path, root, ""), first.Text)
	return effects.Excerpt(c.Effects, argument, limit)
}

// argumentsInShort keeps each name with its value, as a name can mark a secret.
func (c *Call) argumentsInShort(limit int) string {
	const most = 8
	arguments := c.Arguments()
	arguments = arguments[:min(len(arguments), most)]
	var pairs []string
	for _, argument := range arguments {
		pairs = append(pairs, effects.Excerpt(c.Effects, argument.Name+"="+argument.Value, max(limit/len(arguments), limit/3)))
	}
	return textutil.Line(strings.Join(pairs, " "), limit)
}
