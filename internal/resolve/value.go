package resolve

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"guardrails/internal/effects"
)

// A hole stands in a value as one rune of a private-use plane. So values stay plain strings:
// they can be joined, split and parsed again as code without losing track of anything.
const (
	firstHole rune = 0xF0000
	lastHole  rune = 0xFFFFD
	// holeByte starts the UTF-8 form of every hole.
	holeByte = 0xF3
)

// hole is a part of a value that can't be known without running something.
type hole struct {
	label string
	// variable marks the value of a variable or a substitution, which may be an absolute path.
	variable bool
	// unset marks a variable that the command never set, which may well be empty.
	unset bool
	// outside marks a variable that comes from the environment.
	outside bool
	// withheld is the argument that this stands for, in a script's run without the agent.
	withheld string
	// tame marks a value that is neither empty nor a top folder: a number, a date, a fresh name.
	tame bool
	// aboutMachine marks a tame value that tells about this machine, such as its name or a folder's files.
	aboutMachine bool
	taint
	// file is set for the unchanged contents of a file, and text for literal text once decoded.
	file, text string
	// encoded is the literal text that the value is an encoding of.
	encoded string
	// program is the code that makes the value from a file, as in an edit by sed or jq.
	program string
	// moved says that the file is no longer where it was.
	moved bool
	// remote says that the file is another machine's.
	remote bool
	// manifest marks a Kubernetes Secret as JSON or YAML, most of whose fields are no secret.
	manifest bool
	// lines are those that a search has left of a .env file, and reordered says that lines may have changed places.
	lines     []envLine
	reordered bool
	// choices are the values that different branches give.
	choices []string
	// combinations is how many values the choices stand for, counted no further than just past maxCombinations.
	combinations int
	// listing is set for the names that find or ls prints.
	listing *listing
	// globIn are the folders in which this stands for every name.
	globIn []string
}

// taint is what follows a value through the programs that it passes.
type taint struct {
	source source
	// sender is the address that text from the network came from.
	sender string
	// secret names the credential that the value holds.
	secret string
	form   secretForm
	// secretVariable is the variable that the secret was read from.
	secretVariable string
	// path is the file that the secret was read from.
	path string
	// fromShell marks the output of a shell that takes its commands from someone else.
	fromShell bool
	// processes is set for a list of them, as ps prints it.
	processes *effects.Kill
	// origin is the command that brought the secret in.
	origin effects.Origin
}

// source is where foreign text came from, from least to most telling.
type source int

const (
	local source = iota
	decoded
	network
	socket
)

type secretForm int

const (
	// oneSecret is a single value, wholeFile a credential file, and environment every variable.
	oneSecret secretForm = iota
	// packedFile is a credential file that came along with a folder.
	packedFile
	wholeFile
	environment
)

// limit is the panic that ends the resolving of a command which is past a limit.
type limit string

func isHole(r rune) bool { return r >= firstHole && r <= lastHole }

func known(value string) bool {
	return strings.IndexByte(value, holeByte) < 0 || !strings.ContainsFunc(value, isHole)
}

