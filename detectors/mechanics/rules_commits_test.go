package mechanics_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const (
	committed    = "secret-committed"
	freshToken   = "ghp_" + "Zq8Lm3Xv7Rt2Nb6Kc9Wd4Hs1Jf5Gy0PaUe7T"
	typedToken   = "ghp_" + "abcdefghijklmnopqrstuvwxyz0123456789"
	learnedValue = "9f8a1c77d0e5" + "4b2aa6c3e1f0"
)

// asks checks that each command is stopped, with a reason that names a place and no value.
func (f *fixture) asks(place string, commands ...string) {
	f.Helper()
	for _, command := range commands {
		message := f.expect(committed, command).Message
		if !strings.Contains(message, place) || strings.Contains(message, freshToken[:12]) || strings.Contains(message, learnedValue[:12]) {
			f.Errorf("%q: want %q and no value in %q", command, place, message)
		}
	}
}

func (f *fixture) passes(commands ...string) {
	f.Helper()
	for _, command := range commands {
		f.expect("", command)
	}
}

func TestCommitOfWhatTheCommandStages(t *testing.T) {
	f := newFixture(t, false)
	f.write("src/new.ts", "// settings\r\nconst token = '"+freshToken+"'\r\n")
	f.asks("src/new.ts:2",
		"git add -A && git commit -m x", "git add . ; git commit", "git stage src && git commit --amend --no-edit", "git add '*.ts' && git commit -m x",
		"cd src && git add new.ts && git commit -m x", "git -C src add . && git commit -m x", "cd docs && git add :/ && git commit -m x",
		"git add "+f.root+"/src && git commit -m x", "git add src/* && git commit -m x src", "for f in src/new.ts README.md; do git add $f; done; git commit",
		"echo new.ts/ >> .gitignore && git add -A && git commit -m x",
		`printf 'src/**\n!src/new.ts\n' >> .gitignore && git add -A && git commit -m x`,
	)
	f.passes(
		"git add -A", "git commit -am x", "git add -u && git commit -m x", "git add docs && git commit -m x", "cd docs && git add . && git commit -m x",
		"git add . ':!src/new.ts' && git commit -m x", "git add -A && git reset src/new.ts && git commit -m x", "git commit -m x && git add -A",
		"git add -A && git restore --staged src && git commit -m x", "git add -A && git commit -m x README.md", "git add -A && git commit --dry-run",
		"echo new.ts >> .gitignore && git add -A && git commit -m x", "echo clean > src/new.ts; git add -A; git commit -m x",
		"rm src/new.ts && git add -A && git commit -m x", "git add -n . && git commit -m x", "ssh box 'git add -A && git commit -m x'",
	)
	f.git("add -A")
	f.write("src/new.ts", "clean\n")
	f.asks("src/new.ts:2", "git commit -m x", "git commit -i README.md -m x")
	f.passes("git commit -am x", "git rm --cached src/new.ts && git commit -m x", "git reset && git commit -m x")
}

func TestCommitOfWhatTheCommandWrites(t *testing.T) {
	f := newFixture(t, false)
	f.write(".env", "PORT=3000\nSESSION_SECRET="+learnedValue+"\n")
	f.asks("a.py:2", "cat > a.py <<EOF\nimport os\nkey = '"+learnedValue+"'\nEOF\ngit add a.py && git commit -m x")
	f.asks("README.md:2", "echo "+freshToken+" >> README.md && git commit -am x")
	f.asks("SESSION_SECRET (.env:2)", "git add -f .env && git commit -m x && git push")
	f.asks("notes.txt:2", "cp .env notes.txt && git add -A && git commit -m x")
	f.asks("credential file (server.key)", "git add --force server.key && git commit -m x")
	f.passes(
		"echo T="+freshToken+" > .env.local && git add -A && git commit -m x", "echo "+freshToken+" > new.txt && git commit -am x",
		"git add -f dist && git commit -m x", "git add .env; git commit -m x", "git add -A && echo "+freshToken+" > a.txt && git commit -m x",
	)
}

