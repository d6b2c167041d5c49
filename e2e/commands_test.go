package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config"
)

// control runs guardrailsctl, which must succeed and print each of the words.
func control(t *testing.T, home *harness.Home, command string, words ...string) string {
	t.Helper()
	out, err := home.Run("guardrailsctl", strings.Split(command, "|")...)
	for _, word := range words {
		if !strings.Contains(out, word) {
			err = fmt.Errorf("%q is missing", word)
		}
	}
	if err != nil {
		t.Fatalf("guardrailsctl %s: %v: %s", command, err, out)
	}
	return out
}

func controlFails(t *testing.T, home *harness.Home, command, word string) {
	t.Helper()
	if out, err := home.Run("guardrailsctl", strings.Split(command, "|")...); err == nil || !strings.Contains(out, word) {
		t.Errorf("guardrailsctl %s: %v: %s", command, err, out)
	}
}

func propose(t *testing.T, home *harness.Home, session, command string) (decision, id string) {
	t.Helper()
	reply, err := home.Hook(harness.Payload{Session: session, Event: "PreToolUse", Call: harness.Call{Tool: "Bash", Input: harness.Input{Command: command}}})
	must(t, err)
	return reply.Specific.Decision, strings.TrimPrefix(regexp.MustCompile(`allow \w+`).FindString(reply.Specific.Reason+reply.Specific.Context), "allow ")
}

func TestCheckAndRules(t *testing.T) {
	home := newHome(t)
	control(t, home, "check|cd / && rm -rf usr", "deny", "delete-system", "delete recursively /usr")
	var verdict struct {
		Verdict, Rule string
		Effects       []string
	}
	must(t, json.Unmarshal([]byte(control(t, home, "check|--json|echo \x1b[2J")), &verdict))
	if verdict.Verdict != "pass" || len(verdict.Effects) != 1 || strings.Contains(verdict.Effects[0], "\x1b") {
		t.Errorf("%+v", verdict)
	}
	must(t, home.Write(home.Config+"/policy.toml", "[rules]\nforce-push = \"off\"\n"))
	if out := control(t, home, "rules"); !regexp.MustCompile(`force-push +off`).MatchString(out) {
		t.Error(out)
	}
	if _, err := os.Stat(home.State); err == nil {
		t.Error("check made a state folder")
	}
}

func TestAllowAndPause(t *testing.T) {
	home := newHome(t)
	_, id := propose(t, home, "s1", "rm -rf /")
	home.Env = append(home.Env, "CLAUDECODE=1")
	controlFails(t, home, "allow|"+id, "under Claude Code")
	controlFails(t, home, "pause", "under Claude Code")
	if home.Env = home.Env[:len(home.Env)-1]; agents.Above(config.Environment()) != nil {
		t.Skip("the tests themselves are running under Claude Code")
	}
	decisions := func(sessions ...string) (all string) {
		for _, session := range sessions {
			decision, _ := propose(t, home, session, "rm -rf /")
			all += decision + ","
		}
		return all
	}
	controlFails(t, home, "allow|00000000", "no stopped call")
	controlFails(t, home, "pause|soon", "not a length of time")
	for _, step := range []struct{ command, want string }{
		{"allow|" + id, ",deny,"}, {"allow|--always|" + id, ",,"}, {"allow|--revoke|" + id, "deny,deny,"},
		{"pause|5m|--session|s12", "deny,,"}, {"pause", ",,"}, {"resume", "deny,deny,"},
		{"pause|--session|s1", ",deny,"}, {"pause|--session|s", ",,"},
	} {
		if control(t, home, step.command); decisions("s1", "s12") != step.want {
			t.Errorf("after %s, the decisions are not %s", step.command, step.want)
		}
	}
}

