package resolve

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/resolve/tasks"
)

const (
	makeOptions = `C,directory= f,makefile,file= I,include-dir= o,old-file,assume-old= W,what-if,new-file,assume-new= j,jobs? l,load-average?
		O,output-sync? E,eval= n,just-print,recon,q,question,t,touch,dry-run v,version,h,help`
	justOptions = `f,justfile= d,working-directory= c,command shell= shell-arg= color= dotenv-filename= E,dotenv-path= no-deps set
	n,dry-run,l,list,s,show,summary,dump,evaluate,variables,fmt,init,e,edit,choose,groups,completions,V,version,h,help`
)

// runMake follows each goal as if none were up to date.
func runMake(c *call) string {
	if c.Has("help") {
		return c.opaque()
	}
	var goals, overrides []string
	for _, word := range c.Operands {
		_, notNumber := strconv.Atoi(word)
		isJobCount := notNumber == nil && c.Has("jobs", "load-average")
		// An unknown word is mostly a variable of flags, as in make -j $(nproc).
		if h := c.Only(word); isJobCount || h != nil && h.Choices == nil {
			continue
		} else if strings.Contains(word, "=") {
			overrides = append(overrides, word)
		} else {
			goals = append(goals, c.Variants(word)...)
		}
	}
	if len(goals) == 0 {
		goals = []string{""}
	}
	var dir string
	for _, next := range c.Values("directory") {
		if next = c.Tilde(next); path.IsAbs(next) {
			dir = ""
		}
		dir = path.Join(dir, next)
	}
	return c.inEach(dir, func(sh *shell) string {
		var out string
		for _, e := range sh.makefiles(c.Values("file"), c.stdin) {
			file := cmp.Or(e.File, e.Name)
			e.Args = overrides
			// A recipe may take the later goals as its arguments.
			if strings.Contains(e.Text, "MAKECMDGOALS") {
				e.Args = slices.Concat(overrides, goals[1:])
			}
			for _, goal := range goals {
				e.Name = goal
				out += sh.fork().enter(e, func(sh *shell, e scripts.Entry) string {
					return tasks.Make{File: file, FirstGoal: goals[0], DryRun: c.Has("dry-run")}.Run(taskShell{sh}, e)
				})
			}
		}
		return out
	}) + c.opaque()
}

func (sh *shell) makefiles(named []string, stdin string) []scripts.Entry {
	if len(named) == 0 {
		named = []string{sh.FindIn(sh.dir, "GNUmakefile", "Makefile", "makefile")}
	}
	var found []scripts.Entry
	for _, name := range named {
		if name == "" {
			continue
		} else if isStdin(name) {
			found = append(found, scripts.Entry{Script: Script{Text: stdin}})
		} else if e, ok := sh.EntryAt(sh.Absolute(name)); ok {
			found = append(found, e)
		}
	}
	return found
}

var justfileNames = []string{"justfile", "Justfile", ".justfile", "JUSTFILE"}

func runJust(c *call) string {
	words := c.Operands
	if c.Has("help") {
		return c.opaque()
	} else if c.Has("command") {
		return c.fork().Exec(words, c.stdin)
	} else if c.Has("set") && len(words) > 1 {
		words = slices.Concat([]string{words[0] + "=" + words[1]}, words[2:])
	}
	// A recipe may be named with the folder of its justfile.
	var dir string
	if len(words) > 0 && !strings.Contains(words[0], "=") {
		var name string
		dir, name = path.Split(words[0])
		words = slices.Concat(strings.Fields(strings.ReplaceAll(name, "::", " ")), words[1:])
	}
	return c.inEach(dir, func(sh *shell) string {
		file := c.Value("justfile")
		if file == "" {
			file = sh.findUpwards(justfileNames...)
		}
		if file == "" {
			return ""
		}
		return sh.runJustfile(sh.Absolute(file), words, &c.Arguments)
	}) + c.opaque()
}

func (sh *shell) runJustfile(file string, words []string, options *programs.Arguments) string {
	e, ok := sh.EntryAt(file)
	if !ok {
		return ""
	}
	sh.Descend()
	defer func() { sh.Depth-- }()
	overrides := 0
	for overrides < len(words) && strings.Contains(words[overrides], "=") {
		overrides++
	}
	var name string
	e.Args = words
	if overrides < len(words) {
		name, e.Args = words[overrides], slices.Concat(words[:overrides], words[overrides+1:])
	}
	if source, isModule := tasks.JustModule(e.Text, name); isModule && name != "" {
		module := sh.FindIn(path.Dir(file), cmp.Or(source, name+".just"), name+"/mod.just", name+"/justfile", source+"/mod.just")
		if module == "" {
			return ""
		}
		return sh.runJustfile(module, e.Args, options)
	}
	child := sh.in(cmp.Or(options.Value("working-directory"), path.Dir(file)))
	e.Name = name
	return child.enter(e, func(inner *shell, e scripts.Entry) string {
		run := tasks.Just{File: file, CalledFrom: sh.dir, SkipsDependencies: options.Has("no-deps"), Overrides: overrides}
		return run.Run(taskShell{inner}, e)
	})
}
