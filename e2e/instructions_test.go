package e2e

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"guardrails/e2e/harness"
)

func TestInstructionFilesHoldWithNoDaemon(t *testing.T) {
	t.Parallel()
	home, err := harness.HomeAt(t.TempDir(), bin)
	must(t, err)
	must(t, home.Write("AGENTS.md", "- Never run `cargo test`.\n- Never commit unless I ask.\n"))
	for _, step := range [][2]string{{"cargo test", `"deny"`}, {"cargo test", ""}, {"git commit -am x", `"ask"`}} {
		call := harness.Call{Tool: "Bash", Input: harness.Input{Command: step[0]}}
		request, err := proto.Marshal(home.Request(harness.Payload{Session: "one", Event: "PreToolUse", Call: call}))
		must(t, err)
		once := home.Command("guardrailsd", "--once")
		once.Stdin = bytes.NewReader(request)
		reply, err := once.Output()
		if err != nil || !strings.Contains(string(reply), step[1]) || step[1] == "" && len(reply) > 0 {
			t.Errorf("%s: %v: %s", step[0], err, reply)
		}
	}
}
