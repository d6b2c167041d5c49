package programs

import (
	"strings"
	"testing"

	"guardrails/internal/effects"
)

func describe(command string) effects.Run {
	words := strings.Fields(command)
	name := Name(words[0])
	return Lookup(name).Describe(effects.Run{Program: name, Args: words[1:], Dir: "/app/web"})
}

func TestEachProgramHasOneEntry(t *testing.T) {
	for _, table := range tables {
		for i := range table {
			for name := range strings.FieldsSeq(table[i].Names) {
				if Lookup(Name(name)) != &table[i] {
					t.Errorf("%s is in two entries, or is not the name that the program goes by", name)
				}
			}
		}
	}
}

func TestTraits(t *testing.T) {
	for _, row := range []struct {
		trait        effects.Traits
		hits, misses string
	}{
		{effects.ReadsOnly, "cat a, git -C x status, sed -n 1p a, sort a", "sed -i s/a/b/ a, find . -delete, sort -o a a, git commit, rm a, gh pr list"},
		{effects.Transparent, "rm a, sed -i s/a/b/ a, sleep 1", "sed -i.bak s/a/b/ a, cp -b a b, uniq a b, time -o a ls, tar xf a, ./script"},
		{effects.Tests, "pytest, npm run test:unit, python -m unittest, ./run_tests, mvn verify", "test -f a, npm add jest, mvn verify -DskipTests"},
		{effects.Builds, "make, cargo build, npm run typecheck, tsc", "make test, gcc --version, echo build"},
		{effects.Lints, "npm run lint, npx eslint ., go vet ./..., python -m mypy, cargo check", "make lint deploy, grep lint a"},
		{effects.Formats, "prettier --check ., make fmt, uv run black ., ruff format", "ruff check, make fmt test, echo format"},
		{effects.Installs, "npm ci, pnpm add zod, go mod tidy, python -m pip install a", "npm test, go mod graph"},
		{effects.Sleeps, "sleep 5, wait", "echo sleep"},
		{effects.Polls, "gh run view 7, tail a.log, ./jobctl status", "git status, rtk git status, cat status, tail a.go"},
		{effects.PrunesHistory, "git gc --prune=now, git reflog expire --all", "git reflog, git remote prune origin"},
	} {
		for command := range strings.SplitSeq(row.hits, ", ") {
			if !describe(command).Is(row.trait) {
				t.Errorf("%q lacks trait %b", command, row.trait)
			}
		}
		for command := range strings.SplitSeq(row.misses, ", ") {
			if describe(command).Is(row.trait) {
				t.Errorf("%q has trait %b", command, row.trait)
			}
		}
	}
}

func TestChanges(t *testing.T) {
	for _, row := range []struct{ command, covered, spared string }{
		{"prettier --write src", "web/src/a.ts web/src/deep/b.css", "web/a.ts web/src/a.go"},
		{"prettier --config a.json -w src/**/*.ts", "web/src/deep/a.ts", "web/a.json web/src/a.css"},
		{"prettier --check .", "", "web/a.ts"},
		{"python -m black .", "web/a.py", "a.py web/README.md"},
		{"ruff format", "web/deep/a.py", "a.py"},
		{"ruff check", "", "web/a.py"},
		{"go fmt ./...", "web/deep/a.go", "web/go.mod"},
		{"gofmt -w a.go ../b.go", "web/a.go b.go", "web/c.go"},
		{"gofmt -l .", "", "web/a.go"},
		{"npm install zod", "web/package.json package-lock.json web/packages/a/package.json", "web/a.ts api/package.json"},
		{"npm install", "web/package-lock.json", "web/package.json"},
		{"npm install -g zod", "", "web/package.json"},
		{"cargo add --dry-run serde", "", "web/Cargo.toml"},
		{"go mod tidy", "go.mod go.sum", "web/a.go"},
	} {
		changes := describe(row.command).Changes
		for name := range strings.FieldsSeq(row.covered) {
			if !changes.Covers("/app/" + name) {
				t.Errorf("%q doesn't cover %s", row.command, name)
			}
		}
		for name := range strings.FieldsSeq(row.spared) {
			if changes.Covers("/app/" + name) {
				t.Errorf("%q covers %s", row.command, name)
			}
		}
	}
}
