package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

// cmdlet runs one command of a PowerShell pipeline. A name that is no known cmdlet is a native program.
func (sh *shell) cmdlet(words []string, stdin string) string {
	p := parseParameters(words[1:])
	switch name := strings.ToLower(words[0]); name {
	case "remove-item", "ri", "rm", "del", "erase", "rd", "rmdir":
		sh.removeItem(p, stdin)
		return ""
	case "get-childitem", "gci", "dir", "ls":
		return sh.childItems(p)
	case "where-object", "where", "?":
		return sh.Exec([]string{"grep", "condition"}, stdin)
	case "set-location", "sl", "cd", "chdir", "push-location":
		return sh.Exec(append([]string{"cd"}, sh.psPaths(p)...), "")
	case "get-content", "gc", "type":
		return sh.Exec(append([]string{"cat"}, sh.psPaths(p)...), "")
	case "write-output", "write-host", "echo":
		return strings.Join(p.operands, " ")
	case "out-string", "select-object", "select", "sort-object":
		return stdin
	case "invoke-webrequest", "iwr", "invoke-restmethod", "irm":
		return sh.webRequest(p, stdin)
	case "invoke-expression", "iex":
		code := cmp.Or(p.value("-command"), strings.Join(p.operands, " "), stdin)
		sh.ExecuteForeign(sh.TaintOf(code).Source)
		return sh.powerShell(code)
	default:
		words[0] = strings.TrimSuffix(strings.ReplaceAll(words[0], `\`, "/"), ".exe")
		for i, word := range words {
			words[i] = sh.Tilde(word)
		}
		return sh.Exec(words, stdin)
	}
}

// parameters are the arguments of a cmdlet.
type parameters struct {
	// named are the parameters. A switch has no value.
	named    []programs.Option
	operands []string
}

// valueParameters are those of the known cmdlets that take a value.
var valueParameters = strings.Fields(`-path -literalpath -filter -include -exclude -depth -erroraction -ea -uri -outfile -infile
	-method -body -headers -contenttype -command -totalcount -tail -encoding`)

// abbreviates reports whether a word is the start of a parameter's name, which PowerShell accepts in any case.
func abbreviates(word, name string) bool {
	return len(word) > 1 && strings.HasPrefix(name, strings.ToLower(word))
}

func parseParameters(words []string) parameters {
	var p parameters
	for i := 0; i < len(words); i++ {
		if !strings.HasPrefix(words[i], "-") {
			p.operands = append(p.operands, words[i])
			continue
		}
		name, value, hasValue := strings.Cut(words[i], ":")
		// A bare -f is meant as rm's.
		takesValue := name != "-f" && slices.ContainsFunc(valueParameters, func(full string) bool { return abbreviates(name, full) })
		if takesValue && !hasValue && i+1 < len(words) {
			i++
			value = words[i]
		}
		p.named = append(p.named, programs.Option{Name: name, Value: value})
	}
	return p
}

func (p parameters) has(name string) bool {
	return slices.ContainsFunc(p.named, func(o programs.Option) bool { return abbreviates(o.Name, name) && o.Value != "$false" })
}

func (p parameters) value(names ...string) string {
	for _, o := range p.named {
		if slices.ContainsFunc(names, func(name string) bool { return abbreviates(o.Name, name) }) && o.Value != "" {
			return o.Value
		}
	}
	return ""
}

// psPaths are the paths that a cmdlet is given. Either slash separates folders.
func (sh *shell) psPaths(p parameters) []string {
	var paths []string
	for _, name := range append([]string{p.value("-path", "-literalpath")}, p.operands...) {
		if name != "" {
			paths = append(paths, sh.Tilde(strings.ReplaceAll(name, `\`, "/")))
		}
	}
	return paths
}

var nativeRecursive = textutil.Set(`-rf -fr -Rf -fR -rfv --recursive`)

func (sh *shell) removeItem(p parameters, stdin string) {
	if p.has("-whatif") {
		return
	}
	paths := sh.psPaths(p)
	if len(paths) == 0 && stdin != "" {
		paths = strings.Split(strings.TrimSpace(stdin), "\n")
	}
	// Outside Windows, rm is the native program.
	recursive := p.has("-recurse") || slices.ContainsFunc(p.named, func(o programs.Option) bool { return nativeRecursive[o.Name] })
	glob := p.value("-filter", "-include")
	switch {
	case recursive && glob != "":
		for _, name := range paths {
			extent := effects.Target{Recursive: true, Filter: &effects.Filter{Names: []string{sh.Display(glob)}}}
			sh.EmitOn(strings.TrimSuffix(name, "*"), extent, effects.Delete{})
		}
	case recursive:
		sh.Exec(append([]string{"rm", "-r", "--"}, paths...), "")
	default:
		sh.Exec(append([]string{"rm", "--"}, paths...), "")
	}
}

func (sh *shell) childItems(p parameters) string {
	words := slices.Concat([]string{"find"}, orDefault(sh.psPaths(p), "."), []string{"-mindepth", "1"})
	if !p.has("-recurse") {
		words = append(words, "-maxdepth", "1")
	}
	if glob := p.value("-filter", "-include"); glob != "" {
		words = append(words, "-name", glob)
	}
	return sh.Exec(words, "")
}

func (sh *shell) webRequest(p parameters, stdin string) string {
	words := []string{"curl", "--url", cmp.Or(p.value("-uri"), strings.Join(p.operands, ""))}
	curlNames := [][2]string{{"-outfile", "--output"}, {"-infile", "--upload-file"}, {"-body", "--data-raw"}, {"-method", "--request"}}
	for _, pair := range curlNames {
		if value := p.value(pair[0]); value != "" {
			words = append(words, pair[1], value)
		}
	}
	return sh.Exec(words, stdin)
}
