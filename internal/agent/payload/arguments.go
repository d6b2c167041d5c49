package payload

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/event"
)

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
