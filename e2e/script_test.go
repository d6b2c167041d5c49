package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"guardrails/e2e/harness"
	"guardrails/internal/agent"
)

// TestScripts runs testdata/script. A script's files lie in a scratch $HOME, and it starts in $HOME/project.
// $STATE is the state folder, and $ESC the escape character.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", Setup: setUpScript, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"hook": scriptHook, "propose": scriptPropose, "person": scriptPerson},
	})
}

func setUpScript(env *testscript.Env) error {
	home, err := harness.HomeAt(env.WorkDir, bin)
	if err != nil {
		return err
	}
	env.Defer(func() { _ = home.Close() })
	env.Cd = home.Project
	env.Vars = append(env.Vars, home.Env...)
	env.Setenv("PATH", bin+":"+env.Getenv("PATH"))
	env.Setenv("GUARDRAILS_BUDGET", "25")
	env.Setenv("STATE", home.State)
	env.Setenv("ESC", "\x1b")
	return nil
}

// scriptHook is `hook SESSION EVENT [JSON]`. It sends Claude Code's payload through the shim, with the further fields in JSON.
func scriptHook(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 || len(args) > 3 {
		ts.Fatalf("usage: hook SESSION EVENT [JSON]")
	}
	payload := harness.Payload{Session: args[0], Event: args[1]}
	if len(args) == 3 {
		ts.Check(json.Unmarshal([]byte(args[2]), &payload))
	}
	runShim(ts, payload)
}

// scriptPropose is `propose DECISION SESSION COMMAND`. It has a command judged, never run, and sets $ID to the id of a stop.
func scriptPropose(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: propose pass|ask|deny SESSION COMMAND")
	}
	call := harness.Call{Tool: "Bash", Input: harness.Input{Command: args[2]}}
	out := runShim(ts, harness.Payload{Session: args[1], Event: "PreToolUse", Call: call})
	var reply agent.Reply
	if out != "" {
		ts.Check(json.Unmarshal([]byte(out), &reply))
	}
	if reply.Specific.Decision != strings.TrimPrefix(args[0], "pass") {
		ts.Fatalf("the decision is %q", reply.Specific.Decision)
	}
	ts.Setenv("ID", stopID(reply))
}

func stopID(reply agent.Reply) string {
	offer := regexp.MustCompile(`allow \w+`).FindString(reply.Specific.Reason + reply.Specific.Context)
	return strings.TrimPrefix(offer, "allow ")
}

func runShim(ts *testscript.TestScript, payload harness.Payload) string {
	home := ts.Getenv("HOME")
	payload.Dir, payload.Transcript = ts.MkAbs("."), home+"/transcript.jsonl"
	data, err := json.Marshal(payload)
	ts.Check(err)
	ts.Check(os.WriteFile(home+"/payload.json", data, 0o600))
	ts.Check(ts.Exec("sh", "-c", `exec guardrails-shim <"$HOME/payload.json"`))
	return ts.ReadFile("stdout")
}

// scriptPerson is `person ARGS...`. It runs guardrailsctl outside this process tree, as the tests themselves may be run by an agent.
func scriptPerson(ts *testscript.TestScript, negated bool, args []string) {
	const orphan = `(while kill -0 $$ 2>/dev/null; do sleep 0.05; done; guardrailsctl "$@"; echo $? >"$HOME/exit-status") &`
	ts.Check(ts.Exec("sh", append([]string{"-c", orphan, "sh"}, args...)...))
	status := ts.ReadFile(ts.Getenv("HOME") + "/exit-status")
	if failed := status != "0\n"; failed != negated {
		ts.Fatalf("guardrailsctl exited with %s", status)
	}
}
