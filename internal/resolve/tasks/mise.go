package tasks

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/phrase"
)

var (
	miseConfigs     = strings.Fields(`mise .mise mise/config .mise/config .config/mise .config/mise/config`)
	miseTaskFolders = strings.Fields(`mise-tasks .mise-tasks .mise/tasks .config/mise/tasks mise/tasks`)

	miseFolder = phrase.Lazy(`(?:/\.config)?(?:/\.?mise/(?:config\.|conf\.d/)[^/]*|/[^/]*)$`)
	miseHeader = phrase.Lazy(`(?m)^(?:#|//) ?(?:MISE|\[MISE\]|mise) (\w+\s*=.*)$`)

	miseConfigOf = scripts.ByContent(fromTOML[declaredFile])
	miseTasksOf  = scripts.ByContent(fromTOML[map[string]declared])
)

// MiseNames returns patterns for the configs of one folder, the strongest first. environments is the value of MISE_ENV.
func MiseNames(environments string) []string {
	endings := []string{".local.toml", ".toml"}
	for name := range strings.FieldsFuncSeq(environments, func(c rune) bool { return c == ',' }) {
		endings = slices.Concat([]string{"." + name + ".local.toml", "." + name + ".toml"}, endings)
	}
	var names []string
	for _, ending := range endings {
		for _, config := range miseConfigs {
			names = append(names, config+ending)
		}
	}
	return append(names, ".config/mise/conf.d/*.toml", "mise/conf.d/*.toml", ".mise/conf.d/*.toml")
}

// fromTOML goes by way of YAML's tree, whose decoder lets a value have several forms. mise runs nothing from a file that does not parse.
func fromTOML[T any](text string) *T {
	var tree any
	var node yaml.Node
	result := new(T)
	if toml.Unmarshal([]byte(text), &tree) == nil && node.Encode(tree) == nil {
		_ = node.Decode(result)
	}
	return result
}

// mise has the files that declare tasks, the strongest first.
type mise struct{ sources []miseSource }

type miseSource struct {
	*declaredFile
	scope
	// root is the folder that the config is for, and folders are those of its tasks that are scripts.
	root    string
	folders []string
}

// ReadMise is the Reader of mise's configs.
func ReadMise(sh Shell, call Call) []Step {
	var m mise
	for _, e := range call.Files {
		config := miseSource{declaredFile: miseConfigOf(e.Text), root: miseFolder().ReplaceAllString(pathOf(e), "")}
		values := map[string]string{"config_root": config.root, "cwd": sh.Dir()}
		config.scope = scope{Shell: sh, entry: e, values: values}.with(config.Env).with(config.Vars)
		included := config.Config.Includes.texts()
		if included == nil {
			included = miseTaskFolders
		}
		var listFiles []string
		for _, name := range included {
			if full := sh.In(config.root).Absolute(name); path.Ext(name) == ".toml" {
				listFiles = append(listFiles, full)
			} else {
				config.folders, listFiles = append(config.folders, full), append(listFiles, sh.Matching(full+"/*.toml")...)
			}
		}
		var lists []miseSource
		for _, name := range listFiles {
			if list, ok := sh.EntryAt(sh.Absolute(name)); ok {
				source := miseSource{scope: config.scope, root: config.root}
				source.declaredFile = &declaredFile{Tasks: *miseTasksOf(list.Text), Env: config.Env}
				source.entry = list
				lists = append(lists, source)
			}
		}
		m.sources = slices.Concat(m.sources, []miseSource{config}, lists)
	}
	return m.steps(call.Name, call.Args)
}

// steps runs the tasks that a name or a pattern picks. Of two with one name, Run takes the first.
func (m mise) steps(wanted string, args []string) []Step {
	fits := func(name string) bool { return effects.MatchesWord(wanted, name) }
	var steps []Step
	for _, source := range m.sources {
		source.Holes().Steps += len(source.Tasks) / 4
		for _, name := range source.matching(fits) {
			steps = append(steps, Step{Task: func() *Task { return m.task(source, name, source.Tasks[name], args) }})
		}
		for _, folder := range source.folders {
			file := folder + "/" + strings.ReplaceAll(wanted, ":", "/")
			for _, full := range slices.Concat(source.Matching(file), source.Matching(file+".*"), source.Matching(file+"/_default")) {
				steps = append(steps, Step{Task: func() *Task { return m.scriptTask(source, folder, source.Absolute(full), args) }})
			}
		}
	}
	return steps
}

// scriptTask reads a task that is a file, with its settings in comments.
func (m mise) scriptTask(source miseSource, folder, full string, args []string) *Task {
	e, ok := source.EntryAt(full)
	if !ok {
		return nil
	}
	var header strings.Builder
	for _, match := range miseHeader().FindAllStringSubmatch(e.Text, -1) {
		header.WriteString(match[1] + "\n")
	}
	d := fromTOML[declared](header.String())
	d.File, source.entry = full, e
	return m.task(source, strings.ReplaceAll(strings.TrimPrefix(full, folder+"/"), "/", ":"), *d, args)
}

func (m mise) task(source miseSource, name string, d declared, args []string) *Task {
	s := source.with(d.Vars).enter(source.root, cmp.Or(d.Dir, source.Config.Dir), d.Env, source.Env)
	task := &Task{Name: name, Args: args, Trusted: s.entry.Trusted, Shell: s.Shell}
	call := func(calls list) {
		for _, other := range calls {
			if words := strings.Fields(s.expand(cmp.Or(other.Task, other.Cmd))); len(words) > 0 {
				task.Steps = append(task.Steps, m.steps(words[0], slices.Concat(words[1:], other.Args.texts()))...)
			}
		}
	}
	call(d.Depends)
	lines := slices.Concat(d.Cmds, d.Run)
	if d.File != "" {
		lines = list{{Cmd: scripts.Quote(s.In(source.root).Absolute(d.File))}}
	} else if d.Cmd != "" {
		lines = list{{Cmd: d.Cmd}}
	}
	for i, step := range lines {
		// The last line gets the arguments, unless it is a script of its own.
		if i == len(lines)-1 && len(args) > 0 && step.Cmd != "" && !strings.HasPrefix(step.Cmd, "#!") {
			step.Cmd = strings.TrimSpace(step.Cmd) + ` "$@"`
		}
		if step.Cmd == "" {
			call(append(list{step}, step.Tasks...))
		} else if scripts.InterpreterOf(step.Cmd) == "sh" && scripts.InterpreterOf("#!"+cmp.Or(d.Shell, "sh")) == "sh" {
			task.Steps = append(task.Steps, Step{Line: s.line(step.Cmd)})
		}
	}
	call(d.DependsPost)
	return task
}
