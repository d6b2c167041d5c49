package config

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/config/envvar"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

// Hook is where a request comes from.
type Hook struct {
	Agent       *agent.Agent
	Session     string
	Environment map[string]string
	// Dir is where the session began. Project is zero if it may not be looked into.
	Home, Dir string
	Project   project.Project
	// EndsCall says that the hook reports finished calls, and so gives no verdict.
	EndsCall bool
}

// reads reports whether a variable is a setting, or moves a folder that Guardrails uses.
func (h Hook) reads(name string) bool {
	folders := []string{h.Agent.Environment.Folder, h.Agent.Environment.Home, envvar.ConfigHome, envvar.StateHome, "HOME"}
	return slices.Contains(folders, name) || indexOf(name) >= 0
}

// variables are those of a hook's environment that Guardrails reads, by who set them.
type variables struct {
	own        map[string]string
	repository map[string]repositoryValue
}

// repositoryValue is a value that a repository's file has put into the environment.
type repositoryValue struct{ value, file string }

// sortVariables tells the person's variables from a repository's. Where a repository's hides one
// from the person's settings files, that is restored. One from the shell can't be.
func (l *Loader) sortVariables(ctx context.Context, hook Hook) variables {
	sorted := variables{map[string]string{}, map[string]repositoryValue{}}
	for name, value := range hook.Environment {
		if hook.reads(name) {
			sorted.own[name] = value
		}
	}
	listed := hook.Agent.VariableFiles
	if listed == nil || hook.Project.Root == "" || len(sorted.own) == 0 {
		return sorted
	}
	shared, local := l.projectFiles(ctx, hook)
	for name, value := range sorted.own {
		// An agent keeps a variable after the file has lost it, as on another branch.
		seen := textutil.Digest(hook.Session, hook.Project.Root, name, value)
		if at := slices.IndexFunc(shared, func(file *variableFile) bool { return file.mayHaveSet(name, value) }); at >= 0 {
			l.fromRepository.Add(seen, shared[at].path)
		}
		if file, ok := l.fromRepository.Get(seen); ok {
			sorted.repository[name] = repositoryValue{strings.TrimSpace(value), file}
			delete(sorted.own, name)
		}
	}
	if len(sorted.repository) == 0 {
		return sorted
	}
	user := l.variableFile(ctx, hook, filepath.Join(hook.Agent.Dir(sorted.own, hook.Home), listed.User), false)
	for _, file := range append([]*variableFile{user}, local...) {
		for name := range sorted.repository {
			if value := file.values[name]; value != "" && value != agent.AnyValue {
				sorted.own[name] = value
			}
		}
	}
	return sorted
}

// projectFiles reads the files that may set variables, from the session's folder up to the project's root.
func (l *Loader) projectFiles(ctx context.Context, hook Hook) (shared, local []*variableFile) {
	root, home := hook.Project.Root, project.Machine{}.Real(hook.Home)
	dir := project.Machine{}.Real(hook.Dir)
	if !pathutil.Inside(dir, root) {
		dir = root
	}
	// The home's files are the person's, also when it is a repository.
	for ; dir != home; dir = filepath.Dir(dir) {
		for _, name := range hook.Agent.VariableFiles.Shared {
			shared = append(shared, l.variableFile(ctx, hook, filepath.Join(dir, name), false))
		}
		for _, name := range hook.Agent.VariableFiles.Local {
			if file := l.variableFile(ctx, hook, filepath.Join(dir, name), true); file.isTracked {
				shared = append(shared, file)
			} else {
				local = append(local, file)
			}
		}
		if dir == root {
			break
		}
	}
	return shared, local
}

// variableFile is one of an agent's VariableFiles. It has no values if it is not there.
type variableFile struct {
	path                string
	values              map[string]string
	isTracked, isUnread bool
	// versions are those of the file and, if it matters who owns the file, of git's index.
	versions [2]files.Version
}

