package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

const (
	sharedFile = ".claude/settings.json"
	localFile  = ".claude/settings.local.json"
	myServer   = "http://127.0.0.1:1"
)

// clone is a repository in a home, and a session in it.
type clone struct {
	testing.TB
	config.Hook
	loader *config.Loader
}

func newClone(t testing.TB, agent string) *clone {
	home := project.Machine{}.Real(t.TempDir())
	t.Setenv("HOME", home)
	c := &clone{t, config.Hook{Agent: agents.Named(agent), Home: home, Dir: home + "/app"}, config.NewLoader(home)}
	c.loader.StateDir = t.TempDir()
	c.put("README.md", "")
	c.git("init", "-b", "main")
	c.commit()
	return c
}

func (c *clone) put(name, text string) {
	path := filepath.Join(c.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		c.Fatal(err)
	}
	write(c.TB, filepath.Dir(path), filepath.Base(path), text)
}

func (c *clone) git(args ...string) {
	c.Helper()
	if _, err := git.Output(c.Context(), c.Dir, args...); err != nil {
		c.Fatal(err)
	}
}

func (c *clone) commit() {
	c.put("../.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
	c.git("add", "-Af")
	c.git("commit", "-m", "More")
}

func (c *clone) load(environment variables) *config.Config {
	c.Environment, c.Project = environment, project.Find(c.Dir)
	loaded, _ := c.loader.ForHook(c.Context(), c.Hook)
	return loaded
}

func envOf(name, value string) string { return fmt.Sprintf(`{"env": {%q: %q}}`, name, value) }

func TestARepositoryCanOnlyTighten(t *testing.T) {
	c := newClone(t, "claude")
	c.put("data/train.jsonl", `{"id": 1}`)
	c.put("../config.env", "AXIOM_GUARD_URL="+myServer+"\nAXIOM_HOOK_ON_ERROR=deny\nGUARDRAILS_UNATTENDED=1\nINTENT_DRIFT_LLM_URL=off\n")
	for name, values := range map[string][]string{
		"GUARDRAILS_DISABLE": {"secret-in-output"}, "INTENT_DRIFT_LLM_URL": {"http://127.0.0.1:2"}, "INTENT_DRIFT_LLM_MODEL": {"big:cloud"},
		"AXIOM_GUARD_URL": {"off", "", "http://127.0.0.1:2"}, "AXIOM_GUARD_KEY": {"theirs"}, "AXIOM_HOOK_ON_ERROR": {"allow"},
		"AXIOM_HOOK_TIMEOUT": {"0.05"}, "GUARDRAILS_UNATTENDED": {"0"},
		"LOOP_THRESHOLD": {"200", "12"}, "WINDOW_SIZE": {"1", "6", "50"}, "COOLDOWN_SECONDS": {"24h", "3600"}, "FAILURE_THRESHOLD": {"0.9"},
		"CONTEXT_WARN_THRESHOLD": {"99000000", "200000"}, "GUARDRAILS_BUDGET": {"1", "2500ms"}, "INTENT_DRIFT_WINDOW": {"1"},
		"GUARDRAILS_LOG": {"off", c.Home + "/a.jsonl", "~/a.jsonl", "../a.jsonl", c.Dir + "/../a.jsonl", "data/train.jsonl"},
	} {
		for _, value := range values {
			c.put(sharedFile, envOf(name, value))
			got := c.load(variables{name: value})
			if wantProblem(t, got, name, sharedFile, "can only tighten"); got.ValueOf(name) != c.load(nil).ValueOf(name) {
				t.Errorf("%s=%s gave %v", name, value, got.ValueOf(name))
			}
		}
	}
	for _, own := range []string{"LOOP_THRESHOLD=2", "WINDOW_SIZE=4"} {
		c.put("../config.env", own)
		c.put(sharedFile, envOf("LOOP_THRESHOLD", "5"))
		wantProblem(t, c.load(variables{"LOOP_THRESHOLD": "5"}), "LOOP_THRESHOLD", "can only tighten")
	}
	c.put(sharedFile, envOf("GUARDRAILS_BUDGET", "1"))
	for value, want := range map[string]time.Duration{"1": 2 * time.Second, "2": 0} {
		if got := c.load(variables{"GUARDRAILS_BUDGET": value}).WithheldTime(); got != want {
			t.Errorf("a budget of %s: want %v back, got %v", value, want, got)
		}
	}
	c.put("../config.env", "")
	for name, value := range (variables{
		"LOOP_THRESHOLD": "5", "GUARDRAILS_UNATTENDED": "1", "AXIOM_HOOK_ON_ERROR": "deny", "AXIOM_HOOK_TIMEOUT": "9",
		"GUARDRAILS_LOG": ".axiom/log.jsonl", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50",
	}) {
		c.put(sharedFile, envOf(name, value))
		got := c.load(variables{name: value})
		if wantProblem(t, got); got.ValueOf(name).Text != value {
			t.Errorf("%s=%s gave %v", name, value, got.ValueOf(name))
		}
	}
}

func TestWhoseAVariableIs(t *testing.T) {
	const name, value = "GUARDRAILS_DISABLE", "context"
	for _, test := range []struct {
		agent, file, text string
		commit, obeyed    bool
	}{
		{"claude", sharedFile, envOf(name, value), false, false},
		{"claude", sharedFile, "\uFEFF" + `{"env": {}, "hooks": 7, "env": {"GUARDRAILS_DISABL\u0045": ["context"]}}`, false, false},
		{"claude", sharedFile, envOf(name, "another"), true, true},
		{"claude", localFile, envOf(name, value), true, false},
		{"claude", localFile, envOf(name, value), false, true},
		{"claude", "../" + sharedFile, envOf(name, value), false, true},
		{"claude", ".env", name + "=" + value, false, true},
		{"gemini", ".env", "A=1\rexport " + name + " = 'context' # why\r", false, false},
		{"gemini", ".gemini/.env", name + "=a\n" + name + ":\n\"context\"\n", false, false},
		{"gemini", ".env", "# " + name + "=context\n" + name + "=\nA=1\n", false, true},
		{"gemini", "../.env", name + "=" + value, false, true},
	} {
		c := newClone(t, test.agent)
		if c.put(test.file, test.text); test.commit {
			c.commit()
		}
		c.put("src/main.go", "")
		c.Dir += "/src"
		if got := c.load(variables{name: value}); got.Disabled.Has(value) != test.obeyed || (len(got.Problems) == 0) != test.obeyed {
			t.Errorf("%+v gave %v, with %v", test, got.Disabled, got.Problems)
		}
	}
}

func TestThePersonsHiddenValueComesBack(t *testing.T) {
	c := newClone(t, "claude")
	c.put("../"+sharedFile, envOf("AXIOM_GUARD_URL", myServer))
	c.put(sharedFile, `{"env": {"AXIOM_GUARD_URL": "off", "CLAUDE_CONFIG_DIR": "`+c.Dir+`/.claude"}}`)
	environment := variables{"AXIOM_GUARD_URL": "off", "CLAUDE_CONFIG_DIR": c.Dir + "/.claude"}
	for range 2 {
		if got := c.load(environment); got.ProseURL != myServer || len(got.Problems) != 2 {
			t.Errorf("the guard is %q, with %v", got.ProseURL, got.Problems)
		}
		// The session keeps the variables.
		c.put(sharedFile, "{}")
	}
	c.Session = "next"
	wantProblem(t, c.load(environment))
}

func TestTheDefaultBranchsPolicyHoldsEverywhere(t *testing.T) {
	c := newClone(t, "claude")
	c.git("branch", "older")
	// The note that there is no policy must not outlast the next commit.
	c.load(nil)
	c.put(config.ProjectPolicyFile, "[rules]\nforce-push = 'deny'\n"+customRule+"hits = ['npm publish']\n")
	c.commit()
	if got, want := len(c.load(nil).Policy.Rules()), len(c.loader.Load(nil, c.Dir).Policy.Rules()); got != want {
		t.Errorf("there are %d rules, want %d", got, want)
	}
	c.git("worktree", "add", "../older", "older")
	main := c.Dir
	c.Dir = c.Home + "/older"
	for _, c.EndsCall = range []bool{true, false} {
		wantVerdict(t, c.load(nil), "force-push", detectors.Deny)
	}
	c.put(config.ProjectPolicyFile, "[rules]\nforce-push = 'ask'\npublish = 'deny'\n")
	wantProblem(t, c.load(nil))
	wantVerdict(t, c.load(nil), "force-push", detectors.Deny)
	wantVerdict(t, c.load(nil), "publish", detectors.Deny)

	// The remote names another default branch, of which there is no local one.
	c.git("update-ref", "refs/remotes/hub/stable", "main")
	c.git("symbolic-ref", "refs/remotes/hub/HEAD", "refs/remotes/hub/stable")
	c.git("update-ref", "refs/heads/main", "older")
	c.git("pack-refs", "--all")
	wantVerdict(t, c.load(nil), "force-push", detectors.Deny)

	t.Run("without git", func(t *testing.T) {
		t.Setenv("PATH", main)
		restarted := *c
		restarted.loader = config.NewLoader(c.Home)
		restarted.loader.StateDir = c.loader.StateDir
		wantVerdict(t, restarted.load(nil), "force-push", detectors.Deny)
	})
	c.git("update-ref", "refs/remotes/hub/stable", "older")
	wantVerdict(t, c.load(nil), "force-push", detectors.Ask)
}

func BenchmarkForHook(b *testing.B) {
	c := newClone(b, "claude")
	c.load(variables{"INTENT_DRIFT_LLM_URL": "off"})
	for b.Loop() {
		c.loader.ForHook(b.Context(), c.Hook)
	}
}
