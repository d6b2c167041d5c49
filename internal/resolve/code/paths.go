package code

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/text/textutil"
)

// mapText changes each value that a path may have. One with an unknown part stays unknown.
func (r *reading) mapText(o *object, change func(string) string) *object {
	var results []string
	for _, variant := range r.Variants(r.textOf(o)) {
		if holes.Known(variant) {
			results = append(results, change(variant))
		} else {
			results = append(results, r.unknown)
		}
	}
	return textual(r.anyOf(results...))
}

// joinPaths starts again at an absolute part, as Python and Node's resolve do.
func (r *reading) joinPaths(parts []*object) *object {
	texts := r.textsOf(parts)
	for i, text := range slices.Backward(texts) {
		if path.IsAbs(text) {
			return r.concatenatePaths(texts[i:])
		}
	}
	return r.concatenatePaths(texts)
}

func (r *reading) concatenatePaths(texts []string) *object {
	joined := r.joinAll(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "/")
	// Cleaning would let ".." remove an unknown part.
	if holes.Known(joined) && joined != "" {
		joined = path.Clean(joined)
	}
	return textual(joined)
}

var pathModules = textutil.Set(`path posix posixpath pathe Path File os fs glob fast-glob`)

// pathCall follows the calls that build a path.
func (r *reading) pathCall(c libraryCall) *object {
	subject := c.at(0, "path")
	if c.owner.kind == textObject || subject.kind == noneObject {
		subject = c.owner
	}
	isPathModule := pathModules[lastName(c.owner.name)] || c.name == c.method
	switch c.method {
	case "home", "homedir":
		if isPathModule {
			return textual(r.Home())
		}
	case "getcwd", "cwd":
		return textual(r.Dir())
	case "gettempdir", "tmpdir":
		return textual("/tmp")
	case "mkdtemp", "mkdtempSync", "TemporaryDirectory", "NamedTemporaryFile", "mkstemp", "mktemp", "makeTempDir", "makeTempDirSync":
		return &object{kind: textObject, text: r.TempFile(), scratch: true}
	case "expanduser", "expand_path":
		return r.mapText(subject, r.Tilde)
	case "expandvars":
		return r.mapText(subject, strings.NewReplacer("$HOME", r.Home(), "${HOME}", r.Home()).Replace)
	case "dirname":
		return r.mapText(subject, path.Dir)
	case "fileURLToPath":
		return textual(strings.TrimPrefix(subject.text, "file://"))
	case "Path", "PurePath", "PosixPath":
		return textual(cmp.Or(r.joinPaths(c.values).text, "."))
	case "joinpath":
		return r.joinPaths(slices.Concat([]*object{c.owner}, c.values))
	case "abspath", "realpath", "realpathSync", "normpath", "normalize", "absolute", "resolve":
		if c.owner.kind != textObject && len(c.values) > 1 {
			subject = r.joinPaths(c.values)
		}
		if subject.isExact() && subject.kind == textObject && (isPathModule || c.owner.kind == textObject) {
			return textual(r.Absolute(subject.text))
		}
		return subject
	case "join":
		if isPathModule && r.language == lang.Python {
			return r.joinPaths(c.values)
		} else if isPathModule {
			return r.concatenatePaths(r.textsOf(c.values))
		}
	case "iterdir":
		return r.listedPaths(c.owner.text + "/*")
	case "glob", "rglob", "iglob", "globSync":
		if isPathModule && c.option("cwd", "root_dir", "ignore").kind == noneObject {
			return r.listedPaths(subject.text)
		}
		return r.listedPaths(c.owner.text + "/" + r.textOf(c.at(0, "pattern")))
	case "listdir", "readdirSync", "readdir":
		if len(c.values) == 0 {
			return r.listedNames(".")
		}
		return r.listedNames(r.textOf(subject))
	case "walk":
		// Only the top folder is followed.
		if c.name == "os.walk" {
			return listOf(listOf(subject, r.listedNames(r.textOf(subject)), r.listedNames(r.textOf(subject))))
		}
	}
	return nil
}

// listedPaths is a list whose one member stands for each path that matches a glob.
func (r *reading) listedPaths(glob string) *object { return r.listing(glob, glob) }

// listedNames is the same for the bare names in a folder.
func (r *reading) listedNames(dir string) *object { return r.listing(dir+"/*", "*") }

func (r *reading) listing(glob, member string) *object {
	globs := r.exactly(glob)
	if len(globs) == 0 {
		return r.opaqueObject()
	}
	for _, exact := range globs {
		r.listed[r.Absolute(exact)] = true
	}
	names := r.NewHole(holes.Hole{Label: holes.Untraced, Choices: []string{member}})
	return listOf(&object{kind: textObject, text: names, name: names})
}

func (r *reading) isListed(o *object) bool { return o.kind == textObject && r.Only(o.name) != nil }
