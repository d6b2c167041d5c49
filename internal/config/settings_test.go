package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"guardrails/internal/config"
)

type variables = map[string]string

// write replaces a file by a rename, so that a change is seen however coarse the clock is.
func write(t testing.TB, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	} else if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, environment variables, envFile string) *config.Config {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, config.EnvFile, envFile)
	return config.NewLoader(dir).Load(environment, t.TempDir())
}

// wantProblem checks that there is one problem, which has all the parts; or with no parts, none.
func wantProblem(t *testing.T, c *config.Config, parts ...string) {
	t.Helper()
	if len(c.Problems) != min(len(parts), 1) {
		t.Fatalf("the problems are %v, want one with %q", c.Problems, parts)
	}
	for _, part := range parts {
		if said := c.Problems[0].GetText() + " " + c.Problems[0].GetCure(); !strings.Contains(said, part) {
			t.Errorf("%q is not in %q", part, said)
		}
	}
}

func valueOf(c *config.Config, name string) config.Value {
	return c.Values[slices.IndexFunc(c.Values, func(v config.Value) bool { return v.Name == name })]
}

func TestEnvironmentThenFileThenDefault(t *testing.T) {
	c := load(t, variables{"WINDOW_SIZE": "30", "LOOP_THRESHOLD": " "}, "WINDOW_SIZE=20\nLOOP_THRESHOLD=5\n")
	wantProblem(t, c)
	if c.WindowSize != 30 || c.LoopThreshold != 5 || c.Cooldown != 120 {
		t.Errorf("got %+v", c.Settings)
	}
	for name, source := range (variables{"WINDOW_SIZE": "environment", "LOOP_THRESHOLD": "config.env", "COOLDOWN_SECONDS": "default"}) {
		if got := valueOf(c, name).Source; got != source {
			t.Errorf("%s is from %s, want %s", name, got, source)
		}
	}
}

func TestBadValueIsNamedAndCostsNoOther(t *testing.T) {
	for name, values := range map[string][]string{
		"WINDOW_SIZE":            {"many", "0", "-3", "1.5", "99999999999999999999"},
		"FAILURE_THRESHOLD":      {"0,5", "50%", "50", "NaN"},
		"COOLDOWN_SECONDS":       {"soon", "-1", "Inf"},
		"CONTEXT_WARN_THRESHOLD": {"225,000", "225k"},
		"INTENT_DRIFT_LLM_URL":   {"localhost:8080", "file:///tmp/x"},
		"GUARDRAILS_LOG":         {".bashrc", "../outside.jsonl"},
		"GUARDRAILS_DISABLE":     {"context,force-push"},
		"GUARDRAILS_UNATTENDED":  {"maybe"},
		"AXIOM_HOOK_ON_ERROR":    {"block"},
	} {
		for _, value := range values {
			c := load(t, variables{name: value, "LOOP_THRESHOLD": "7"}, "")
			wantProblem(t, c, name+"="+value, "environment")
			if got, want := valueOf(c, name), valueOf(load(t, nil, ""), name); got != want || c.LoopThreshold != 7 {
				t.Errorf("%s=%s gave %v and a loop threshold of %d", name, value, got, c.LoopThreshold)
			}
		}
	}
}

func TestBadValueLeavesTheFilesInForce(t *testing.T) {
	c := load(t, variables{"INTENT_DRIFT_LLM_URL": "of"}, "INTENT_DRIFT_LLM_URL=off")
	if wantProblem(t, c, "URL=of "); c.ModelURL != "" {
		t.Errorf("the server is %s", c.ModelURL)
	}
}

func TestEnvFileAsPeopleWriteIt(t *testing.T) {
	for _, text := range []string{
		"WINDOW_SIZE=20", "export WINDOW_SIZE=\"20\"\n", "# $NOTE\n\n  WINDOW_SIZE = '20' # see $NOTE\n", "\uFEFFWINDOW_SIZE=20\r\n",
		"WINDOW_SIZE=5\rWINDOW_SIZE=20\r", "WINDOW_SIZE=020\n",
		"\xff\xfe" + strings.Join(strings.Split("WINDOW_SIZE=20\n", ""), "\x00") + "\x00",
	} {
		c := load(t, nil, text)
		if wantProblem(t, c); c.WindowSize != 20 {
			t.Errorf("%q gave %d", text, c.WindowSize)
		}
	}
}

func TestBadLineIsNamedAndCostsNoOther(t *testing.T) {
	for line, want := range (variables{
		"WINDOW_SIZE 20":                 "config.env:2",
		`WINDOW_SIZE="20`:                "config.env:2",
		"window_size=20":                 `config.env:2 is ignored: there is no setting "window_size"`,
		"GUARDRAILS_LOG=$HOME/log.jsonl": "config.env:2 is ignored: variables are not expanded",
		`AXIOM_GUARD_KEY="ab${CD}"`:      "config.env:2 is ignored: variables are not expanded",
		"GUARDRAILS_BUDGET=5":            "must be in the environment",
	}) {
		c := load(t, nil, "# mine\n"+line+"\nLOOP_THRESHOLD=7\n")
		if wantProblem(t, c, want); c.LoopThreshold != 7 || c.WindowSize != 12 || c.Log != "" || c.ProseKey != "" {
			t.Errorf("%q gave %+v", line, c.Settings)
		}
	}
}

func TestKeyInTheFileGoesOnlyToItsURL(t *testing.T) {
	const mine, theirs, key = "http://127.0.0.1:1", "http://127.0.0.1:2", "pa$SWORD"
	for _, test := range []struct {
		inFile, inEnvironment string
		sent                  bool
	}{
		{mine, "", true}, {mine, mine + "/", true}, {mine, theirs, false}, {mine, mine + "0", false}, {"", theirs, false}, {"", "", false},
	} {
		c := load(t, variables{"AXIOM_GUARD_URL": test.inEnvironment, "INTENT_DRIFT_LLM_URL": test.inEnvironment},
			"AXIOM_GUARD_URL="+test.inFile+"\nINTENT_DRIFT_LLM_URL="+test.inFile+"\nAXIOM_GUARD_KEY='"+key+"'\nINTENT_DRIFT_LLM_KEY='"+key+"'\n")
		if (c.ProseURL != "" && c.ProseKey == key) != test.sent || (c.ModelKey == key) != test.sent {
			t.Errorf("%+v gave the keys %q and %q", test, c.ProseKey, c.ModelKey)
		}
		if slices.ContainsFunc(c.Values, func(v config.Value) bool { return strings.Contains(v.Text, key) }) {
			t.Errorf("the key is shown in %v", c.Values)
		}
	}
}

func TestChangedFileIsReadAgain(t *testing.T) {
	dir := t.TempDir()
	loader := config.NewLoader(dir)
	before := loader.Load(nil, dir)
	write(t, dir, config.EnvFile, "WINDOW_SIZE=20\n")
	if after := loader.Load(nil, dir); before.WindowSize != 12 || after.WindowSize != 20 || loader.Load(nil, dir) != after {
		t.Errorf("got %d, then %d", before.WindowSize, after.WindowSize)
	}
}
