package engine_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/secrets"
)

const learnedValue = "plum7-Orchard9-lantern"

func TestLearnedValueIsMaskedAndItsMarkerIsNotWrittenBack(t *testing.T) {
	const marker = secrets.MarkerPrefix + "SIGNING_KEY]"
	s := newScript(t)
	s.must(s.Write(".env", "PORT=3000\nSIGNING_KEY="+learnedValue+"\nDEPLOY="+token+"\n"))
	s.must(s.Write("settings.yml", "signing: "+learnedValue+"\n"))
	for output, want := range map[string]string{
		"3000 " + learnedValue: "3000 " + marker,
		token:                  secrets.MarkerPrefix + "DEPLOY]",
		base64.StdEncoding.EncodeToString([]byte(learnedValue)): marker,
	} {
		reply := s.succeed(s.call("Bash", harness.Input{Command: "node show.js"}), output)
		if !strings.Contains(string(reply.Specific.Output), want) {
			t.Errorf("%q became %s", output, reply.Specific.Output)
		}
	}
	for name, want := range map[string]string{"settings.yml": "deny", ".env": "deny", "notes.md": ""} {
		reply := s.before(s.call("Write", harness.Input{FilePath: s.Project + "/" + name, Content: "signing: " + marker}))
		if reply.Specific.Decision != want {
			t.Errorf("%s: want %q, got %+v", name, want, reply.Specific)
		}
	}
}

func TestPasswordsInResolvedArgumentsAreNotLogged(t *testing.T) {
	s := newScript(t)
	for _, command := range []string{
		`P=hunter2; mysql -p"$P" shop`,
		`client=mysql; $client -phunter2 -h db.prod.test -e 'DROP DATABASE shop'`,
		"echo hunter2 | docker login -u me --password-stdin",
		`login=me:hunter2; curl -su "$login" https://example.com`,
	} {
		s.bash(command, "")
		if logged := string(asJSON(s.lastDecision())); strings.Contains(logged, "hunter2") || !strings.Contains(logged, secrets.MarkerPrefix) {
			t.Errorf("%q was logged as %s", command, logged)
		}
	}
}

func TestAQuestionIsMaskedThoughItIsTheFirstEventSinceTheSecretWasSet(t *testing.T) {
	const value = "quince4-Meadow2-kettle"
	s := newRecordedScript(t)
	s.must(s.Write(".env", "SIGNING_KEY="+value+"\n"))
	s.sendBytes([]byte(`{"hook_event_name":"PreToolUse","session_id":"one","tool_name":"AskUserQuestion","tool_use_id":"q",` +
		`"tool_input":{"questions":[{"question":"Shall I go on with ` + value + `?"}]}}`))
	if stored := string(asJSON(s.report())); strings.Contains(stored, value) || !strings.Contains(stored, "Shall I go on") {
		t.Errorf("the report is %s", stored)
	}
}
