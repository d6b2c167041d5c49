package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/e2e/harness"
)

// moment is a row of timeline --json.
type moment struct {
	ID, Session, Kind, Text string
	Time                    time.Time
	Files                   []struct{ Path, Change string }
}

func (h *installHome) timeline(args ...string) (rows []moment) {
	h.t.Helper()
	must(h.t, json.Unmarshal([]byte(h.ctl(append([]string{"timeline", "--json"}, args...)...)), &rows))
	return rows
}

// momentOf is the id of the first row that has some words.
func (h *installHome) momentOf(words string) string {
	h.t.Helper()
	rows := h.timeline()
	at := slices.IndexFunc(rows, func(row moment) bool { return strings.Contains(row.Text, words) })
	if at < 0 {
		h.t.Fatalf("the timeline lacks %q: %v", words, rows)
	}
	return rows[at].ID
}

// say sends a prompt, and returns what the model is told with it.
func (w *workspace) say(prompt string) string {
	return w.send(harness.Payload{Event: "UserPromptSubmit", Prompt: prompt}).Specific.Context
}

func (w *workspace) tests(output string) {
	call := harness.Call{Tool: "Bash", ID: fmt.Sprint("toolu_", w.guard.calls.Add(1)), Input: harness.Input{Command: "pytest"}}
	w.send(harness.Payload{Event: "PreToolUse", Call: call})
	call.Response = json.RawMessage(fmt.Sprintf(`{"stdout":%q}`, output))
	w.send(harness.Payload{Event: "PostToolUse", Call: call})
}

func (w *workspace) rewind(words string, flags ...string) string {
	w.t.Helper()
	return w.ctl(append([]string{"rewind", w.momentOf(words), "--yes"}, flags...)...)
}

func (w *workspace) takeBack(said string) {
	w.t.Helper()
	w.ctl("undo", heard{person: said}.id())
}

// threeTurns returns the files at each prompt.
func threeTurns(t *testing.T) (w *workspace, atPrompt []picture) {
	w = newWorkspace(t, "seq 40 >notes.md; git add -A; git commit -qm Notes")
	for _, turn := range [][2]string{
		{"Raise the rate", "echo 'RATE = 2' >src/pay.py"},
		{"Use the new client", "echo 'RATE = 3' >src/pay.py; mkdir gen; echo made >gen/api.py; chmod 755 src/auth.py"},
		{"Shorten the notes", "tail -n +2 notes.md >n; mv n notes.md; rm src/auth.py"},
	} {
		w.say(turn[0])
		atPrompt = append(atPrompt, w.picture())
		w.hidden(turn[1])
	}
	return w, atPrompt
}

