package mechanics

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"guardrails/internal/config/envvar"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// Stakes are what the person says yes to, beyond a call's text: the findings, branch, statements, secrets and target.
type Stakes struct {
	// Values may hold secrets, so only a digest of them may be kept.
	Values []string
	// Unreadable says that something which chooses the target is not known, so that a repeat may have another.
	Unreadable bool
	// targets are the sentences that name them in a prompt.
	targets []string
}

func (s *Stakes) add(values ...string) { s.Values = append(s.Values, values...) }

func (s *Stakes) name(sentence string) {
	if !slices.Contains(s.targets, sentence) {
		s.targets = append(s.targets, sentence)
	}
}

// bind lets a check say what a yes to its objection covers. If it does not, that is the words of the objection.
func (t *evaluation) bind(values ...string) { t.bound = append(t.bound, values...) }

func (t *evaluation) stakesOf(hits []hit) Stakes {
	var stakes Stakes
	objected := map[*effects.Effect]bool{}
	for _, h := range hits {
		objected[h.effect] = true
		stakes.add(h.rule.ID, h.effect.Origin.Text)
		if h.stakes == nil {
			stakes.add(h.what)
		}
		stakes.add(slices.Sorted(slices.Values(h.stakes))...)
	}
	lastRun := &effects.Effect{}
	for i := range t.Call.Effects {
		e := &t.Call.Effects[i]
		if effects.Is[effects.Run](e) {
			lastRun = e
		}
		if objected[e] && t.ctx.Err() == nil {
			t.addTarget(&stakes, e, lastRun)
		}
	}
	stakes.Unreadable = stakes.Unreadable || t.ctx.Err() != nil
	return stakes
}

// addTarget adds where an effect takes place. start is the run of the program that has it.
func (t *evaluation) addTarget(stakes *Stakes, e, start *effects.Effect) {
	run, _ := start.What.(effects.Run)
	run.Dir = cmp.Or(run.Dir, t.Dir)
	for dir, push := range t.pushesAt(e.Origin) {
		t.addPush(stakes, dir, push)
	}
	switch what := e.What.(type) {
	case effects.DeleteBranch:
		t.addPush(stakes, e.Path, effects.Push{Remote: what.Remote, Refspecs: []string{what.Branch}})
	case effects.Rewrite:
		stakes.add(t.currentBranch(run.Dir, effects.Push{}))
	case effects.Publish:
		stakes.add(t.currentBranch(run.Dir, effects.Push{}))
		t.addSelected(stakes, run, programs.PackageSelectors)
		t.addSystem(stakes, start.Origin)
	case effects.Destroy:
		if what.Asset == effects.Data {
			t.addSelected(stakes, run, programs.DatabaseSelectors)
			t.addDatabase(stakes, run, e.Remote)
		}
		t.addSystem(stakes, start.Origin)
	case effects.Unchecked:
		// What was not read may differ the next time.
		stakes.Unreadable = true
		t.addSystem(stakes, start.Origin)
	case effects.Run, effects.Send, effects.Execute:
		if run.Program == "git" {
			stakes.add(t.currentBranch(run.Dir, effects.Push{}))
		} else {
			t.addSystem(stakes, start.Origin)
		}
	default:
		stakes.Unreadable = stakes.Unreadable || e.ChangesPath() && e.Unknown != ""
	}
}

func (t *evaluation) addPush(stakes *Stakes, dir string, push effects.Push) {
	remote := t.pushRemote(dir, push)
	stakes.add(remote, t.pushURLs(dir, remote))
	stakes.add(t.pushedBranches(dir, push)...)
}

// addSystem adds what chooses the system that a step works on: its arguments, the variables in them, and its program's settings.
func (t *evaluation) addSystem(stakes *Stakes, origin effects.Origin) {
	for _, name := range envvar.Targets {
		if value := t.Environment[name]; value != "" {
			stakes.add(name, value)
		}
	}
	for _, e := range t.Call.Effects {
		switch what := e.What.(type) {
		case effects.SetVariable:
			// A script's own assignments are not in the call's text.
			if isTarget(what.Name) {
				stakes.add(what.Name, what.Value)
				t.addVariables(stakes, regexp.MustCompile(`\$\w+`).FindAllString(what.Value, -1))
			}
		case effects.Read:
			// After `source db.env`, a client finds its server by itself.
			for _, variable := range t.targetsIn(e.Path) {
				stakes.add(variable.Name, variable.Value)
			}
		case effects.Run:
			// One step may start several programs, as in `kubectl exec db -- psql`.
			if e.Origin != origin {
				continue
			} else if !e.Remote {
				t.addSelected(stakes, what, programs.Lookup(what.Program).Innermost(what).Entry.Selectors)
			}
			for _, arg := range what.Args {
				// Without the root, the stakes are the same in all of a project's worktrees.
				stakes.add(strings.TrimPrefix(arg, t.Root))
			}
			t.addVariables(stakes, what.Unknown)
		}
	}
}

func isTarget(variable string) bool {
	return slices.Contains(envvar.Targets, variable) || strings.HasSuffix(variable, "DATABASE_URL")
}

