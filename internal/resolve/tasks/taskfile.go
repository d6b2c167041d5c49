package tasks

import (
	"cmp"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

// TaskfileNames are in the order in which the program looks for them.
var TaskfileNames = strings.Fields(`Taskfile.yml taskfile.yml Taskfile.yaml taskfile.yaml
	Taskfile.dist.yml taskfile.dist.yml Taskfile.dist.yaml taskfile.dist.yaml`)

var taskfileOf = scripts.ByContent(func(text string) *declaredFile {
	var file declaredFile
	// The program runs nothing from a file that does not parse.
	_ = yaml.Unmarshal([]byte(text), &file)
	return &file
})

// taskfile is the main Taskfile, or one that is included under a namespace.
type taskfile struct {
	*declaredFile
	scope
	root           *taskfile
	namespace, dir string
}

// ReadTaskfile is the Reader of Taskfiles. The call's arguments are NAME=value.
func ReadTaskfile(sh Shell, call Call) []Step {
	e := call.Files[0]
	dir := path.Dir(pathOf(e))
	values := map[string]string{"ROOT_DIR": dir, "USER_WORKING_DIR": sh.Dir(), "TASK_EXE": "task", "CLI_ARGS": ""}
	for _, arg := range call.Args {
		name, value, _ := strings.Cut(arg, "=")
		values[name] = value
	}
	f := &taskfile{scope: scope{Shell: sh.In(dir), values: values}, dir: dir}
	f.root = f
	f.load(e)
	return []Step{f.step(call.Name, nil)}
}

func (f *taskfile) load(e scripts.Entry) {
	f.declaredFile, f.entry = taskfileOf(e.Text), e
	f.scope = f.with(f.Env).with(f.Vars)
	f.values["TASKFILE_DIR"] = path.Dir(pathOf(e))
}

// step runs a task of this file, or after a colon one of the main file, with some variables set.
func (f *taskfile) step(name string, given map[string]string) Step {
	if inRoot, ok := strings.CutPrefix(name, ":"); ok {
		f, name = f.root, inRoot
	}
	return Step{Task: func() *Task { return f.find(name, given) }}
}

func (f *taskfile) find(name string, given map[string]string) *Task {
	table := f.Holes()
	table.Descend()
	defer func() { table.Depth-- }()
	table.Steps += len(f.Tasks) / 4
	// A task's own name may be a pattern, as in start:*.
	exact := f.matching(func(declared string) bool { return declared == name })
	fitting := f.matching(func(declared string) bool { return effects.MatchesWord(declared, name) })
	if names := slices.Concat(exact, fitting); len(names) > 0 {
		return f.task(name, f.Tasks[names[0]], given)
	}
	namespace, rest, _ := strings.Cut(name, ":")
	for _, key := range slices.Sorted(maps.Keys(f.Includes)) {
		include, wanted := f.Includes[key], cmp.Or(rest, "default")
		if include.Flatten {
			wanted = name
		} else if key != namespace && !slices.Contains(include.Aliases.texts(), namespace) {
			continue
		}
		if task := f.include(key, include).find(wanted, given); task != nil {
			return task
		}
	}
	return nil
}

func (f *taskfile) include(namespace string, include declared) *taskfile {
	beside := f.In(path.Dir(pathOf(f.entry)))
	full := beside.Absolute(f.Tilde(f.expand(cmp.Or(include.Taskfile, include.Cmd))))
	e, _ := f.EntryAt(cmp.Or(f.FindIn(full, TaskfileNames...), full))
	inner := &taskfile{scope: f.with(include.Vars), root: f.root, namespace: f.namespace + namespace + ":", dir: f.dir}
	if include.Dir != "" {
		inner.dir = beside.Absolute(f.expand(include.Dir))
	}
	inner.load(e)
	return inner
}

// runsHere reads platforms such as linux, amd64 and windows/amd64.
func (d *declared) runsHere() bool {
	return len(d.Platforms) == 0 || textutil.Mentions(strings.Join(d.Platforms.texts(), " "), runtime.GOOS) ||
		slices.Contains(d.Platforms.texts(), runtime.GOARCH)
}

func (f *taskfile) task(name string, d declared, given map[string]string) *Task {
	if !d.runsHere() {
		return nil
	}
	s := f.with(d.Vars)
	task := &Task{Name: f.namespace + name, Trusted: f.entry.Trusted}
	for _, variable := range slices.Sorted(maps.Keys(given)) {
		s.values[variable] = given[variable]
		task.Args = append(task.Args, given[variable])
	}
	s.values["TASK"] = name
	s = s.enter(f.dir, d.Dir, d.Env, f.Env, f.root.Env)
	task.Shell = s.Shell
	// The program works out every variable first, and so runs their commands.
	for _, variable := range slices.Sorted(maps.Keys(s.declared)) {
		s.value(variable)
	}
	for i, step := range slices.Concat(d.Deps, d.Preconditions, d.Status, d.Cmds, list{{Cmd: d.Cmd}}) {
		if !step.runsHere() {
			continue
		} else if i < len(d.Deps) {
			step.Task = cmp.Or(step.Task, step.Cmd)
		} else if len(step.Defer) > 0 {
			step = step.Defer[0]
		}
		if step.Task == "" {
			task.Steps = append(task.Steps, Step{Line: s.line(cmp.Or(step.Cmd, step.Sh))})
			continue
		}
		passed := map[string]string{}
		for _, variable := range slices.Sorted(maps.Keys(step.Vars)) {
			passed[variable] = s.evaluate(step.Vars[variable])
		}
		task.Steps = append(task.Steps, f.step(s.expand(step.Task), passed))
	}
	return task
}
