package hookfile

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// Edit changes a settings file and leaves every other byte of it as it was.
type Edit struct {
	root    hujson.Value
	top     *hujson.Object
	mark    []byte
	newline string
	indent  string
}

// Begin starts an edit of a file's text, which may be empty.
func Begin(text []byte) (*Edit, error) {
	if _, err := Parse(text); err != nil {
		return nil, err
	}
	e := &Edit{newline: "\n", indent: "  "}
	markLength := len(text) - len(WithoutMark(text))
	e.mark, text = bytes.Clone(text[:markLength]), text[markLength:]
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	} else if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	var err error
	if e.root, err = hujson.Parse(bytes.Clone(text)); err != nil {
		return nil, err
	}
	if e.top, _ = e.root.Value.(*hujson.Object); len(e.top.Members) > 0 {
		before := string(e.top.Members[0].Name.BeforeExtra)
		e.indent = cmp.Or(before[strings.LastIndexByte(before, '\n')+1:], e.indent)
	}
	return e, nil
}

// Bytes is the file as edited.
func (e *Edit) Bytes() []byte { return slices.Concat(e.mark, e.root.Pack()) }

func (e *Edit) lineAt(depth int) hujson.Extra {
	return hujson.Extra(e.newline + strings.Repeat(e.indent, depth))
}

func nameOf(member hujson.ObjectMember) string {
	name, _ := member.Name.Value.(hujson.Literal)
	return name.String()
}

func find(object *hujson.Object, name string) hujson.ValueTrimmed {
	if at := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return nameOf(m) == name }); at >= 0 {
		return object.Members[at].Value.Value
	}
	return nil
}

// ensure returns an object's member of some kind, adding it at the end if there is none.
func ensure[Kind hujson.ValueTrimmed](e *Edit, object *hujson.Object, depth int, name string, fresh Kind) Kind {
	if found, ok := find(object, name).(Kind); ok {
		return found
	}
	drop(object, name)
	if len(object.Members) == 0 && len(bytes.TrimSpace(object.AfterExtra)) == 0 {
		object.AfterExtra = e.lineAt(depth - 1)
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: e.lineAt(depth), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: fresh},
	})
	return fresh
}

func drop(object *hujson.Object, name string) {
	count := len(object.Members)
	object.Members = slices.DeleteFunc(object.Members, func(m hujson.ObjectMember) bool { return nameOf(m) == name })
	if left := len(object.Members); left == 0 && count > 0 && len(bytes.TrimSpace(object.AfterExtra)) == 0 {
		object.AfterExtra = nil
	} else if left > 0 && left < count {
		// Space after the last value would have hujson write a trailing comma.
		object.Members[left-1].Value.AfterExtra = nil
	}
}

func oneLine(value any) hujson.ValueTrimmed {
	text, _ := json.Marshal(value, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	parsed, _ := hujson.Parse(text)
	return parsed.Value
}

// Wire makes a hook our only one for an event.
func (e *Edit) Wire(event string, hook Command) {
	if now, err := Parse(e.Bytes()); err == nil && reflect.DeepEqual(now.Ours(event), []Command{hook}) {
		return
	}
	groups := ensure(e, ensure(e, e.top, 1, "hooks", &hujson.Object{}), 2, event, &hujson.Array{})
	if unwire(groups); len(groups.Elements) == 0 {
		groups.AfterExtra = e.lineAt(2)
	}
	groups.Elements = append(groups.Elements, hujson.Value{BeforeExtra: e.lineAt(3), Value: oneLine(Group{Hooks: []Command{hook}})})
}

// Offer sets a member of the file, unless it has one of that name.
func (e *Edit) Offer(name string, value any) { ensure(e, e.top, 1, name, oneLine(value)) }

// Drop takes out a member of the file.
func (e *Edit) Drop(name string) { drop(e.top, name) }

// Unwire takes out our hooks, and the lists that held nothing else.
func (e *Edit) Unwire() {
	events, ok := find(e.top, "hooks").(*hujson.Object)
	if !ok || len(events.Members) == 0 {
		return
	}
	for _, member := range slices.Clone(events.Members) {
		if groups, ok := member.Value.Value.(*hujson.Array); ok && unwire(groups) && len(groups.Elements) == 0 {
			drop(events, nameOf(member))
		}
	}
	if len(events.Members) == 0 {
		drop(e.top, "hooks")
	}
}

// unwire reports whether an event's groups held a hook of ours.
func unwire(groups *hujson.Array) bool {
	found := false
	remove(groups, func(group hujson.Value) bool {
		object, ok := group.Value.(*hujson.Object)
		if !ok {
			return false
		}
		hooks, ok := find(object, "hooks").(*hujson.Array)
		removed := ok && remove(hooks, func(value hujson.Value) bool {
			var hook Command
			return Decode(value.Pack(), &hook) == nil && hook.IsOurs()
		})
		found = found || removed
		return removed && len(hooks.Elements) == 0
	})
	return found
}

func remove(array *hujson.Array, unwanted func(hujson.Value) bool) bool {
	count := len(array.Elements)
	array.Elements = slices.DeleteFunc(array.Elements, unwanted)
	if left := len(array.Elements); left > 0 && left < count {
		array.Elements[left-1].AfterExtra = nil
	}
	return len(array.Elements) < count
}