func TestTheTimelineShowsEachTurn(t *testing.T) {
	w, _ := threeTurns(t)
	w.person("echo mine >ideas.md")
	w.tests("3 passed in 0.1s")
	w.hidden("rm ideas.md")
	w.say("Commit it, with the key ghp_" + strings.Repeat("k3Jd9QzX1mPa", 3) + " \x1b[2J")
	w.bash("git commit -qam 'Use the client'")
	w.send(harness.Payload{Event: "SessionEnd"})
	w.rewind("Shorten")
	var got []string
	for _, row := range w.timeline() {
		text := row.Kind
		for _, file := range row.Files {
			text += " " + file.Change + ":" + strings.TrimPrefix(file.Path, w.Project+"/")
		}
		if got = append(got, text); row.ID == "" || row.Session != w.session || row.Time.IsZero() {
			t.Errorf("incomplete: %v", row)
		}
	}
	want := []string{
		"prompt", "prompt edited:src/pay.py", "prompt created:gen/api.py edited:src/auth.py edited:src/pay.py",
		"prompt deleted:ideas.md edited:notes.md deleted:src/auth.py", "tests", "loss deleted:ideas.md", "prompt", "commit", "end",
		"rewind created:ideas.md edited:notes.md created:src/auth.py",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	screen := w.ctl("timeline")
	w.says(screen, "session first-se", "Use the new client", "+gen/api.py", "pytest: 3 passed", "Use the client")
	if strings.Contains(screen+w.ctl("timeline", "--json"), "k3Jd9QzX1mPa") || strings.Contains(screen, "\x1b") {
		t.Errorf("a secret or an escape code is shown:\n%s", screen)
	}
	if rows := slices.Concat(w.timeline("--project", t.TempDir()), w.timeline("--since", "0s")); len(rows) > 0 {
		t.Errorf("another time or place has %v", rows)
	}
	w.says(w.ctlFails("timeline", "--session", "other"), "no session")
}

func TestARewindGoesBackAndForthAndCanBeUndone(t *testing.T) {
	w, atPrompt := threeTurns(t)
	last := w.picture()
	w.says(w.ctlFails("rewind", w.momentOf("client")), "remove ", "gen/api.py", "needs --yes")
	w.says(w.ctl("rewind", w.momentOf("client"), "--dry-run", "--json"), `"dry_run": true`, "gen/api.py")
	w.says(w.ctlFails("rewind"), "give a moment")
	w.says(w.ctlFails("rewind", "nonsense", "--yes"), "no id in this project's timeline")
	w.looksLike(last)

	w.ctl("stop")
	said := w.rewind("client")
	w.looksLike(atPrompt[1])
	w.lacks(w.Project + "/gen")
	w.takeBack(said)
	w.looksLike(last)
	for _, turn := range []int{0, 2, 2, 1} {
		w.rewind([]string{"Raise", "client", "Shorten"}[turn])
		w.looksLike(atPrompt[turn])
	}
}

func TestARewindKeepsTheEditsOfOthers(t *testing.T) {
	w, _ := threeTurns(t)
	w.person("sed 's/^20$/mine/' notes.md >n; mv n notes.md; echo mine >ideas.md")
	w.say("Go on")
	w.hidden("sed 's/^10$/agent/' notes.md >n; mv n notes.md")
	w.session = "second-session"
	w.say("Something else")
	w.hidden("sed 's/^30$/second/' notes.md >n; mv n notes.md; echo second >other.py")
	w.person("echo last >>notes.md; chmod 600 notes.md; echo 'RATE = 9' >src/pay.py; echo more >>gen/api.py")
	before := w.picture()

	said := w.ctlFails("rewind", w.momentOf("client"), "--yes")
	w.says(said, "notes.md (merged", "pay.py (someone else has changed the same lines)", "api.py (the agent created it")
	want := w.picture()
	want["notes.md"] = "600 " + w.person("seq 40 | sed 's/^20$/mine/; s/^30$/second/'; echo last")
	for _, name := range []string{"ideas.md", "other.py", "src/pay.py", "gen/api.py"} {
		want[name] = before[name]
	}
	want["src/auth.py"] = "644 def login(): pass\n"
	w.looksLike(want)
	w.takeBack(said)
	w.looksLike(before)

	w.rewind("client", "--force")
	w.holds("src/pay.py", "RATE = 2\n")
	w.says(w.text("notes.md"), "mine", "second", "last")
}

func TestARewindGoesToATimeOrToGreen(t *testing.T) {
	w := newWorkspace(t, "")
	start := w.picture()
	w.says(w.ctlFails("rewind", "green", "--yes"), "no agent has had a passing test run")
	w.write("src/pay.py", "RATE = 2\n")
	w.tests("3 passed in 0.1s")
	green := w.picture()
	w.write("src/pay.py", "RATE = 3\n")
	w.session = "second-session"
	w.write("other.py", "x = 1\n")
	w.bash("mv src lib")
	w.tests("1 failed, 2 passed in 0.1s")
	w.ctl("rewind", "green", "--yes")
	w.looksLike(green)
	w.lacks(w.Project + "/lib")
	w.ctl("rewind", "40m", "--yes", "--project", t.TempDir())
	w.looksLike(green)
	w.ctl("rewind", "40m", "--yes")
	w.looksLike(start)
}

func TestARewindNamesCommitsOrTakesThemBack(t *testing.T) {
	w := newWorkspace(t, "git init -q --bare ~/origin; git remote add origin ~/origin; git push -q origin main")
	w.say("First")
	w.bash("echo 1 >one.py && git add one.py && git commit -qm Pushed && git push -q origin main")
	pushed := w.person("git rev-parse HEAD")
	w.say("Second")
	w.bash("echo 2 >two.py && git add two.py && git commit -qm Second")
	w.bash("echo 'RATE = 2' >src/pay.py && git commit -qa --amend -m Amended")
	w.bash("echo 3 >three.py && git add three.py")
	w.person("echo mine >mine.md; git add mine.md")
	const state = "git for-each-ref; git status --short"
	tip, before := w.person("git rev-parse HEAD"), w.person(state)
	check := func(script, want string) {
		t.Helper()
		if got := w.person(script); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", script, got, want)
		}
	}

	said := w.rewind("Second")
	w.says(said, "kept       commit "+tip[:8]+" Amended (--commits takes it back)")
	check("git rev-parse HEAD; git status --short", tip+"A  mine.md\n M src/pay.py\n D two.py\n")
	w.takeBack(said)
	check(state, before)

	said = w.rewind("First", "--commits")
	w.says(said, "Pushed (it has been pushed)", "removed    commit "+tip[:8])
	check("git rev-parse HEAD; git status --short", pushed+"A  mine.md\n D one.py\n")
	check("git rev-parse rewound-"+tip[:7], tip)
	w.takeBack(said)
	check(state, before)

	w.person("git commit -qm Mine mine.md")
	tip = w.person("git rev-parse HEAD")
	w.says(w.ctlFails("rewind", w.momentOf("Second"), "--yes", "--commits"), "1 commit could not be taken back")
	check("git rev-parse HEAD", tip)
}

func TestARewindTakesBackAProgramsCommitButNotOneMadeDuringTheTests(t *testing.T) {
	w := newWorkspace(t, "")
	w.say("Ship it")
	w.call("Bash", harness.Input{Command: "pytest"}, w.Command("git", "commit", "-qm", "Mine", "--allow-empty").Run)
	w.hidden("echo 1 >VERSION; git add VERSION; git commit -qm Shipped")
	w.says(w.rewind("Ship it", "--dry-run"), "Shipped (--commits")
	w.rewind("Ship it", "--commits")
	w.says(w.person("git status --short --branch; git log -1 --format=%s"), "## main\nMine")
}

