package e2e

import (
	"os"
	"testing"
)

func TestTheReportPromisesOnlyWhatAnUndoWouldDo(t *testing.T) {
	for obstacle, test := range map[string]struct{ loss, since string }{
		"--force":            {"rm draft.md", "echo newer >draft.md"},
		"repository is gone": {"git stash clear", "rm -rf .git"},
	} {
		t.Run(obstacle, func(t *testing.T) {
			w := newWorkspace(t, "echo work >>src/pay.py; git stash -q; echo draft >draft.md")
			id := w.hidden(test.loss).id()
			w.says(w.ctl("report"), id+" restores it")
			w.person(test.since)
			w.says(w.ctl("report"), id+" is held back", obstacle)
			w.ctlFails("undo", id)
		})
	}
}

func TestALossThatTheJournalMissedStillNeedsThePerson(t *testing.T) {
	w := newWorkspace(t, "echo draft >draft.md")
	id := w.hidden("rm draft.md").id()
	must(t, os.RemoveAll(w.State+"/activity"))
	w.says(w.ctlFails("report", "--check"), "draft.md", id+" restores it")
	w.ctl("undo", id)
	w.says(w.ctl("report", "--check"), "nothing needs you")
}

func TestWhatHasLostItsCopyIsNotShownAsRestorable(t *testing.T) {
	w := newWorkspace(t, "echo work >>src/pay.py; git stash -q; echo draft >draft.md")
	id := w.hidden("rm draft.md; git stash clear").id()
	w.person("git gc -q --prune=now")
	must(t, os.RemoveAll(w.State+"/checkpoints/objects"))
	must(t, os.RemoveAll(w.State+"/checkpoints/repositories"))
	w.says(w.ctl("undo"), "draft.md (no copy: ")
	w.says(w.ctl("undo", id, "--dry-run"), "no copy    stash")
	w.says(w.ctl("diff", id), "stash", "is left alone: no copy")
	w.says(w.ctlFails("undo", id), "no copy    stash")
}

func TestEveryCommandHasTheSameVerdict(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.Config+"/policy.toml", "[rules\n")
	h.neverSays(h.ctl("install", "--prefix", "~/.local"), "Guardrails is on")
	h.put(h.Config+"/policy.toml", "")
	h.says(h.ctl("resume"), "is on")
	h.ctl("stop")
	controlAsPerson(t, h.Home, "pause")
	h.neverSays(h.ctl("status", "--json"), `"protected": true`)
	// The daemon can't start.
	must(t, os.Remove(h.State+"/daemon.lock"))
	must(t, os.Mkdir(h.State+"/daemon.lock", 0o700))
	h.says(h.ctlFails("doctor"), "NOT protected", "paused until", "was stopped")
}

func TestStatusMarksASessionUntilItsLossIsBack(t *testing.T) {
	w := newWorkspace(t, "echo draft >draft.md")
	id := w.hidden("rm draft.md").id()
	w.says(w.ctl("status"), "1 to look at", "lost work")
	w.ctl("undo", id)
	w.neverSays(w.ctl("status"), "lost work")
}

func TestStatusCountsTheCopiesInASmallStore(t *testing.T) {
	w := newWorkspace(t, "echo draft >draft.md")
	w.hidden("rm draft.md")
	for _, command := range []string{"stop", "start"} {
		w.ctl(command)
		status := w.ctl("status")
		w.says(status, "the store holds")
		w.neverSays(status, "holds 0 KB")
	}
}

func TestAnAgentThatIsTooOldForTheHooksGetsNoAllClear(t *testing.T) {
	h := newInstallHome(t)
	h.standIn("claude", "echo '2.1.99 (Claude Code)'")
	installed := h.ctl("install")
	h.says(installed, "not protected yet: version 2.1.99 is older")
	h.neverSays(installed, "Guardrails is on")
	h.says(h.ctlFails("report", "--check"), "NOT protected", "2.1.99 is older")
}
