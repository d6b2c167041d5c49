// Package payload has what the adapters share in reading an agent's JSON.
package payload

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Lenient reads JSON as JavaScript does.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Loose is a field that is left empty if its type is not the expected one. Agents change often,
// and a change to one field must not switch the rules off.
type Loose[T any] struct{ Value T }

// UnmarshalJSON never fails.
func (l *Loose[T]) UnmarshalJSON(data []byte) error {
	if text, isText := any(&l.Value).(*string); isText {
		// A second decoder for each field would double the time.
		*text = Unquote(data)
		return nil
	}
	_ = json.Unmarshal(data, &l.Value, Lenient)
	return nil
}

// As decodes as much of some JSON as fits a type. Of one that is missing or bad, that may be nothing.
func As[T any](data []byte) (value T) {
	_ = json.Unmarshal(data, &value, Lenient)
	return value
}

// Identifier bounds an id, which is stored and shown.
func Identifier(text string) string { return textutil.Line(text, 128) }

// SessionID is an Identifier that is never empty.
func SessionID(text string) string { return cmp.Or(Identifier(text), "unknown") }

// errNotJSON means that a payload is none of the agent's.
var errNotJSON = errors.New("it is not JSON")

// Decode reads a payload. An error other than errNotJSON says why what may be a call can't be checked.
func Decode(p agent.Payload, into any) error {
	if p.Cut == pb.Cut_CUT_TOO_LARGE {
		return errors.New("it is too large to check (over 32 MiB)")
	}
	err := json.Unmarshal(textutil.Decode(p.Data), into, Lenient)
	switch {
	case err == nil:
		return nil
	case p.Cut == pb.Cut_CUT_UNFINISHED:
		return errors.New("its input did not arrive whole")
	case strings.Contains(err.Error(), "exceeded max depth"):
		// The library exports no value for this error.
		return errors.New("its input is nested too deeply")
	}
	return errNotJSON
}

// Unquote is "" for a value that is no string.
func Unquote(value jsontext.Value) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	// On invalid UTF-8 it reports an error, but still returns the text with replacement characters.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(value)), value)
	return string(text)
}

// Quote is a text as a JSON string.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}