func TestARewindOfACommitAloneCanBeUndone(t *testing.T) {
	w := newWorkspace(t, "echo 'RATE = 2' >src/pay.py")
	w.say("Commit it")
	w.bash("git commit -qam Rate")
	said := w.rewind("Commit it", "--commits")
	w.says(w.person("git status --short; git log -1 --format=%s"), " M src/pay.py\nStart")
	w.takeBack(said)
	w.says(w.person("git status --short --branch; git log -1 --format=%s"), "## main\nRate")
}

func TestTheModelIsToldOnceOfARewindOrAnUndo(t *testing.T) {
	w, _ := threeTurns(t)
	w.ctl("stop")
	said := w.rewind("client")
	w.daemon = w.guard.serve()
	if told := w.send(harness.Payload{Event: "Stop"}).Specific.Context; told != "" {
		t.Errorf("the model was sent back to work: %s", told)
	}
	w.says(w.say("Try again"), "rewind", "src/pay.py", "gen/api.py (removed)")
	w.takeBack(said)
	w.says(w.say("Never mind"), "src/auth.py (removed)")
	w.ctl("undo", w.losses()[len(w.losses())-1].ID)
	w.says(w.say("Go on"), "taken back (undo)")
	again := w.say("And on")
	w.session = "new-session"
	if told := again + w.say("Hello"); told != "" {
		t.Errorf("old news: %s", told)
	}
	if said := w.call("Bash", harness.Input{Command: "guardrailsctl rewind 1h --yes"}, func() error { return nil }); said.decision != "ask" {
		t.Errorf("the agent's rewind got %+v", said)
	}
}

func TestTheGoalGoesBackWithARewind(t *testing.T) {
	w := newWorkspace(t, "")
	for i, prompt := range []string{"Add a dark mode to the settings page", "no, keep it in one file", "Write a parser for the bank's statements"} {
		w.say(prompt)
		w.hidden(fmt.Sprint("echo >turn", i))
	}
	isGoal := func(want string) {
		t.Helper()
		if got := w.guard.session(w.session).GetGoal(); got != want {
			t.Errorf("the goal is %q, want %q", got, want)
		}
	}
	said := w.rewind("parser")
	isGoal("Add a dark mode to the settings page. Then: no, keep it in one file")
	w.takeBack(said)
	isGoal("Write a parser for the bank's statements")
	w.rewind("one file")
	w.say("also follow the system's theme")
	told := w.send(harness.Payload{Event: "SessionStart", Source: "compact"}).Specific.Context
	if w.says(told, "settings page. Then: also follow"); strings.Contains(told, "parser") {
		t.Error(told)
	}
	w.rewind("Tidy up")
	isGoal("")
}

func TestEachVersionOfAFileIsListedAndShown(t *testing.T) {
	w := newWorkspace(t, "")
	w.write("src/pay.py", "RATE = 2\n")
	w.person("echo 'RATE = 3' >src/pay.py")
	w.bash("rm src/pay.py")
	w.ctl("undo", "last")
	w.ctl("stop")
	must(t, os.WriteFile(w.Project+"/src/pay.py", []byte("RATE = \x00\xff"), 0o644))
	var versions []struct{ ID, Who string }
	must(t, json.Unmarshal([]byte(w.ctl("history", "src/pay.py", "--json")), &versions))
	var got []string
	for _, version := range versions {
		got = append(got, version.Who+" "+w.ctl("show", version.ID, "src/pay.py"))
	}
	want := []string{"you RATE = \x00\xff", "undo RATE = 3\n", "you RATE = 3\n", "agent RATE = 2\n", "unknown RATE = 1\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	w.says(w.ctl("history", "src/pay.py"), "deleted  session first-se  rm src/pay.py")
	w.says(w.ctlFails("show", "zz", "src/pay.py"), "has no version")
	w.says(w.ctlFails("history", "nothing.py"), "is no file")
}

func TestTheTimelineHasAProgramsCommitAndFollowsItsAmend(t *testing.T) {
	w := newWorkspace(t, "")
	w.say("Ship it")
	w.call("Bash", harness.Input{Command: "pytest"}, w.Command("git", "commit", "-qm", "Mine", "--allow-empty").Run)
	w.person("sleep 0.1")
	w.hidden("echo 1 >VERSION; git add VERSION; git commit -qm Shipped")
	w.person("git commit -q --amend -m Reworded")
	commits := slices.DeleteFunc(w.timeline(), func(row moment) bool { return row.Kind != "commit" })
	if len(commits) != 1 || commits[0].Text != "Reworded" || commits[0].ID != w.person("git rev-parse HEAD")[:8] {
		t.Errorf("the commits are %v", commits)
	}
	w.says(w.rewind("Reworded", "--dry-run"), "after the commit")
}
