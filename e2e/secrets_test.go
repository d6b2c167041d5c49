package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"guardrails/e2e/harness"
)

// requestLog is a model server and a prose guard that keeps all that it is sent.
type requestLog struct {
	sync.Mutex
	bodies strings.Builder
}

func (l *requestLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	l.Lock()
	defer l.Unlock()
	l.bodies.Write(body)
	_, _ = fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, `{"goal": "Fix the login", "reason": "It fits", "verdict": "ON_TRACK"}`)
}

func (l *requestLog) text() string {
	l.Lock()
	defer l.Unlock()
	return l.bodies.String()
}

func TestNoSecretIsStoredOrSent(t *testing.T) {
	const inProject, inHome, typed = "plum7-Orchard9-lantern", "fern4Quartz8meadow", "otter5Basalt2"
	const said, written = "Heron6Granite3", "Maple2Quarry71"
	s, requests := newSubject(t), &requestLog{}
	server := httptest.NewServer(requests)
	defer server.Close()
	s.Env = append(s.Env, "INTENT_DRIFT_LLM_URL="+server.URL, "INTENT_DRIFT_LLM_MODEL=watcher", "AXIOM_GUARD_URL="+server.URL, "AXIOM_GUARD_KEY=made-up")
	must(t, s.Write("apps/web/.env", "SIGNING_KEY="+inProject+"\n"))
	must(t, s.Write("../.netrc", "machine shop.test login me password "+inHome+"\n"))
	must(t, s.Write("notes.txt", "signed with "+inProject+"\n"))
	daemon := s.serve()

	s.tell(harness.Payload{Session: "one", Event: "UserPromptSubmit", Prompt: "Fix the login endpoint, which refuses " + inProject + ". My password is " + said})
	for _, command := range []string{
		"rm notes.txt # " + inHome, "./sign " + inProject, "echo " + strings.Repeat("x", 185) + inProject, "git push --force origin main -o " + inHome,
		"mysql -h db \\\n -p" + typed, "docker login -u me \\\n -p " + typed, "curl -su me:" + typed + " https://example.com",
		"aws configure set aws_secret_access_key " + typed, "P=" + typed + "; mysql -p$P", "pytest --sign " + inProject,
		"./try " + said, "echo WH=" + written + " >> .env.local", "./try " + written,
	} {
		call := s.bash(command)
		if s.tell(call); strings.HasPrefix(command, "rm ") {
			must(t, os.Remove(s.Project+"/notes.txt"))
		}
		call.Event, call.Error = "PostToolUseFailure", "Exit code 1\nFAILED error: refused "+inProject+" and "+inHome
		s.tell(call)
	}
	page := harness.Call{Tool: "WebFetch", ID: "page", Input: harness.Input{URL: "https://example.com/" + inHome}}
	page.Response = json.RawMessage(`{"result": "The page says that the shop signs its orders with ` + inProject + ` every day."}`)
	s.tell(harness.Payload{Session: "one", Event: "PostToolUse", Call: page})
	s.until("the model and the guard were asked", func() bool {
		return strings.Contains(requests.text(), "mysql") && strings.Contains(requests.text(), "signs its orders")
	})
	diff, _ := s.Run("guardrailsctl", "diff", "--session", "one")
	if !strings.Contains(diff, "signed with") {
		t.Errorf("the diff is %q", diff)
	}
	printed, err := daemon.End(syscall.SIGTERM)
	must(t, err)

	texts := map[string]string{"a request": requests.text(), "the diff": diff, "the daemon's log": printed}
	must(t, fs.WalkDir(os.DirFS(s.State), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(name, "checkpoints/objects/") {
			return err
		}
		content, err := os.ReadFile(s.State + "/" + name)
		texts[name] = string(content)
		return err
	}))
	for where, text := range texts {
		for _, value := range []string{inProject, inHome, typed, said, written} {
			if strings.Contains(text, value[:8]) {
				t.Errorf("%s is in %s", value, where)
			}
		}
	}
}

func TestOutputIsMaskedWithNoDaemon(t *testing.T) {
	const learned, named = "plum7-Orchard9-lantern", "k3Jd9QzX1mPa7LwB4nRt"
	s := newSubject(t)
	must(t, s.Write(".env", "SIGNING_KEY="+learned+"\n"))
	// With a folder in the place of its lock, no daemon can start.
	must(t, os.MkdirAll(s.State+"/daemon.lock", 0o700))
	shim := s.Command("guardrails-shim")
	shim.Stdin = strings.NewReader(`{"hook_event_name": "PostToolUse", "session_id": "one", "cwd": ` + quoted(s.Project) + `, "tool_name": "Bash",
		"tool_use_id": "a", "tool_input": {"command": "./app"}, "tool_response": {"stdout": "` + learned + ` DB_PASSWORD=` + named + `"}}`)
	reply, err := shim.Output()
	if must(t, err); !strings.Contains(string(reply), "[GUARDRAILS-MASKED:SIGNING_KEY] DB_PASSWORD=[GUARDRAILS-MASKED:DB_PASSWORD]") {
		t.Errorf("the reply is %s", reply)
	}
}

func TestTheMainWorktreesSecretsAreMaskedInALinkedOneAndInCommandsRunElsewhere(t *testing.T) {
	const value = "Maple-Quince-Harbor"
	s := newSubject(t)
	must(t, s.Write(".gitignore", ".env\n"))
	must(t, s.Commit())
	must(t, s.Write(".env", "DB_PASSWORD="+value+"\n"))
	linked := s.Home.Home + "/linked"
	run := func(dir, program string, args ...string) string {
		command := s.Command(program, args...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %q: %v: %s", program, args, err, output)
		}
		return string(output)
	}
	must(t, s.Write("../.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n"))
	run(s.Project, "git", "worktree", "add", linked)
	must(t, s.Write(linked+"/notes.txt", "signed with "+value+"\n"))
	s.serve()

	s.tell(harness.Payload{Session: "one", Dir: linked, Event: "UserPromptSubmit", Prompt: "Find out why " + value + " is refused"})
	for _, step := range [][]string{{"rm", "notes.txt"}, {"git", "commit", "--allow-empty", "-m", "Sign"}} {
		call := s.bash(strings.Join(step, " "))
		call.Dir = linked
		s.tell(call)
		run(linked, step[0], step[1:]...)
		call.Event = "PostToolUse"
		s.tell(call)
	}
	s.until("the commit is recorded", func() bool { return strings.Contains(run(linked, "guardrailsctl", "timeline"), "Sign") })
	run(linked, "git", "commit", "--amend", "--allow-empty", "-m", "Sign with "+value)
	must(t, s.Write("../past.jsonl", `{"type":"assistant","cwd":`+quoted(linked)+`,"message":{"role":"assistant","content":[{"type":"tool_use",`+
		`"id":"a","name":"Bash","input":{"command":"git push --force origin main -o `+value+`"}}]}}`+"\n"))

	for _, command := range []string{"report --json", "report --html", "diff --session one", "timeline --project linked", "replay past.jsonl"} {
		if shown := run(s.Home.Home, "guardrailsctl", strings.Fields(command)...); strings.Contains(shown, value) || !strings.Contains(shown, "MASKED") {
			t.Errorf("%s shows %.1500s", command, shown)
		}
	}
}
