package e2e

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"guardrails/e2e/harness"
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

func propose(t *testing.T, home *harness.Home, session, command string) (id string) {
	t.Helper()
	reply, err := home.Hook(harness.Payload{Session: session, Event: "PreToolUse", Call: harness.Call{Tool: "Bash", Input: harness.Input{Command: command}}})
	must(t, err)
	return stopID(reply)
}

func TestLogFollowsARotation(t *testing.T) {
	home := newHome(t)
	propose(t, home, "s2", "rm -rf /")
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
