package code

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
)

// maxItems bounds the members of a list that are followed.
const maxItems = 20_000

type objectKind int

const (
	unknownObject objectKind = iota
	textObject
	// wordObject is a number, true or false.
	wordObject
	noneObject
	listObject
	recordObject
	functionObject
	classObject
)

// object is a value in a Python or JavaScript program.
type object struct {
	kind objectKind
	// text may have holes, like a value of the shell.
	text string
	// name says how it was reached from a library, as in "sqlite3.connect().cursor".
	name   string
	items  []*object
	fields map[string]*object
	// owner is what a method was taken from.
	owner *object
	// A function has its code, and the scope that it was made in.
	code  *lang.Node
	scope *scope
	// scratch marks a database in memory or in a temp folder, and all that comes from it.
	scratch bool
}

func textual(text string) *object { return &object{kind: textObject, text: text} }

func numeric(n int) *object { return &object{kind: wordObject, text: strconv.Itoa(n)} }

func boolean(holds bool) *object { return &object{kind: wordObject, text: strconv.FormatBool(holds)} }

func none() *object { return &object{kind: noneObject} }

func newRecord() *object { return &object{kind: recordObject, fields: map[string]*object{}} }

func listOf(items ...*object) *object {
	if len(items) > maxItems {
		panic(holes.Limit("a list has over 20,000 items"))
	}
	return &object{kind: listObject, items: slices.Clip(items)}
}

func textList(texts []string) *object {
	var items []*object
	for _, text := range texts {
		items = append(items, textual(text))
	}
	return listOf(items...)
}

// isExact reports whether an object is a text, a number or a constant with nothing unknown in it.
func (o *object) isExact() bool {
	return (o.kind == textObject || o.kind == wordObject || o.kind == noneObject) && holes.Known(o.text)
}

// truth says whether a condition holds, if that can be told.
func (o *object) truth() (holds, isKnown bool) {
	switch o.kind {
	case textObject:
		return o.text != "", holes.Known(o.text)
	case wordObject:
		return o.text != "false" && o.text != "0" && o.text != "-0", true
	case noneObject:
		return false, true
	case listObject:
		// An empty list is true in JavaScript, and one that we saw empty may have been filled since.
		return true, len(o.items) > 0
	default:
		return true, o.kind == functionObject
	}
}

func (o *object) isTrue() bool {
	holds, isKnown := o.truth()
	return holds && isKnown
}

func (o *object) number() (int, bool) {
	n, err := strconv.ParseInt(o.text, 0, 32)
	return int(n), err == nil && o.kind == wordObject
}

func (r *reading) opaqueObject() *object { return &object{text: r.unknown} }

// vague is a value made from another in a way that is not followed.
func (r *reading) vague(from *object) *object {
	if r.TaintOf(from.text).Source == holes.Local {
		return &object{text: r.unknown, scratch: from.scratch}
	}
	return &object{text: r.Digest(holes.Untraced, from.text)}
}

// join appends to a text, and counts the work.
func (r *reading) join(text, more string) string {
	r.spent += (len(text) + len(more)) >> 8
	r.Charge(len(more), len(text)+len(more))
	return text + more
}

// textOf is an object as it would be printed. Members of members are left out.
func (r *reading) textOf(o *object) string {
	if o.kind == noneObject {
		// It is no empty text: a path built from it must not become the root or the working folder.
		return r.unknown
	} else if o.kind != listObject && o.kind != recordObject {
		return o.text
	}
	members := o.items
	for _, key := range slices.Sorted(maps.Keys(o.fields)) {
		members = append(slices.Clip(members), o.fields[key])
	}
	text := r.unknown
	for _, member := range members {
		if r.Step(); !holes.Known(member.text) {
			text = r.join(text, member.text)
		}
	}
	return text
}

func (r *reading) textsOf(objects []*object) []string {
	texts := make([]string, len(objects))
	for i, o := range objects {
		texts[i] = r.textOf(o)
	}
	return texts
}

func (r *reading) joinAll(texts []string, separator string) string {
	var all string
	for i, text := range texts {
		if i > 0 {
			text = separator + text
		}
		all = r.join(all, text)
	}
	return all
}

// oneOf is the value of something that one of two branches has set.
func (r *reading) oneOf(first, second *object) *object {
	switch {
	case first == nil || first == second:
		return second
	case first.kind == second.kind && first.isExact() && first.text == second.text:
		return second
	case first.kind == textObject && second.kind == textObject:
		return textual(r.anyOf(first.text, second.text))
	case second.kind == noneObject:
		first, second = second, first
	}
	merged := *second
	switch second.kind {
	case wordObject, noneObject:
		return r.opaqueObject()
	case textObject:
		merged.text = r.anyOf(second.text, r.unknown)
	default:
	}
	merged.scratch = first.scratch || second.scratch
	return &merged
}

// anyOf is a text with several possible values. Past a few, it keeps only what they carry.
func (r *reading) anyOf(texts ...string) string {
	const maxChoices = 8
	var choices []string
	for _, text := range texts {
		if h := r.Only(text); h != nil && h.Choices != nil {
			choices = append(choices, h.Choices...)
		} else if text == "" || slices.ContainsFunc(r.HolesIn(text), func(h *holes.Hole) bool { return h.Choices != nil }) {
			choices = append(choices, r.Derive(holes.Untraced, text))
		} else {
			choices = append(choices, text)
		}
	}
	if choices = slices.Compact(slices.Sorted(slices.Values(choices))); len(choices) > maxChoices {
		return r.Derive(holes.Untraced, texts...)
	}
	return r.Either(choices...)
}

// exactly returns the values that a text may have, leaving out those with an unknown part.
func (r *reading) exactly(text string) []string {
	return slices.DeleteFunc(r.Variants(text), func(variant string) bool { return variant == "" || !holes.Known(variant) })
}

// operands are the arguments of a call.
type operands struct {
	values   []*object
	keywords map[string]*object
}

func (o *operands) setKeyword(name string, value *object) {
	if o.keywords == nil {
		o.keywords = map[string]*object{}
	}
	o.keywords[name] = value
}

// at returns an argument that is given by position or under one of some keywords. A missing one is none.
func (o operands) at(position int, keywords ...string) *object {
	if position < len(o.values) {
		return o.values[position]
	}
	return o.option(keywords...)
}

// option returns a keyword argument of Python, or a member of JavaScript's record of options.
func (o operands) option(names ...string) *object {
	for _, name := range names {
		if value, ok := o.keywords[name]; ok {
			return value
		}
		for _, value := range o.values {
			if member, ok := value.fields[name]; ok {
				return member
			}
		}
	}
	return none()
}

// extended is a name with one more step. Of a long chain only the end is kept.
func extended(name, step string) string {
	const maxLength = 160
	name += step
	return name[max(0, len(name)-maxLength):]
}

func lastName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
