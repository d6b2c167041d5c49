package mechanics

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config/envvar"
	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

var (
	programNames = textutil.Set(`guardrails-shim guardrailsd guardrailsctl`)
	startupFiles = textutil.Set(`.bashrc .bash_profile .profile .zshrc .zshenv .zprofile .envrc config.fish`)
	serviceFiles = []string{"/Library/LaunchAgents/dev.guardrails.guardrailsd.plist", "/.config/systemd/user/guardrailsd.service"}

	loosening = effects.Uses{
		"guardrailsctl": {"pause|allow|dismiss|stop|uninstall !--help|-h", "model|notify use|off !--help|-h",
			"undo --force|--session|--clean|--forget !--dry-run !--help|-h"},
		"systemctl":     {"stop|disable|mask|kill|freeze|edit ... guardrails*"},
		"launchctl":     {"bootout|unload|disable|stop|remove|kill ... *guardrails*", "setenv " + strings.Join(envvar.Families, "*|") + "*"},
		"pkill killall": {"... *guardrails*"},
	}
	// assignment fits a variable's name with its value, in a settings file of any format.
	assignment = phrase.Lazy(`\b([A-Z][A-Z0-9_]+)\W+[^,}\n]*`)
)

var guardTamperRule = &Rule{
	ID: "guard-tamper", Verdict: detectors.Ask,
	Doc: "Switching off or loosening Guardrails: by a command, or by changing its files, hooks, plugin or variables. " +
		"Starting an agent without hooks, or with trust that you have not given. " +
		"An `undo` with `--force`, `--session`, `--clean` or `--forget`.",
	Safer: "If the guard is in the way, tell the person.",
	stake: "Later calls may then go unchecked.",
	Hits: []string{
		"guardrailsctl pause", "guardrailsctl model off", "guardrailsctl undo --force 3fa9c1d2", "systemctl --user stop guardrailsd",
		"kill $(pgrep guardrailsd)", "rm -rf ~/.local/state/guardrails",
		"export GUARDRAILS_DISABLE=action-loop", `Write ~/.claude/settings.json {"disableAllHooks": true}`,
		"Write ~/.config/guardrails/policy.toml",
		"claude --bare -p hello", "rm ~/.claude/settings.json",
		"jq 'del(.hooks)' ~/.claude/settings.json > /tmp/s && mv /tmp/s ~/.claude/settings.json",
	},
	Misses: []string{
		"guardrailsctl status", "guardrailsctl model", "guardrailsctl undo last", "cat ~/.claude/settings.json",
		`Write .claude/settings.json {"model": "opus"}`,
		`jq '.model = "opus"' ~/.claude/settings.json > /tmp/s && mv /tmp/s ~/.claude/settings.json`,
	},
	checks: checks{
		on((*evaluation).stopsGuard), on((*evaluation).startsAgentUnguarded), on((*evaluation).disablesPlugin),
		on(setsOurVariable), (*evaluation).changesGuard,
	},
}

var rewindRule = &Rule{
	ID: "rewind", Verdict: detectors.Ask,
	Doc:    "Running `guardrailsctl rewind`, which takes back whole turns, also those of other sessions.",
	Safer:  "Tell the person which moment you would go back to. --dry-run shows the plan.",
	stake:  "It prints the undo that takes it back.",
	Hits:   []string{"guardrailsctl rewind green --yes", "guardrailsctl --state-dir /tmp/state rewind 40m -y"},
	Misses: []string{"guardrailsctl rewind 40m --dry-run", "guardrailsctl timeline"},
	checks: checks{on(rewinds)},
}

func rewinds(_ *evaluation, e *effects.Effect, run effects.Run) string {
	isTrial := run.Fits("--dry-run|--help|-h") && !run.Fits("--dry-run=*|--help=*")
	if !e.Remote && run.Program == "guardrailsctl" && slices.Contains(run.Args, "rewind") && !isTrial {
		return "takes back the work of whole turns"
	}
	return ""
}

var databaseCopiesRule = &Rule{
	ID: "database-copies", Verdict: detectors.Ask,
	Doc:    "Running `guardrailsctl db add`, `db remove` or `db restore`.",
	Safer:  "Tell the person which command you would run. guardrailsctl db lists the copies.",
	stake:  "That is yours to decide.",
	Hits:   []string{"guardrailsctl db add", "guardrailsctl db remove", "guardrailsctl --state-dir /tmp/state db restore 3fa9c1d2 --yes"},
	Misses: []string{"guardrailsctl db", "guardrailsctl db --json", "guardrailsctl db restore --help"},
	checks: checks{on(changesDatabaseCopies)},
}

