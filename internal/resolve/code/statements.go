package code

import (
	"maps"
	"slices"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

// Limits on following one program.
const (
	// thoroughSteps is how long every call and every round of a loop is followed. From then on only those with new texts are.
	thoroughSteps = 50_000
	// maxNodeDepth bounds the nesting of nodes, through all those calls.
	maxNodeDepth = 4000
)

// scope holds the variables of a module or of one call of a function.
type scope struct {
	variables map[string]*object
	outer     *scope
	module    *codeFile
	// shared are the names that Python has declared global or nonlocal.
	shared []string
}

func (s *scope) inner() *scope {
	return &scope{variables: map[string]*object{}, outer: s, module: s.module}
}

// holder is nil for a name that no scope has.
func (s *scope) holder(name string) *scope {
	for s != nil && s.variables[name] == nil {
		s = s.outer
	}
	return s
}

// overwritten is what a variable or a field held before a branch that may not run.
type overwritten struct {
	table map[string]*object
	name  string
	old   *object
}

func (r *reading) store(table map[string]*object, name string, value *object) {
	if old := table[name]; old != nil && r.guesses > 0 {
		r.journal = append(r.journal, overwritten{table, name, old})
	}
	table[name] = value
}

// perhaps follows code that may not run. What it sets keeps its earlier value as a choice.
func (r *reading) perhaps(node *lang.Node) (*object, scripts.Stop) {
	start := len(r.journal)
	r.guesses++
	value := r.evaluate(node)
	r.guesses--
	for _, change := range slices.Backward(r.journal[start:]) {
		change.table[change.name] = r.oneOf(change.old, change.table[change.name])
	}
	r.journal = r.journal[:start]
	ended := r.flow
	r.flow = scripts.Running
	return value, ended
}

func (r *reading) block(node *lang.Node) *object {
	// JavaScript's functions can be called above the line that declares them.
	for _, statement := range node.Parts {
		if r.language == lang.JavaScript && statement.Kind == lang.Assign && statement.Parts[0].Kind == lang.Name &&
			statement.Parts[1].Kind == lang.Function {
			r.bind(statement.Parts[0], r.evaluate(statement.Parts[1]), r.declare)
		}
	}
	for _, statement := range node.Parts {
		if r.flow != scripts.Running {
			break
		}
		if result := r.evaluate(statement); r.language == lang.JavaScript && deletesEveryRow(statement, result) {
			r.Destroy(effects.Data, "")
		}
	}
	return r.opaqueObject()
}

var existenceTests = []string{"exists", "isdir", "isfile", "is_dir", "is_file", "isDirectory", "isFile", "islink", "is_symlink"}

// condition evaluates a test. An unknown one may pick some of the files that a loop lists, so these are no longer known.
func (r *reading) condition(test *object) (holds, isKnown bool) {
	holds, isKnown = test.truth()
	if !isKnown && !textutil.Mentions(test.name, existenceTests...) {
		for _, listed := range r.listings {
			listed.Choices = nil
		}
	}
	return holds, isKnown
}

func (r *reading) branch(node *lang.Node) *object {
	if holds, isKnown := r.condition(r.evaluate(node.Parts[0])); isKnown && holds {
		return r.evaluate(node.Parts[1])
	} else if isKnown || r.flow != scripts.Running {
		return r.evaluate(node.Parts[2])
	}
	then, thenEnded := r.perhaps(node.Parts[1])
	otherwise, otherwiseEnded := r.perhaps(node.Parts[2])
	if thenEnded == otherwiseEnded {
		r.flow = thenEnded
	}
	if node.Parts[2].Kind == lang.Continue {
		return then
	}
	return r.oneOf(then, otherwise)
}

// forEach runs a round for each member of a collection, and lists what the rounds give.
// With no body, each round is a call, which is checked for repeats by itself.
func (r *reading) forEach(body *lang.Node, collection *object, round func(member *object) *object) *object {
	members, listings := collection.items, r.listings
	if isEnvironment(collection.name) || collection.kind == recordObject {
		// These give only their keys.
		members = []*object{r.opaqueObject()}
	} else if collection.kind != listObject {
		members = []*object{{text: r.textOf(collection), name: extended(collection.name, "[]"), scratch: collection.scratch}}
	}
	var results []*object
	for i, member := range members {
		if i > 0 && body != nil && r.isRepeat(body, member) {
			continue
		}
		if r.isListed(member) {
			r.listings = append(slices.Clip(listings), r.Only(member.name))
		}
		if result := round(member); r.flow == scripts.Running {
			results = append(results, result)
		} else if r.flow == scripts.Continuing {
			r.flow = scripts.Running
		}
		if r.flow != scripts.Running {
			break
		}
	}
	if r.flow == scripts.Breaking {
		r.flow = scripts.Running
	}
	r.listings = listings
	if collection.kind != listObject && len(results) > 0 {
		return &object{text: r.Derive(holes.Untraced, results[0].text)}
	}
	return listOf(results...)
}

func (r *reading) loop(node *lang.Node) *object {
	collection := r.evaluate(node.Parts[1])
	return r.forEach(node, collection, func(member *object) *object {
		r.bind(node.Parts[0], member, r.declare)
		if collection.kind == listObject {
			return r.evaluate(node.Parts[2])
		}
		value, _ := r.perhaps(node.Parts[2])
		return value
	})
}

func (r *reading) attempted(node *lang.Node) {
	r.evaluate(node.Parts[0])
	ended, result := r.flow, r.result
	isRaising := ended == scripts.Returning && r.raised
	r.flow = scripts.Running
	for _, handler := range node.Parts[1].Parts {
		// A handler that does not leave the function lets it go on.
		if _, handled := r.perhaps(handler); isRaising {
			ended = min(ended, handled)
		}
	}
	if result != nil {
		r.result = result
	}
	if r.evaluate(node.Parts[2]); r.flow == scripts.Running {
		r.flow, r.raised = ended, isRaising
	}
}

func (r *reading) declare(name string, value *object) { r.store(r.scope.variables, name, value) }

func (r *reading) reassign(name string, value *object) {
	if holder := r.scope.holder(name); holder != nil && (r.language != lang.Python || slices.Contains(r.scope.shared, name)) {
		r.store(holder.variables, name, value)
		return
	}
	r.declare(name, value)
}

// bind gives a value to a name, a field, or each name of a pattern.
func (r *reading) bind(target *lang.Node, value *object, set func(string, *object)) {
	r.Step()
	switch target.Kind {
	case lang.Name:
		set(target.Text, value)
	case lang.Assign:
		if value.kind == noneObject {
			value = r.evaluate(target.Parts[1])
		}
		r.bind(target.Parts[0], value, set)
	case lang.Attribute:
		r.setField(r.evaluate(target.Parts[0]), target.Text, value)
	case lang.Index:
		r.setField(r.evaluate(target.Parts[0]), r.evaluate(target.Parts[1]).text, value)
	case lang.List:
		for i, part := range target.Parts {
			if part.Kind == lang.Spread {
				r.bind(part.Parts[0], r.slice(value, numeric(i)), set)
			} else {
				r.bind(part, r.index(value, numeric(i)), set)
			}
		}
	case lang.Record:
		for _, part := range target.Parts {
			if part.Kind == lang.Pair {
				r.bind(part.Parts[0], r.attribute(value, part.Text), set)
			}
		}
	default:
	}
}

func (r *reading) setField(owner *object, key string, value *object) {
	if isEnvironment(owner.name) && holes.Known(key) {
		r.Set(key, r.textOf(value))
	} else if owner.fields != nil {
		r.store(owner.fields, key, value)
	}
}

// visit is a function or a loop's body, with the texts that it was given.
type visit struct {
	code  *lang.Node
	given uint64
}

// isRepeat reports whether a long-running program comes back to some code with nothing new but numbers and unknown values.
func (r *reading) isRepeat(code *lang.Node, values ...*object) bool {
	if r.spent <= thoroughSteps {
		return false
	}
	key := visit{code: code}
	for _, value := range values {
		for _, part := range slices.AppendSeq(append([]*object{value}, value.items...), maps.Values(value.fields)) {
			if r.Step(); !textutil.IsNumber(part.text) {
				key.given += textutil.Digest(r.Display(part.text))
			}
		}
	}
	seen := r.followed[key]
	r.followed[key] = true
	return seen
}

// apply follows a call of one of the program's own functions.
func (r *reading) apply(function *object, given operands) *object {
	code := function.code
	if slices.Contains(r.calls, code) || r.isRepeat(code, slices.AppendSeq(slices.Clip(given.values), maps.Values(given.keywords))...) {
		return r.opaqueObject()
	}
	caller, result := r.scope, r.result
	r.scope, r.result, r.calls = function.scope.inner(), nil, append(r.calls, code)
	parameters := code.Parts[1:]
	if function.owner != nil && r.language != lang.Python {
		r.declare("this", function.owner)
	} else if function.owner != nil && len(parameters) > 0 && (parameters[0].Text == "self" || parameters[0].Text == "cls") {
		given.values = slices.Concat([]*object{function.owner}, given.values)
	}
	r.bindParameters(parameters, given)
	r.evaluate(code.Parts[0])
	returned := r.result
	r.scope, r.result, r.calls = caller, result, r.calls[:len(r.calls)-1]
	if r.flow != scripts.Exiting {
		r.flow = scripts.Running
	}
	if returned == nil {
		return r.opaqueObject()
	}
	return returned
}

func (r *reading) bindParameters(parameters []*lang.Node, given operands) {
	for i, parameter := range parameters {
		name := parameter.Text
		if parameter.Kind == lang.Assign {
			name = parameter.Parts[0].Text
		}
		switch keyword := given.keywords[name]; {
		case parameter.Kind == lang.Spread:
			// This is Python's *args or its **kwargs, so it holds both.
			rest := listOf(given.values[min(i, len(given.values)):]...)
			rest.fields, given.values = given.keywords, nil
			r.bind(parameter.Parts[0], rest, r.declare)
		case keyword != nil:
			r.declare(name, keyword)
		case i < len(given.values):
			r.bind(parameter, given.values[i], r.declare)
		case parameter.Kind == lang.Assign:
			r.bind(parameter, none(), r.declare)
		default:
			r.bind(parameter, r.opaqueObject(), r.declare)
		}
	}
}
