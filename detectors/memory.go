package detectors

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "guardrails/proto/guardrails/v1"
)

// Memory holds the values that detectors remember of one session, decoded. They are stored with the session as JSON.
type Memory struct {
	values map[string]any
}

// Recall returns the value that a session keeps under a name, zero at first. Change it in place, and keep it bounded.
// The pass must have the session's state.
func Recall[Value any](pass *Pass, name string) *Value {
	if pass.Memory == nil {
		pass.Memory = &Memory{}
	}
	if value, ok := pass.Memory.values[name].(*Value); ok {
		return value
	}
	value := new(Value)
	if stored := pass.Session.GetMemory()[name]; stored != nil {
		// What another version stored in another form is forgotten.
		_ = json.Unmarshal(stored, value)
	}
	if pass.Memory.values == nil {
		pass.Memory.values = map[string]any{}
	}
	pass.Memory.values[name] = value
	return value
}

// Store writes the values into a session's record.
func (m *Memory) Store(session *pb.Session) {
	if len(m.values) > 0 && session.Memory == nil {
		session.Memory = map[string][]byte{}
	}
	for name, value := range m.values {
		session.Memory[name], _ = json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.OmitZeroStructFields(true))
	}
}