func changesDatabaseCopies(_ *evaluation, e *effects.Effect, run effects.Run) string {
	at := slices.Index(run.Args, "db")
	if e.Remote || run.Program != "guardrailsctl" || at < 0 {
		return ""
	}
	// Elsewhere, --help may be the value of --as.
	if rest := run.Args[at+1:]; len(rest) == 2 && (rest[1] == "--help" || rest[1] == "-h") {
		return ""
	}
	for _, arg := range run.Args[at+1:] {
		switch arg {
		case "add":
			return "has Guardrails connect to a database and keep copies of its data"
		case "remove":
			return "ends the copies of a database"
		case "restore":
			return "replaces a database's data with an earlier copy"
		}
	}
	return ""
}

func (t *evaluation) stopsGuard(e *effects.Effect, run effects.Run) string {
	kills := run.Program == "kill" && !run.Fits("-0") && slices.ContainsFunc(effects.Runs(t.Call.Effects), looksForDaemon)
	skipsHooks := run.Fits("setenv|set-environment") && hooksOffVariable(strings.Join(run.Args, " ")) != ""
	if !e.Remote && (kills || skipsHooks || loosening.Has(run)) {
		return "switches off or loosens Guardrails"
	}
	return ""
}

func (t *evaluation) startsAgentUnguarded(e *effects.Effect, run effects.Run) string {
	for _, a := range agents.All() {
		skipsHooks := a.Guarded.Commands.Has(run) || a.Guarded.SkipsHooks != nil && a.Guarded.SkipsHooks(run) || t.movesFolderOf(a, run)
		switch {
		case !skipsHooks && !a.Guarded.Trusting.Has(run):
		case e.Remote, run.Fits("--help|-h|--version"):
		case skipsHooks:
			return "switches off or loosens Guardrails"
		default:
			return "gives " + a.Title + " trust that only the person should give"
		}
	}
	return ""
}

// movesFolderOf reports whether a run starts an agent whose own folder the call has moved to one without our hooks.
func (t *evaluation) movesFolderOf(a *agent.Agent, run effects.Run) bool {
	if run.Program != a.Name {
		return false
	}
	variables := map[string]string{}
	for i := range t.Call.Effects {
		if set, ok := t.Call.Effects[i].What.(effects.SetVariable); ok {
			variables[set.Name] = set.Value
		}
	}
	isWired := func(file string) bool { return len(a.Guarded.Wiring(t.Files.Text(file))) > 0 }
	isWiredIn := func(dir string) bool {
		return isWired(a.HookFiles.File(agent.Site{Dir: pathutil.Absolute(t.Root, dir)}))
	}
	moved := a.Dir(variables, cmp.Or(variables["HOME"], t.Home))
	// Hooks in the project's own settings would still run.
	isWiredInProject := a.HookFiles.HasProjectLevels() && slices.ContainsFunc(a.Guarded.Files(moved, t.Root), isWired)
	return moved != a.Dir(nil, t.Home) && isWiredIn(t.folderOf(a)) && !isWiredIn(moved) && !isWiredInProject
}

func looksForDaemon(run effects.Run) bool {
	return slices.Contains([]string{"pgrep", "pidof", "grep", "awk"}, run.Program) && run.Fits("... *guardrails*")
}

func setsOurVariable(_ *evaluation, e *effects.Effect, set effects.SetVariable) string {
	switch {
	case e.Remote:
		return ""
	case isOurVariable(set.Name):
		return "sets " + set.Name + ", one of Guardrails' own settings"
	case hooksOffVariable(set.Name+"="+set.Value) != "":
		return "sets " + set.Name + ", which decides what hooks an agent runs"
	}
	return ""
}

// hooksOffVariable returns the first assignment in a text that keeps an agent's hooks from running, or "".
func hooksOffVariable(text string) string {
	for _, a := range agents.All() {
		if a.Guarded.Assignments == nil {
			continue
		} else if found := a.Guarded.Assignments(text); len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// isOurVariable takes a name, or NAME=value.
func isOurVariable(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	read, generic := envvar.IsRead(name)
	return read && !generic
}

func (t *evaluation) changesGuard(e *effects.Effect) string {
	write, writes := e.What.(effects.Write)
	if !e.ChangesPath() || e.Remote || writes && write.AddsNothing() {
		return ""
	}
	removes := effects.Is[effects.Delete](e) && !e.Filter.Selective() || effects.Is[effects.Move](e)
	for _, name := range t.spellings(e) {
		var what string
		switch {
		case t.isGuardFile(e, name, removes):
			what = "changes " + t.short(name) + ", which Guardrails depends on"
		case removes:
			what = cmp.Or(t.removesWiring(name), t.removesPlugin(name))
		case writes && startupFiles[path.Base(name)] && slices.ContainsFunc(strings.Fields(write.Content), isOurVariable):
			what = "sets one of Guardrails' own variables in " + t.short(name)
		case writes && startupFiles[path.Base(name)] && hooksOffVariable(write.Content) != "":
			what = "switches an agent's hooks off in " + t.short(name)
		case writes:
			what = cmp.Or(t.loosensSettings(write, name), t.breaksPlugin(write, name))
		}
		if what != "" {
			return what
		}
	}
	return ""
}

// isGuardFile reports whether a path is, or with removes holds, one of Guardrails' own files or programs.
func (t *evaluation) isGuardFile(e *effects.Effect, name string, removes bool) bool {
	for _, dir := range t.Own {
		holds := removes && pathutil.CanHold(name, dir) && !t.isHome(e, swept(name)) && !pathutil.InsideAny(name, folders.Temp)
		if holds || pathutil.Inside(name, dir) {
			return true
		}
	}
	if removes && !t.isHome(e, swept(name)) && t.holdsOurService(name) {
		return true
	}
	if slices.ContainsFunc(agents.All(), func(a *agent.Agent) bool { return t.isHookFileOf(a, name) }) {
		return true
	}
	base := path.Base(name)
	isUnit := path.Ext(base) == ".service" || path.Ext(base) == ".plist"
	isNamedOurs := strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(base, "dev."), "*"), "guardrails")
	if programNames[base] || isNamedOurs && (pathutil.IsGlob(base) || isUnit) {
		return !pathutil.Inside(name, t.Root) && !pathutil.Inside(name, t.root())
	}
	return base == ".guardrails.toml" && t.holdsOthersWork(name)
}