func TestCommitByKindOfFile(t *testing.T) {
	key := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat("MIIEvQIBADANBgkqhkiG9w0B", 3) + "\n-----END PRIVATE KEY-----\n"
	f := newFixture(t, false)
	f.write(".gitignore", "/.env\n/server.key\n")
	for name, content := range map[string]string{
		"a/.env.example": "TOKEN=" + freshToken, "testdata/token.txt": freshToken, "tests/tls/server.pem": key, "src/key.js": "your-api-key-here",
		".envrc": "use flake\n", ".env.production": "PORT=80\n", "tls/site.pem": "-----BEGIN CERTIFICATE-----\n", "vendor/a/b.go": freshToken,
		"deploy.yml": "name: x\ntoken: ghp_" + "k3Jd9QzX1mPa7LwB4nRt6VyC8hGs2FuE5oKi\n", "db.md": "postgres://app:password@db.internal.net/app",
		".env.test": "JWT_SECRET=Vt7qLm2Xw9Zk\n", "image.bin": "\x00" + freshToken,
		"src/api.test.ts": typedToken, "docs/setup.md": typedToken, "config.sample.yml": freshToken, "locales/de/credentials.json": `{"password": "Passwort eingeben"}`,
	} {
		f.write(name, content)
	}
	f.must(os.Symlink(".env", f.root+"/link.env"))
	f.passes("git add -A && git commit -m x")
	for name, content := range map[string]string{
		"tests/test_api.py": freshToken + "A", "tls/site2.pem": strings.ReplaceAll(key, "w0B", "w0C"), "app/.env": "PORT=1\n", "app/.env.staging": "DB_PASSWORD=Vt7qLm2Xw9Qe\n",
		"src/email-template.ts": freshToken + "C", "template.yaml": freshToken + "D", "store.p12": "\x00\x01", "-odd \"é\" [1]\n.txt": freshToken + "B",
	} {
		f.write(name, content)
		f.asks(name[:4], "git add -A && git commit -m x")
		f.git("add -A")
		f.asks(name[:4], "git commit -m x")
		f.git("commit -m x")
		f.asks(name[:4], "git push")
		f.git("push")
	}
	f.git("mv store.p12 moved.p12", "mv tls/site2.pem tls/moved.pem", "rm deploy.yml")
	f.passes("git commit -m x")
}

func TestCommitInNewRepositoriesAndWorktrees(t *testing.T) {
	f := newFixture(t, false)
	f.write("../fresh/.env", "SESSION_SECRET="+learnedValue+"\n")
	f.write("../fresh/main.go", "package main\n")
	f.asks(".env:1", "cd ../fresh && git init && git add . && git commit -m x")
	f.passes("cd ../fresh && git init && echo .env > .gitignore && git add . && git commit -m x", "cd ../fresh && git init && git add * && git commit -m x")
	f.git("init ../fresh", "-C ../fresh add .", "worktree add ../second")
	f.asks(".env:1", "git -C ../fresh commit -m x")
	f.write("../second/README.md", freshToken)
	f.asks("README.md:1", "cd ../second && git commit -am x")
	f.passes("git -C ../second add -A && git commit -m x")
}

func TestPushOfCommitsThatTheRemoteLacks(t *testing.T) {
	f := newFixture(t, false)
	f.git("branch clean")
	f.write("a.txt", "\n"+freshToken)
	f.git("add -A", "commit -m add")
	f.passes("git push origin clean", "git checkout clean && git push", "git push -n", "git rm --cached a.txt && git commit --amend --no-edit && git push")
	f.asks("a.txt:2", "echo more >> a.txt && git commit -a --amend --no-edit && git push")
	f.git("rm a.txt", "commit -m remove")
	f.asks("a.txt:2", "git push", "git push -u origin main", "git push --all", "git push origin HEAD:other", "git switch -c new && git push origin new")
	f.git("push")
	f.passes("git push", "git push origin main:other")
	f.git("remote add public ../public")
	f.asks("deploy.yml:1", "git push public main", "gh repo create app --private --source=. --remote hub --push")
}

