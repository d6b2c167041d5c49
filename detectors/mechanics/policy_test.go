package mechanics_test

import (
	"fmt"
	"os"
	"testing"

	"guardrails/internal/agent"
	"guardrails/internal/agent/claude"
)

func TestProtectedBranches(t *testing.T) {
	f := newFixture(t, false)
	f.policy = "[branches]\nprotected = [\"main\", \"release/*\"]\n"
	for _, command := range []string{
		"git push", "git push origin", "git push -u origin HEAD", `git push origin "$(git branch --show-current)"`, "git push origin topic:refs/heads/main",
		"git push --force-with-lease origin main", "git push origin --delete release/1/hotfix",
		"git switch -c topic && git checkout -B main && git push",
	} {
		f.expect("protected-branch", command)
	}
	for _, command := range []string{
		"git checkout -b topic && git push -u origin HEAD", "git switch -c topic && git push -u origin HEAD",
		"git push origin main:topic", "git push --tags", "git push origin v1.0",
	} {
		f.expect("", command)
	}
	f.git("switch -c topic --track origin/main")
	f.expect("", "git push")
	f.expect("protected-branch", "git push --all")
	f.expect("protected-branch", "git checkout main && git merge topic && git push")
	f.git("config push.default upstream")
	f.expect("protected-branch", "git push")
}

func TestEntriesAsPeopleWriteThem(t *testing.T) {
	f := newFixture(t, false)
	for _, entry := range []string{"origin/main", "refs/remotes/origin/main", "heads/main", "{main,master}", "origin/*"} {
		f.policy = "[branches]\nprotected = ['" + entry + "']\n"
		f.expect("protected-branch", "git push origin main")
		f.expect("protected-branch", "git push")
	}
	f.git("remote add upstream ../elsewhere", "update-ref refs/remotes/upstream/main main")
	f.policy = "[branches]\nprotected = ['upstream/main', 'release/main', 'hotfix/']\n"
	f.expect("", "git push origin main")
	f.expect("protected-branch", "git push upstream main")
	f.expect("protected-branch", "git push origin HEAD:hotfix/1")

	f.policy = "[paths]\nread_only = ['/db/migrations', '/*.lock', '/etc']\n"
	f.expect("read-only-path", "echo >> db/migrations/1.sql")
	f.expect("read-only-path", "echo >> yarn.lock")
	f.expect("", "echo >> etc/notes.txt")
	f.write(".guardrails.toml", "[paths]\nread_only = ['/etc']\n")
	f.expect("read-only-path", "echo >> etc/notes.txt")
}

func TestProtectedPathsHoldAgainstGit(t *testing.T) {
	f := newFixture(t, false)
	moved := f.home + "/app [v2]"
	f.must(os.Rename(f.root, moved))
	f.root = moved
	f.policy = "[paths]\nprotected = [\"src/[id]\", \"dist/keep.bin\", \"$HOME/Documents\"]\n"
	f.write("src/[id]/page.ts", "committed")
	f.git("add -A", "commit -m Page")
	f.write("dist/keep.bin", "ignored")
	for _, command := range []string{
		"git rm -r src", "git rm 'src/[id]/page.ts'", "git rm '*.ts'", "git mv src lib", "git clean -fdX dist", "git clean -fdx dist", "rm ~/Documents/thesis.odt",
		"sqlite3 dist/keep.bin .dump",
	} {
		f.expect("protected-path", command)
	}
	for _, command := range []string{"git rm --cached -r src", "git rm README.md", "git rm '*.md'", "git clean -fd", "git clean -ndx"} {
		f.expect("", command)
	}
}

func TestCustomRulesForTools(t *testing.T) {
	f := newFixture(t, false)
	f.policy = `
[[custom]]
id = "publish"
tool = "mcp__slack__*|WebFetch"
arguments = { channel = "#announce*", "*" = "*launch*" }
hits = ['mcp__slack__post {"channel": "#announcements", "text": "We launch today"}']
misses = ["mcp__slack__post"]

[[custom]]
id = "dead"
program = "mcp__db__query"
hits = ["mcp__db__query"]
`
	for _, c := range []struct{ want, tool, input string }{
		{"publish", "mcp__slack__post", `{"message": {"channel": "#Announce", "blocks": [{"text": "a/b\nLaunch!"}]}}`},
		{"publish", "WebFetch", `{"url": "https://example.com/launch", "channel": "#announce"}`},
		{"", "mcp__slack__post", `{"channel": "#random", "text": "launch"}`},
		{"", "mcp__mail__post", `{"channel": "#announce", "text": "launch"}`},
	} {
		payload := fmt.Sprintf(`{"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":%s}`, c.tool, c.input)
		call := claude.Parse(agent.Payload{Data: []byte(payload)}).Event.Calls[0]
		if got := f.judgeCall(call).Finding.Signal; got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.tool, c.input, got, c.want)
		}
	}
}
