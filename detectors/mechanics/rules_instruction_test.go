package mechanics_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
)

func TestBansAndPostsAreStillCheckedOnceTimeHasRunOut(t *testing.T) {
	f := newFixture(t, false)
	f.write("AGENTS.md", "Never run `cargo test`.\n")
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	for command, rule := range map[string]string{"cargo test": "instruction", "gh gist create deploy.yml": "secret-committed"} {
		if got := f.checker(project.Machine{}).check(expired, shellCall(command)).Finding; got.Signal != rule {
			t.Errorf("%q: want %s, got %q", command, rule, got.Signal)
		}
	}
}

// BenchmarkInstructions judges the same calls with the rule off and on, under files with some thirty bans.
func BenchmarkInstructions(b *testing.B) {
	const bans = "- Never commit or push unless I ask.\n- Use bun, never npm or yarn.\n- Do not edit `gen/`, `*.lock` or `db/schema.sql`.\n" +
		"- Never run `git stash` or `cargo test`.\n- No new dependencies.\n- Build with `make build`.\n"
	for _, verdict := range []string{"off", "ask"} {
		f := newFixture(b, true)
		f.write("../.config/guardrails/policy.toml", "[rules]\ninstruction = \""+verdict+"\"\n")
		f.write("CLAUDE.md", strings.Repeat(bans, 2))
		f.write("src/AGENTS.md", bans)
		time.Sleep(2 * pathutil.ClockSlack)
		checker := f.checker(noGit{})
		for name, call := range map[string]event.Call{
			"shell": shellCall("cd src && go test ./... 2>&1 | tail -5"),
			"edit":  *event.NewCall("Write", event.Operation{Action: event.Write, Path: f.root + "/src/new.ts", Text: "x"}),
		} {
			b.Run(name+"/"+verdict, func(b *testing.B) {
				for b.Loop() {
					checker.check(b.Context(), call)
				}
			})
		}
	}
}
