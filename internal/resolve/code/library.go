package code

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// libraryCall is a call of a function that the program doesn't define.
type libraryCall struct {
	operands
	// name is the whole dotted name, and method its last part.
	name, method string
	owner        *object
}

// library records what a call does, and returns its value.
func (r *reading) library(c libraryCall) *object {
	// Each of these gives nil for a call that is not its own.
	for _, family := range []func(*reading, libraryCall) *object{
		(*reading).runtimeCall, (*reading).networkCall, (*reading).collectionCall, (*reading).textCall, (*reading).pathCall,
		(*reading).argumentsCall, (*reading).processCall, (*reading).fileCall, (*reading).cloudCall,
	} {
		if result := family(r, c); result != nil {
			return result
		}
	}
	r.databaseCall(c)
	return &object{text: r.unknown, name: extended(c.name, c.shape()), scratch: r.isScratch(c)}
}

// shape tells a call with arguments from one with none, in the name of its result.
func (c libraryCall) shape() string {
	if len(c.values)+len(c.keywords) == 0 {
		return "()"
	}
	return "(_)"
}

func isEnvironment(name string) bool {
	return name == "os.environ" || name == "environ" || name == "process.env" || name == "ENV" || name == "Bun.env" || name == "Deno.env"
}

func (r *reading) environmentVariable(name string) *object { return textual(r.Variable(name)[0]) }

// libraryObject gives an unknown object a name, or returns the value that the name is known to have.
func (r *reading) libraryObject(name string, unknown *object) *object {
	switch name {
	case "sys.argv":
		return textList(r.Argv)
	case "process.argv", "Bun.argv":
		return textList(slices.Concat([]string{"node"}, r.Argv))
	case "Deno.args":
		return textList(r.Argv[1:])
	case "sys.executable":
		return textual("python")
	case "process.execPath":
		return textual("node")
	case "os.sep", "path.sep", "os.path.sep":
		return textual("/")
	case "Dir.home":
		return textual(r.Home())
	case "require.main":
		return r.main.object
	case "import.meta.main":
		return boolean(r.scope.module == r.main)
	case "__file__", "__filename", "import.meta.filename", "import.meta.path":
		return textual(r.scope.module.path)
	case "import.meta.url":
		return textual("file://" + r.scope.module.path)
	case "__dirname", "import.meta.dirname", "import.meta.dir":
		return r.mapText(textual(r.scope.module.path), path.Dir)
	}
	if isEnvironment(name) {
		unknown.text = r.WholeEnvironment()
	} else if strings.HasSuffix(name, "stdin") {
		unknown.text = r.Stdin
	}
	unknown.name = name
	return unknown
}

// runtimeCall follows printing, the environment, and the loading of code.
func (r *reading) runtimeCall(c libraryCall) *object {
	first := c.at(0, "url")
	switch c.method {
	case "print", "log", "puts", "echo", "pprint", "error", "print_r", "var_dump":
		r.print(r.joinAll(r.textsOf(c.values), " ") + "\n")
		return r.opaqueObject()
	case "write":
		if textutil.Mentions(c.name, "stdout", "stderr") {
			r.print(r.textOf(first))
		}
	case "exit", "_exit", "quit":
		if c.name == c.method || slices.Contains([]string{"sys", "os", "process", "Deno"}, c.owner.name) {
			r.flow = scripts.Exiting
		}
	case "require", "__import__", "import", "import_module":
		if first.isExact() {
			return r.module(first.text)
		}
	case "createRequire":
		return r.libraryObject("require", r.opaqueObject())
	case "promisify":
		return first
	case "exec", "eval", "Function", "runInThisContext":
		if c.method != "exec" || c.name == "exec" && r.language == lang.Python {
			r.ExecuteForeign(r.TaintOf(first.text).Source)
			return r.opaqueObject()
		}
	case "b64decode", "atob", "fromhex":
		return &object{text: r.Decoded(first.text, "")}
	case "delete":
		if strings.HasPrefix(first.text, "http") {
			r.run("curl", "-X", "DELETE", first.text)
		}
	case "getenv", "get":
		return r.lookUp(c)
	}
	return nil
}

func (r *reading) print(text string) { r.printed = r.join(r.printed, text) }

// lookUp follows a call that gets a variable or a field.
func (r *reading) lookUp(c libraryCall) *object {
	first := c.at(0, "key")
	switch {
	case (c.method == "getenv" || isEnvironment(c.owner.name)) && first.isExact():
		value := r.environmentVariable(first.text)
		if fallback := c.at(1, "default"); fallback.kind == textObject && !value.isExact() {
			return r.oneOf(value, fallback)
		}
		return value
	case c.method == "get" && c.owner.kind == recordObject:
		if fallback := c.at(1); fallback.kind == textObject && c.owner.fields[first.text] == nil {
			return r.oneOf(r.index(c.owner, first), fallback)
		}
		return r.index(c.owner, first)
	}
	return nil
}

