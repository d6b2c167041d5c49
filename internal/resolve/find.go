package resolve

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

// listing is the names of files below some folders.
type listing struct {
	roots  []string
	filter effects.Filter
	// empty marks a search for empty files, whose deletion loses nothing.
	empty bool
	// bare names lack their folder, the one root, and mean nothing until it is put back.
	bare bool
}

// isAt reports whether a path with one of the names in it means the listed file.
func (l *listing) isAt(full string) bool { return !l.bare || path.Dir(full) == l.roots[0] }

func (l *listing) narrowed() *listing {
	fewer := *l
	fewer.filter.Narrowed = true
	return &fewer
}

// emit records an effect on a path that holds one of the listed names.
func (l *listing) emit(sh *shell, full string, e effects.Effect) {
	if l.empty && effects.Is[effects.Delete](&e) {
		return
	}
	filter := l.filter
	if l.bare {
		full = path.Base(full)
	}
	if _, size := utf8.DecodeRuneInString(full); len(full) > size {
		filter = effects.Filter{Names: []string{path.Base(sh.fill(full, func(*hole) string { return "*" }))}}
	}
	e.Recursive, e.Filter = true, &filter
	for _, root := range l.roots {
		sh.describe(&e.Target, root)
		sh.record(e)
	}
}

func (l *listing) read(sh *shell) string {
	content := sh.hole(hole{label: "the files found"})
	for _, root := range l.roots {
		if len(l.filter.Names) == 0 && root != sh.home && root != sh.home+"/*" {
			content += sh.readTree(root)
		}
		for _, name := range l.filter.Names {
			content += sh.readMatching(root, name)
		}
	}
	return content
}

func (c *call) listed(roots []string, found listing) string {
	for _, root := range roots {
		found.roots = append(found.roots, c.paths(root)...)
	}
	// A listing of listed names would lead back to itself.
	found.roots = slices.DeleteFunc(found.roots, func(root string) bool {
		return slices.ContainsFunc(c.holesIn(root), func(h *hole) bool { return h.listing != nil })
	})
	return c.hole(hole{label: "the files that " + c.name + " lists", listing: &found})
}

func list(c *call) string {
	roots := c.Operands
	if len(roots) == 0 {
		roots = []string{"*"}
	} else if !c.Has("directory") && !pathutil.IsGlob(roots[0]) {
		names := hole{label: "…", tame: true, aboutMachine: true}
		if root := c.absolute(roots[0]); known(root) {
			names.listing = &listing{roots: []string{root}, bare: true}
		}
		return c.hole(names)
	}
	return c.listed(roots, listing{})
}

// findValues are the parts of a find expression that take a word and select nothing in particular.
var findValues = textutil.Set(`-type -maxdepth -mindepth -printf -fprint -regextype`)

// findPlain are those that take none.
var findPlain = textutil.Set(`-depth -d -xdev -mount -print -print0 -ls -follow -a -and -o -or ( ) -true`)

func find(c *call) string {
	words := c.words
	// BSD's options may be joined, and its -f comes before a folder.
	for len(words) > 0 && strings.HasPrefix(words[0], "-") && strings.Trim(words[0], "-HLPEXdsxfO0123") == "" {
		words = words[1:]
	}
	count := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") || word == "(" || word == "!" })
	if count < 0 {
		count = len(words)
	}
	roots, words := words[:count], words[count:]
	if count == 0 {
		roots = []string{"."}
	}
	var found listing
	var out string
	acted, negated := false, false
	for i := 0; i < len(words); i++ {
		word, value := words[i], ""
		if i+1 < len(words) {
			value = words[i+1]
		}
		switch {
		case word == "!" || word == "-not":
			negated = true
			continue
		case word == "-delete":
			c.emitAt(c.listed(roots, found), effects.Delete{})
			acted = true
		case word == "-exec" || word == "-execdir" || word == "-ok" || word == "-okdir":
			length := slices.IndexFunc(words[i+1:], func(word string) bool { return word == ";" || word == "+" })
			if length < 0 {
				length = len(words) - i - 1
			}
			out += c.forEach(words[i+1:i+1+length], "{}", []string{c.listed(roots, found)})
			i, acted = i+length+1, true
		case word == "-prune" && value == "-o":
			found = listing{filter: effects.Filter{Narrowed: true}}
		case findValues[word]:
			i++
		default:
			found.test(word, c.fill(value, func(*hole) string { return "*" }), negated)
		}
		negated = false
	}
	if acted {
		return out
	}
	return c.listed(roots, found)
}

func (l *listing) test(word, value string, negated bool) {
	switch isName, isPath := word == "-name" || word == "-iname", word == "-path" || word == "-ipath" || word == "-wholename"; {
	case !strings.HasPrefix(word, "-"), findPlain[word], word == "-prune", isName && value == "*":
	case isName && !negated:
		l.filter.Names = append(slices.Clone(l.filter.Names), value)
	case isPath && !negated:
		l.filter.Paths = append(slices.Clone(l.filter.Paths), value)
	case word == "-empty" && !negated:
		l.empty = true
	default:
		l.filter.Narrowed = true
	}
}

var fdOptions = programs.ReadOptions("e,extension= t,type= E,exclude= d,max-depth= g,glob")

func fd(c *call) string {
	words, command := c.words, []string(nil)
	if at := slices.IndexFunc(words, func(word string) bool {
		return effects.MatchesWord("--exec|--exec-batch", word) || word == "-x" || word == "-X"
	}); at >= 0 {
		words, command = words[:at], words[at+1:]
	}
	a := fdOptions.Parse(words, false)
	var found listing
	if pattern := strings.Trim(a.Operand(0), "^$"); a.Has("extension") {
		found.filter.Names = []string{"*." + a.Value("extension")}
	} else if pattern != "" && pattern != "." {
		found.filter.Names = []string{"*" + strings.NewReplacer(`\`, "", ".*", "*").Replace(c.display(pattern)) + "*"}
	}
	roots := a.From(1)
	if len(roots) == 0 {
		roots = []string{"."}
	}
	if len(command) == 0 {
		return c.listed(roots, found)
	} else if !slices.Contains(command, "{}") {
		command = slices.Concat(command, []string{"{}"})
	}
	return c.forEach(command, "{}", []string{c.listed(roots, found)})
}
