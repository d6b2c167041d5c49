package opencode

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

func TestPluginKeepsAnyPath(t *testing.T) {
	shim := []string{"/a \"b\"/`${c}`\\\n/guardrails-shim", "--agent", "opencode"}
	text, err := plugin{}.Wire(nil, shim)
	if err != nil {
		t.Fatal(err)
	}
	for _, variant := range []string{string(text), "\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n")} {
		if wired, err := (plugin{}).Read([]byte(variant)); err != nil || !slices.Equal(wired.Shim, shim) || wired.Missing != nil {
			t.Errorf("got %+v, %v", wired, err)
		}
	}
	if wired, _ := (plugin{}).Read([]byte(strings.Replace(string(text), "throw ", "", 1))); wired.Missing == nil {
		t.Error("an edited plugin passes for ours")
	}
	if left, err := (plugin{}).Unwire(text); left != nil || err != nil {
		t.Errorf("uninstalling leaves %q, %v", left, err)
	}
}

func TestAnotherPluginOfThatNameIsKept(t *testing.T) {
	const theirs = "export const Mine = async () => ({})\n"
	if _, err := (plugin{}).Wire([]byte(theirs), []string{"guardrails-shim"}); !errors.Is(err, errNotOurs) {
		t.Errorf("got %v", err)
	}
	if left, _ := (plugin{}).Unwire([]byte(theirs)); string(left) != theirs {
		t.Errorf("got %q", left)
	}
}

func TestServerCallOfASubagent(t *testing.T) {
	hook := parse(agent.Payload{Data: []byte(`{"hook":"tool.execute.after","root":"main","servers":["my","my_db"],"usage":{"tokens":5,"window":9},
		"input":{"tool":"my_db_run_sql","sessionID":"sub","callID":"c"},"output":{"content":[{"text":"a"},{}],"isError":true}}`)})
	ev, call := hook.Event, hook.Event.Calls[0]
	if ev.Session != "main" || ev.Subagent != "sub" || !slices.Equal(ev.Readings, []event.Reading{{Tokens: 5, Window: 9}}) {
		t.Errorf("got %+v", ev)
	}
	if call.Tool != "mcp__my_db__run_sql" || call.Outcome != event.Failed {
		t.Errorf("got %+v", call)
	}
	if got := string(hook.Reply([]detectors.Finding{{Rewrite: strings.ToUpper}})); got != `{"content":[{"text":"A"},{}]}`+"\n" {
		t.Errorf("got %s", got)
	}
}

func TestFailures(t *testing.T) {
	for message, want := range map[string]event.Outcome{
		"File /a not found":                     event.MissingPath,
		"Could not find oldString in the file.": event.MissingText,
		"Guardrails [guard-tamper] This call":   event.NotRun,
		"Found multiple matches for oldString.": event.Failed,
	} {
		if got := failureOf(&event.Call{Operations: []event.Operation{{Action: event.Edit}}}, message); got != want {
			t.Errorf("%q: got %v", message, got)
		}
	}
}

func TestCutCallIsRefused(t *testing.T) {
	cut := agent.Payload{Data: []byte(`{"hook":"tool.execute.before","root":"s","input":{"tool":"write"},"output":{"ar`), Cut: pb.Cut_CUT_TOO_LARGE}
	hook := parse(cut)
	if hook == nil || hook.Event.Unreadable == "" || hook.Event.Session != "s" {
		t.Fatalf("got %+v", hook)
	}
	if got := string(hook.Reply([]detectors.Finding{{Verdict: detectors.Ask, Message: "m"}})); !strings.Contains(got, `"deny"`) {
		t.Errorf("got %s", got)
	}
}

func TestFolderFollowsTheConfigHome(t *testing.T) {
	for config, want := range map[string]string{"": "/h/.config/opencode", "/x": "/x/opencode", "relative": "/h/.config/opencode"} {
		if got := Agent.Dir(map[string]string{"XDG_CONFIG_HOME": config}, "/h"); got != want {
			t.Errorf("%q: got %s", config, got)
		}
	}
}

func TestATaskReadsTheFilesThatItMentions(t *testing.T) {
	hook := parse(agent.Payload{Data: []byte(`{"hook":"tool.execute.before","directory":"/shop/web","worktree":"/shop",
		"input":{"tool":"task","sessionID":"a"},"output":{"args":{"prompt":"See @.env, and @~/a.txt. Mail me@shop.test"}}}`)})
	var read []string
	for _, op := range hook.Event.Calls[0].Operations[1:] {
		read = append(read, op.Dir+" "+op.Path)
	}
	if !slices.Equal(read, []string{"/shop .env", "/shop ~/a.txt"}) {
		t.Errorf("got %q", read)
	}
}