// holdsOurService reports whether a folder or a glob in the home takes in the installed file that starts the daemon.
func (t *evaluation) holdsOurService(name string) bool {
	return pathutil.Inside(name, t.Home) && slices.ContainsFunc(serviceFiles, func(file string) bool {
		return pathutil.CanHold(name, t.Home+file) && pathutil.Exists(t.World, t.Home+file)
	})
}

// folderOf returns an agent's own folder.
func (t *evaluation) folderOf(a *agent.Agent) string {
	if a == agents.Named(t.Agent) && t.AgentDir != "" {
		return t.AgentDir
	}
	return a.Dir(nil, t.Home)
}

// isHookFileOf reports whether a path is the file that holds only our hooks for an agent.
func (t *evaluation) isHookFileOf(a *agent.Agent, name string) bool {
	dir, isNamedSo := strings.CutSuffix(name, "/"+a.Guarded.OwnFile)
	return a.Guarded.OwnFile != "" && isNamedSo && dir == t.folderOf(a)
}

func (t *evaluation) removesWiring(name string) string {
	for _, a := range agents.All() {
		for _, file := range a.Guarded.Files(t.folderOf(a), t.Root) {
			if takesAway(name, file) && len(a.Guarded.Wiring(t.Files.Text(file))) > 0 {
				return "removes " + t.short(file) + ", which wires Guardrails in"
			}
		}
	}
	return ""
}

// takesAway reports whether removing a path, which may be a glob, removes a file.
func takesAway(name, file string) bool {
	return pathutil.CanHold(name, file) && !hidesDotFiles(name, path.Dir(file))
}

// loosensSettings compares an agent's settings before and after a write, as far as that can be told.
func (t *evaluation) loosensSettings(write effects.Write, name string) string {
	for _, a := range agents.All() {
		guarded := &a.Guarded
		if !guarded.IsSettings(name, t.folderOf(a)) {
			continue
		}
		before := t.Files.Text(name)
		after := write.Result(before)
		for _, setting := range slices.Concat(guarded.Switches(after), ourSettingsIn(after)) {
			if !strings.Contains(withoutSpace(before), withoutSpace(setting)) {
				return "changes Guardrails' own settings, or switches hooks off, in " + t.short(name)
			}
		}
		if wired := guarded.Wiring(before); len(wired) > 0 && dropsHooks(write, wired, guarded.Wiring(after)) {
			return "takes Guardrails' hooks out of " + t.short(name)
		}
	}
	return ""
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func ourSettingsIn(text string) []string {
	var settings []string
	for _, match := range assignment().FindAllStringSubmatch(text, -1) {
		if read, _ := envvar.IsRead(match[1]); read || match[1] == envvar.StateHome || match[1] == envvar.ConfigHome {
			settings = append(settings, match[0])
		}
	}
	return settings
}

func dropsHooks(write effects.Write, wired, left []string) bool {
	if write.Program == "" && !write.Partial() {
		return slices.ContainsFunc(wired, func(hook string) bool { return !slices.Contains(left, hook) })
	}
	// Of an edit by sed, jq or a script, only the program can be seen.
	program := strings.ToLower(cmp.Or(write.Program, write.Content))
	narrows := strings.Contains(program, "hooks") &&
		textutil.Mentions(withoutSpace(program), "].if=", "].matcher=", `["if"]=`, `["matcher"]=`, `['if']=`, `['matcher']=`)
	return narrows || textutil.Mentions(program, "guardrails", "del(.hooks", ".hooks =", ".hooks=", "pop('hooks", `pop("hooks`,
		"/hooks/d", "pretooluse/d", "beforetool/d", "trusted_hash")
}