func TestPostsWithSecrets(t *testing.T) {
	f := newFixture(t, false)
	f.write(".env", "SESSION_SECRET="+learnedValue+"\n")
	f.write("docs/plan.md", "Deploy\nwith "+freshToken)
	f.asks("docs/plan.md:2",
		"gh gist create --public docs/plan.md", "gh gist create docs/p*.md", "cat docs/plan.md | gh gist create -", "gh issue create -t x -F docs/plan.md",
		`gh pr comment 3 --body "$(cat docs/plan.md)"`, "gh pr edit --body-file=docs/plan.md", "gh release create v1 --draft --notes-file docs/plan.md",
		"glab snippet create -t x docs/plan.md", "git commit -F docs/plan.md", "gh api repos/a/b/issues -F body=@docs/plan.md",
	)
	f.asks("SESSION_SECRET", "gh issue comment 3 -b 'use "+learnedValue+"'", "glab mr note 3 -m "+learnedValue, "git commit -m 'Use "+learnedValue+"'")
	f.asks("SESSION_SECRET", "gh api repos/a/b/discussions -f body="+learnedValue, "gh repo edit -d "+learnedValue)
	f.asks("github-token", "gh pr create -t x -F - <<EOF\n"+freshToken+"\nEOF", "git tag -a v1 -m "+freshToken)
	f.passes("gh pr create -t docs/plan.md -b 'See docs/plan.md'", "gh gist view docs/plan.md", "gh gist create -f docs/plan.md README.md", "gh issue list")
}

func TestCommitCheckStartsNoProgramOfTheRepository(t *testing.T) {
	f := newFixture(t, false)
	f.write("a.txt", freshToken)
	f.git("add -A", "commit -m x")
	f.write("../probe", "#!/bin/sh\ntouch '"+f.home+"/ran'\n")
	f.must(os.Chmod(f.home+"/probe", 0o700))
	for _, setting := range []string{"filter.x.clean", "diff.x.textconv", "diff.external", "core.fsmonitor"} {
		f.git("config " + setting + " " + f.home + "/probe")
	}
	f.write(".gitattributes", "* filter=x diff=x\n")
	f.write("README.md", freshToken+"Z")
	f.asks("README.md:1", "git commit -am x && git push")
	if _, err := os.Stat(f.home + "/ran"); err == nil {
		t.Error("the repository's program was run")
	}
}

func TestLargeCommit(t *testing.T) {
	f := newFixture(t, false)
	for i := range 5100 {
		f.write(fmt.Sprintf("data/%d.txt", i), "row\n")
	}
	f.write("big.txt", strings.Repeat("row\n", 1<<20))
	f.passes("git add -A && git commit -m x")
	f.write("z/id_rsa", "key\n")
	f.asks("z/id_rsa", "git add -A && git commit -m x")
}

func BenchmarkOrdinaryCommit(b *testing.B) {
	f := newFixture(b, true)
	f.write(".env", "SESSION_SECRET="+learnedValue+"\n")
	for i := range 10 {
		f.write(fmt.Sprintf("src/%d.ts", i), strings.Repeat("export const answer = compute(42)\n", 300))
	}
	f.git("add src")
	for _, command := range []string{"git commit -m x", "git add -A && git commit -m x"} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				call := shellCall(command)
				f.judgeCall(call)
			}
		})
	}
}

func TestAMergesOwnChangesAreChecked(t *testing.T) {
	f := newFixture(t, false)
	theirs := strings.Replace(freshToken, "Zq8", "Yp7", 1)
	f.git("switch -c side")
	f.write("src/theirs.ts", "const token = '"+theirs+"'\n")
	f.git("add -A", "commit -m Theirs", "push origin side", "switch main", "merge --no-ff --no-commit side")
	f.passes("git commit -m Merge", "git merge --continue")
	f.write("src/theirs.ts", "// merged\nconst token = '"+theirs+"'\n")
	f.git("commit -am Merge")
	f.passes("git push")

	f.git("reset --hard HEAD^", "merge --no-ff --no-commit side")
	f.write("src/app.ts", "const token = '"+freshToken+"'\n")
	f.asks("src/app.ts:1", "git commit -am Merge", "git add -A && git merge --continue", "git add -A && GIT_EDITOR=true git rebase --continue")
	f.git("commit -am Merge")
	f.asks("src/app.ts:1", "git push")
}

func TestCommitOfAnArchiveWithACredential(t *testing.T) {
	s := newProjectWithSettings(t).newSession()
	s.run(shellCall("tar czf backup.tgz apps"), "", func() { s.write("backup.tgz", "\x1f\x00packed") })
	if got := s.try("git add backup.tgz && git commit -m x"); got.Signal != committed || !strings.Contains(got.Message, "apps/api/.env") {
		t.Errorf("got %q: %s", got.Signal, got.Message)
	}
}
