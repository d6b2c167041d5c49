package payload

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/event"
)

// Input is a call's arguments. Any tool may give any type to any name, so each is decoded when it is needed.
type Input map[string]jsontext.Value

// UnmarshalJSONFrom takes arguments that are no object as none, so that one bad call doesn't hide the rest of its batch.
func (in *Input) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, (*map[string]jsontext.Value)(in))
}

// Text is the first of some arguments that is a string with something in it.
func (in Input) Text(names ...string) string {
	for _, name := range names {
		if text := Unquote(in[name]); text != "" {
			return text
		}
	}
	return ""
}

// Flag reports whether an argument is true.
func (in Input) Flag(name string) bool { return string(in[name]) == "true" }

// List is an argument that is a list of strings.
func (in Input) List(name string) []string { return As[[]string](in[name]) }

// InputOf decodes an object. Anything else gives no members.
func InputOf(data []byte) Input { return As[Input](data) }

// maxName bounds an argument's name. A longer one keeps its end, which says most about the value.
const maxName = 256

// Arguments flattens the input, in the order of its names. Nulls are left out.
func (in Input) Arguments() []event.Argument {
	var arguments []event.Argument
	for _, name := range slices.Sorted(maps.Keys(in)) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(in[name]), Lenient)
		arguments = flatten(arguments, decoder, name)
	}
	return arguments
}

// flatten appends the scalars in the decoder's next value. The decoder bounds the depth.
func flatten(arguments []event.Argument, decoder *jsontext.Decoder, name string) []event.Argument {
	name = name[max(0, len(name)-maxName):]
	token, err := decoder.ReadToken()
	kind := token.Kind()
	if err != nil || kind == 'n' || len(arguments) == event.MaxArguments {
		return arguments
	}
	if kind != '{' && kind != '[' {
		return append(arguments, event.Argument{Name: name, Value: token.String()})
	}
	for hasMember(decoder) && len(arguments) < event.MaxArguments {
		inner := name
		if kind == '{' {
			key, _ := decoder.ReadToken()
			inner += "." + key.String()
		}
		arguments = flatten(arguments, decoder, inner)
	}
	_, _ = decoder.ReadToken()
	return arguments
}

func hasMember(decoder *jsontext.Decoder) bool {
	next := decoder.PeekKind()
	return next != '}' && next != ']' && next != 0
}