// plain keeps outside text from posing as a hole.
func plain(text string) string {
	if known(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if isHole(r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

func (r *resolver) hole(h hole) string {
	if firstHole+rune(len(r.holes)) > lastHole {
		panic(limit("it has too many parts"))
	}
	if h.secret != "" && h.origin.Text == "" {
		h.origin = r.origin
	}
	r.holes = append(r.holes, &h)
	return string(firstHole + rune(len(r.holes)-1))
}

// lookup is nil for a rune that is no hole, such as one that an escape sequence made up.
func (r *resolver) lookup(c rune) *hole {
	if isHole(c) && int(c-firstHole) < len(r.holes) {
		return r.holes[c-firstHole]
	}
	return nil
}

func (r *resolver) holesIn(value string) []*hole {
	if strings.IndexByte(value, holeByte) < 0 {
		return nil
	}
	var holes []*hole
	for value != "" {
		var h *hole
		if _, h, value = r.cutAtHole(value); h != nil {
			holes = append(holes, h)
		}
	}
	return holes
}

// cutAtHole splits a value around its first hole, which is nil if there is none.
func (r *resolver) cutAtHole(value string) (before string, h *hole, after string) {
	for at := 0; ; at++ {
		skipped := strings.IndexByte(value[at:], holeByte)
		if skipped < 0 {
			return value, nil, ""
		}
		at += skipped
		c, size := utf8.DecodeRuneInString(value[at:])
		if h = r.lookup(c); h != nil {
			return value[:at], h, value[at+size:]
		}
	}
}

// only returns the hole that a value consists of, white space aside.
func (r *resolver) only(value string) *hole {
	value = strings.TrimSpace(value)
	if c, size := utf8.DecodeRuneInString(value); size == len(value) {
		return r.lookup(c)
	}
	return nil
}

func (r *resolver) taintOf(values ...string) taint {
	var all taint
	for _, value := range values {
		for _, h := range r.holesIn(value) {
			all.source, all.fromShell = max(all.source, h.source), all.fromShell || h.fromShell
			all.sender = cmp.Or(all.sender, h.sender)
			all.processes = cmp.Or(all.processes, h.processes)
			if h.secret != "" && (all.secret == "" || h.form > all.form) {
				all.secret, all.form, all.origin = h.secret, h.form, h.origin
				all.path, all.secretVariable = h.path, h.secretVariable
			}
		}
	}
	return all
}

// derive is a value made from others, which carries all that they carry.
func (r *resolver) derive(label string, from ...string) string {
	return r.hole(hole{label: label, taint: r.taintOf(from...)})
}

// digest is a value made from others that gives no secret away.
func (r *resolver) digest(label string, from ...string) string {
	all := r.taintOf(from...)
	return r.hole(hole{label: label, taint: taint{source: all.source, sender: all.sender}})
}

// maxCombinations is how many values of one word are all spelled out.
const maxCombinations = 64

// either is a value that may be any of several. Each choice is kept once, so branches that agree add nothing.
func (r *resolver) either(values ...string) string {
	if values = slices.Compact(values); len(values) == 1 {
		return values[0]
	}
	merged := hole{label: r.display(values[0]), taint: r.taintOf(values...)}
	seen := map[string]bool{}
	for _, value := range values {
		choices := []string{value}
		if h := r.only(value); h != nil && len(value) == utf8.UTFMax && h.choices != nil && len(h.choices) <= maxCombinations {
			choices = h.choices
		}
		for _, choice := range choices {
			if !seen[choice] {
				seen[choice] = true
				merged.choices = append(merged.choices, choice)
				merged.combinations = min(merged.combinations+r.combinations(choice), maxCombinations+1)
			}
		}
	}
	return r.hole(merged)
}

func (r *resolver) combinations(value string) int {
	count := 1
	for _, h := range r.holesIn(value) {
		count = min(count*max(h.combinations, 1), maxCombinations+1)
	}
	return count
}

// variants spells out the choices in a value. Where they are many, each comes up once, not in every combination.
func (r *resolver) variants(value string) []string {
	if known(value) {
		return []string{value}
	}
	var done []string
	tried := map[rune]bool{}
	for pending := []string{value}; len(pending) > 0; {
		r.step()
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		at := strings.IndexFunc(next, func(c rune) bool { h := r.lookup(c); return h != nil && h.choices != nil })
		if at < 0 {
			if !slices.Contains(done, next) {
				done = append(done, next)
			}
			continue
		}
		c, size := utf8.DecodeRuneInString(next[at:])
		choices := r.lookup(c).choices
		if tried[c] && len(done)+len(pending) > maxCombinations {
			choices = choices[:1]
		}
		tried[c] = true
		for _, choice := range choices {
			pending = append(pending, r.bounded(next[:at]+choice+next[at+size:]))
		}
		if len(done)+len(pending) > 2*maxVariants {
			panic(limit("one word stands for too many others"))
		}
	}
	return done
}

func (r *resolver) fill(value string, with func(*hole) string) string {
	if known(value) {
		return value
	}
	var filled strings.Builder
	for value != "" {
		text, h, rest := r.cutAtHole(value)
		filled.WriteString(text)
		if h != nil {
			filled.WriteString(with(h))
		}
		value = rest
		if filled.Len() > maxValue {
			panic(limit("a value grows too large"))
		}
	}
	return filled.String()
}

// display writes a value for a person to read.
func (r *resolver) display(value string) string {
	const maxLabelLength = 200
	return r.fill(value, func(h *hole) string { return h.label[:min(len(h.label), maxLabelLength)] })
}

func (r *resolver) displayAll(values []string) []string {
	if !slices.ContainsFunc(values, func(value string) bool { return !known(value) }) {
		return values
	}
	shown := make([]string, len(values))
	for i, value := range values {
		shown[i] = r.display(value)
	}
	return shown
}

// bounded charges for a value by its size, so that doubling one in a loop soon ends.
func (r *resolver) bounded(value string) string {
	r.charge(len(value), len(value))
	return value
}

// charge counts the bytes that were added to a value of some total size.
func (r *resolver) charge(added, total int) {
	if total > maxValue {
		panic(limit("a value grows too large"))
	}
	r.steps += added >> 8
	r.step()
}

// appended is old+added. It keeps a buffer under the key, so that a run of appends copies each byte once.
func (r *resolver) appended(key, old, added string) string {
	if old == "" {
		return r.bounded(added)
	}
	buffer := r.buffers[key]
	if buffer == nil || buffer.String() != old {
		buffer = &strings.Builder{}
		buffer.WriteString(r.bounded(old))
		put(&r.buffers, key, buffer)
	}
	r.charge(len(added), len(old)+len(added))
	buffer.WriteString(added)
	return buffer.String()
}
