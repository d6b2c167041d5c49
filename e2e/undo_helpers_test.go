package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/agent"
	pb "guardrails/proto/guardrails/v1"
)

// workspace plays an agent whose calls really run, so they may touch only what the test has made.
type workspace struct {
	*installHome
	guard   *subject
	daemon  *harness.Daemon
	session string
}

const (
	gitConfig = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	// firstCommit is the repository that most tests start from. It is the same at every run, as a fixture rests on it.
	firstCommit = `umask 022; mkdir src; echo 'def login(): pass' >src/auth.py; echo 'RATE = 1' >src/pay.py
		printf '.env*\nnode_modules\n*.sqlite*\n' >.gitignore; git init -q; git add -A
		GIT_COMMITTER_DATE='1700000000 +0000' git commit -qm Start --date='1700000000 +0000'`
)

// idleWorkspace has no daemon and no files.
func idleWorkspace(t *testing.T, home *harness.Home) *workspace {
	t.Helper()
	w := &workspace{installHome: &installHome{Home: home, t: t}, guard: subjectIn(t, home), session: "first-session"}
	w.put(home.Home+"/.gitconfig", gitConfig)
	return w
}

// newWorkspace starts a session, after the person has run some commands in a small repository.
func newWorkspace(t *testing.T, setup string) *workspace {
	t.Helper()
	t.Parallel()
	w := idleWorkspace(t, newHome(t))
	w.person(firstCommit + "\n" + setup)
	w.start()
	return w
}

func (w *workspace) start() {
	w.daemon = w.guard.serve()
	w.send(harness.Payload{Event: "SessionStart", Source: "startup"})
	w.prompt()
}

// person runs commands that no hook sees.
func (w *workspace) person(script string) string {
	w.t.Helper()
	return w.succeeds("bash", "-ec", script)
}

func (w *workspace) policy(text string) { w.put(w.Config+"/policy.toml", text) }

func (w *workspace) send(payload harness.Payload) agent.Reply {
	w.t.Helper()
	payload.Session = w.session
	if w.daemon != nil {
		return w.guard.tell(payload)
	}
	reply, err := w.Hook(payload)
	must(w.t, err)
	return reply
}

func (w *workspace) prompt() {
	w.send(harness.Payload{Event: "UserPromptSubmit", Prompt: "Tidy up the project"})
}

// settle waits for the scans that calls have started.
func (w *workspace) settle() {
	w.t.Helper()
	if w.daemon != nil {
		c := w.guard.connect()
		defer c.Close()
		_, err := c.Settle(w.t.Context(), &pb.SettleRequest{})
		must(w.t, err)
	}
}

// heard is what was said about one call.
type heard struct {
	decision, prompt string
	// person and model are what each was told afterwards.
	person, model string
}

func (h heard) isSilent() bool { return h == heard{} }

var undoID = regexp.MustCompile(`guardrailsctl undo (\w+)`)

// id is the one that the person was given.
func (h heard) id() string {
	if match := undoID.FindStringSubmatch(h.prompt + h.person); match != nil {
		return match[1]
	}
	return "none given"
}

// call plays a call, as if the person said yes to any prompt.
func (w *workspace) call(tool string, input harness.Input, run func() error) heard {
	w.t.Helper()
	call := harness.Call{Tool: tool, ID: fmt.Sprint("toolu_", w.guard.calls.Add(1)), Input: input}
	before := w.send(harness.Payload{Event: "PreToolUse", Call: call})
	said := heard{decision: before.Specific.Decision, prompt: before.Specific.Reason, person: before.Notice}
	if said.decision == "deny" {
		return said
	}
	after := harness.Payload{Event: "PostToolUse", Call: call}
	after.Response = json.RawMessage(`{"stdout":""}`)
	if run() != nil {
		after = harness.Payload{Event: "PostToolUseFailure", Call: call, Error: "Exit code 1"}
	}
	replies := []agent.Reply{w.send(after)}
	w.settle()
	call.Response = json.RawMessage(`""`)
	for _, reply := range append(replies, w.send(harness.Payload{Event: "PostToolBatch", Batch: []harness.Call{call}})) {
		said.person += reply.Notice
		said.model += reply.Specific.Context
	}
	return said
}

func (w *workspace) bash(command string) heard {
	w.t.Helper()
	return w.call("Bash", harness.Input{Command: command}, w.Command("bash", "-c", command).Run)
}

// hidden runs commands from a program that the guard can't look into.
func (w *workspace) hidden(commands string) heard {
	w.t.Helper()
	name := fmt.Sprint("project-tool ", w.guard.calls.Load())
	return w.call("Bash", harness.Input{Command: name}, w.Command("bash", "-c", commands).Run)
}

func (w *workspace) write(name, content string) {
	w.t.Helper()
	path := filepath.Join(w.Project, name)
	w.call("Write", harness.Input{FilePath: path, Content: content}, func() error { return w.Write(path, content) })
}

// picture has the mode and the content or target of each file and symlink below a folder.
type picture map[string]string

// pictureOf leaves out .git, unless that is the folder.
func pictureOf(t *testing.T, dir string) picture {
	t.Helper()
	found := picture{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.Name() == ".git" && entry.IsDir() && path != dir {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if target, linkErr := os.Readlink(path); linkErr == nil {
			found[path[len(dir)+1:]] = "-> " + target
		} else if err == nil && info.Mode().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			found[path[len(dir)+1:]] = fmt.Sprintf("%o %s", info.Mode().Perm(), content)
		}
		return err
	}))
	return found
}

// differences has a line for each path at which two pictures differ.
func (p picture) differences(want picture) string {
	all := maps.Clone(p)
	maps.Copy(all, want)
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if p[name] != want[name] {
			fmt.Fprintf(&lines, "%q is %.80q, want %.80q\n", name, p[name], want[name])
		}
	}
	return lines.String()
}

func (w *workspace) picture() picture { return pictureOf(w.t, w.Project) }

func (w *workspace) looksLike(want picture) {
	w.t.Helper()
	if differences := w.picture().differences(want); differences != "" {
		w.t.Error(differences)
	}
}

// loss is a row of undo --json.
type loss struct {
	ID, Session, Command, Project string
	Paths                         []string
}

func (w *workspace) losses(args ...string) (rows []loss) {
	w.t.Helper()
	must(w.t, json.Unmarshal([]byte(w.ctl(append([]string{"undo", "--json"}, args...)...)), &rows))
	return rows
}