func (r *reading) collectionCall(c libraryCall) *object {
	first, owner := c.at(0), c.owner
	switch c.name {
	case "len":
		return r.length(first)
	case "list", "tuple", "set", "sorted", "reversed", "dict", "Set", "Array.from", "Promise.all", "Promise.resolve":
		if len(c.values) == 1 {
			copied := *first
			return &copied
		}
	}
	switch {
	case (c.method == "forEach" || c.method == "map") && first.kind == functionObject:
		return r.forEach(nil, owner, func(member *object) *object { return r.apply(first, operands{values: []*object{member}}) })
	case c.method == "includes", c.method == "has":
		return r.contains(owner, first)
	case owner.kind == recordObject && (c.method == "values" || c.method == "items"):
		return r.membersOf(owner, c.method)
	case owner.kind != listObject:
		return nil
	case c.method == "slice" && len(c.values) == 1:
		return r.slice(owner, first)
	case c.method == "append", c.method == "push", c.method == "add", c.method == "extend" && first.kind != listObject:
		owner.items = listOf(slices.Concat(owner.items, c.values)...).items
	case c.method == "extend":
		owner.items = listOf(slices.Concat(owner.items, first.items)...).items
	case c.method == "join" && first.kind == noneObject:
		return textual(r.joinAll(r.textsOf(owner.items), ","))
	case c.method == "join":
		return textual(r.joinAll(r.textsOf(owner.items), first.text))
	case slices.Contains([]string{"pop", "shift", "unshift", "remove", "discard", "splice", "insert", "clear"}, c.method):
		*owner = *r.opaqueObject()
	}
	return r.opaqueObject()
}

// membersOf lists a record's "values" or its "items".
func (r *reading) membersOf(record *object, view string) *object {
	var members []*object
	for _, key := range slices.Sorted(maps.Keys(record.fields)) {
		r.Step()
		member := record.fields[key]
		if view == "items" {
			member = listOf(textual(key), member)
		}
		members = append(members, member)
	}
	return listOf(members...)
}

func (r *reading) textCall(c libraryCall) *object {
	first, owner := c.at(0), c.owner
	switch c.method {
	case "read", "readlines", "decode", "encode", "toString", "as_posix":
		if c.name == "File.read" || c.name == "IO.read" {
			return &object{text: r.Read(first.text)}
		}
		return owner
	case "strip", "trim":
		if owner.isExact() && len(c.values) == 0 {
			return textual(strings.TrimSpace(owner.text))
		}
		return owner
	case "stringify", "dumps", "urlencode", "URLSearchParams":
		return textual(r.serialized(first))
	case "str", "String", "b64encode", "dedent", "quote", "fspath", "SQL":
		return textual(r.textOf(first))
	case "text":
		// With an argument this is SQLAlchemy's, and with none a response's.
		if len(c.values) > 0 {
			return first
		}
		return owner
	case "split":
		if c.name == "shlex.split" {
			return &object{kind: textObject, text: first.text}
		} else if owner.kind == textObject && owner.isExact() && first.text != "" {
			return textList(strings.Split(owner.text, first.text))
		} else if owner.kind == textObject && len(c.values) == 0 {
			return textList(strings.Fields(owner.text))
		}
	case "join":
		if owner.kind == textObject && first.kind == listObject {
			return textual(r.joinAll(r.textsOf(first.items), owner.text))
		}
	case "format":
		if owner.kind == textObject {
			return r.format(braceFields(), owner.text, c.operands)
		}
	case "lower", "toLowerCase":
		if owner.kind == textObject {
			return r.mapText(owner, strings.ToLower)
		}
	case "startswith", "startsWith", "endswith", "endsWith":
		if owner.isExact() && first.isExact() && c.method[0] == 's' {
			return boolean(strings.HasPrefix(owner.text, first.text))
		} else if owner.isExact() && first.isExact() {
			return boolean(strings.HasSuffix(owner.text, first.text))
		}
	}
	return nil
}

// The fields of Python's % and str.format. A doubled sign stands for itself.
var (
	percentFields = phrase.Lazy(`%%|%[-.\d]*[sdrf]`)
	braceFields   = phrase.Lazy(`\{\{|\}\}|\{\w*(?:[:!][^{}]*)?\}`)
)

// format fills in the fields of a text.
func (r *reading) format(fields *regexp.Regexp, text string, given operands) *object {
	position := -1
	return textual(fields.ReplaceAllStringFunc(text, func(placeholder string) string {
		if placeholder[0] == placeholder[1] {
			return placeholder[:1]
		}
		position++
		key := strings.Trim(placeholder, "{}")
		if numbered, err := strconv.ParseUint(key, 10, 16); err == nil {
			position = int(numbered)
		}
		value := given.keywords[key]
		if value == nil && position < len(given.values) {
			value = given.values[position]
		} else if value == nil || strings.Contains(placeholder, ".") {
			return r.unknown
		}
		return r.Bounded(r.textOf(value))
	}))
}
