package code

import (
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// evaluate follows a statement or an expression.
func (r *reading) evaluate(node *lang.Node) *object {
	r.Step()
	r.spent++
	if r.nesting++; r.nesting > maxNodeDepth {
		panic(lang.TooDeep)
	}
	defer func() { r.nesting-- }()
	if r.flow != scripts.Running {
		return r.opaqueObject()
	}
	switch node.Kind {
	case lang.Name:
		return r.named(node.Text)
	case lang.String:
		return textual(node.Text)
	case lang.Template:
		return textual(r.joinAll(r.textsOf(r.operandsOf(node.Parts).values), ""))
	case lang.List:
		return listOf(r.operandsOf(node.Parts).values...)
	case lang.Record:
		return r.recordOf(node)
	case lang.Attribute:
		return r.attribute(r.evaluate(node.Parts[0]), node.Text)
	case lang.Index:
		return r.index(r.evaluate(node.Parts[0]), r.evaluate(node.Parts[1]))
	case lang.Slice:
		return r.slice(r.evaluate(node.Parts[0]), r.evaluate(node.Parts[1]))
	case lang.Call:
		function, given := r.evaluate(node.Parts[0]), r.operandsOf(node.Parts[1:])
		r.locateLine(node.Line)
		return r.invoke(function, given)
	case lang.Binary:
		return r.binary(node)
	case lang.Not:
		value := r.evaluate(node.Parts[0])
		if holds, isKnown := value.truth(); isKnown {
			return boolean(!holds)
		}
		return &object{text: r.unknown, name: extended(value.name, "!")}
	case lang.Assign:
		value, set := r.evaluate(node.Parts[1]), r.reassign
		if node.Text == lang.Declares {
			set = r.declare
		}
		r.bind(node.Parts[0], value, set)
		return value
	case lang.Import:
		return r.imported(node)
	case lang.Function:
		return &object{kind: functionObject, text: r.unknown, code: node, scope: r.scope}
	case lang.Class:
		return r.class(node)
	case lang.Block:
		return r.block(node)
	case lang.If:
		return r.branch(node)
	case lang.For:
		return r.loop(node)
	case lang.Try:
		r.attempted(node)
	case lang.Return, lang.Raise:
		value := r.evaluate(node.Parts[0])
		if r.flow == scripts.Running {
			r.result, r.flow = r.oneOf(r.result, value), scripts.Returning
			r.raised = node.Kind == lang.Raise
		}
	case lang.Global:
		r.scope.shared = append(r.scope.shared, node.Text)
	case lang.Break:
		r.flow = scripts.Breaking
	case lang.Continue:
		r.flow = scripts.Continuing
	case lang.Other, lang.Pair, lang.Spread:
		r.operandsOf(node.Parts)
	}
	return r.opaqueObject()
}

func (r *reading) named(name string) *object {
	if holder := r.scope.holder(name); holder != nil {
		return holder.variables[name]
	}
	switch {
	case name == "True", name == "true", name == "False", name == "false":
		return boolean(strings.EqualFold(name, "true"))
	case name == "None", name == "null", name == "undefined":
		return none()
	case !holes.Known(name):
		return &object{text: name}
	case name != "" && (name[0] == '-' || name[0] >= '0' && name[0] <= '9'):
		return &object{kind: wordObject, text: name}
	}
	return r.libraryObject(name, r.opaqueObject())
}

func (r *reading) operandsOf(nodes []*lang.Node) operands {
	var given operands
	for _, node := range nodes {
		switch node.Kind {
		case lang.Pair:
			given.setKeyword(node.Text, r.evaluate(node.Parts[0]))
		case lang.Spread:
			spread := r.evaluate(node.Parts[0])
			for key, value := range spread.fields {
				r.Step()
				given.setKeyword(key, value)
			}
			if spread.kind == listObject {
				given.values = append(given.values, spread.items...)
			} else if spread.kind != recordObject {
				given.values = append(given.values, r.vague(spread))
			}
		default:
			given.values = append(given.values, r.evaluate(node))
		}
	}
	return given
}

func (r *reading) recordOf(node *lang.Node) *object {
	members := r.operandsOf(node.Parts)
	if members.keywords == nil && len(members.values) > 0 {
		// Python's set.
		return listOf(members.values...)
	}
	record := newRecord()
	maps.Copy(record.fields, members.keywords)
	return record
}

func (r *reading) class(node *lang.Node) *object {
	outer := r.scope
	r.scope = outer.inner()
	r.evaluate(node.Parts[0])
	// Methods don't see one another by their bare names.
	members := r.scope.variables
	r.scope.variables, r.scope = map[string]*object{}, outer
	return &object{kind: classObject, text: r.unknown, fields: members}
}

func (r *reading) attribute(owner *object, name string) *object {
	if field := owner.fields[name]; field != nil && field.kind == functionObject {
		method := *field
		method.owner = owner
		return &method
	} else if field != nil {
		return field
	}
	switch {
	case isEnvironment(owner.name) && name == strings.ToUpper(name):
		return r.environmentVariable(name)
	case name == "length" && owner.kind == listObject:
		return r.length(owner)
	case name == "parent" && owner.kind == textObject:
		return r.mapText(owner, path.Dir)
	case name == "parents" && owner.isExact():
		var parents []string
		for dir := owner.text; dir != path.Dir(dir); dir = path.Dir(dir) {
			parents = append(parents, path.Dir(dir))
		}
		return textList(parents)
	case name == "text", name == "content", name == "stdout" && owner.name == "":
		return &object{text: owner.text, name: extended(owner.name, "."+name), owner: owner}
	}
	member := r.vague(owner)
	member.owner = owner
	return r.libraryObject(extended(owner.name, "."+name), member)
}

// length is unknown for a list in which one member may stand for many.
func (r *reading) length(o *object) *object {
	if o.kind != listObject || slices.ContainsFunc(o.items, func(item *object) bool { return !holes.Known(item.text) }) {
		return r.opaqueObject()
	}
	return numeric(len(o.items))
}

func (r *reading) index(owner, key *object) *object {
	position, isNumber := key.number()
	if position < 0 && r.length(owner).isExact() {
		position += len(owner.items)
	}
	switch {
	case isEnvironment(owner.name) && key.isExact():
		return r.environmentVariable(key.text)
	case isNumber && position >= 0 && position < len(owner.items) && !r.isListed(owner.items[position]):
		return owner.items[position]
	case isNumber && r.length(owner).isExact():
		return none()
	case owner.fields[key.text] != nil && key.isExact():
		return owner.fields[key.text]
	}
	member := r.vague(owner)
	member.name = extended(owner.name, "[]")
	return member
}

func (r *reading) slice(owner, start *object) *object {
	if from, ok := start.number(); ok && from >= 0 && owner.kind == listObject {
		return listOf(owner.items[min(from, len(owner.items)):]...)
	}
	return r.vague(owner)
}

func (r *reading) binary(node *lang.Node) *object {
	left := r.evaluate(node.Parts[0])
	if node.Text == "and" || node.Text == "or" || node.Text == "??" {
		return r.logical(node.Text, left, node.Parts[1])
	}
	right := r.evaluate(node.Parts[1])
	isText := left.kind == textObject || right.kind == textObject
	switch {
	case node.Text == "+" && left.kind == listObject && right.kind == listObject:
		return listOf(slices.Concat(left.items, right.items)...)
	case node.Text == "+" && left.kind == listObject:
		return listOf(append(slices.Clip(left.items), r.vague(right))...)
	case node.Text == "+" && (isText || left.kind == unknownObject):
		return textual(r.join(r.textOf(left), r.textOf(right)))
	case node.Text == "/" && isText:
		return r.joinPaths([]*object{left, right})
	case node.Text == "%" && left.kind == textObject && right.kind == listObject:
		return r.format(percentFields(), left.text, operands{values: right.items})
	case node.Text == "%" && left.kind == textObject:
		return r.format(percentFields(), left.text, operands{values: []*object{right}})
	case node.Text == "in":
		return r.contains(right, left)
	}
	return r.compare(node.Text, left, right)
}

func (r *reading) logical(operator string, left *object, rightNode *lang.Node) *object {
	holds, isKnown := r.condition(left)
	if operator == "??" {
		holds = left.kind != noneObject
	}
	if isKnown && holds != (operator == "and") {
		return left
	} else if isKnown || r.flow != scripts.Running {
		return r.evaluate(rightNode)
	}
	right, _ := r.perhaps(rightNode)
	if settles, isKnown := right.truth(); isKnown && right.kind == wordObject && settles != (operator == "and") {
		return right
	} else if operator == "and" {
		return r.vague(right)
	}
	return r.oneOf(left, right)
}

func (r *reading) compare(operator string, left, right *object) *object {
	a, isLeftNumber := left.number()
	b, isRightNumber := right.number()
	switch {
	case operator == "==" && left.isExact() && right.isExact():
		return boolean(left.text == right.text)
	case operator == "==" && left.kind == recordObject && right.kind == recordObject && r.language == lang.JavaScript:
		return boolean(left == right)
	case isLeftNumber && isRightNumber:
		if holds, ok := map[string]bool{"<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[operator]; ok {
			return boolean(holds)
		}
	}
	return r.opaqueObject()
}

func (r *reading) contains(whole, part *object) *object {
	switch {
	case !part.isExact():
	case whole.kind == textObject && whole.isExact():
		return boolean(strings.Contains(whole.text, part.text))
	case slices.ContainsFunc(whole.items, func(item *object) bool { return item.text == part.text }):
		return boolean(true)
	case r.length(whole).isExact():
		return boolean(false)
	}
	return r.opaqueObject()
}

// callbackTakers are the library functions that are sure to call a function which they are given. A server's handlers are not.
var callbackTakers = strings.Fields(`then finally setTimeout setImmediate nextTick Promise transaction $transaction serialize connect
	run run_sync submit Thread Process to_thread register on once end query readFile`)

func (r *reading) invoke(function *object, given operands) *object {
	switch {
	case r.flow != scripts.Running:
		return r.opaqueObject()
	case function.kind == functionObject:
		return r.apply(function, given)
	case function.kind == classObject:
		instance := &object{text: r.unknown, fields: maps.Clone(function.fields)}
		r.spent += len(instance.fields)
		for _, name := range []string{"__init__", "constructor"} {
			if instance.fields[name] != nil && instance.fields[name].kind == functionObject {
				r.apply(r.attribute(instance, name), given)
			}
		}
		return instance
	}
	c := libraryCall{operands: given, name: function.name, method: lastName(function.name), owner: function.owner}
	if c.owner == nil {
		c.owner = r.opaqueObject()
	}
	result := r.library(c)
	if slices.Contains(callbackTakers, c.method) {
		result = r.callBack(c, result)
	}
	return result
}

func (r *reading) callBack(c libraryCall, result *object) *object {
	for _, callback := range append(slices.Clip(c.values), c.option("target")) {
		switch {
		case c.method == "then" && callback.kind != noneObject:
			return r.invoke(callback, operands{values: []*object{c.owner}})
		case callback.kind == functionObject, c.method == "run_sync":
			r.invoke(callback, operands{values: []*object{r.vague(c.owner)}})
			// It runs later, so an exit in it doesn't keep the next lines from running.
			r.flow = scripts.Running
		}
	}
	return result
}
