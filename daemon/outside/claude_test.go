package outside_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"guardrails/daemon/outside"
	"guardrails/detectors"
	"guardrails/detectors/drift/intent"
	"guardrails/internal/config"
)

const claudeSaysYes = `{"type":"result","result":"{\"word\":\"yes\"}"}`

func standInClaude(t *testing.T, script string, timeout detectors.Seconds) *config.Settings {
	program := t.TempDir() + "/claude"
	must(t, os.WriteFile(program, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return &config.Settings{ModelURL: config.ViaClaude, ClaudeProgram: program, ModelTimeout: timeout}
}

func TestClaudeGetsTheQuestionOnStdinAndIsCounted(t *testing.T) {
	t.Setenv("ANTHROPIC_BASE_URL", "off")
	chosen := standInClaude(t, `cat >"$0.in"; { echo "$@"; env; } >"$0.rest"; printf %s '`+claudeSaysYes+`'`, patient)
	services := outside.New(nil, nil)
	services.StateDir = t.TempDir()
	for range 2 {
		if word, err := ask(t.Context(), services, chosen); word != "yes" {
			t.Fatalf("got %q, %v", word, err)
		}
	}
	input, _ := os.ReadFile(chosen.ClaudeProgram + ".in")
	rest, _ := os.ReadFile(chosen.ClaudeProgram + ".rest")
	if string(input) != "private" || strings.Contains(strings.ReplaceAll(string(rest), "/private", ""), "private") || strings.Contains(string(rest), "ANTHROPIC_BASE_URL") {
		t.Errorf("it read %q, and was run with %s", input, rest)
	}
	if later := outside.ReadClaudeCount(services.StateDir, time.Now().Add(48*time.Hour)); later.Total != 2 || later.Today != 0 {
		t.Errorf("two days later the count is %+v", later)
	}
}

func TestClaudeFailures(t *testing.T) {
	for script, want := range map[string]string{
		`printf %s '[{"type":"system"},` + claudeSaysYes + `]'`:                    "",
		`echo '{"type":"result","is_error":true,"result":"Not logged in"}'; false`: "Not logged in",
		`echo "unknown option" >&2; false`:                                         "unknown option",
		`echo '{}'`:                                                                "no result",
		`sleep 600`:                                                                "in time",
	} {
		services, chosen := outside.New(nil, nil), standInClaude(t, script, patient)
		if want == "in time" {
			chosen.ModelTimeout = impatient
		}
		_, err := ask(t.Context(), services, chosen)
		if trouble := services.Model(chosen).Trouble(); (err == nil) != (want == "") || !strings.Contains(trouble, want) {
			t.Errorf("%s: got %v, trouble %q", script, err, trouble)
		}
	}
}

func TestOnlyClaudeIsMetered(t *testing.T) {
	services := outside.New(nil, nil)
	if !intent.IsMetered(services.Model(standInClaude(t, "", patient))) || intent.IsMetered(services.Model(settings("off", patient))) {
		t.Error("want Claude Code to be metered, and no server")
	}
}
