package resolve

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

// emitListed records an effect on a path that holds one of the listed names.
func (sh *shell) emitListed(l *holes.Listing, full string, what effects.What) {
	if _, deletes := what.(effects.Delete); deletes && l.Empty {
		return
	}
	filter := l.Filter
	if l.Bare {
		full = path.Base(full)
	}
	if _, size := utf8.DecodeRuneInString(full); len(full) > size {
		filter = effects.Filter{Names: []string{path.Base(sh.AsGlob(full))}}
	}
	for _, root := range l.Roots {
		e := effects.Effect{What: what, Target: sh.targetAt(root)}
		e.Recursive, e.Filter = true, &filter
		sh.record(e)
		sh.deleteRemoteData(&e)
	}
}

func (sh *shell) readListed(l *holes.Listing) string {
	content := sh.NewHole(holes.Hole{Label: "the files found"})
	for _, root := range l.Roots {
		if len(l.Filter.Names) == 0 && root != sh.home && root != sh.home+"/*" {
			content += sh.ReadTree(root)
		}
		for _, name := range l.Filter.Names {
			content += sh.readMatching(root, name)
		}
		if len(l.Filter.Names) > 0 && pathutil.Inside(root, sh.place.State) {
			content += sh.readCopies(root, true)
		}
	}
	return content
}

func (c *call) listed(roots []string, found holes.Listing) string {
	for _, root := range roots {
		found.Roots = append(found.Roots, c.paths(root)...)
	}
	// A listing of listed names would lead back to itself.
	found.Roots = slices.DeleteFunc(found.Roots, func(root string) bool {
		return slices.ContainsFunc(c.HolesIn(root), func(h *holes.Hole) bool { return h.Listing != nil })
	})
	return c.NewHole(holes.Hole{Label: "the files that " + c.name + " lists", Listing: &found})
}

func list(c *call) string {
	roots := orDefault(c.Operands, "*")
	if !c.Has("directory") && !pathutil.IsGlob(roots[0]) {
		names := holes.Hole{Label: "…", Harmless: true, AboutMachine: true}
		if root := c.Absolute(roots[0]); holes.Known(root) {
			names.Listing = &holes.Listing{Roots: []string{root}, Bare: true}
		}
		return c.NewHole(names)
	}
	return c.listed(roots, holes.Listing{})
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
	roots, words := orDefault(words[:count], "."), words[count:]
	var found holes.Listing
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
			c.EmitAt(c.listed(roots, found), effects.Delete{})
			acted = true
		case word == "-exec" || word == "-execdir" || word == "-ok" || word == "-okdir":
			length := slices.IndexFunc(words[i+1:], func(word string) bool { return word == ";" || word == "+" })
			if length < 0 {
				length = len(words) - i - 1
			}
			out += c.forEach(words[i+1:i+1+length], "{}", []string{c.listed(roots, found)})
			i, acted = i+length+1, true
		case word == "-prune" && value == "-o":
			found = holes.Listing{Filter: effects.Filter{Narrowed: true}}
		case findValues[word]:
			i++
		default:
			applyFindTest(&found, word, c.AsGlob(value), negated)
		}
		negated = false
	}
	if acted {
		return out
	}
	return c.listed(roots, found)
}

func applyFindTest(l *holes.Listing, word, value string, negated bool) {
	switch isName, isPath := word == "-name" || word == "-iname", word == "-path" || word == "-ipath" || word == "-wholename"; {
	case !strings.HasPrefix(word, "-"), findPlain[word], word == "-prune", isName && value == "*":
	case isName && !negated:
		l.Filter.Names = append(slices.Clone(l.Filter.Names), value)
	case isPath && !negated:
		l.Filter.Paths = append(slices.Clone(l.Filter.Paths), value)
	case word == "-empty" && !negated:
		l.Empty = true
	default:
		l.Filter.Narrowed = true
	}
}

const fdOptions = "e,extension= t,type= E,exclude= d,max-depth= g,glob"

func fd(c *call) string {
	words, command := c.words, []string(nil)
	if at := slices.IndexFunc(words, func(word string) bool {
		return effects.MatchesWord("--exec|--exec-batch", word) || word == "-x" || word == "-X"
	}); at >= 0 {
		words, command = words[:at], words[at+1:]
	}
	a := programs.Parse(fdOptions, words, false)
	var found holes.Listing
	if pattern := strings.Trim(a.Operand(0), "^$"); a.Has("extension") {
		found.Filter.Names = []string{"*." + a.Value("extension")}
	} else if pattern != "" && pattern != "." {
		found.Filter.Names = []string{"*" + strings.NewReplacer(`\`, "", ".*", "*").Replace(c.Display(pattern)) + "*"}
	}
	roots := orDefault(a.From(1), ".")
	if len(command) == 0 {
		return c.listed(roots, found)
	} else if !slices.Contains(command, "{}") {
		command = slices.Concat(command, []string{"{}"})
	}
	return c.forEach(command, "{}", []string{c.listed(roots, found)})
}

// namesHere is what `for name in *` gives. Away from the user's files it is a glob only in the working folder,
// so that "$target/$name", as in an installer, is not taken for every file of the target.
func (sh *shell) namesHere() string {
	dirs := sh.Variants(sh.dir)
	isOurs := func(dir string) bool { return pathutil.Inside(dir, sh.home) || pathutil.Inside(dir, sh.place.Root) }
	if sh.remote || slices.ContainsFunc(dirs, isOurs) {
		return "*"
	}
	return sh.NewHole(holes.Hole{Label: "*", Harmless: true, GlobIn: append(dirs, sh.dir)})
}

// restoreGlob puts the * back where a name from namesHere stands in its own folder.
func (sh *shell) restoreGlob(full string) string {
	for rest := full; rest != ""; {
		before, h, after := sh.CutAtHole(rest)
		start := full[:len(full)-len(rest)+len(before)]
		if h != nil && h.GlobIn != nil && slices.Contains(h.GlobIn, path.Dir(start+"*")) {
			return start + "*" + after
		}
		rest = after
	}
	return full
}
