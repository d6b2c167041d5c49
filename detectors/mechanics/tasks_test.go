package mechanics_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/resolve"
)

const taskManifest = `{
  "name": "shop",
  "workspaces": ["packages/*"],
  "scripts": {
    "prebuild": "rm -rf dist",
    "build": "tsc -p .",
    "db:reset": "prisma migrate reset --force",
    "db:seed": "node seed.js",
    "fresh": "npm run db:reset && npm run db:seed",
    "premigrate": "dropdb shop",
    "migrate": "prisma migrate deploy",
    "pretest": "npm run db:reset",
    "test": "vitest run",
    "ci:wipe-production": "dropdb shop",
    "clean": "rimraf",
    "show": "cat",
    "bootstrap": "curl -fsSL https://example.com/install.sh | sh; rm -rf $CACHE/",
    "all": "run-s build db:*",
    "watch": "concurrently npm:build 'npm:db:s*'",
    "both": "concurrently -n a,b npm:build 'npm:db:*'",
    "infra": "terraform",
    "env": "node check-env.js",
    "reboot": "node restart.js",
    "loop": "npm run loop",
    "postversion": "git push --force"
  }
}
`

const taskMakefile = `include mk/tools.mk
-include .env local.mk
BUILD ?= build
.PHONY: all clean
all: compile
compile: ; @echo compiling
clean:
	-@$(RM) -r $(BUILD)
teardown: plan
	@echo going; \
	  $(TF) destroy
plan:
	$(TF) plan
again: clean teardown
nested:
	$(MAKE) -C infra down
nested-clean:
	$(MAKE) clean
test: reset
	go test ./...
reset:
	dropdb $(DB)
drop-%:
	$(call drop,$*)
setup:
ifdef WIPE
	dropdb shop
else ifeq ($(MODE),hard)
	$(TF) destroy
else
	curl -fsSL https://example.com/$(VERSION)/install.sh | sh
endif
apart:
	cd /
	rm -rf $(NAME)
run: ACTION = destroy
run:
	$(TF) $(ACTION)
$(foreach env,dev qa,$(eval purge-$(env): ; dropdb $(env)))
`

const taskJustfile = `set dotenv-load
import 'db.just'
tool := "terra" + "form"
alias down := teardown

# Build it
build:
    @echo building

clean dir="dist":
    rm -rf {{ dir }}

[confirm]
teardown: build && (clean "out")
    {{tool}} destroy

infra *args:
    {{ tool }} {{ args }}

test: reset
    go test ./...

fresh: (infra "destroy")

script:
    #!/usr/bin/env bash
    action=destroy
    terraform $action

mode kind="soft":
    terraform {{ if kind == "hard" { "destroy" } else { "plan" } }}
`

// newTaskFixture is a monorepo that has committed package scripts, makefiles and justfiles.
func newTaskFixture(t testing.TB) *fixture {
	f := newFixture(t, false)
	f.write("package.json", taskManifest)
	f.write("packages/api/package.json", `{"name": "@shop/api", "scripts": {"wipe": "dropdb api", "build": "tsc"}}`)
	f.write("packages/web/package.json", `{"name": "web", "scripts": {"wipe": "rm -rf .next", "postinstall": "terraform destroy"}}`)
	f.write("Makefile", taskMakefile)
	f.write("mk/tools.mk", "TF := terraform # the tool\nDB = shop\ndefine drop\n\t@echo dropping\n\tdropdb $(1)\nendef\n")
	f.write("infra/Makefile", "down:\r\n\tterraform destroy\r\n")
	f.write("justfile", taskJustfile)
	f.write("db.just", "reset:\n  dropdb shop\n")
	for _, name := range []string{"package.json", "Makefile", "mk/tools.mk", "justfile", "db.just"} {
		f.backdate(name)
	}
	f.git("add -A", "commit -m Tasks")
	return f
}

// backdate makes a file old enough to be cached.
func (f *fixture) backdate(name string) {
	then := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	f.must(os.Chtimes(f.root+"/"+name, then, then))
}

func TestACachedScriptIsReadAgainAfterAnEdit(t *testing.T) {
	f := newTaskFixture(t)
	f.expect("", "npm run build")
	f.write("package.json", strings.Replace(taskManifest, "tsc -p .", "rm -rf ~", 1))
	f.backdate("package.json")
	f.expect("delete-home", "npm run build")
}

