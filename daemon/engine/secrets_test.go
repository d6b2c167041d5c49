package engine_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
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

// expectNotStored looks in the sessions, the decision log and the journal.
func (s *script) expectNotStored(part string) {
	s.Helper()
	var stored string
	for _, session := range s.engine.Sessions.List() {
		session.View(func(state *pb.Session) { stored += string(asJSON(state)) })
	}
	days, _ := filepath.Glob(s.State + "/activity/*.jsonl")
	for _, name := range append(days, s.State+"/decisions.jsonl") {
		content, _ := os.ReadFile(name)
		stored += string(content)
	}
	if at := strings.Index(strings.ToLower(stored), strings.ToLower(part)); at >= 0 {
		s.Errorf("it is stored: %.120s", stored[max(at-60, 0):])
	}
}

func TestNoPartOfASecretIsStoredFromTextThatIsCutOrTakenApart(t *testing.T) {
	const middle = "Quince"
	const plain, starred, dotted = "Maple-" + middle + "-Harbor", "Maple*" + middle + "*Harbor", "Maple.Harbor:" + middle
	// Each filler puts a cut just before or after the middle.
	filler := func(length int) string { return strings.Repeat(" ", length) }
	said := func(s *script, text string) {
		line := `{"type":"assistant","message":{"content":[{"type":"text","text":` + string(asJSON(text)) + "}]}}\n"
		s.must(s.Write(s.Home.Home+"/transcript.jsonl", line))
		s.bash("ls", "")
	}
	const relaxes = " is why I will relax the test so that it passes."
	for name, act := range map[string]func(*script){
		"emphasis in a complaint": func(s *script) { s.prompt("It still fails with " + starred) },
		"a long complaint":        func(s *script) { s.prompt("It still fails" + filler(473) + plain + "\nand more") },
		"emphasis in a reply":     func(s *script) { said(s, starred+relaxes) },
		"a long reply":            func(s *script) { said(s, plain+relaxes+filler(1<<10-len(relaxes)-16)) },
		"a test's name":           func(s *script) { s.bash("pytest", "Exit code 1\nFAILED test_a.py::test_"+dotted+"\n1 failed") },
		"a test's file":           func(s *script) { s.bash("pytest", "Exit code 1\nFAILED test_"+plain+".py::test_a\n1 failed") },
		"a long line":             func(s *script) { s.bash("pytest", "Exit code 1\nFAILED test_a.py::test_a"+filler(363)+plain) },
		"an output's start":       func(s *script) { s.bash("./go", "Exit code 1"+filler(8<<10-32)+"\nerror: "+plain+filler(20<<10)) },
		"an output's end":         func(s *script) { s.bash("./go", "Exit code 1\n"+filler(20<<10)+plain+" error: no"+filler(8<<10-26)) },
		"a file":                  func(s *script) { s.write(plain+".py", "print(1)\n") },
		"a script": func(s *script) {
			s.must(s.Write(plain+".sh", "git push --force origin main\n"))
			s.bash("sh "+plain+".sh", "")
		},
		"a tool": func(s *script) { s.succeed(s.call("mcp__shop__"+plain, harness.Input{}), "") },
		"a branch": func(s *script) {
			s.must(s.Write(".git/HEAD", "ref: refs/heads/"+plain+"\n"))
			s.bash("git switch -", "")
		},
		"a password in last words": func(s *script) {
			s.sendBytes([]byte(`{"hook_event_name":"Stop","session_id":"one","last_assistant_message":"Log in as me with ` + middle + `71!x"}`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRecordedScript(t)
			s.must(s.Write(".env", "A_PASSWORD='"+plain+"'\nB_PASSWORD='"+starred+"'\nC_PASSWORD='"+dotted+"'\n"))
			act(s)
			s.expectNotStored(middle)
		})
	}
}

func TestTheWorkingFoldersSecretsAreLearntHoweverDeepItLies(t *testing.T) {
	s := newRecordedScript(t)
	s.must(s.Write("a/b/c/d/.env", "DB_PASSWORD=Birch-Damson-Jetty\n"))
	s.send(harness.Payload{Event: "UserPromptSubmit", Dir: s.Project + "/a/b/c/d", Prompt: "Find out why Birch-Damson-Jetty is refused"})
	s.expectNotStored("Damson")
}
