package holes

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"guardrails/internal/effects"
)

// Table holds the holes of one call, and counts the work of resolving it. The zero value is ready.
type Table struct {
	// Origin is the statement being followed.
	Origin effects.Origin
	// Steps and Depth count towards MaxSteps and MaxDepth.
	Steps, Depth int

	holes []*Hole
	// buffers hold the variables and files that have been appended to, by name or path.
	buffers map[string]*strings.Builder
}

// NewHole adds a hole, and returns the string that stands for it.
func (t *Table) NewHole(h Hole) string {
	if firstHole+rune(len(t.holes)) > lastHole {
		panic(Limit("it has too many parts"))
	}
	if h.Secret != "" && h.Origin.Text == "" {
		h.Origin = t.Origin
	}
	t.holes = append(t.holes, &h)
	return string(firstHole + rune(len(t.holes)-1))
}

// Lookup is nil for a rune that is no hole, such as one that an escape sequence made up.
func (t *Table) Lookup(c rune) *Hole {
	if IsHole(c) && int(c-firstHole) < len(t.holes) {
		return t.holes[c-firstHole]
	}
	return nil
}

// HolesIn returns a value's holes, in order.
func (t *Table) HolesIn(value string) []*Hole {
	var holes []*Hole
	for value != "" {
		var h *Hole
		if _, h, value = t.CutAtHole(value); h != nil {
			holes = append(holes, h)
		}
	}
	return holes
}

// CutAtHole splits a value around its first hole, which is nil if there is none.
func (t *Table) CutAtHole(value string) (before string, h *Hole, after string) {
	for at := 0; ; at++ {
		skipped := strings.IndexByte(value[at:], holeByte)
		if skipped < 0 {
			return value, nil, ""
		}
		at += skipped
		c, size := utf8.DecodeRuneInString(value[at:])
		if h = t.Lookup(c); h != nil {
			return value[:at], h, value[at+size:]
		}
	}
}

// Only returns the hole that a value consists of, white space aside.
func (t *Table) Only(value string) *Hole {
	value = strings.TrimSpace(value)
	if c, size := utf8.DecodeRuneInString(value); size == len(value) {
		return t.Lookup(c)
	}
	return nil
}

// TaintOf merges what the holes of some values carry.
func (t *Table) TaintOf(values ...string) Taint {
	var all Taint
	for _, value := range values {
		for _, h := range t.HolesIn(value) {
			all.Source, all.FromShell = max(all.Source, h.Source), all.FromShell || h.FromShell
			all.Sender, all.Unsearched = cmp.Or(all.Sender, h.Sender), cmp.Or(all.Unsearched, h.Unsearched)
			all.Processes = cmp.Or(all.Processes, h.Processes)
			if h.Secret != "" && (all.Secret == "" || h.Form > all.Form) {
				all.Secret, all.Form, all.Origin = h.Secret, h.Form, h.Origin
				all.Path, all.SecretVariable = h.Path, h.SecretVariable
			}
		}
	}
	return all
}

// Derive is a value made from others, which carries all that they carry.
func (t *Table) Derive(label string, from ...string) string {
	return t.NewHole(Hole{Label: label, Taint: t.TaintOf(from...)})
}

// Digest is a value made from others that gives no secret away.
func (t *Table) Digest(label string, from ...string) string {
	all := t.TaintOf(from...)
	return t.NewHole(Hole{Label: label, Taint: Taint{Source: all.Source, Sender: all.Sender}})
}

// MaxCombinations is how many values of one word are all spelled out.
const MaxCombinations = 64

// Either is a value that may be any of several. Each choice is kept once, so branches that agree add nothing.
func (t *Table) Either(values ...string) string {
	if values = slices.Compact(values); len(values) == 1 {
		return values[0]
	}
	merged := Hole{Label: t.Display(values[0]), Taint: t.TaintOf(values...)}
	seen := map[string]bool{}
	for _, value := range values {
		choices := []string{value}
		if h := t.Only(value); h != nil && len(value) == utf8.UTFMax && h.Choices != nil && len(h.Choices) <= MaxCombinations {
			choices = h.Choices
		}
		for _, choice := range choices {
			if !seen[choice] {
				seen[choice] = true
				merged.Choices = append(merged.Choices, choice)
				merged.combinations = min(merged.combinations+t.Combinations(choice), MaxCombinations+1)
			}
		}
	}
	return t.NewHole(merged)
}

// Combinations counts the values that a value stands for, to just past MaxCombinations.
func (t *Table) Combinations(value string) int {
	count := 1
	for _, h := range t.HolesIn(value) {
		count = min(count*max(h.combinations, 1), MaxCombinations+1)
	}
	return count
}

// Variants spells out the choices in a value. Where they are many, each comes up once, not in every combination.
func (t *Table) Variants(value string) []string {
	if Known(value) {
		return []string{value}
	}
	var done []string
	tried := map[rune]bool{}
	for pending := []string{value}; len(pending) > 0; {
		t.Step()
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		at := strings.IndexFunc(next, func(c rune) bool { h := t.Lookup(c); return h != nil && h.Choices != nil })
		if at < 0 {
			if !slices.Contains(done, next) {
				done = append(done, next)
			}
			continue
		}
		c, size := utf8.DecodeRuneInString(next[at:])
		choices := t.Lookup(c).Choices
		if tried[c] && len(done)+len(pending) > MaxCombinations {
			choices = choices[:1]
		}
		tried[c] = true
		for _, choice := range choices {
			pending = append(pending, t.Bounded(next[:at]+choice+next[at+size:]))
		}
		if len(done)+len(pending) > 2*MaxVariants {
			panic(Limit("one word stands for too many others"))
		}
	}
	return done
}

// Fill replaces each hole of a value.
func (t *Table) Fill(value string, with func(*Hole) string) string {
	if Known(value) {
		return value
	}
	var filled strings.Builder
	for value != "" {
		text, h, rest := t.CutAtHole(value)
		filled.WriteString(text)
		if h != nil {
			filled.WriteString(with(h))
		}
		value = rest
		if filled.Len() > MaxValue {
			panic(Limit("a value grows too large"))
		}
	}
	return filled.String()
}

// AsGlob puts a * in the place of each hole.
func (t *Table) AsGlob(value string) string { return t.Fill(value, func(*Hole) string { return "*" }) }

// Display writes a value for a person to read.
func (t *Table) Display(value string) string {
	const maxLabelLength = 200
	return t.Fill(value, func(h *Hole) string { return h.Label[:min(len(h.Label), maxLabelLength)] })
}

// DisplayAll is Display for each of some values.
func (t *Table) DisplayAll(values []string) []string {
	shown := slices.Clone(values)
	for i, value := range values {
		shown[i] = t.Display(value)
	}
	return shown
}

// Transformed is what a program that we can't run makes of a file.
func (t *Table) Transformed(program string) string {
	return t.NewHole(Hole{Label: t.Display(program), Program: t.Display(program), Taint: t.TaintOf(program)})
}

// WholeEnvironment is the text of all the variables.
func (t *Table) WholeEnvironment() string {
	return t.NewHole(Hole{Label: "the environment", Taint: Taint{Secret: "the environment's variables", Form: Environment}})
}

// Decoded is text that was hidden from a reader of the command, with what it says if that can be told.
func (t *Table) Decoded(input, text string) string {
	result := Hole{Label: "decoded text", Text: Plain(text), Input: input, Taint: t.TaintOf(input)}
	result.Source = max(result.Source, Decoded)
	return t.NewHole(result)
}
