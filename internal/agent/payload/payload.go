// Package payload has what the adapters share in reading an agent's JSON.
package payload

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/event"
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
	_ = json.Unmarshal(data, &l.Value, Lenient)
	return nil
}

// Identifier bounds an id, which is stored and shown.
func Identifier(text string) string { return textutil.Line(text, 128) }

// SessionID is an Identifier that is never empty.
func SessionID(text string) string { return cmp.Or(Identifier(text), "unknown") }

// ErrNotJSON means that a payload is none of the agent's.
var ErrNotJSON = errors.New("it is not JSON")

// Decode reads a payload. An error other than ErrNotJSON says why what may be a call can't be checked.
func Decode(p agent.Payload, into any) error {
	if p.Cut == pb.Cut_CUT_TOO_LARGE {
		return errors.New("it is too large to check (over 32 MiB)")
	}
	err := json.Unmarshal(bytes.TrimPrefix(p.Data, []byte("\uFEFF")), into, Lenient)
	switch {
	case err == nil:
		return nil
	case p.Cut == pb.Cut_CUT_UNFINISHED:
		return errors.New("its input did not arrive whole")
	case strings.Contains(err.Error(), "exceeded max depth"):
		// The library exports no value for this error.
		return errors.New("its input is nested too deeply")
	}
	return ErrNotJSON
}

var shortField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(hook_event_name|session_id|tool_name|cwd)"\s*:\s*"([^"\\]{1,1000})"`)
})

// ShortFields finds the first value of each field near the ends of a payload that won't parse. The pattern's groups are a name and a value.
func ShortFields(data []byte, field *regexp.Regexp) map[string]string {
	const end = 64 << 10
	if len(data) > 2*end {
		data = slices.Concat(data[:end], data[len(data)-end:])
	}
	fields := map[string]string{}
	for _, match := range field.FindAllSubmatch(data, -1) {
		name := string(match[1])
		fields[name] = cmp.Or(fields[name], string(match[2]))
	}
	return fields
}

// Unreadable picks out of a payload that Decode refused what is needed to ask about it.
// It reports false unless the payload is one of the gates.
func Unreadable(p agent.Payload, cause error, gates ...string) (event.Event, bool) {
	if errors.Is(cause, ErrNotJSON) {
		return event.Event{}, false
	}
	fields := ShortFields(p.Data, shortField())
	ev := event.Event{
		Kind: event.BeforeCall, Time: p.Time, Session: SessionID(fields["session_id"]), Dir: fields["cwd"],
		Calls: []event.Call{{Tool: Identifier(fields["tool_name"])}}, Unreadable: cause.Error(),
	}
	return ev, slices.Contains(gates, fields["hook_event_name"])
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
