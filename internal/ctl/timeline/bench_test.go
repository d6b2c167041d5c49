package timeline_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/ctl/timeline"
	"guardrails/internal/git/project"
	"guardrails/store/journal"
)

// A busy week in one project: 1,400 prompts and 11,200 checkpoints.
const weekSessions, promptsEach, callsEach = 70, 20, 8

var page = strings.Repeat("total += price\n", 100)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

type week struct {
	*testing.B
	timeline.Query
	store *checkpoint.Store
	clock time.Time
}

func (w *week) write(name, content string) checkpoint.Version {
	must(w.B, os.MkdirAll(filepath.Dir(name), 0o755))
	must(w.B, os.WriteFile(name, []byte(content), 0o644))
	version, _, _ := checkpoint.Glance(name)
	version, err := w.store.Save(w.Context(), name, version, checkpoint.Committed{})
	must(w.B, err)
	return version
}

func (w *week) add(session string, fact journal.Fact) {
	w.clock = w.clock.Add(10 * time.Second)
	fact.Time, fact.Session, fact.Project = w.clock, session, w.Project.Name
	must(w.B, journal.In(w.State).Record(&fact, journal.Log{}))
}

func (w *week) call(session string, changes ...checkpoint.Change) {
	w.add(session, journal.Fact{Kind: journal.Changed, Paths: []string{string(changes[0].Path)}})
	root := checkpoint.Name(w.Project.Root)
	must(w.B, w.store.Write(&checkpoint.Entry{
		ID: checkpoint.NewID(), Time: w.clock, Cause: checkpoint.ByCall, Session: session, Project: root, Root: root, Changes: changes,
	}))
}

func writeWeek(b *testing.B) *week {
	root := project.Machine{}.Real(b.TempDir())
	must(b, exec.CommandContext(b.Context(), "git", "init", "-q", root).Run())
	w := &week{B: b, Query: timeline.Query{State: b.TempDir(), Project: project.Find(root)}}
	w.store = checkpoint.In(w.State)
	before, after := w.write(root+"/pay.py", page), w.write(root+"/pay.py", page+"tax\n")
	for n := range weekSessions {
		session := fmt.Sprintf("%036d", n)
		w.clock = time.Now().Add(time.Duration(n-weekSessions) * 7 * 24 * time.Hour / weekSessions)
		for range promptsEach {
			w.add(session, journal.Fact{Kind: journal.Prompted, Text: "Fix the login", Prompt: "Now fix the failing login test in this project"})
			for i := range callsEach {
				w.call(session, checkpoint.Change{Path: checkpoint.Name(fmt.Sprint(root, "/part", i)), Before: before, After: &after, Named: true})
			}
			w.add(session, journal.Fact{Kind: journal.Tested, Tests: &journal.Tests{Command: "go test ./...", Passed: 12}})
			w.add(session, journal.Fact{Kind: journal.Stopped, Text: "Fix the login"})
		}
	}
	return w
}

func BenchmarkTimelineOfAWeek(b *testing.B) {
	w := writeWeek(b)
	for b.Loop() {
		rows, err := timeline.Read(b.Context(), w.Query)
		if must(b, err); len(rows) != weekSessions*promptsEach*2 || len(rows[0].Files) != callsEach {
			b.Fatalf("%d rows, the first %+v", len(rows), rows[0])
		}
	}
}

// BenchmarkRewindOf1000Files is for a turn that edited them all. The person has since edited some, which are merged.
func BenchmarkRewindOf1000Files(b *testing.B) {
	const files = 1000
	w := writeWeek(b)
	for _, merged := range []int{0, 100} {
		b.Run(fmt.Sprint(merged, " merged"), func(b *testing.B) {
			for w.B = b; b.Loop(); {
				b.StopTimer()
				session, changes := checkpoint.NewID(), []checkpoint.Change{}
				for i := range files {
					name, text := fmt.Sprintf("%s/%s/part%d/file%d.py", w.Project.Root, session, i/50, i), fmt.Sprintln("#", session, i)+page
					before, after := w.write(name, text), w.write(name, "import tax\n"+text)
					changes = append(changes, checkpoint.Change{Path: checkpoint.Name(name), Before: before, After: &after, Named: true})
					if i < merged {
						w.write(name, "import tax\n"+text+"mine\n")
					}
				}
				w.add(session, journal.Fact{Kind: journal.Prompted})
				w.call(session, changes...)
				b.StartTimer()
				w.rewindLastPrompt(files)
			}
		})
	}
}

func (w *week) rewindLastPrompt(files int) {
	rows, err := timeline.Moments(w.Context(), w.Query)
	must(w.B, err)
	undoer, last := undo.In(w.State), rows[len(rows)-1]
	defer undoer.Close()
	plan, err := undoer.Plan(w.Context(), undoer.SelectMoment(checkpoint.Moment{Time: last.Time, Session: last.Session}, undo.Scope{}))
	must(w.B, err)
	record, err := undoer.Apply(w.Context(), plan, "rewind")
	if must(w.B, err); len(record.Changes) != files {
		w.Fatalf("%d files were rewound", len(record.Changes))
	}
}
