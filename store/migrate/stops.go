package migrate

import "guardrails/store/journal"

// FindStop looks for a stopped call in stops.jsonl, which earlier releases wrote for `allow`. It returns nil if there is none.
func FindStop(state, id string) (*journal.Decision, error) {
	return journal.Log{Path: state + "/stops.jsonl"}.FindStop(id)
}
