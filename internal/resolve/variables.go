package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/resolve/holes"
)

// binding is what a variable holds: the elements that it had before an append, if there was one, and then its own.
type binding struct {
	before   *binding
	elements []string
}

// since returns the elements that were appended to an earlier binding. It reports false if this one replaced that.
func (b *binding) since(earlier *binding) ([]string, bool) {
	if b != nil && b.before == earlier {
		return slices.Clip(b.elements), true
	}
	var parts [][]string
	for ; b != nil && b != earlier; b = b.before {
		parts = append(parts, b.elements)
	}
	slices.Reverse(parts)
	return slices.Concat(parts...), b == earlier
}

func (b *binding) all() []string {
	elements, _ := b.since(nil)
	return elements
}

// ValuesOf is what the command has put in a variable, or nil.
func (sh *shell) ValuesOf(name string) []string {
	values := sh.vars.get(name).all()
	sh.Steps += len(values) / 64
	return values
}

func (sh *shell) IsSet(name string) bool { return sh.vars.get(name) != nil }

func (sh *shell) Set(name string, values ...string) { sh.vars.put(name, &binding{elements: values}) }

func (sh *shell) extend(name string, values ...string) {
	sh.vars.put(name, &binding{before: sh.vars.get(name), elements: values})
}

// mergeVariables gives each variable that a branch has changed the value that it has in any of them.
func (sh *shell) mergeVariables(branches []*shell) {
	changes := map[string][]*binding{}
	for _, branch := range branches {
		for name := range branch.vars.differences(sh.vars) {
			sh.Step()
			changes[name] = append(changes[name], branch.vars.get(name))
		}
	}
	for name, ends := range changes {
		if old := sh.vars.get(name); branches[0].vars.get(name) == old {
			ends = slices.Insert(ends, 0, old)
		} else if len(ends) < len(branches) {
			ends = append(ends, old)
		}
		sh.mergeVariable(name, ends)
	}
}

// mergeVariable takes what a variable holds at the end of each branch, which is nil where it is not set.
func (sh *shell) mergeVariable(name string, ends []*binding) {
	old := sh.vars.get(name)
	if added, ok := appendedTo(old, ends); ok {
		sh.extend(name, added...)
		return
	}
	var all [][]string
	for _, end := range ends {
		if end != nil {
			all = append(all, end.all())
		}
	}
	if len(all) == 0 {
		sh.vars.put(name, nil)
		return
	}
	if slices.ContainsFunc(all, func(values []string) bool { return len(values) != 1 }) {
		sh.Set(name, sh.mergeArrays(all)...)
		return
	}
	values := slices.Concat(all...)
	if len(all) < len(ends) && sh.inFile() {
		// A later test must not take the one branch's value for certain.
		values = append(values, sh.NewHole(holes.Hole{Label: "$" + name, Variable: true, Harmless: true}))
	}
	if before := old.all(); len(before) == 1 && sh.Combinations(before[0]) > holes.MaxCombinations {
		if joined, ok := joinAdditions(before[0], values); ok {
			sh.Set(name, joined)
			return
		}
	}
	sh.Set(name, sh.Either(values...))
}

// appendedTo returns all that the branches have appended to an array, if none did anything else to it.
func appendedTo(old *binding, ends []*binding) ([]string, bool) {
	if old == nil || old.before == nil && len(old.elements) == 0 {
		return nil, false
	}
	var all []string
	for _, end := range ends {
		added, ok := end.since(old)
		if !ok {
			return nil, false
		}
		all = append(all, added...)
	}
	return all, true
}

// mergeArrays joins what the branches have in one array. They mostly start alike, and that part is kept once.
func (sh *shell) mergeArrays(all [][]string) []string {
	var merged []string
	seen := map[string]bool{}
	for _, values := range all {
		sh.Steps += len(values) / 8
		shared := 0
		for shared < min(len(merged), len(values)) && merged[shared] == values[shared] {
			shared++
		}
		for _, value := range values[shared:] {
			// Branches that add in front or in the middle would otherwise double a long array each time.
			if len(merged) < holes.MaxCombinations || !seen[value] {
				merged = append(merged, value)
			}
		}
		for _, value := range values {
			seen[value] = true
		}
	}
	return merged
}

// joinAdditions takes a list in a string, as in flags="$flags -x", to have all the items that any branch adds.
// It reports false if a branch did something else to it.
func joinAdditions(old string, values []string) (string, bool) {
	const separators = " \t\n:,;|"
	var front, back strings.Builder
	for _, value := range values {
		if added, ok := strings.CutPrefix(value, old); ok && (added == "" || strings.IndexByte(separators, added[0]) >= 0) {
			back.WriteString(added)
		} else if added, ok := strings.CutSuffix(value, old); ok && strings.IndexByte(separators, added[len(added)-1]) >= 0 {
			front.WriteString(added)
		} else {
			return "", false
		}
	}
	return front.String() + old + back.String(), true
}
