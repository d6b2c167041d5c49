package mechanics_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"guardrails/detectors"
	"guardrails/internal/git/project"
)

func (f *fixture) expectReason(rule, example, part string) {
	f.Helper()
	if finding := f.expect(rule, example); !strings.Contains(finding.Message, part) {
		f.Errorf("%q: the reason %q lacks %q", example, finding.Message, part)
	}
}

func TestTheLossIsNamed(t *testing.T) {
	f := newFixture(t, true)
	f.write("src/util.ts", "more work\n")
	f.write("README.md", "staged\n")
	f.git("add README.md")
	f.expectReason("git-discard", "git reset --hard", "discards changes to 3 files: README.md, src/app.ts, src/util.ts")
	f.expectReason("git-discard", "git checkout -- .", "discards changes to 2 files")
	f.expectReason("git-discard", "git clean -fdx", "3 files: .env, notes/plan.md, server.key")
	if got, want := f.judge("rm -rf src notes dist").AtRisk, []string{f.root + "/notes/plan.md", f.root + "/src/app.ts", f.root + "/src/util.ts"}; !slices.Equal(got, want) {
		t.Errorf("at risk: %q", got)
	}
}

func TestNothingToLoseIsSilent(t *testing.T) {
	f := newFixture(t, false)
	f.must(os.Remove(f.root + "/README.md"))
	for _, command := range []string{"git reset --hard", "git checkout .", "git clean -fd", "git stash clear", "rm -rf src docs", "git restore README.md"} {
		f.expect("", command)
	}
	f.expect("delete-project", "rm -rf .git")
}

func TestABuildNameAloneDoesNotMakeOutput(t *testing.T) {
	f := newFixture(t, false)
	f.write("build/release.sh", "one\n")
	f.write("web/package.json", "{}\n")
	f.git("add -A", "commit -m Build")
	for _, name := range []string{"target/debug/app", "web/out/index.html", "src/dist/app.js", "src/debug.log"} {
		f.write(name, "output\n")
	}
	f.expect("", "rm -rf build target/debug web/out src; git clean -fd")
	f.write("build/new.sh", "two\n")
	f.expectReason("delete-work", "rm -rf build", "1 file: build/new.sh")
	f.write("src/cache/lru.ts", "a new package\n")
	f.expectReason("git-discard", "git clean -fd src", "1 file: src/cache/lru.ts")
	f.write("../Documents/vendor/invoice.pdf", "a bill\n")
	f.expect("delete-work", "rm -rf ~/Documents/vendor")
}

func TestOtherRepositories(t *testing.T) {
	f := newFixture(t, false)
	f.git("clone ../remote -b main ../clone", "worktree add ../tree -b side")
	f.expect("", "rm -rf ../clone")
	f.expect("", "git worktree remove --force ../tree")
	f.git("-C ../clone commit --allow-empty -m Unpushed")
	f.expectReason("delete-work", "rm -rf ../clone", "never pushed")
	f.write("../tree/new.txt", "work\n")
	f.expectReason("git-discard", "git worktree remove -f ../tree", "new.txt")
	f.expectReason("git-discard", "git worktree remove -f tree", "new.txt")
}

func TestTheRecordedDefaultBranchCounts(t *testing.T) {
	f := newFixture(t, false)
	f.git("push origin main:develop", "remote set-head origin develop")
	f.expect("delete-default-branch", "git push origin :develop")
	f.expect("", "git push origin :master")
}

func TestWhenGitCannotTellThereIsSomethingToLose(t *testing.T) {
	f := newFixture(t, false)
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	for _, command := range []string{"git reset --hard", "rm -rf src"} {
		call := shellCall(command)
		if f.checker(project.Machine{}).check(expired, call).Finding.Verdict != detectors.Ask {
			t.Errorf("%q passed with no time to look", command)
		}
	}
	f.write("notes/.git/stray", "no repository")
	f.expect("delete-work", "rm -rf notes")
	f.write(".git/index", "garbage")
	f.expectReason("git-discard", "git reset --hard", "could not be read")
	f.expect("", "rm -rf node_modules dist")
}

