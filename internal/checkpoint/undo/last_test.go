package undo_test

import (
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/git/project"
)

func (w *world) expectLast(dir, want string) {
	w.t.Helper()
	selection, err := w.undoer().SelectLast(undo.Scope{Project: project.Find(dir), Home: w.home})
	must(w.t, err)
	if selection.Entry.ID != want {
		w.t.Errorf("the last loss is that of %q", selection.Entry.Command)
	}
}

var (
	replacing = eachChange(func(change *checkpoint.Change) { change.Harm = checkpoint.Replaced })
	ownFile   = eachChange(func(change *checkpoint.Change) { change.Own, change.Scratch = true, true })
	output    = eachChange(func(change *checkpoint.Change) { change.Minor = true })
)

func TestLastIsTheAnnouncedLossAndNotLaterWork(t *testing.T) {
	w := newRepository(t, tree{"old": "1", "code": "1"})
	w.put(tree{".env": "mine", "own": "1", "image": "1"})
	loss := w.call("rm .env")
	w.call("printf better >own", replacing, ownFile)
	w.call("printf better >code", replacing)
	w.call("rm old")
	w.session = "other"
	w.call("rm image", output)
	w.expectLast(w.root, loss)

	w.undo(loss)
	w.call("printf best >own", replacing, ownFile)
	w.expectLast(w.root, loss)
}

func TestLastPassesOverALossThatIsOldOrWasUndone(t *testing.T) {
	for name, between := range map[string]func(w *world, loss string){
		"old":    func(w *world, _ string) { w.clockOffset += 72 * time.Hour },
		"undone": func(w *world, loss string) { w.undo(loss) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepository(t, tree{"code": "1"})
			w.put(tree{".env": "mine"})
			between(w, w.call("rm .env"))
			w.expectLast(w.root, w.call("rm code"))
		})
	}
}

func TestLastIsNoCallThatDidNotRunAndNoChangeOfThePersons(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "2", "c": "3"})
	loss := w.call("rm a")
	w.call("rm b", func(entry *checkpoint.Entry) { entry.NotRun, entry.Promised = true, true })
	w.call("rm c", func(entry *checkpoint.Entry) { entry.Cause, entry.Session = checkpoint.ByNobody, "" })
	w.expectLast(w.root, loss)
}

func TestLastFindsALossFromASessionInAParentFolder(t *testing.T) {
	w := newWorld(t, tree{"shop/.env": "1", "blog/.env": "2"})
	w.sh("git init -q shop; git init -q blog; git init -q docs")
	shop, blog := w.call("rm shop/.env"), w.call("rm blog/.env")
	w.expectLast(w.path("shop"), shop)
	w.expectLast(w.path("blog"), blog)
	w.expectLast(w.root, blog)
	if _, err := w.undoer().SelectLast(undo.Scope{Project: project.Find(w.path("docs")), Home: w.home}); err == nil {
		t.Error("a repository with no loss got another's")
	}
}

func TestSinceLimitsASession(t *testing.T) {
	w := newWorld(t, tree{"a": "1", "b": "2"})
	w.call("rm a")
	w.clockOffset += time.Hour
	since := w.now()
	w.call("rm b")
	undoer := w.undoer()
	selection, err := undoer.SelectSession(w.session, false, undo.Scope{Since: since})
	must(t, err)
	plan, err := undoer.Plan(t.Context(), selection)
	must(t, err)
	w.apply(undoer, plan).isWhole()
	w.expect(tree{"b": "2"})
}

func TestLastPrefersTheSessionsAccidentToLostOutputUntilItIsBack(t *testing.T) {
	w := newWorld(t, tree{".env": "mine", "out.csv": "1"})
	accident := w.call("rm .env")
	generated := w.call("rm out.csv", eachChange(func(change *checkpoint.Change) { change.Generated = true }))
	w.expectLast(w.root, accident)
	wayBack := w.undo(accident).wayBack
	w.expectLast(w.root, generated)
	w.undo(wayBack)
	w.expectLast(w.root, accident)
}