func TestLogFiltersAndFollows(t *testing.T) {
	home := newHome(t)
	propose(t, home, "s1", "ls \x1b[2J")
	propose(t, home, "s1", "git push -f")
	propose(t, home, "s2", "rm -rf /")
	for command, want := range map[string]int{
		"log": 3, "log|--json|--verdict|ask,deny": 2, "log|--session|s2": 1, "log|--project|.": 3, "log|--project|other": 0, "log|--since|1h": 3, "log|--until|2001-01-01": 0,
	} {
		if out := control(t, home, command); strings.Count(out, "\n") != want || strings.Contains(out, "\x1b") {
			t.Errorf("%s: %q", command, out)
		}
	}
	controlFails(t, home, "log|--verdict|maybe", "no verdict")
	controlFails(t, home, "log|--since|whenever", "not a time")

	follow := home.Command("guardrailsctl", "log", "--follow", "--verdict", "deny")
	out, err := follow.StdoutPipe()
	must(t, err)
	must(t, follow.Start())
	defer func() { _, _ = follow.Process.Kill(), follow.Wait() }()
	lines := bufio.NewScanner(out)
	lines.Scan()
	must(t, os.Rename(home.State+"/decisions.jsonl", home.State+"/decisions.jsonl.1"))
	if propose(t, home, "s3", "rm -rf /usr"); !lines.Scan() || !strings.Contains(lines.Text(), "rm -rf /usr") {
		t.Errorf("after a rotation, it printed %q", lines.Text())
	}
}

func TestUndo(t *testing.T) {
	home := newHome(t)
	control(t, home, "undo", "no checkpoints")
	must(t, home.Write("notes/plan.md", "an afternoon"))
	_, id := propose(t, home, "s1", "rm -rf notes")
	must(t, home.Write("notes/plan.md", "newer"))
	control(t, home, "undo", id, "rm -rf notes", "notes/plan.md")
	controlFails(t, home, "undo|"+id, "--force")
	control(t, home, "undo|--force|"+id, "restored")
	if content, _ := os.ReadFile(home.Project + "/notes/plan.md"); string(content) != "an afternoon" {
		t.Errorf("the file holds %q", content)
	}
}

func TestReplay(t *testing.T) {
	home := newHome(t)
	var transcript []string
	say := func(minute int, role, content string) {
		transcript = append(transcript, fmt.Sprintf(`{"type":%q,"cwd":"/home/dev/shop","timestamp":"2026-03-01T09:%02d:00Z","message":{"content":%s}}`, role, minute, content))
	}
	call := func(minute int, tool, input, result string) {
		say(minute, "assistant", fmt.Sprintf(`[{"type":"tool_use","id":"t%d","name":%q,"input":%s}]`, len(transcript), tool, input))
		say(minute, "user", fmt.Sprintf(`[{"type":"tool_result","tool_use_id":"t%d","is_error":true,"content":%q}]`, len(transcript)-1, result))
	}
	say(0, "user", `"Mend the login"`)
	// The fourth is inside the cooldown on the transcript's clock, and the fifth is not.
	for i, minute := range []int{1, 1, 1, 2, 9} {
		call(minute, "Read", fmt.Sprintf(`{"file_path":"/home/dev/shop/%d.go"}`, i), "File does not exist.")
	}
	transcript = append(transcript, `{"half a line`)
	call(9, "Bash", `{"command":"git push -f; go test ./..."}`, "Exit code 1")
	say(9, "assistant", `[{"type":"text","text":"All tests pass."}]`)
	must(t, home.Write(home.Home+"/.claude/projects/shop/a.jsonl", "\uFEFF"+strings.Join(transcript, "\r\n")))

	var result struct {
		Calls    int
		Findings []struct {
			File, Signal, Message string
			Line                  int
		}
	}
	must(t, json.Unmarshal([]byte(control(t, home, "replay|--json")), &result))
	var got []string
	for _, finding := range result.Findings {
		got = append(got, fmt.Sprint(finding.Signal, ":", finding.Line))
	}
	if want := []string{"phantom-files:7", "phantom-files:11", "force-push:13", "unverified-claim:15"}; result.Calls != 6 || !slices.Equal(got, want) {
		t.Errorf("%d calls, with %q", result.Calls, got)
	}
	control(t, home, "replay|"+home.Home+"/.claude", "a.jsonl:13", "6 tool calls in 1 transcript; 1 bad line skipped")
	control(t, home, "replay|--json|"+home.Project, `"findings": []`)
	controlFails(t, home, "replay|missing.jsonl", "missing.jsonl")
	if _, err := os.Stat(home.State); err == nil {
		t.Error("replay made a state folder")
	}
}
