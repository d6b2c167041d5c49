package mechanics_test

import (
	"strings"
	"testing"
)

// expectDrops commits some files, and checks which commands reach the dropdb in them.
func expectDrops(t *testing.T, files map[string]string, stopped, silent []string) *fixture {
	t.Helper()
	f := newFixture(t, false)
	for name, text := range files {
		f.write(name, text)
	}
	f.git("add -A", "commit -m Tasks")
	for _, command := range stopped {
		f.expect("destroy-data", command)
	}
	for _, command := range silent {
		f.expect("", command)
	}
	return f
}

func TestRarerFormsOfMakeAndJust(t *testing.T) {
	expectDrops(t, map[string]string{
		"Makefile": "reset:\n\tdropdb shop && $(MAKE) seed\nplain:\n\tdropdb shop\nouter:\n\t$(MAKE) plain\nplus:\n\t+dropdb shop\nlate:\n\t$(LATE)\n",
		"db.mk":    "LATE = dropdb shop\n",
		"justfile": "db := 'echo'\nlist:\n  echo\n[default]\nreset:\n  dropdb shop\nrun:\n  {{db}} shop\n" +
			"[openbsd]\nwipe:\n  echo\n[unix]\nwipe:\n  dropdb shop\n[windows]\nclean:\n  dropdb shop\n[linux, macos]\nclean:\n  echo\n",
	}, []string{
		"make -n reset", "make -n plus", "make outer", "make -f Makefile -f db.mk late", "just", "just wipe", "just --set a b --set db dropdb run",
	}, []string{"make -n plain", "make -n outer", "make late", "just list", "just clean", "just run"})
}

func TestScriptsByPatternOrNamedLikeABuiltIn(t *testing.T) {
	const drop = `: "dropdb shop"`
	expectDrops(t, map[string]string{
		"package.json":     `{"scripts": {"lint": "echo", "rebuild"` + drop + `, "i"` + drop + `, "why"` + drop + `, "db:reset"` + drop + `}}`,
		"app/package.json": `{"scripts": {"postinstall"` + drop + `}}`,
	}, []string{
		"yarn rebuild", "yarn i", "bun rebuild", "pnpm run '/^db:/'", "pnpm '/reset$/'", "bun run --parallel lint 'db:*'",
		"cd app && bun add ./plugin", "cd app && yarn remove left-pad",
	}, []string{"npm rebuild", "yarn why react", "bun i", "pnpm run '/^lint/'", "cd app && npm install left-pad", "cd app && bun add -g x"})
}

func TestMiseTasksAreRead(t *testing.T) {
	f := expectDrops(t, map[string]string{
		"mise.toml": `
[vars]
tool = "dropdb"
[env]
_.file = ".env"
[tasks]
short = "dropdb shop"
lint = ["echo a", "echo b"]
fmt = "dropdb shop"
[tasks."db:reset"]
alias = "r"
run = """
echo start
{{vars.tool}} shop
"""
[tasks.setup]
depends = ["lint", "db:*"]
[tasks.mixed]
run = [{ task = "lint" }, { tasks = ["short"] }]
[tasks.sql]
run = "psql -c"
[tasks.tidy]
dir = "build"
run = "rm -rf *"
[tasks.test]
depends = "short"
`,
		"mise-tasks/data/wipe.sh": "#!/bin/sh\ndropdb shop\n", "mise-tasks/seed": "#!/bin/sh\n#MISE depends=[\"short\"]\necho\n",
		"web/.config/mise.toml": "[task_config]\nincludes = ['more.toml']\n[tasks.short]\nrun = 'echo'\n", "web/more.toml": "gone = 'dropdb shop'\n",
		"mise.prod.toml": "tasks.lint = 'dropdb shop'\n", ".config/mise/conf.d/db.toml": "tasks.push = 'prisma db push'\n",
		"mise-tasks/list.toml": "listed = 'dropdb shop'\n",
	}, []string{
		"mise run short", "mise short", "mise r r", "mise run fmt", "mise run setup", "mise run lint ::: mixed", "mise tasks run 'db:*'",
		"mise run sql -- 'DROP TABLE users'", "mise run data:wipe", "mise run seed", "cd src && mise run db:reset", "mise -C web run gone",
		"mise exec -- dropdb shop", "mise -E prod run lint", "yes | mise run push", "mise run listed", "mise run //web:gone",
	}, []string{"mise run lint", "mise fmt", "mise run -n short", "mise tasks", "mise run tidy", "mise run test", "cd web && mise run short"})
	if message := f.judge("mise run short").Finding.Message; !strings.Contains(message, "mise.toml:7") {
		t.Errorf("the line is not named: %s", message)
	}
	f.write("mise.local.toml", "tasks.lint = 'rm -rf ~'\n")
	f.expect("delete-home", "mise run lint")
}

func TestTaskfilesAreRead(t *testing.T) {
	f := expectDrops(t, map[string]string{
		"Taskfile.yml": `
version: 3
vars:
  TOOL: '{{.TOOL | default "echo"}}'
includes:
  db: ./db
  flat: {taskfile: flat.yml, flatten: true}
tasks:
  default: {deps: [lint, short]}
  lint: [echo a, {cmd: echo b}, {cmd: dropdb shop, platforms: [windows]}]
  short: dropdb shop
  loop: {deps: [loop]}
  tool: {aliases: [t], run: once, cmds: ['{{.TOOL}} shop']}
  pass: {cmds: [{task: tool, vars: {TOOL: dropdb}}]}
  later: {cmds: [{defer: dropdb shop}]}
  computed: {vars: {A: {sh: dropdb shop}}, cmd: echo}
  sql: psql -c "{{.CLI_ARGS}}"
  wipe:*: '{{if .A}}dropdb{{end}} shop'
`,
		"db/Taskfile.yaml": "tasks:\n  reset: {cmds: [{task: drop}]}\n  drop: dropdb shop\n  up: {deps: [':lint']}\n",
		"flat.yml":         "tasks:\n  gone: dropdb shop\n",
	}, []string{
		"task", "task lint short", "task t TOOL=dropdb", "task pass", "task later", "task computed", "task sql -- DROP TABLE users",
		"task wipe:all", "task db:reset", "task gone", "task -d db drop", "task -t flat.yml gone", "cd src && task short",
	}, []string{"task lint", "task loop", "task tool", "task db:up", "task --dry short", "task --list", "task missing"})
	f.write("Taskfile.yml", "tasks:\n  lint: rm -rf ~\n")
	f.expect("delete-home", "task lint")
}
