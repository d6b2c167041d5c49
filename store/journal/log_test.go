package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"guardrails/internal/git/project"
)

func ids(t *testing.T, reader *Reader[Decision]) (seen []string) {
	t.Helper()
	t.Cleanup(reader.Close)
	must(t, reader.Read(func(entry *Decision) { seen = append(seen, entry.ID) }))
	return seen
}

func TestWhereTheLogIs(t *testing.T) {
	for setting, want := range map[string]string{
		"": "/state/decisions.jsonl", "off": "", "~/a.jsonl": "/home/a.jsonl", "/var/a.jsonl": "/var/a.jsonl", "logs/a.jsonl": "/project/logs/a.jsonl",
	} {
		if got := LogAt(setting, "/state", "/home", project.Project{Root: "/project"}).Path; got != want {
			t.Errorf("%q is %q, want %q", setting, got, want)
		}
	}
	if got := LogAt("a.jsonl", "/state", "/home", project.Project{}).Path; got != "/state/decisions.jsonl" {
		t.Errorf("with no project it is %q", got)
	}
}

func TestRotationIsBoundedAndAReaderFollowsIt(t *testing.T) {
	log := lineFile{path: t.TempDir() + "/log.jsonl", maxSize: 500, older: 2}
	follower := &Reader[Decision]{source: log}
	var written, followed []string
	for i := range 100 {
		written = append(written, fmt.Sprint(i))
		if must(t, log.append(&Decision{ID: fmt.Sprint(i)}, nothingToPrepare)); i%3 == 0 {
			followed = append(followed, ids(t, follower)...)
		}
	}
	if !slices.Equal(followed, written) {
		t.Errorf("followed %v", followed)
	}
	kept := ids(t, &Reader[Decision]{source: log})
	if files, _ := filepath.Glob(log.path + "*"); len(files) > 3 || len(kept) < 8 || !slices.Equal(kept, written[100-len(kept):]) {
		t.Errorf("%v hold %v", files, kept)
	}
}

func TestWritersAtOnceKeepLinesWhole(t *testing.T) {
	log := lineFile{path: t.TempDir() + "/log.jsonl", maxSize: 20 << 10, older: 50}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 100 {
				if err := log.append(&Decision{Summary: "two\nlines \xff"}, nothingToPrepare); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if reader := (&Reader[Decision]{source: log}); len(ids(t, reader)) != 800 || reader.BadLines > 0 {
		t.Errorf("entries are missing, and %d lines are bad", reader.BadLines)
	}
}

func TestReaderWaitsForAWholeLine(t *testing.T) {
	reader := Log{Path: t.TempDir() + "/log.jsonl"}.Reader()
	const half = "junk\n" + `{"id":"a","from_a_newer_version":1}` + "\n" + `{"id":`
	must(t, os.WriteFile(reader.source.path, []byte(half), 0o600))
	first := ids(t, reader)
	must(t, os.WriteFile(reader.source.path, []byte(half+`"b"}`+"\n"), 0o600))
	if got := fmt.Sprint(first, ids(t, reader), reader.BadLines); got != "[a] [b] 1" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyARegularFileIsWritten(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(dir+"/fifo.jsonl", 0o600))
	must(t, os.Symlink("target", dir+"/link.jsonl"))
	for _, path := range []string{dir + "/fifo.jsonl", dir + "/link.jsonl", dir} {
		if err := (Log{Path: path}).append(&Decision{}); err == nil {
			t.Errorf("%s was written", path)
		}
	}
}

func TestGitIsToldOnce(t *testing.T) {
	root := project.Machine{}.Real(t.TempDir())
	log := LogAt("a[1]/log.jsonl", "", "", project.Project{Root: root, Repository: root + "/.git"})
	for range 2 {
		must(t, log.append(&Decision{}))
		must(t, os.Remove(log.Path))
	}
	if text, _ := os.ReadFile(root + "/.git/info/exclude"); strings.TrimSpace(string(text)) != `/a\[1]/log.jsonl*` {
		t.Errorf("git excludes %q", text)
	}
}

func TestTheLogHasItsDocumentedFormat(t *testing.T) {
	state := t.TempDir()
	journal, log := In(state), defaultLog(state)
	halted := Fact{
		Kind: Halted, Time: noon, Session: "s", Subagent: "sub", Agent: "codex", Project: "/p", Worktree: "/w", Branch: "main", ID: "1",
		Rule: "runaway", Text: "ls", Call: "c", Tool: "Bash", Shell: true, Reason: "why", Fingerprint: "ff", LatencyMS: 0.5,
	}
	for _, fact := range []Fact{halted, {Kind: Passed, Time: noon}, {Kind: Changed, Time: noon}, {Kind: Lifted, Paused: true, Time: noon}} {
		must(t, journal.Record(&fact, log))
	}
	const (
		first = `{"id":"1","time":"2026-03-31T12:00:00Z","agent":"codex","session":"s","subagent":"sub","project":"/p","worktree":"/w",` +
			`"tool":"Bash","verdict":"deny","rule":"runaway","latency_ms":0.5,"summary":"ls","reason":"why","halted":true,"fingerprint":"ff"}`
		bare = `{"id":"","time":"2026-03-31T12:00:00Z","session":"","project":"","tool":"","verdict":%q,"rule":"","latency_ms":0,"summary":""}`
	)
	if text, _ := os.ReadFile(log.Path); string(text) != fmt.Sprintf(first+"\n"+bare+"\n"+bare+"\n", "pass", "paused") {
		t.Errorf("the log is:\n%s", text)
	}
	var kinds []Kind
	_, err := journal.Read(t.Context(), noon, func(fact *Fact) { kinds = append(kinds, fact.Kind) })
	if must(t, err); !slices.Equal(kinds, []Kind{Halted, Changed, Lifted}) {
		t.Errorf("the journal has %v", kinds)
	}
}

func TestALogThatCannotBeWrittenFallsBackAndIsReported(t *testing.T) {
	state := t.TempDir()
	journal := In(state)
	if journal.Record(&Fact{Kind: Warned, ID: "a", Time: noon}, Log{Path: state}) == nil {
		t.Error("a folder was taken for a log")
	}
	if recent, err := journal.Recent(); len(recent) != 1 || err == nil {
		t.Errorf("the recent decisions are %v, with the error %v", recent, err)
	}
	must(t, journal.Record(&Fact{Kind: Passed, ID: "b", Time: noon}, Log{}))
	if recent, err := journal.Recent(); len(recent) != 1 || err != nil {
		t.Errorf("after a pass they are %v, with the error %v", recent, err)
	}
	if got := ids(t, defaultLog(state).Reader()); !slices.Equal(got, []string{"a"}) {
		t.Errorf("the default log has %v", got)
	}
}
