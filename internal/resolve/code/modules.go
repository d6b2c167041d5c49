package code

import (
	"path"
	"strings"

	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

// maxModules bounds the files that one program's imports are followed into.
const maxModules = 512

// codeFile is a program's text, or that of a module which it imports.
type codeFile struct {
	scripts.Entry
	// path is unknown for inline code.
	path string
	// object is JavaScript's "module".
	object *object
	lines  []string
}

func parserOf(language lang.Language) func(string) *lang.Node {
	return func(text string) *lang.Node { return lang.Parse(language, text) }
}

var cachedParsers = map[lang.Language]func(string) *lang.Node{
	lang.Python:     scripts.ByContent(parserOf(lang.Python)),
	lang.JavaScript: scripts.ByContent(parserOf(lang.JavaScript)),
}

// load runs a file's top level, and returns what it exports.
func (r *reading) load(file *codeFile) *object {
	parse := cachedParsers[r.language]
	if parse != nil {
		file.Text = textutil.UnixLines(file.Text)
	}
	if file.File == "" || parse == nil {
		parse = parserOf(r.language)
	}
	tree := parse(r.Bounded(file.Text))
	exports := newRecord()
	file.object = newRecord()
	file.object.fields["exports"] = exports
	name := "imported"
	if file == r.main {
		name = "__main__"
	}
	builtIn := &scope{module: file, variables: map[string]*object{"__name__": textual(name), "module": file.object, "exports": exports}}
	importer, result := r.scope, r.result
	r.scope = &scope{module: file, outer: builtIn, variables: exports.fields}
	r.evaluate(tree)
	r.scope, r.result, r.flow = importer, result, scripts.Running
	return file.object.fields["exports"]
}

// locateLine makes a line of the current file the origin of the effects that follow.
func (r *reading) locateLine(line int) {
	const maxLength = 200
	file := r.scope.module
	if file.File == "" {
		r.Origin = r.start
		return
	} else if file.lines == nil {
		file.lines = strings.Split(file.Text, "\n")
	}
	text := file.lines[min(max(line, 1), len(file.lines))-1]
	r.Origin.Text = strings.ToValidUTF8(strings.TrimSpace(text[:min(len(text), maxLength)]), "")
	r.Origin.File, r.Origin.Line, r.Origin.Trusted = file.File, line, file.Trusted
}

func (r *reading) imported(node *lang.Node) *object {
	module := r.module(node.Text)
	if len(node.Parts) == 0 {
		return module
	}
	member := node.Parts[0].Text
	if module.fields[member] == nil {
		if submodule := r.localModule(strings.TrimSuffix(node.Text, ".") + "." + member); submodule != nil {
			return submodule
		}
	}
	return r.attribute(module, member)
}

// module returns what an import gives: a file of the agent's that has been followed, or a name.
func (r *reading) module(name string) *object {
	if local := r.localModule(name); local != nil {
		return local
	}
	name = strings.TrimPrefix(strings.TrimPrefix(name, "node:"), "npm:")
	return r.libraryObject(strings.TrimSuffix(name, "/promises"), r.opaqueObject())
}

// localModule is nil unless the module is a file that is untracked or changed.
func (r *reading) localModule(name string) *object {
	dir := r.Dir()
	if importer := r.scope.module.path; holes.Known(importer) {
		dir = path.Dir(importer)
	}
	var full string
	if r.language == lang.Python {
		full = PythonModule(r.Shell, dir, name, "__init__.py")
		if full == "" && dir != r.Dir() {
			full = PythonModule(r.Shell, r.Dir(), name, "__init__.py")
		}
	} else if r.language == lang.JavaScript && strings.HasPrefix(name, ".") {
		full = NodeModule(r.Shell, dir, name)
	}
	if module, seen := r.modules[full]; seen || full == "" {
		return module
	} else if len(r.modules) >= maxModules {
		panic(holes.Limit("it imports over 512 files"))
	}
	// This also ends a cycle of imports.
	r.modules[full] = nil
	if e, ok := r.EntryAt(full); ok && !e.Trusted {
		r.modules[full] = r.load(&codeFile{Entry: e, path: full})
	}
	return r.modules[full]
}

// PythonModule finds the file of a dotted name, which for a package is the given one in it.
func PythonModule(sh Shell, dir, name, packageFile string) string {
	relative := strings.TrimLeft(name, ".")
	above := strings.Repeat("../", max(len(name)-len(relative)-1, 0))
	file := above + strings.ReplaceAll(relative, ".", "/")
	return sh.FindIn(dir, file+".py", path.Join(file, packageFile))
}

// NodeModule finds a file whose extension may be left out, or be .js for one in TypeScript.
func NodeModule(sh Shell, dir, name string) string {
	if stem, ok := strings.CutSuffix(name, ".js"); ok {
		return sh.FindIn(dir, name, stem+".ts")
	} else if programs.IsJavaScriptFile(name) {
		return sh.FindIn(dir, name)
	}
	return sh.FindIn(dir, name+".js", name+".ts", name+"/index.js", name+"/index.ts")
}