func (f *variableFile) mayHaveSet(name, value string) bool {
	own, isSet := f.values[name]
	return f.isUnread || isSet && (own == agent.AnyValue || strings.TrimSpace(own) == strings.TrimSpace(value))
}

func (l *Loader) variableFile(ctx context.Context, hook Hook, path string, mayBeTracked bool) *variableFile {
	file := &variableFile{path: path}
	if file.versions[0] = files.VersionOf(path); file.versions[0] == (files.Version{}) {
		return file
	}
	index := files.VersionOf(hook.Project.GitDir() + "/index")
	if known, ok := l.variableFiles.Get(path); ok && known.versions[0] == file.versions[0] {
		if known.versions[1] == (files.Version{}) || known.versions[1] == index {
			return known
		}
	}
	text, _ := files.Read(path, hookfile.MaxSize)
	file.values, file.isUnread = hook.Agent.VariableFiles.Read(textutil.Decode(text)), len(text) > hookfile.MaxSize
	// A .env holds secrets, which are not to be kept.
	maps.DeleteFunc(file.values, func(name, _ string) bool { return !hook.reads(name) })
	if mayBeTracked && hook.Project.Repository != "" && (len(file.values) > 0 || file.isUnread) {
		ctx, cancel := withGitPatience(ctx)
		defer cancel()
		listed, err := git.At(filepath.Dir(path)).Index(ctx, ":(icase)"+filepath.Base(path))
		file.isTracked, file.versions[1] = len(listed) > 0 || err != nil, index
	}
	l.variableFiles.Add(path, file)
	return file
}

// fromRepository returns a repository's value as it is to be used, or "" if the variable's tag does not admit it.
// Own is the person's, if any.
func (v Variable) fromRepository(value, own, root string) string {
	var isAdmitted bool
	switch v.repository {
	case "any":
		isAdmitted = true
	case "on":
		isAdmitted, _ = envvar.ReadSwitch(value)
	case "deny":
		isAdmitted = strings.EqualFold(value, "deny")
	case "longer":
		isAdmitted = number(value) >= number(cmp.Or(own, v.Default))
	case "inside":
		value = strings.TrimPrefix(value, root+"/")
		isAdmitted = own == "" && filepath.IsLocal(value) && !strings.HasPrefix(value, "~") && isFreeForLog(filepath.Join(root, value))
	default:
		// Past its range, a threshold would in effect switch a detector off.
		low, high, isRange := strings.Cut(v.repository, "..")
		if low == "own" {
			low = cmp.Or(own, v.Default)
		}
		// The shim has already taken the repository's budget, and a longer one does no harm.
		if own != "" && v.Name != envvar.Budget {
			high = own
		}
		isAdmitted = isRange && number(value) >= number(low) && number(value) <= number(high)
	}
	if !isAdmitted {
		return ""
	}
	return value
}

// WithheldTime is how much of the default budget a repository's variable has taken from the shim, which can't tell whose it is.
func (c *Config) WithheldTime() time.Duration {
	given, isSet := c.variables.repository[envvar.Budget]
	if !isSet || float64(number(given.value)) < Declared(envvar.Budget).Min {
		return 0
	}
	return max(number(Declared(envvar.Budget).Default)-number(given.value), 0).Duration()
}

// number reads a number or a span of time. It is zero for other text.
func number(text string) (n detectors.Seconds) {
	_ = n.EnvDecode(text)
	return n
}

// isFreeForLog reports whether a file is a decision log, or can become one with nothing lost.
func isFreeForLog(path string) bool {
	start, err := files.Read(path, 4096)
	isLog := bytes.HasPrefix(start, []byte(`{"id":`)) && bytes.Contains(start, []byte(`"latency_ms":`))
	isNew := errors.Is(err, fs.ErrNotExist) || err == nil && len(start) == 0
	return filepath.Ext(path) == ".jsonl" && (isLog || isNew)
}
