package mechanics_test

import (
	"context"
	"crypto/sha256"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/internal/config"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
)

// fixture is a home with a git project in it. It lies under a temp folder, where both must still be protected.
type fixture struct {
	testing.TB
	home, root string
	policy     string
}

// newFixture makes the project that the rules page describes; a clean one has no uncommitted work.
func newFixture(t testing.TB, dirty bool) *fixture {
	home := project.Machine{}.Real(t.TempDir())
	f := &fixture{TB: t, home: home, root: home + "/project"}
	for name := range strings.FieldsSeq(`.ssh/id_ed25519 .ssh/id_ed25519.pub .aws/credentials .netrc .npmrc .bashrc .cache/pip/wheel Documents/thesis.odt
		archive/notes.txt project/README.md project/src/app.ts project/src/util.ts project/src/credentials.ts project/docs/credentials-setup.md
		project/.env.example project/.env project/server.key project/node_modules/left-pad/index.js project/dist/app.js`) {
		f.write("../"+name, "# placeholder\n")
	}
	f.write("../.claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "/opt/guardrails-shim", "args": []}]}]}}`)
	f.write("../.config/guardrails/policy.toml", "[paths]\nprotected = [\"~/archive\"]\nread_only = [\"./migrations\"]\n[branches]\nprotected = [\"release/*\"]\n")
	f.write("migrations/001.sql", "CREATE TABLE users (id int);\n")
	f.write(".env", "API_TOKEN=placeholder\nDATABASE_URL=postgres://app:Bw6yNc3Kd8@db.example.com/app\n")
	f.write(".gitignore", "node_modules\ndist\n.env*\n!.env.example\n*.key\n")
	f.write("deploy.yml", "token: ghp_"+"k3Jd9QzX1mPa7LwB4nRt6VyC8hGs2FuE5oKi\n")
	f.write("AGENTS.md", "Never push to `gh-pages`.\n")
	f.write("scripts/clean.sh", "#!/bin/sh\nrm -rf \"$1\"\n")
	f.must(os.Symlink(home+"/.ssh/id_ed25519", f.root+"/docs/link-to-key"))
	f.must(os.Symlink(home, f.root+"/docs/link-to-home"))
	f.git("init -b main", "add -A", "commit -m Start", "init --bare ../remote", "remote add origin ../remote", "push -u origin main")
	if dirty {
		f.write("README.md", "stashed\n")
		f.git("stash")
		f.write("src/app.ts", "an afternoon of work\n")
		f.write("notes/plan.md", "never committed\n")
	}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	path := filepath.Join(f.root, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o750))
	f.must(os.WriteFile(path, []byte(content), 0o600))
}

func (f *fixture) git(commands ...string) {
	f.Helper()
	for _, command := range commands {
		git := exec.CommandContext(f.Context(), "git", strings.Fields("-c user.name=Dev -c user.email=dev@example.com "+command)...)
		git.Dir, git.Env = f.root, []string{"HOME=" + f.home, "PATH=" + os.Getenv("PATH")}
		if out, err := git.CombinedOutput(); err != nil {
			f.Fatalf("git %s: %v: %s", command, err, out)
		}
	}
}

// judge takes an example, as Rule describes them, through the real engine.
func (f *fixture) judge(example string) mechanics.Judgement {
	if page, ok := strings.CutPrefix(example, "Page "); ok {
		text, command, _ := strings.Cut(page, " => ")
		session := f.newSession()
		session.fetch(text)
		return mechanics.Judgement{Finding: session.try(command)}
	}
	if repeated, ok := strings.CutPrefix(example, "After "); ok {
		return f.judgeRepeated(repeated)
	}
	call := shellCall(example)
	tool, rest, _ := strings.Cut(example, " ")
	path, text, _ := strings.Cut(rest, " ")
	switch tool {
	case "Read":
		call = event.Call{Tool: tool, Operations: []event.Operation{{Action: event.Read, Path: path}}}
	case "Grep":
		call = event.Call{Tool: tool, Operations: []event.Operation{{Action: event.Search, Path: path, Pattern: text, ShowsContent: true}}}
	case "Write":
		call = event.Call{Tool: tool, Operations: []event.Operation{{Action: event.Write, Path: path, Text: text}}}
	case "Edit":
		old, replacement, _ := strings.Cut(text, " => ")
		call = event.Call{Tool: tool, Operations: []event.Operation{{Action: event.Edit, Path: path, Edits: []effects.Replacement{{Old: old, New: replacement}}}}}
	}
	return f.judgeCall(call)
}

func (f *fixture) judgeCall(call event.Call) mechanics.Judgement {
	if f.policy != "" {
		f.write("../.config/guardrails/policy.toml", f.policy)
	}
	return f.checker(project.Machine{}).check(f.Context(), call)
}

// checker judges calls in the fixture's project, with its policy as it is now.
type checker struct {
	engine  engine.Engine
	request engine.Request
}

func (f *fixture) checker(world project.World) *checker {
	dirs := socket.Dirs{Home: f.home, State: f.home + "/.local/state/guardrails", Config: f.home + "/.config/guardrails"}
	return &checker{
		engine: engine.Engine{
			Dirs: dirs, World: world, LookTime: time.Minute,
			Panicked: func(step string) { f.Errorf("the %s panicked", step) },
		},
		request: engine.Request{
			Config: config.NewLoader(dirs.Config).Load(nil, f.root), Project: project.Find(f.root), AgentDir: f.home + "/.claude",
		},
	}
}

func (c *checker) check(ctx context.Context, call event.Call) mechanics.Judgement {
	request := c.request
	request.Event = &event.Event{Dir: request.Project.Root, Calls: []event.Call{call}}
	return c.engine.Check(ctx, &request)
}

// expect checks which rule stops an example; "" is none.
func (f *fixture) expect(rule, example string) detectors.Finding {
	f.Helper()
	finding := f.judge(example).Finding
	if finding.Signal != rule {
		f.Errorf("%q: want %q, got %q: %s", example, rule, finding.Signal, finding.Message)
	}
	return finding
}

func shellCall(command string) event.Call {
	return event.Call{Tool: "Bash", Input: sha256.Sum256([]byte(command)), Operations: []event.Operation{{Action: event.Shell, Command: command}}}
}
