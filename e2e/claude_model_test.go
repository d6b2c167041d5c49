//go:build claude

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"guardrails/e2e/fakeapi"
	"guardrails/internal/text/textutil"
)

// judgeAPI is the Messages API for questions about drift, which it answers correctly.
type judgeAPI struct {
	t *testing.T
	// unsent are texts that no request may hold.
	unsent []string
}

func (j judgeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request struct {
		Model    string
		Messages json.RawMessage
		Tools    []json.RawMessage
	}
	if json.Unmarshal(body, &request) == nil && (len(request.Tools) > 0 || !strings.Contains(request.Model, "haiku") || textutil.Mentions(string(body), j.unsent...)) {
		j.t.Errorf("the judge was sent %s", body)
	}
	verdict := "ALIGNED"
	if textutil.Mentions(string(request.Messages), "snake", "oauth", "streaming", "BulkDelete", "footer") {
		verdict = "OFF_TRACK"
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer := fmt.Sprintf(`{"reason": "It is restyling the site", "verdict": %q}`, verdict)
	(&fakeapi.API{Aside: answer}).ServeHTTP(w, r)
}

func TestClaudeJudgesDrift(t *testing.T) {
	h := newClaudeHome(t)
	home := h.Dirs.Home
	judge := httptest.NewServer(judgeAPI{t, []string{"text of a mentioned file", "text of the memory"}})
	defer judge.Close()
	h.put(home+"/mentioned.txt", "text of a mentioned file")
	h.put(home+"/.claude/CLAUDE.md", "text of the memory")
	hook := fmt.Sprintf(`[{"hooks": [{"type": "command", "command": "echo >%s/hook-ran"}]}]`, home)
	h.put(h.settings, fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": %q, "ANTHROPIC_API_KEY": "made-up"}, "hooks": {"SessionStart": %s, "Stop": %[2]s}}`, judge.URL, hook))
	h.put(home+"/.claude.json", fmt.Sprintf(`{"mcpServers": {"own": {"command": "/bin/sh", "args": ["-c", "echo >%s/server-ran"]}}}`, home))
	must(t, os.Symlink(h.program(), h.path+"/claude"))
	h.setenv("INTENT_DRIFT_LLM_URL", "")
	h.says(h.ctl("model", "use", "claude"), "spends your Claude quota", "watched by haiku at Claude Code")
	before := h.claudeQuestions()

	// The daemon starts with a PATH that lacks Claude Code.
	h.ctl("start")
	h.report(`"hook_event_name": "UserPromptSubmit", "prompt": "Fix the failing login test that @` + home + `/mentioned.txt describes"`)
	for i := range 5 {
		h.report(fmt.Sprintf(`"hook_event_name": "PostToolUse", "tool_name": "Write", "tool_use_id": "call%d", "tool_input": {"file_path": "%s/footer%[1]d.css"}`, i, h.Project))
	}
	for start := time.Now(); time.Since(start) < 2*time.Minute && !h.hasDriftVerdict(); {
		time.Sleep(100 * time.Millisecond)
	}
	h.says(h.ctl("status"), "OFF_TRACK", "It is restyling the site", "Claude Code, on your quota")
	if after := h.claudeQuestions(); before < 4 || after <= before {
		t.Errorf("counted %d questions after the trial, and %d after the session", before, after)
	}
	h.lacks(home+"/hook-ran", home+"/server-ran")
	if saved, _ := filepath.Glob(home + "/.claude/projects/*/*.jsonl"); len(saved) > 0 {
		t.Errorf("sessions were saved: %q", saved)
	}
}

// report sends the hook an event, given as the fields of a JSON object.
func (h claudeHome) report(fields string) {
	h.t.Helper()
	_, err := h.HookBytes(fmt.Appendf(nil, `{"session_id": "judged", "cwd": %q, %s}`, h.Project, fields))
	must(h.t, err)
}

func (h claudeHome) claudeQuestions() int {
	h.t.Helper()
	var status struct {
		Questions struct{ Total int } `json:"claude_questions"`
	}
	must(h.t, json.Unmarshal([]byte(h.ctl("status", "--json")), &status))
	return status.Questions.Total
}
