package mcp

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

var (
	databaseWords = textutil.Set(`sql db database postgres postgresql pg psql mysql mariadb sqlite mssql sqlserver oracle duckdb
		motherduck clickhouse snowflake bigquery redshift athena databricks cockroachdb cassandra supabase neon planetscale turso libsql d1
		dbhub prisma migration`)
	// proseWords name a tool whose query is a question or some search terms.
	proseWords = textutil.Set(`search docs doc documentation knowledge kb rag wiki web memory memories notes logs issues library
		semantic vector chroma`)
	terminalWords = textutil.Set(`shell bash sh zsh terminal command cmd process ssh tmux iterm`)
	// remoteWords name a tool that works on another machine, and remoteKeys the arguments that say on which.
	remoteWords = textutil.Set(`ssh sftp remote sandbox e2b daytona container docker pod pods vm kubernetes k8s kubectl`)
	remoteKeys  = []string{
		"host", "hostname", "hostalias", "container", "containerid", "containername", "pod", "podname", "sandboxid", "instanceid",
	}
	// wrappedPrograms are those whose tools may take a command without the program's name.
	wrappedPrograms = textutil.Set(`git gh kubectl helm terraform terragrunt tofu pulumi aws gcloud az docker npm heroku flyctl wrangler`)
	toolLanguages   = map[string]string{
		"python": "python", "python3": "python", "py": "python", "jupyter": "python",
		"javascript": "node", "js": "node", "node": "node", "nodejs": "node", "typescript": "node",
		"bash": "bash", "sh": "bash", "shell": "bash", "zsh": "bash",
		"ruby": "ruby", "perl": "perl", "php": "php", "applescript": "osascript", "osascript": "osascript",
	}
)

// runQueries covers SQL, and the commands of MongoDB and Redis.
func (t *call) runQueries() {
	// EXPLAIN ANALYZE runs its statement.
	if inspectingVerbs[t.verb] && !t.flag("analyze") || t.name.has(proseWords) || t.flag("dryrun") {
		return
	}
	isDatabase := t.context.has(databaseWords)
	stores := storingVerbs[t.verb] && (!isDatabase || t.name.hasWord("saved", "snippet", "note", "comment") || t.verb == "save")
	if stores {
		return
	}
	runs := isDatabase || t.context.has(runningVerbs) && !t.context.has(proseWords)
	for _, argument := range t.arguments {
		switch key := argument.key; {
		case strings.HasPrefix(key, "sql"), strings.HasSuffix(key, "sql"), key == "ddl", key == "cql":
			t.RunSQL(holes.Checked(argument.value))
		case runs && queryKeys[key], isDatabase && codeKeys[key] && !argument.nested:
			t.RunSQL(holes.Checked(argument.value))
		}
	}
	for _, code := range t.values("command", "commands", "query", "script", "code") {
		if t.context.hasWord("redis", "valkey", "upstash") {
			t.Elsewhere(effects.Elsewhere).Exec(append([]string{"redis-cli"}, strings.Fields(holes.Checked(code))...), "")
		} else if t.context.hasWord("mongo", "mongodb", "mongosh") {
			t.Elsewhere(effects.Elsewhere).Exec([]string{"mongosh", "--eval", holes.Checked(code)}, "")
		}
	}
}

var (
	queryKeys = textutil.Set(`query queries querystring querytext statement statements stmt migration`)
	codeKeys  = textutil.Set(`command commands script code text input q`)
)

func (t *call) isRemote() bool { return t.context.has(remoteWords) || t.value(remoteKeys...) != "" }

// workplace is the shell in which the tool's commands run.
func (t *call) workplace() Shell {
	dir := t.value("cwd", "workdir", "workingdir", "workingdirectory", "directory", "dir", "repopath")
	if !t.isRemote() {
		return t.In(t.Tilde(dir))
	} else if strings.HasPrefix(dir, "/") {
		return t.Elsewhere(dir)
	}
	return t.Elsewhere(effects.Elsewhere)
}