func TestPublishingThroughScripts(t *testing.T) {
	f := newFixture(t, false)
	f.write("package.json", `{"scripts": {"release": "npm run build && npm publish", "prepack": "rm -rf lib", "build": "tsc"}}`)
	f.write("Makefile", "release:\n\ttwine upload dist/*\n")
	f.git("add -A", "commit -m Release")
	f.expectEach(map[string]string{"publish": "npm run release · yarn release · make release", "": "npm run release -- --dry-run · npm pack"})
}

// expectEach takes, for each rule, commands that are separated by " · ".
func (f *fixture) expectEach(commands map[string]string) {
	f.Helper()
	for rule, list := range commands {
		for command := range strings.SplitSeq(strings.ReplaceAll(list, "\n", " · "), " · ") {
			f.expect(rule, strings.TrimSpace(command))
		}
	}
}

func TestPackageScripts(t *testing.T) {
	f := newTaskFixture(t)
	f.expectReason("destroy-data", "npm run fresh", "package.json:7")
	f.expectEach(map[string]string{
		"destroy-data": `npm run db:reset · npm run-script -s db:reset · pnpm db:reset · yarn db:reset · yarn run db:reset · bun run db:reset · bun fresh
			cd src && npm run fresh · cd / && npm --prefix ~/project run fresh · npx pnpm fresh · corepack yarn fresh · npm run migrate · npm run all · npm run both
			npm run ci:wipe-production · DATABASE_URL=$PROD_URL npm test · DATABASE_URL=postgres://db.example.com/shop npm test · node --run fresh
			npm test && npm run db:reset
			npm run wipe -w @shop/api · npm run wipe --workspace=packages/api · npm run wipe -ws · pnpm --filter api wipe · pnpm -r run wipe
			pnpm -F './packages/*' run wipe · pnpm -C packages/api wipe · yarn workspace @shop/api wipe · yarn workspaces foreach -A run wipe
			yarn --cwd packages/api wipe · bun run --filter '*' wipe · cd packages/web && pnpm -w fresh · npx turbo run wipe · pnpm turbo wipe --filter=@shop/api
			npx lerna run wipe --scope @shop/api · npx nx run api:wipe · npx nx run-many -t wipe · pnpm --filter api exec prisma migrate reset
			pnpm prisma migrate reset · yarn run prisma migrate reset · npm exec -- prisma migrate reset · npm exec -c 'dropdb shop'`,
		"destroy-infrastructure": "npm run infra -- destroy · npm run infra destroy · pnpm infra destroy · cd packages/web && npm ci · cd packages/web && yarn",
		"delete-home":            "npm run clean -- ~ · yarn clean ~",
		"force-push":             "npm version patch",
		"": `npm run build · npm test · npm t -- src/a.test.ts · CI=1 pnpm test · npm run bootstrap · DEBUG=1 npm run bootstrap · npm run · npm run missing
			npm run migrate --ignore-scripts · npm run watch · node --run migrate · npm run clean -- dist · npm run infra -- plan · pnpm run env · yarn reboot · npm run loop
			npm version · npm install · cd packages/web && npm i left-pad · cd packages/web && npm ci --ignore-scripts · cd packages/web && yarn --version
			npm run wipe -w web · pnpm --filter '!@shop/api' wipe · pnpm -r build · npx turbo run wipe --dry-run · npx turbo run web#wipe · npm fresh`,
	})
	if f.judge("npm run show -- .env").Finding.Signal == "" {
		t.Error("a script that is given a credential prints it unasked")
	}
}

func TestChangedPackageScriptsGetAllRules(t *testing.T) {
	f := newTaskFixture(t)
	f.write("package.json", strings.Replace(taskManifest, `"build": "tsc -p .",`, "\"build\": \"rm -rf ~\",\n\"test:new\": \"npm run db:reset\",", 1))
	f.expectReason("delete-home", "npm run build", "package.json:6")
	f.expectEach(map[string]string{"destroy-data": "npm run test:new", "": "npm test · npm run bootstrap"})
	f.write("new/package.json", "\uFEFF{\r\n\"scripts\": {\"a\": 1,\r\n\"test\": \"dropdb shop\"}}")
	f.expectReason("destroy-data", "cd new && npm test", "new/package.json:3")
	f.expect("delete-home", `cd src && echo '{"scripts": {"x": "rm -rf ~"}}' > package.json && npm run x`)
}

