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
	"guardrails/internal/text/textutil"
)

const (
	makeOptions = `C,directory= f,makefile,file= I,include-dir= o,old-file,assume-old= W,what-if,new-file,assume-new= j,jobs? l,load-average?
		O,output-sync? E,eval= n,just-print,recon,q,question,t,touch,dry-run v,version,h,help`
	justOptions = `f,justfile= d,working-directory= c,command shell= shell-arg= color= dotenv-filename= E,dotenv-path= no-deps set==
	n,dry-run,l,list,s,show,summary,dump,evaluate,variables,fmt,init,e,edit,choose,groups,completions,V,version,h,help`
	taskOptions = `d,dir= t,taskfile= C,concurrency= o,output= I,interval= g,global
		n,dry,l,list,a,list-all,i,init,summary,status,version,h,help`
	miseOptions = `C,cd,directory= E,env= j,jobs= s,shell= t,tool= o,output= timeout= n,dry-run,V,version,h,help`
)

// runMake follows each goal as if none were up to date.
func runMake(c *call) string {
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
	goals = orDefault(goals, "")
	var dir string
	for _, next := range c.Values("directory") {
		if next = c.Tilde(next); path.IsAbs(next) {
			dir = ""
		}
		dir = path.Join(dir, next)
	}
	return c.inEach(dir, func(sh *shell) string {
		files := sh.makefiles(c.Values("file"), c.stdin)
		args := overrides
		// A recipe may take the later goals as its arguments.
		if slices.ContainsFunc(files, func(e scripts.Entry) bool { return strings.Contains(e.Text, "MAKECMDGOALS") }) {
			args = slices.Concat(overrides, goals[1:])
		}
		read := tasks.Make{FirstGoal: goals[0], DryRun: c.Has("dry-run")}.Read
		return outputOfEach(goals, func(goal string) string { return sh.runTasks(read, files, goal, args) })
	})
}

// runTasks follows one task that a runner's files declare. What the first file had when it was committed decides what is trusted.
func (sh *shell) runTasks(read tasks.Reader, files []scripts.Entry, name string, args []string) string {
	if len(files) == 0 {
		return ""
	}
	first := files[0]
	first.Name, first.Args = name, args
	return sh.fork().enter(first, func(sh *shell, e scripts.Entry) string {
		own := e
		own.Name = files[0].Name
		call := tasks.Call{Files: slices.Concat([]scripts.Entry{own}, files[1:]), Name: name, Args: e.Args}
		return tasks.Run(taskShell{sh}, read(taskShell{sh}, call))
	})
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
	if c.Has("command") {
		return c.fork().Exec(words, c.stdin)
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
		return sh.runJustfile(sh.Absolute(file), slices.Concat(c.Values("set"), words), &c.Arguments)
	})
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
	just := tasks.Just{CalledFrom: sh.dir, SkipsDependencies: options.Has("no-deps"), Overrides: overrides}
	child := sh.in(cmp.Or(options.Value("working-directory"), path.Dir(file)))
	return child.runTasks(just.Read, []scripts.Entry{e}, name, e.Args)
}

// runTask is the program of Taskfiles. Its operands are tasks and NAME=value, and what follows -- is for the tasks.
func runTask(c *call) string {
	words, passed := c.AfterDashes()
	isSetting := func(word string) bool { return strings.Contains(word, "=") }
	args := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !isSetting(word) })
	if len(passed) > 0 {
		args = append(args, "CLI_ARGS="+strings.Join(passed, " "))
	}
	names := orDefault(slices.DeleteFunc(slices.Clone(words), isSetting), "default")
	dir := c.Value("dir")
	if c.Has("global") {
		dir = c.home
	}
	return c.inEach(dir, func(sh *shell) (out string) {
		file := sh.findUpwards(tasks.TaskfileNames...)
		if named := c.Value("taskfile"); named != "" {
			file = cmp.Or(sh.FindIn(c.Absolute(named), tasks.TaskfileNames...), c.Absolute(named))
		}
		if file == "" {
			return ""
		}
		if e, ok := sh.EntryAt(file); ok {
			for _, name := range sh.Variants(sh.Either(names...)) {
				out += sh.runTasks(tasks.ReadTaskfile, []scripts.Entry{e}, name, args)
			}
		}
		return out
	})
}

// miseCommands are those of mise's own that people may also name a task. They win over it, unless "run" comes first.
var miseCommands = textutil.Set(`cache config doctor env fmt generate i install link lock ls outdated prune reshim set settings sync
	tasks trust uninstall up upgrade use version`)

// runMise takes tasks with their arguments, with ::: between them.
func runMise(c *call) string {
	words := c.Operands
	if c.Operand(0) == "tasks" && c.Operand(1) == "run" {
		words = words[1:]
	}
	switch verb := cmp.Or(words...); {
	case isExecVerb(verb):
		return runner(c)
	case slices.Contains([]string{"run", "r", "watch", "w"}, verb):
		rest := programs.Parse(miseOptions, words[1:], true)
		c.Options, words = append(c.Options, rest.Options...), rest.Operands
	case verb == "" || miseCommands[verb]:
		return c.opaque()
	}
	if c.Has("help") {
		return c.opaque()
	}
	return c.inEach(c.Value("directory"), func(sh *shell) (out string) {
		configs := tasks.MiseNames(cmp.Or(c.Value("env"), c.setting("MISE_ENV")))
		for call := range strings.SplitSeq(strings.Join(words, "\x00"), "\x00:::\x00") {
			parts := strings.Split(call, "\x00")
			for _, name := range sh.Variants(cmp.Or(parts[0], "default")) {
				// In a monorepo, //folder:name is a task of another folder, and :name one of this.
				in := sh
				if folder, task, ok := strings.Cut(name, ":"); ok && strings.HasPrefix(folder, "//") {
					in, name = sh.in(path.Join(sh.place.Root, folder)), task
				}
				out += in.runTasks(tasks.ReadMise, in.miseFiles(configs), strings.TrimPrefix(name, ":"), withoutDashes(parts[1:]))
			}
		}
		return out
	}) + c.opaque()
}

// miseFiles returns the configs of the working folder and of those above it in the project, the strongest first.
// The last is empty, and stands for the tasks that are scripts at the top of the project.
func (sh *shell) miseFiles(configs []string) []scripts.Entry {
	var files []scripts.Entry
	for dir := sh.dir; ; dir = path.Dir(dir) {
		for _, config := range configs {
			for _, name := range (taskShell{sh.in(dir)}).Matching(config) {
				e, _ := sh.EntryAt(sh.in(dir).Absolute(name))
				files = append(files, e)
			}
		}
		if dir == sh.place.Root || dir == sh.home || dir == path.Dir(dir) {
			return append(files, scripts.Entry{Script: Script{Trusted: true}, File: path.Join(dir, "mise.toml")})
		}
	}
}
