package programs

import (
	"slices"
	"strings"
	"sync"
)

// Option is one that a program was given, under the last of its names in the table.
type Option struct{ Name, Value string }

// optionSpec is what one spelling of an option means.
type optionSpec struct {
	name string
	// valued options take the next word; attached ones only what is joined to them, as sed's -i.
	valued, attached bool
	// paired options take the next two words, and their value is FIRST=SECOND.
	paired bool
}

// OptionTable maps spellings, without their dashes, to options.
type OptionTable map[string]optionSpec

// tablesRead holds each table that has been asked for, by its text. Callers must not change them.
var tablesRead sync.Map

// ReadOptions reads groups such as "r,R,recursive" and "n,lines=". A final = takes a value, == takes two, and ? may take one.
// A spelling that starts with a dash, such as "-in=", is a whole word with one dash.
func ReadOptions(text string) OptionTable {
	cached, _ := tablesRead.Load(text)
	if table, ok := cached.(OptionTable); ok {
		return table
	}
	table := OptionTable{}
	for group := range strings.FieldsSeq(text) {
		names := strings.Split(strings.TrimRight(group, "=?"), ",")
		spec := optionSpec{names[len(names)-1], strings.HasSuffix(group, "="), strings.HasSuffix(group, "?"), strings.HasSuffix(group, "==")}
		for _, spelling := range names {
			table[spelling] = spec
		}
	}
	tablesRead.Store(text, table)
	return table
}

// Add enters one spelling of an option.
func (t OptionTable) Add(spelling, name string, takesValue bool) {
	t[spelling] = optionSpec{name: name, valued: takesValue}
}

// long finds an option by its name or, as getopt_long and git do, by a start that fits only one.
func (t OptionTable) long(given string) optionSpec {
	if spec, ok := t[given]; ok && len(given) > 1 {
		return spec
	}
	found := optionSpec{name: given}
	matches := 0
	for spelling, spec := range t {
		if len(spelling) > 1 && strings.HasPrefix(spelling, given) && (matches == 0 || spec != found) {
			found, matches = spec, matches+1
		}
	}
	if matches > 1 {
		return optionSpec{name: given}
	}
	return found
}

// Arguments are a program's words, sorted into options and operands.
type Arguments struct {
	Options  []Option
	Operands []string
	// Dashes is how many operands came before "--", or -1.
	Dashes int
}

// Parse is ReadOptions and OptionTable.Parse in one.
func Parse(options string, words []string, inOrder bool) Arguments {
	return ReadOptions(options).Parse(words, inOrder)
}

// Parse reads words as getopt does. With inOrder, the first operand ends the options.
func (t OptionTable) Parse(words []string, inOrder bool) Arguments {
	a := Arguments{Dashes: -1}
	for i := 0; i < len(words); i++ {
		word := words[i]
		take := func(spec optionSpec, value string, given bool) {
			if spec.valued && !given && i+1 < len(words) {
				i++
				value = words[i]
			}
			if spec.paired && i+1 < len(words) {
				i++
				value += "=" + words[i]
			}
			a.Options = append(a.Options, Option{spec.name, value})
		}
		switch {
		case word == "--":
			a.Dashes, a.Operands = len(a.Operands), append(a.Operands, words[i+1:]...)
			return a
		case len(word) < 2 || word[0] != '-':
			if inOrder {
				a.Operands = words[i:]
				return a
			}
			a.Operands = append(a.Operands, word)
		case word[1] == '-':
			name, value, given := strings.Cut(word[2:], "=")
			take(t.long(name), value, given)
		case t[word].name != "":
			take(t[word], "", false)
		default:
			for at := 1; at < len(word); at++ {
				spec, ok := t[word[at:at+1]]
				if !ok {
					spec.name = word[at : at+1]
				}
				if spec.valued || spec.attached {
					take(spec, word[at+1:], at+1 < len(word))
					break
				}
				take(spec, "", true)
			}
		}
	}
	return a
}

// Has reports whether any of some options was given.
func (a *Arguments) Has(names ...string) bool {
	return slices.ContainsFunc(a.Options, func(o Option) bool { return slices.Contains(names, o.Name) })
}

// Values returns the values of some options, in order.
func (a *Arguments) Values(names ...string) []string {
	var values []string
	for _, o := range a.Options {
		if slices.Contains(names, o.Name) {
			values = append(values, o.Value)
		}
	}
	return values
}

// Value returns the last value of some options, or "".
func (a *Arguments) Value(names ...string) string {
	if values := a.Values(names...); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Operand is "" where there is none.
func (a *Arguments) Operand(n int) string {
	if n >= 0 && n < len(a.Operands) {
		return a.Operands[n]
	}
	return ""
}

// LastOperand is "" if there is none.
func (a *Arguments) LastOperand() string { return a.Operand(len(a.Operands) - 1) }

// From returns the operands from the nth on.
func (a *Arguments) From(n int) []string { return a.Operands[min(n, len(a.Operands)):] }

// AfterDashes splits the operands at "--".
func (a *Arguments) AfterDashes() (before, after []string) {
	if a.Dashes < 0 {
		return a.Operands, nil
	}
	return a.Operands[:a.Dashes], a.Operands[a.Dashes:]
}