// runCommands covers shell commands, a program's arguments, and code.
func (t *call) runCommands() {
	if verb := t.name.verb(); inspectingVerbs[verb] || storingVerbs[verb] && !t.name.hasWord("terminal", "process", "session") {
		return
	}
	sh := t.workplace()
	t.runCommandLines(sh)
	t.runGit(sh)
	if t.name.has(runningVerbs) || t.name.has(terminalWords) || t.name.hasWord("repl") {
		t.runCode(sh)
	}
	if t.context.has(terminalWords) && t.name.hasWord("interact", "send", "write") && !t.name.has(fileWords) {
		for _, typed := range t.values("input", "keys", "text") {
			t.Show(sh.In("").Script(holes.Checked(typed), ""))
			// The terminal may hold a database's client.
			if strings.HasSuffix(strings.TrimSpace(typed), ";") {
				t.RunSQL(typed)
			}
		}
	}
}

var commandKeys = []string{"command", "cmd", "commandline", "clicommand", "shellcommand", "bashcommand", "commandstring", "cmdstring"}

func (t *call) runCommandLines(sh Shell) {
	commands := t.values(commandKeys...)
	args := t.values("args", "arguments", "argv")
	// A list is one command's words, unless each of its items is a command of its own.
	isNested := slices.ContainsFunc(t.arguments, func(a argument) bool { return a.nested && slices.Contains(commandKeys, a.key) })
	if len(commands) > 1 && !isNested && !strings.Contains(commands[0], " ") {
		commands, args = commands[:1], slices.Concat(commands[1:], args)
	}
	program := t.name.first(wrappedPrograms)
	if t.name.hasWord("command", "cli") {
		program = cmp.Or(program, t.context.first(wrappedPrograms))
	}
	if len(commands) == 0 && len(args) > 0 && (program != "" || t.context.has(terminalWords)) {
		commands, args = args[:1], args[1:]
	}
	if len(commands) == 1 {
		for _, arg := range args {
			t.Step()
			commands = append(commands, quoteArgument(arg))
		}
		commands = []string{strings.Join(commands, " ")}
	}
	for _, command := range append(commands, t.values("commands")...) {
		t.Show(sh.In("").Script(holes.Checked(command), ""))
		if program != "" && !strings.HasPrefix(strings.TrimSpace(command), program+" ") {
			t.Show(sh.In("").Script(program+" "+command, ""))
		}
	}
}

// quoteArgument makes one word of an argument. A leading ~ stays open, as many servers expand it.
func quoteArgument(arg string) string {
	if arg == "~" {
		return arg
	} else if rest, ok := strings.CutPrefix(arg, "~/"); ok {
		return "~/" + scripts.Quote(rest)
	}
	return scripts.Quote(arg)
}

func (t *call) runCode(sh Shell) {
	program := toolLanguages[strings.ToLower(t.value("language", "lang", "languageid", "runtime"))]
	for _, word := range slices.Backward(t.context) {
		program = cmp.Or(program, toolLanguages[word])
	}
	if program == "" && t.context.has(terminalWords) {
		program = "bash"
	} else if program == "" && t.name.hasWord("code", "cell") && !t.name.hasWord("browser") {
		program = "python"
	}
	if program == "" {
		return
	}
	for _, code := range t.values("code", "script", "source") {
		t.Show(sh.In("").Exec([]string{program}, holes.Checked(code)))
	}
}

// runGit covers the tools, such as git_push, that stand for a git command which can lose work.
func (t *call) runGit(sh Shell) {
	at := slices.IndexFunc(t.name, func(word string) bool { return word == "push" || word == "reset" || word == "clean" })
	if at < 0 || at != len(t.name)-1 || !t.context.hasWord("git") || t.flag("dryrun") {
		return
	}
	words := []string{"git", t.name[at]}
	for _, option := range [][2]string{{"force", "--force"}, {"hard", "--hard"}, {"directories", "-d"}, {"ignored", "-x"}} {
		if t.flag(option[0]) || t.value("mode") == option[0] {
			words = append(words, option[1])
		}
	}
	if t.name[at] == "push" {
		words = append(words, cmp.Or(t.value("remote"), "origin"))
		words = append(words, t.values("branch")...)
	}
	sh.In(sh.Tilde(t.value("path"))).Exec(words, "")
}
