package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/code"
	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
)

const nodeOptions = `e,eval,code= p,print r,require= import= loader,experimental-loader= input-type= env-file= env-file-if-exists= c,check
	C,conditions= tsconfig= P,project= O,compiler-options= watch watch-path= test run=`

const denoOptions = "c,config= import-map= location= cert= seed= ext="

// interpreter runs Python, Node and the like, whose code is an option, a file or the input.
func interpreter(c *call) string {
	if c.name == "deno" && (c.Operand(0) == "run" || c.Operand(0) == "eval") {
		rest := programs.Parse(denoOptions, c.From(1), true)
		if c.Operands[0] == "eval" {
			return c.inline(rest.Operand(0))
		}
		c.Operands = rest.Operands
	} else if c.name == "tsx" && c.Operand(0) == "watch" {
		c.Operands = programs.Parse(nodeOptions, c.From(1), true).Operands
	}
	isPython := code.LanguageOf(c.name) == lang.Python
	switch first := c.Operand(0); {
	case c.Has("in-place"):
		for _, name := range c.Operands {
			c.Write(name, c.Transformed(c.Value("code")), effects.Amend)
		}
		return ""
	case c.Has("filter"), c.Value("module") == "json.tool", c.Value("module") == "base64":
		return c.Derive("the output of "+c.name, c.inputs(c.Operands))
	case c.Has("module") && isPython:
		return c.runModule(c.Value("module"))
	case c.Has("run"):
		// Node leaves out the pre and post scripts.
		e, _ := c.nearestManifest()
		return c.runScripts(e, c.Value("run"), []string{c.Value("run")}, withoutDashes(c.Operands)) + c.opaque()
	case c.Has("module", "check", "version", "V"):
		return c.opaque()
	case c.Has("code") && isPython:
		return c.inline(c.Value("code"), slices.Concat([]string{"-c"}, c.Operands)...)
	case c.Has("code"):
		return c.inline(strings.Join(c.Values("code"), "\n"), c.Operands...)
	case c.Has("print"):
		return c.inline("console.log(" + first + ")")
	case strings.HasPrefix(first, "http://") || strings.HasPrefix(first, "https://"):
		c.ExecuteForeign(holes.Network)
	case isStdin(first):
		program := c.stdin
		c.stdin = ""
		return c.inline(program, c.Operands...)
	default:
		for _, full := range c.paths(first) {
			if e, ok := c.EntryAt(c.mainFile(full)); ok {
				e.Args = c.From(1)
				return c.runProgramFile(c.name, e, c.stdin) + c.opaque()
			}
		}
	}
	return c.opaque()
}

// mainFile is the file that runs for a path, which may be a folder or, for Node, lack its extension.
func (c *call) mainFile(full string) string {
	switch language := code.LanguageOf(c.name); {
	case path.Ext(full) != "":
	case language == lang.Python:
		return cmp.Or(c.FindIn(full, "__main__.py"), full)
	case language == lang.JavaScript:
		return cmp.Or(code.NodeModule(codeShell{c.shell}, path.Dir(full), path.Base(full)), full)
	}
	return full
}

// runModule is python -m, for a module in the working folder or its src.
func (c *call) runModule(name string) string {
	sh := codeShell{c.shell}
	full := cmp.Or(code.PythonModule(sh, c.dir, name, "__main__.py"), code.PythonModule(sh, c.dir+"/src", name, "__main__.py"))
	if full == "" {
		return c.opaque()
	}
	e, ok := c.EntryAt(full)
	if !ok {
		return c.opaque()
	}
	// All that follows the module's name is its own, options too.
	e.Args = c.words[1+slices.IndexFunc(c.words, func(word string) bool { return strings.HasSuffix(word, name) }):]
	return c.runProgramFile(c.name, e, c.stdin) + c.opaque()
}

// runProgramFile reads a Python or JavaScript file that is untracked or changed, or any program that the command itself has written.
func (sh *shell) runProgramFile(program string, e scripts.Entry, stdin string) string {
	if program == "" || e.Trusted || e.File != "" && !code.ReadsFiles(program) {
		return ""
	}
	return sh.enter(e, func(sh *shell, e scripts.Entry) string {
		c := call{shell: sh, name: program, stdin: stdin}
		argv := slices.Concat([]string{cmp.Or(e.File, e.Name)}, e.Args)
		if sh.Only(e.Text) != nil {
			return c.inline(e.Text, argv...)
		}
		return c.follow(e, argv)
	})
}

// inline reads a program given on the command line or as input, and returns its output.
// Its argv starts with what stands in the place of a file's name.
func (c *call) inline(program string, argv ...string) string {
	if h := c.Only(program); h != nil {
		c.ExecuteForeign(h.Source)
		program = h.Text
	}
	return c.follow(scripts.Entry{Script: Script{Text: program}}, orDefault(argv, "-")) + c.opaque()
}

// follow reads a program, and returns what it prints.
func (c *call) follow(e scripts.Entry, argv []string) string {
	return code.Follow(codeShell{c.fork()}, code.Program{Interpreter: c.name, Source: e, Words: c.words, Argv: argv, Stdin: c.stdin})
}