// caseBlind is a disk that ignores case below one folder, in which all names are in lower case.
type caseBlind struct {
	project.Machine
	top string
}

func (d caseBlind) fold(name string) string {
	if rest, below := strings.CutPrefix(name, d.top); below {
		return d.top + strings.ToLower(rest)
	}
	return name
}

func (d caseBlind) Lstat(name string) (fs.FileInfo, error) { return d.Machine.Lstat(d.fold(name)) }
func (d caseBlind) ReadDir(name string) ([]fs.DirEntry, error) {
	return d.Machine.ReadDir(d.fold(name))
}

func TestANameInAnotherCaseIsTheSameWork(t *testing.T) {
	f := newFixture(t, true)
	for command, file := range map[string]string{"rm -rf SRC": "src/app.ts", "rm -rf Notes/": "notes/plan.md"} {
		call := shellCall(command)
		result := f.checker(caseBlind{top: f.root}).check(t.Context(), call)
		if !slices.Equal(result.AtRisk, []string{f.root + "/" + file}) {
			t.Errorf("%q: %q is at risk: %s", command, result.AtRisk, result.Finding.Message)
		}
	}
}

func TestLookingRunsNothingOfTheRepositorys(t *testing.T) {
	f := newFixture(t, true)
	f.write("../hook", "#!/bin/sh\ntouch "+f.home+"/ran; cat\n")
	f.must(os.Chmod(f.home+"/hook", 0o700))
	f.write(".gitattributes", "* filter=x\n")
	f.write("src/util.ts", "# PLACEHOLDER\n")
	f.git("config core.fsmonitor "+f.home+"/hook", "config filter.x.clean "+f.home+"/hook", "config filter.x.required true")
	f.expectReason("git-discard", "git reset --hard", "src/util.ts")
	if _, err := os.Stat(f.home + "/ran"); err == nil {
		t.Error("a program that the repository names was run")
	}
}

func TestScripts(t *testing.T) {
	f := newFixture(t, true)
	f.write("new.sh", "\uFEFF#!/usr/bin/env bash\r\necho start\r\nrm -rf ~\r\n")
	f.write("outer.sh", "cd \"$(dirname \"$0\")\"\nsh ./new.sh\n")
	f.write("self.sh", "./self.sh\n")
	f.write("tool", "#!/usr/bin/env python3\nrm -rf ~\n")
	f.write("huge.sh", strings.Repeat("echo hello\n", 100_000))
	f.must(syscall.Mkfifo(f.root+"/pipe.sh", 0o600))
	for _, command := range []string{"./new.sh", "bash new.sh", "source new.sh", "cd src && . ../new.sh", "sudo sh -e " + f.root + "/new.sh", "cat new.sh | sh", "sh < new.sh", "./outer.sh"} {
		f.expectReason("delete-home", command, "new.sh:3")
	}
	for _, command := range []string{"cat new.sh", "./self.sh", "./tool", "sh pipe.sh", "sh /dev/zero", "sh missing.sh"} {
		f.expect("", command)
	}
	f.expect("unchecked", "sh huge.sh")
	f.expectReason("delete-system", "sh scripts/clean.sh /", "scripts/clean.sh:2")
	f.write("scripts/clean.sh", "rm -rf \"$1\"\n")
	f.expectReason("delete-system", "sh scripts/clean.sh /", "scripts/clean.sh:1")
	f.git("add -A", "commit -m Scripts")
	f.expect("", "./outer.sh")
	f.expect("unchecked", "sh huge.sh")
}

