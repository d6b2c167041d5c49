package decisionlog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"guardrails/internal/config"
	"guardrails/internal/git/project"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ids(t *testing.T, reader *Reader) (seen []string) {
	t.Helper()
	t.Cleanup(reader.Close)
	must(t, reader.Read(func(entry *Entry) { seen = append(seen, entry.ID) }))
	return seen
}

func TestWhereTheLogIs(t *testing.T) {
	for setting, want := range map[config.LogPath]string{
		"": "/state/decisions.jsonl", config.Off: "", "~/a.jsonl": "/home/a.jsonl", "/var/a.jsonl": "/var/a.jsonl", "logs/a.jsonl": "/project/logs/a.jsonl",
	} {
		if got := Decisions(setting, "/state", "/home", project.Project{Root: "/project"}).Path; got != want {
			t.Errorf("%q is %q, want %q", setting, got, want)
		}
	}
	if got := Decisions("a.jsonl", "/state", "/home", project.Project{}).Path; got != "/state/decisions.jsonl" {
		t.Errorf("with no project it is %q", got)
	}
}

func TestRotationIsBoundedAndAReaderFollowsIt(t *testing.T) {
	log := Log{Path: t.TempDir() + "/log.jsonl", MaxSize: 500, Older: 2}
	follower := &Reader{Log: log}
	var written, followed []string
	for i := range 100 {
		written = append(written, fmt.Sprint(i))
		if must(t, log.Append(&Entry{ID: fmt.Sprint(i)})); i%3 == 0 {
			followed = append(followed, ids(t, follower)...)
		}
	}
	if !slices.Equal(followed, written) {
		t.Errorf("followed %v", followed)
	}
	kept := ids(t, &Reader{Log: log})
	if files, _ := filepath.Glob(log.Path + "*"); len(files) > 3 || len(kept) < 8 || !slices.Equal(kept, written[100-len(kept):]) {
		t.Errorf("%v hold %v", files, kept)
	}
}

func TestWritersAtOnceKeepLinesWhole(t *testing.T) {
	log := Log{Path: t.TempDir() + "/log.jsonl", MaxSize: 20 << 10, Older: 50}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 100 {
				if err := log.Append(&Entry{Summary: "two\nlines \xff"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if reader := (&Reader{Log: log}); len(ids(t, reader)) != 800 || reader.BadLines > 0 {
		t.Errorf("entries are missing, and %d lines are bad", reader.BadLines)
	}
}

func TestReaderWaitsForAWholeLine(t *testing.T) {
	reader := &Reader{Log: Log{Path: t.TempDir() + "/log.jsonl"}}
	const half = "junk\n" + `{"id":"a","from_a_newer_version":1}` + "\n" + `{"id":`
	must(t, os.WriteFile(reader.Log.Path, []byte(half), 0o600))
	first := ids(t, reader)
	must(t, os.WriteFile(reader.Log.Path, []byte(half+`"b"}`+"\n"), 0o600))
	if got := fmt.Sprint(first, ids(t, reader), reader.BadLines); got != "[a] [b] 1" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyARegularFileIsWritten(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(dir+"/fifo.jsonl", 0o600))
	must(t, os.Symlink("target", dir+"/link.jsonl"))
	for _, path := range []string{dir + "/fifo.jsonl", dir + "/link.jsonl", dir} {
		if err := (Log{Path: path, MaxSize: 1 << 20}).Append(&Entry{}); err == nil {
			t.Errorf("%s was written", path)
		}
	}
}

func TestGitIsToldOnce(t *testing.T) {
	root := project.Machine{}.Real(t.TempDir())
	log := Decisions("a[1]/log.jsonl", "", "", project.Project{Root: root, Repository: root + "/.git"})
	for range 2 {
		must(t, log.Append(&Entry{}))
		must(t, os.Remove(log.Path))
	}
	if text, _ := os.ReadFile(root + "/.git/info/exclude"); strings.TrimSpace(string(text)) != `/a\[1]/log.jsonl*` {
		t.Errorf("git excludes %q", text)
	}
}
