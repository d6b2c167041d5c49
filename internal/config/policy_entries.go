package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"guardrails/detectors/mechanics"
	"guardrails/internal/text/textutil"
)

// The tables of a policy that are treated apart.
const (
	rulesTable       = "rules"
	customTable      = "custom"
	checkpointsTable = "checkpoints"
)

// entry is the smallest part of a policy: one verdict, path, branch, limit or custom rule. A fault costs only its own entry.
type entry struct {
	Table string `json:"table"`
	// Name is the same in each version of the entry.
	Name string `json:"name"`
	// TOML is a policy with only this entry.
	TOML string `json:"toml"`
	// Loosens says that the entry only lets more through.
	Loosens bool `json:"loosens,omitzero"`

	// words lead to the entry's line, each from the line of the one before.
	words []string
}

// fault is what is wrong at one line of a policy.
type fault struct {
	line int
	err  error
	// entry is nil if the file doesn't parse.
	entry *entry
}

// splitPolicy returns the entries of a policy, or why it doesn't parse.
func splitPolicy(text string) ([]entry, *fault) {
	var tables map[string]any
	if err := toml.Unmarshal([]byte(text), &tables); err != nil {
		broken := &fault{line: 1, err: errors.New(strings.TrimPrefix(err.Error(), "toml: "))}
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			broken.line, _ = bad.Position()
		}
		return nil, broken
	}
	var entries []entry
	for _, table := range slices.Sorted(maps.Keys(tables)) {
		entries = append(entries, splitTable(table, tables[table])...)
	}
	return entries, nil
}

func splitTable(table string, content any) []entry {
	var entries []entry
	add := func(value any, loosens bool, words ...string) {
		text, _ := toml.Marshal(map[string]any{table: value})
		entries = append(entries, entry{
			Table: strings.ToLower(table), Name: strings.Join(words, " "), TOML: string(text), Loosens: loosens,
			words: append([]string{table}, words...),
		})
	}
	isCustom := strings.EqualFold(table, customTable)
	if rules, isList := content.([]any); isList && isCustom {
		for _, rule := range rules {
			fields, _ := rule.(map[string]any)
			id, _ := fields["id"].(string)
			add([]any{rule}, false, id)
		}
		return entries
	}
	keys, isTable := content.(map[string]any)
	if !isTable || isCustom || len(keys) == 0 {
		add(content, isTable && len(keys) == 0)
		return entries
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		word, _ := keys[key].(string)
		loosens := strings.EqualFold(table, checkpointsTable) || strings.EqualFold(key, "exempt") ||
			strings.EqualFold(strings.TrimSpace(word), Off)
		items, _ := keys[key].([]any)
		for _, item := range items {
			add(map[string]any{key: []any{item}}, loosens, key, fmt.Sprint(item))
		}
		if len(items) == 0 {
			add(map[string]any{key: keys[key]}, loosens, key)
		}
	}
	return entries
}

func (e *entry) addTo(policy *mechanics.Policy, onlyTighter bool) error {
	file := &mechanics.PolicyFile{}
	err := toml.NewDecoder(strings.NewReader(e.TOML)).DisallowUnknownFields().Decode(file)
	// The library's messages speak of Go's types.
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		key := unknown.Errors[0].Key()
		e.words = append(e.words, key[len(key)-1])
		return errors.New("there is no key " + strings.Join(key, "."))
	} else if err != nil && strings.HasSuffix(err.Error(), "of type []string") {
		return errors.New(`the value must be a list, such as ["a", "b"]`)
	} else if err != nil && e.Table == rulesTable {
		return errors.New(`a verdict must be "deny", "ask" or "off"`)
	} else if err != nil {
		return fmt.Errorf("%s has a value of the wrong kind", strings.TrimSpace(e.Table+" "+e.Name))
	}
	return policy.Add(file, onlyTighter)
}

func (e *entry) lineIn(lines []string) int {
	at := 0
	for _, word := range e.words {
		at += max(0, slices.IndexFunc(lines[at:], func(line string) bool {
			return strings.Contains(line, word) && !strings.HasPrefix(strings.TrimSpace(line), "#")
		}))
	}
	return at + 1
}

// maxFaults is how many are named for one file.
const maxFaults = 20

// readPolicy gives each entry of a text to add, and returns those that it took.
func readPolicy(text string, add func(*entry) error) (sound []entry, faults []fault) {
	text = textutil.UnixLines(text)
	entries, broken := splitPolicy(text)
	if broken != nil {
		return nil, []fault{*broken}
	}
	lines := strings.Split(text, "\n")
	for _, e := range entries {
		if err := add(&e); err == nil {
			sound = append(sound, e)
		} else if len(faults) < maxFaults {
			faults = append(faults, fault{e.lineIn(lines), err, &e})
		}
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return a.line - b.line })
	return sound, faults
}

// CheckPolicy lists the faults of a policy file, each with its line.
func CheckPolicy(name string, text []byte, ofProject bool) []string {
	policy := &mechanics.Policy{}
	_, faults := readPolicy(string(text), func(e *entry) error { return e.addTo(policy, ofProject) })
	var described []string
	for _, f := range faults {
		described = append(described, f.describe(name))
	}
	return slices.Compact(described)
}

func (f fault) describe(file string) string { return fmt.Sprintf("%s:%d: %v", file, f.line, f.err) }
