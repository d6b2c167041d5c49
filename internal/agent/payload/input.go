package payload

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
func (in Input) List(name string) []string {
	var list []string
	_ = json.Unmarshal(in[name], &list, Lenient)
	return list
}

// InputOf decodes an object. Anything else gives no members.
func InputOf(data []byte) Input {
	var in Input
	_ = json.Unmarshal(data, &in, Lenient)
	return in
}
