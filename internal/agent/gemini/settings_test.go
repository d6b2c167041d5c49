package gemini

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"guardrails/internal/agent"
)

func TestObstacles(t *testing.T) {
	site := agent.Site{Dir: t.TempDir(), Root: "/work/app"}
	site.Environment = map[string]string{"GEMINI_CLI_SYSTEM_SETTINGS_PATH": t.TempDir() + "/settings.json"}
	const trusted = `{"/work": "TRUST_FOLDER"}`
	for name, c := range map[string]struct{ settings, trust, want string }{
		"trusted":            {"// mine\n{}", trusted, ""},
		"by a sibling":       {"", `{"/work/other": "TRUST_PARENT"}`, ""},
		"trust is not asked": {`{"security": {"folderTrust": {"enabled": false}}}`, "", ""},
		"a similar name":     {"", `{"/work/ap": "TRUST_FOLDER"}`, "not trusted"},
		"the longest rule":   {"", `{"/work": "TRUST_FOLDER", "/work/app": "DO_NOT_TRUST"}`, "not trusted"},
		"all are off":        {`{"hooksConfig": {"enabled": false}}`, trusted, "switched off in " + site.Dir},
		"ours are off":       {`{"hooksConfig": {"disabled": ["/bin/guardrails-shim --agent gemini"]}}`, trusted, "hooks of Guardrails"},
		"another is off":     {`{"hooksConfig": {"disabled": ["lint"]}}`, trusted, ""},
		"a sandbox":          {`{"tools": {"sandbox": "docker"}}`, trusted, "sandbox"},
		"no sandbox":         {`{"tools": {"sandbox": {"enabled": false}}}`, trusted, ""},
		"broken":             {"{", trusted, "can't be read"},
	} {
		for file, text := range map[string]string{settingsFile: c.settings, trustFile: c.trust} {
			if err := os.WriteFile(site.Dir+"/"+file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := obstacles(site); (len(got) == 0) != (c.want == "") || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestWiringKeepsCommentsAndCountsInMilliseconds(t *testing.T) {
	const mine = "{\n  // my theme\n  \"ui\": {}\n}\n"
	wired, err := form.Wire([]byte(mine), []string{"/bin/guardrails-shim"})
	if err != nil || !strings.Contains(string(wired), "30000") {
		t.Fatalf("%s, %v", wired, err)
	}
	if unwired, err := form.Unwire(wired); string(unwired) != mine {
		t.Errorf("%s, %v", unwired, err)
	}
	if got := Agent.Dir(map[string]string{"GEMINI_CLI_HOME": "/other"}, "/home/dev"); got != "/other/.gemini" {
		t.Errorf("the folder is %s", got)
	}
}

func TestUnwiringTakesOutAHookThatHasAComment(t *testing.T) {
	const wired = `{"hooks": {"BeforeTool": [{"hooks": [
		// the guard
		{"type": "command", "command": "/bin/guardrails-shim", /* in ms */ "timeout": 30000,}
	]}]}}`
	if unwired, err := form.Unwire([]byte(wired)); string(unwired) != "{}" {
		t.Errorf("%s, %v", unwired, err)
	}
}

func TestWhatSwitchesHooksOff(t *testing.T) {
	for text, want := range map[string]bool{
		`{"hooksConfig": {"notifications": true, "enabled": false}}`: true, `.hooksConfig.enabled = false`: true, `{"/a": "TRUST_FOLDER"}`: true,
		`{"hooksConfig": {"disabled": ["guardrails-shim"]}}`: true, `{"folderTrust": {"enabled": false}}`: true,
		`{"hooksConfig": {"enabled": true}, "telemetry": {"enabled": false}}`: false, `{"hooksConfig": {"disabled": ["lint"]}}`: false,
	} {
		if got := switches(text); len(got) > 0 != want {
			t.Errorf("%s: %q", text, got)
		}
	}
}