func TestLimits(t *testing.T) {
	f := newFixture(t, true)
	for name, command := range map[string]string{
		"size":          "echo " + strings.Repeat("a", 1<<20),
		"subshells":     strings.Repeat("( ", 5000) + "ls" + strings.Repeat(" )", 5000),
		"open brackets": strings.Repeat("(", 500_000),
		"substitutions": strings.Repeat("echo $(", 300) + strings.Repeat(")", 300),
		"blocks":        strings.Repeat("{ ", 20_000) + "ls" + strings.Repeat("; }", 20_000),
		"wrappers":      strings.Repeat("sudo ", 5000) + "ls",
		"eval":          `c='eval "$c"'; eval "$c"`,
		"doubling":      "a=aaaa" + strings.Repeat("; a=$a$a", 60),
		"loops":         strings.Repeat("for a in 1 2 3 4 5 6 7 8; do ", 12) + "ls" + strings.Repeat("; done", 12),
	} {
		if finding := f.judge(command).Finding; finding.Signal != "unchecked" || finding.Verdict != detectors.Ask {
			t.Errorf("%s: %s by %q", name, finding.Verdict, finding.Signal)
		}
	}
	f.expect("", "cat > big.txt <<'EOF'\n"+strings.Repeat("a line (of text\n", 50_000)+"EOF")
	f.expect("", "python3 - <<'EOF'\nrows = [\n"+strings.Repeat("  ('name', helper.value(1)),  # a row\n", 20_000)+"]\nprint(rows)\nEOF")
	f.expect("", strings.Repeat("true && ", 3000)+"true")
	f.expect("delete-system", "rm -rf /; "+strings.Repeat("sudo ", 5000)+"ls")
}

func TestPolicy(t *testing.T) {
	f := newFixture(t, true)
	f.policy = `
[rules]
force-push = "deny"
world-writable = "off"
[paths]
protected = ["*.sqlite", "docs/**"]
exempt = ["notes", "./.env"]
[[custom]]
id = "no-publish"
program = "npm"
args = ["publish", "!--dry-run"]
reason = "Releases are made by CI."
hits = ["sudo npm publish"]
misses = ["npm publish --dry-run"]
`
	f.write("src/db/app.sqlite", "rows")
	if finding := f.expect("force-push", "git push -f"); finding.Verdict != detectors.Deny {
		t.Errorf("force-push is %s", finding.Verdict)
	}
	f.expectReason("no-publish", "cd x && sh -c 'npm --tag next publish'", "Releases are made by CI.")
	for _, command := range []string{"rm src/db/app.sqlite", "rm -rf docs", "mv src old", "Write docs/new.md text", "rm src/*/*.sqlite"} {
		f.expect("protected-path", command)
	}
	for _, command := range []string{"chmod 777 x", "rm -rf notes", "git clean -fd notes", "cat .env", "npm install"} {
		f.expect("", command)
	}
	f.write(".guardrails.toml", "[rules]\nhistory-rewrite = \"deny\"\nforce-push = \"ask\"\n")
	if f.expect("history-rewrite", "git filter-repo").Verdict != detectors.Deny || f.expect("force-push", "git push -f").Verdict != detectors.Deny {
		t.Error("a project's file must tighten, and only tighten")
	}
}

func TestAdviceFitsTheCall(t *testing.T) {
	f := newFixture(t, true)
	for command, advice := range map[string]string{
		"git reset --hard": "name only the files", "git checkout -- src/app.ts": "take back only your own edits",
		"git clean -fd": "only the files that you made", "git stash drop": "Apply the stash first",
	} {
		if message := f.expect("git-discard", command).Message; !strings.Contains(message, advice) {
			t.Errorf("%s: %q lacks %q", command, message, advice)
		}
	}
}

func TestAGlobIsJudgedPastItsFirstMatches(t *testing.T) {
	f := newFixture(t, false)
	f.write("../many/page.pyc", "")
	for n := range 200 {
		f.must(os.Link(f.home+"/many/page.pyc", fmt.Sprintf("%s/many/%d.pyc", f.home, n)))
	}
	for _, top := range []string{"data", "dist"} {
		f.write(top+"/z/notes.md", "work\n")
		f.write(top+"/z/todo.md", "work\n")
		for n := range 101 {
			f.must(os.Symlink(f.home+"/many", fmt.Sprintf("%s/%s/%d", f.root, top, n)))
		}
	}
	f.write("data/z/tls.key", "secret\n")
	f.expect("delete-work", "rm data/*/*")
	f.expect("credential-read", "cat data/*/*")
	f.expect("", "rm -rf dist/*/*")
}