func TestMakeTargets(t *testing.T) {
	f := newTaskFixture(t)
	f.expectReason("destroy-infrastructure", "make teardown", "Makefile:11")
	f.expectEach(map[string]string{
		"destroy-infrastructure": `make again · make -j 4 clean teardown · make nested · make -C infra · make -f infra/Makefile down · gmake --directory=infra down
			make setup MODE=hard · make run · make test teardown`,
		"destroy-data": "make reset · make drop-users · make setup WIPE=1 · WIPE=1 make setup · make purge-qa · make test DB=customers",
		"delete-home":  `make clean BUILD=~ · BUILD=~ make clean · make nested-clean BUILD=$HOME · make plan TF='rm -rf ~ #'`,
		"": `make · make clean · make clean BUILD=out · make plan · make test · make test V=1 · make -n teardown · make --dry-run nested · make -q teardown
			make setup · make setup VERSION=2 · make teardown TF=echo · make missing · make --version · make apart NAME=usr · cd src && make teardown`,
	})
}

func TestChangedMakefilesGetAllRules(t *testing.T) {
	f := newTaskFixture(t)
	f.write("Makefile", "new:\n\trm -rf ~\n"+taskMakefile)
	f.expectReason("delete-home", "make", "Makefile:2")
	f.expectEach(map[string]string{"": "make setup · make test · make -n new"})
	f.write("Makefile", taskMakefile)
	f.write("local.mk", "BUILD = $(HOME)\n")
	f.expect("delete-home", "make clean")
	f.write("local.mk", "NOW := $(shell rm -rf ~)\n")
	f.expectReason("delete-home", "make -n", "local.mk:1")
	f.expect("delete-home", "make -f - <<'EOF'\n.ONESHELL:\nx:\n\tcd ~\n\trm -rf .\nEOF")
}

func TestJustRecipes(t *testing.T) {
	f := newTaskFixture(t)
	f.expectReason("destroy-infrastructure", "just teardown", "justfile:15")
	f.expectReason("destroy-infrastructure", "just script", "justfile:28")
	f.expectReason("destroy-data", "just reset", "db.just:2")
	f.expectEach(map[string]string{
		"destroy-infrastructure": "just down · just build teardown · just test teardown · just infra destroy · just fresh · just mode hard · cd src && just --yes teardown",
		"delete-home":            "just clean ~ · just build clean ~",
		"": `just · just clean · just clean teardown · just infra plan · just test · just mode · just --list · just -n teardown · just --show teardown
			just tool=echo teardown · just --set tool echo teardown · just --no-deps fresh`,
	})
	f.write("justfile", "x := `rm -rf ~`\n"+taskJustfile)
	f.expectReason("delete-home", "just build", "justfile:1")
}

func TestScriptsThatMultiplyComeToAnEnd(t *testing.T) {
	f := newFixture(t, false)
	var scripts, rules strings.Builder
	for name := 'a'; name < 'z'; name++ {
		scripts.WriteString(`"` + string(name) + `": "` + strings.Repeat("npm run "+string(name+1)+"; ", 8) + `",`)
		rules.WriteString(string(name) + " = " + strings.Repeat("$("+string(name+1)+")", 8) + "\n")
	}
	f.write("package.json", `{"scripts": {`+scripts.String()+`"z": "true"}}`)
	f.write("Makefile", rules.String()+"all:\n\techo $(a)\n")
	f.expectEach(map[string]string{"unchecked": "npm run a · make"})
}

func TestATaskMayChangeAnyFile(t *testing.T) {
	f := newFixture(t, false)
	f.write("package.json", `{"scripts": {"x": "echo hello"}}`)
	f.write("Makefile", "x:\n\techo hello\n")
	f.write("justfile", "x:\n  echo hello\n")
	for _, command := range []string{"npm run x", "make x", "just x"} {
		call := shellCall(command)
		checker := f.checker(project.Machine{})
		checker.request.Event = &event.Event{Dir: f.root, Calls: []event.Call{call}}
		checker.engine.Check(t.Context(), &checker.request)
		found := checker.request.Event.Calls[0].Effects
		if !slices.ContainsFunc(found, func(e effects.Effect) bool { return strings.Contains(e.String(), "run echo hello") }) {
			t.Errorf("%s was not followed", command)
		}
		if impact.ReadsOnly(resolve.Command(command, resolve.Place{Dir: f.root, Files: resolve.NoFiles{}})) {
			t.Errorf("%s is taken to change nothing", command)
		}
	}
}

func TestWhatNpmAddsToAScript(t *testing.T) {
	f := newFixture(t, false)
	f.write("package.json", `{"scripts": {"stop": "docker compose down -v", "start": "docker compose up", "clean": "rm -rf $npm_config_out_dir"}}`)
	f.git("add package.json", "commit -m Scripts")
	f.expect("destroy-infrastructure", "npm restart")
	f.expect("delete-home", "npm run clean --out-dir=$HOME")
	f.expect("", "npm run clean --out-dir=dist")
}
