// Package mcp works out what a call to an MCP server does. No schema is at hand, so it goes by the names of the tool and its arguments.
package mcp

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

// Shell records the effects of a call. The shell walker implements it.
type Shell interface {
	// In is a child shell in a folder, or with "" in this one. Elsewhere is one on another machine.
	In(dir string) Shell
	Elsewhere(dir string) Shell
	Tilde(name string) string
	HasFolder(name string) bool
	Step()

	// Exec, Script, Read and ReadTree return output, which Show puts before the model.
	Exec(words []string, stdin string) string
	Script(text, stdin string) string
	Read(name string) string
	ReadTree(name string) string
	Show(output string)
	Search(pattern, name string, options []string)
	RunSQL(statements string)

	Request(url string)
	Authenticate(url, data string)
	Send(url, data string)
	SendBody(url, body string)

	Emit(what effects.What)
	EmitAt(name string, what effects.What)
	EmitOn(name string, extent effects.Target, what effects.What)
	Edit(name string, op *event.Operation)
	Destroy(asset effects.Asset, harm string)
	// Found are the call's effects so far.
	Found() []effects.Effect
}

// call is a call to an MCP server.
type call struct {
	Shell
	// name is the tool's own name, and context adds the server's name and the actions.
	name, context nameWords
	// actions are what the arguments of a tool with several uses choose, as in action=delete.
	actions []nameWords
	// verb is that of the first action that has one, or else that of the name.
	verb      string
	arguments []argument
}

// argument is one value of a call. Its key is the last part of its name and top the first, in lower case and without separators.
type argument struct {
	key, top, value string
	nested          bool
}

// nameWords are the words of a name, in lower case.
type nameWords []string

func wordsOfName(name string) nameWords { return programs.SplitName(name) }

// first returns the first word that is in a set, or "".
func (p nameWords) first(set map[string]bool) string {
	for _, word := range p {
		if set[word] {
			return word
		}
	}
	return ""
}

func (p nameWords) has(set map[string]bool) bool { return p.first(set) != "" }

func (p nameWords) hasWord(words ...string) bool {
	return slices.ContainsFunc(p, func(word string) bool { return slices.Contains(words, word) })
}

var (
	// inspectingVerbs start the name of a tool that runs nothing of what it is given.
	inspectingVerbs = textutil.Set(`get list describe search find lookup show count check validate verify lint format parse explain
		analyze analyse preview estimate suggest recommend generate translate convert ask help is can`)
	// storingVerbs start the name of a tool that keeps or passes on what it is given.
	storingVerbs = textutil.Set(`create add update set save store remember record log register post comment reply draft restore cancel
		undo enable disable`)
	runningVerbs = textutil.Set(`run exec execute eval evaluate query apply start spawn interact`)
	verbSets     = []map[string]bool{inspectingVerbs, storingVerbs, runningVerbs, deletingVerbs, fileVerbs}
)

// verbAt is the position of the word that says what is done, or -1.
func (p nameWords) verbAt() int {
	at := slices.IndexFunc(p, isVerb)
	// Many verbs are nouns too, so in a name such as log_bucket_delete the last word decides.
	if last := len(p) - 1; at >= 0 && deletingVerbs[p[last]] && nounLikeVerbs[p[at]] {
		return last
	}
	return at
}

var nounLikeVerbs = textutil.Set(`log store record search post comment query run`)

func isVerb(word string) bool {
	return slices.ContainsFunc(verbSets, func(set map[string]bool) bool { return set[word] })
}

func (p nameWords) verb() string {
	if at := p.verbAt(); at >= 0 {
		return p[at]
	}
	return ""
}

// Resolve records what a call does, as far as its names tell.
func Resolve(sh Shell, given *event.Call) {
	t := newCall(sh, given)
	t.deleteResources()
	t.requestAPI()
	t.publishRepository()
	t.runQueries()
	t.runCommands()
	t.useFiles()
	t.transmitArguments()
}

func newCall(sh Shell, given *event.Call) *call {
	t := &call{Shell: sh, context: wordsOfName(given.Tool)}
	// Where an agent doesn't mark the end of the server's name, it counts as part of the tool's.
	t.name = t.context
	if _, name, found := strings.Cut(strings.TrimPrefix(given.Tool, "mcp__"), "__"); found {
		t.name = wordsOfName(name)
	}
	if given.Arguments != nil {
		t.readArguments(given.Arguments())
	}
	t.verb = t.name.verb()
	t.readActions()
	return t
}

func (t *call) readArguments(arguments []event.Argument) {
	if len(arguments) >= event.MaxArguments {
		panic(holes.Limit("it has too many arguments"))
	}
	separators := strings.NewReplacer("_", "", "-", "")
	for _, given := range arguments {
		name := strings.ToLower(separators.Replace(given.Name))
		top, _, nested := strings.Cut(name, ".")
		key := name[strings.LastIndexByte(name, '.')+1:]
		t.arguments = append(t.arguments, argument{key: key, top: top, value: holes.Plain(given.Value), nested: nested})
	}
}

var actionKeys = []string{
	"action", "operation", "operationname", "operationid", "op", "method", "verb", "command", "subcommand", "tool", "toolname", "toolslug",
}

// maxActions bounds the different actions of one call.
const maxActions = 32

func (t *call) readActions() {
	// A tool that looks things up or stores them may be given an action as a filter or as data.
	if inspectingVerbs[t.verb] || storingVerbs[t.verb] && t.verb != "update" {
		return
	}
	values := t.values(actionKeys...)
	if t.name.hasWord("tool", "mcp") && t.name.hasWord("call", "exec", "execute", "invoke", "run", "use") {
		values = append(values, t.values("name")...)
	}
	values = slices.DeleteFunc(values, func(value string) bool { return strings.ContainsAny(value, "\n/") || strings.Count(value, " ") > 1 })
	values = slices.Compact(slices.Sorted(slices.Values(values)))
	for _, value := range values {
		action := wordsOfName(value)
		if action.verb() == "" {
			continue
		}
		if len(t.actions) == 0 {
			t.verb = action.verb()
		} else if len(t.actions) == maxActions {
			panic(holes.Limit("it has too many actions"))
		}
		t.actions = append(t.actions, action)
		t.context = slices.Concat(t.context, action)
	}
}

// values returns what is given under any of some keys, at any depth.
func (t *call) values(keys ...string) []string {
	var values []string
	for _, argument := range t.arguments {
		if argument.value != "" && slices.Contains(keys, argument.key) {
			values = append(values, argument.value)
		}
	}
	return values
}

func (t *call) value(keys ...string) string { return cmp.Or(t.values(keys...)...) }

func (t *call) flag(keys ...string) bool { return strings.EqualFold(t.value(keys...), "true") }