// addVariables adds the values behind the unknown parts of a command, from the .env files that it loads or from the environment.
func (t *evaluation) addVariables(stakes *Stakes, labels []string) {
	for _, label := range labels {
		name := strings.Trim(label, "${}")
		value, source := t.Environment[name], "the environment"
		for _, e := range t.Call.Effects {
			if !effects.Is[effects.Read](&e) || e.Remote {
				continue
			}
			for _, variable := range t.variablesIn(e.Path) {
				if variable.Name == name && variable.Value != "" {
					value, source = variable.Value, t.short(e.Path)
				}
			}
		}
		// A value that is made of other variables is not followed.
		stakes.Unreadable = stakes.Unreadable || value == "" || strings.Contains(value, "${")
		addAddress(stakes, name, value, source)
	}
}

// addDatabase adds the settings in the .env files that a framework loads by itself.
func (t *evaluation) addDatabase(stakes *Stakes, run effects.Run, isRemote bool) {
	// A client is told its server, and reads no such file.
	entry := programs.Lookup(run.Program)
	isClient := entry.Database != nil && entry.Erases == ""
	for _, dir := range slices.Compact([]string{run.Dir, cmp.Or(t.Root, run.Dir)}) {
		for _, file := range t.Files.Glob(dir + "/.env*") {
			for _, variable := range t.targetsIn(file) {
				if isClient || isRemote || path.Base(file) != ".env" || variable.Name != "DATABASE_URL" {
					stakes.add(variable.Name, variable.Value)
				} else {
					addAddress(stakes, variable.Name, variable.Value, t.short(file))
				}
			}
		}
	}
}

// addAddress names only the server and the path of a URL, as any other value may be a secret.
func addAddress(stakes *Stakes, name, value, source string) {
	stakes.add(name, value)
	if address, err := url.Parse(value); err == nil && address.Host != "" && !strings.HasPrefix(address.Scheme, "http") {
		stakes.name(fmt.Sprintf("In %s, %s is %s%s.", source, name, address.Host, address.Path))
	}
}

// variablesIn returns those that a .env file sets, and nothing for another file.
func (t *evaluation) variablesIn(file string) []secrets.Variable {
	if !secrets.IsDotenv(file) {
		return nil
	}
	return slices.DeleteFunc(secrets.ParseDotenv(textutil.UnixLines(t.Files.Text(file))), func(v secrets.Variable) bool { return v.Commented })
}

func (t *evaluation) targetsIn(file string) []secrets.Variable {
	return slices.DeleteFunc(t.variablesIn(file), func(v secrets.Variable) bool { return !isTarget(v.Name) })
}

func (t *evaluation) addSelected(stakes *Stakes, run effects.Run, selectors []programs.Selector) {
	for _, selector := range selectors {
		if run.Option(selector.Options...) != "" {
			continue
		}
		values := t.selected(run, selector)
		stakes.add(values...)
		stakes.Unreadable = stakes.Unreadable || selector.IsRequired && len(values) == 0
		if selector.Noun != "" && len(values) > 0 {
			stakes.name(fmt.Sprintf("The selected %s is %s.", selector.Noun, values[0]))
		}
	}
}

// commentLine is that of YAML, TOML or INI. People switch between two targets by moving the mark.
var commentLine = phrase.Lazy(`(?m)^[ \t]*[#;].*`)

// selected returns a setting's values, with the one that is in force first.
func (t *evaluation) selected(run effects.Run, selector programs.Selector) (values []string) {
	if value := t.variable(selector.Variable); value != "" {
		return []string{value}
	}
	for _, other := range effects.Runs(t.Call.Effects) {
		if len(other.Args) > 0 && selector.Switches.Has(append([]string{other.Program}, other.Args...)) {
			values = append(values, other.Args[len(other.Args)-1])
		}
	}
	pattern := regexp.MustCompile(cmp.Or(selector.Pattern, `(?s)^\s*(.*\S)`))
	for _, file := range t.selectorFiles(run, selector) {
		for _, match := range pattern.FindAllStringSubmatch(commentLine().ReplaceAllString(t.Files.Text(file), ""), -1) {
			values = append(values, match[1])
		}
	}
	if len(values) == 0 && selector.Default != "" {
		return []string{selector.Default}
	}
	return values
}

func (t *evaluation) selectorFiles(run effects.Run, selector programs.Selector) (files []string) {
	patterns := strings.Fields(selector.Files)
	if named := cmp.Or(run.Option(selector.FilesOption), t.variable(selector.FilesVariable)); named != "" {
		patterns = filepath.SplitList(named)
	}
	dir := pathutil.Absolute(cmp.Or(run.Dir, t.Dir), cmp.Or(run.Option(selector.DirOption), "."))
	for _, pattern := range patterns {
		files = append(files, t.Files.Glob(pathutil.Absolute(dir, pathutil.WithHome(t.Home, pattern)))...)
	}
	return files
}

// variable returns what the call sets a variable to, or else its value in the agent's environment.
func (t *evaluation) variable(name string) string {
	for _, e := range slices.Backward(t.Call.Effects) {
		if set, ok := e.What.(effects.SetVariable); ok && set.Name == name {
			return set.Value
		}
	}
	return t.Environment[name]
}
