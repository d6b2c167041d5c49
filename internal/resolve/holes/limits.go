package holes

import "strings"

// Limits on one call, far above what agents write. Past one, the result is an Unchecked effect.
const (
	// MaxSize bounds a command or a file of code.
	MaxSize = 1 << 20
	// MaxDepth bounds the nesting of statements, substitutions, wrappers and scripts.
	MaxDepth = 200
	// MaxSteps bounds the statements and words that are looked at. A look at the disk counts as StepsPerFile.
	MaxSteps     = 1_000_000
	StepsPerFile = 100
	// MaxValue bounds one expanded value.
	MaxValue = 4 << 20
	// MaxVariants bounds the words that one word may stand for, by braces or branches.
	MaxVariants = 1024
)

// Limit is the panic that ends the resolving of a command which is past a limit.
type Limit string

// Step counts one unit of work.
func (t *Table) Step() {
	if t.Steps++; t.Steps > MaxSteps {
		panic(Limit("it takes too many steps to follow"))
	}
}

// Descend counts one level of nesting. The caller lowers Depth again.
func (t *Table) Descend() {
	t.Step()
	if t.Depth++; t.Depth > MaxDepth {
		panic(Limit("it is nested too deeply"))
	}
}

// Bounded charges for a value by its size, so that doubling one in a loop soon ends.
func (t *Table) Bounded(value string) string {
	t.Charge(len(value), len(value))
	return value
}

// Charge counts the bytes that were added to a value of some total size.
func (t *Table) Charge(added, total int) {
	if total > MaxValue {
		panic(Limit("a value grows too large"))
	}
	t.Steps += added >> 8
	t.Step()
}

// Appended is old+added. It keeps a buffer under the key, so that a run of appends copies each byte once.
func (t *Table) Appended(key, old, added string) string {
	if old == "" {
		return t.Bounded(added)
	}
	buffer := t.buffers[key]
	if buffer == nil || buffer.String() != old {
		buffer = &strings.Builder{}
		buffer.WriteString(t.Bounded(old))
		if t.buffers == nil {
			t.buffers = map[string]*strings.Builder{}
		}
		t.buffers[key] = buffer
	}
	t.Charge(len(added), len(old)+len(added))
	buffer.WriteString(added)
	return buffer.String()
}

// ReplaceAll checks the size of its result first.
func (t *Table) ReplaceAll(text, old, with string) string {
	if old == "" {
		return text
	}
	size := len(text) + strings.Count(text, old)*len(with)
	t.Charge(size, size)
	return strings.ReplaceAll(text, old, with)
}

// Checked returns text that is about to be read as code.
func Checked(code string) string {
	if len(code) > MaxSize {
		panic(Limit("it is over 1 MiB"))
	}
	return code
}
