package e2e

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/ctl/client"
	pb "guardrails/proto/guardrails/v1"
)

func TestWatchSurvivesARestartAndAStalledViewerHoldsNothingUp(t *testing.T) {
	home := newHome(t)
	control(t, home, "start")
	stalled, err := client.New(home.Dirs)
	must(t, err)
	defer stalled.Close()
	_, err = stalled.Watch(t.Context(), &pb.WatchRequest{})
	must(t, err)
	// These make each status larger than a stream's window, so the daemon's send blocks.
	for i := range 200 {
		payload := harness.Payload{Session: fmt.Sprint(i), Event: "UserPromptSubmit", Prompt: strings.Repeat("a long request ", 40)}
		_, err := stalled.Hook(t.Context(), &pb.HookRequest{Payload: home.Encode(payload), Environment: [][]byte{[]byte("INTENT_DRIFT_LLM_URL=off")}})
		must(t, err)
	}

	watch := home.Command("guardrailsctl", "status", "--watch")
	out, err := watch.StdoutPipe()
	must(t, err)
	must(t, watch.Start())
	defer func() { _, _ = watch.Process.Kill(), watch.Wait() }()
	lines := bufio.NewScanner(out)
	await := func(words string) {
		for lines.Scan() && !strings.Contains(lines.Text(), words) {
		}
		if !strings.Contains(lines.Text(), words) {
			t.Fatalf("the view ended before it showed %q", words)
		}
	}
	await("200 sessions")
	control(t, home, "stop")
	await("is not running")
	control(t, home, "start")
	propose(t, home, "new", "git push -f")
	await("201 sessions")
}
