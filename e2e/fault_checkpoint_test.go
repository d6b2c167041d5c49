package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"guardrails/internal/agent"
)

// The kill comes while the daemon copies a second folder. The first was promised, and the second may have been.
func TestFaultKilledInMidSave(t *testing.T) {
	w := newWorkspace(t, "")
	for round := range 6 {
		w.person(fmt.Sprintf("mkdir -p promised%d saving; echo %[1]d >promised%[1]d/work; for n in $(seq 40); do head -c 200000 /dev/urandom >saving/$n; done", round))
		before := w.picture()
		ids := []string{w.bash(fmt.Sprint("rm -r promised", round)).id()}
		c, killed := w.guard.connect(), make(chan struct{})
		time.AfterFunc(rand.N(40*time.Millisecond), func() { _, _ = w.daemon.End(os.Kill); close(killed) })
		response, err := c.Hook(t.Context(), w.Request(w.guard.bash("rm -r saving")))
		<-killed
		if err == nil {
			// The reply may also have the notice of the last round's loss, with that id.
			var reply agent.Reply
			must(t, json.Unmarshal(response.GetReply(), &reply))
			ids = append(ids, heard{prompt: reply.Specific.Reason}.id())
			w.person("rm -r saving")
		}
		w.start()
		for _, id := range ids {
			w.ctl("undo", id)
		}
		w.looksLike(before)
	}
}

func TestFaultFullDiskWarnsOnceAndKeepsWhatWasSaved(t *testing.T) {
	w := idleWorkspace(t, newHome(t))
	w.guard.mountSmallState("2m")
	w.person(firstCommit + "; mkdir notes later; echo plan >notes/plan.md")
	w.start()
	promised := w.bash("rm -r notes").id()
	if os.WriteFile(w.State+"/filler", make([]byte, 4<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	w.person("for n in 1 2 3 later/4; do head -c 100000 /dev/urandom >$n.bin; done")
	var told string
	for n := range 3 {
		said := w.bash(fmt.Sprintf("rm %d.bin", n+1))
		told += said.person
		if said.decision != "" || strings.Contains(said.person, "restores it") {
			t.Errorf("%+v", said)
		}
	}
	if strings.Count(told, "can't be saved for undo") != 1 {
		t.Errorf("the person was told: %s", told)
	}
	w.says(w.bash("rm -r later").prompt, "There is no undo")
	w.says(w.ctl("undo", promised), "notes/plan.md")
	w.holds("notes/plan.md", "plan\n")
}

func TestFaultDamagedCopyIsNotRestored(t *testing.T) {
	w := newWorkspace(t, "echo 'the first draft' >draft.md")
	w.write("draft.md", "second\n")
	objects, _ := filepath.Glob(w.State + "/checkpoints/objects/*/*")
	for _, object := range objects {
		w.put(object, strings.ReplaceAll(w.text(object), "first", "worst"))
	}
	w.says(w.ctlFails("undo", "last"), "draft.md", "its copy")
	w.holds("draft.md", "second\n")
}

func TestScratchFilesAreEvictedBeforeAPromisedCopy(t *testing.T) {
	w := newWorkspace(t, `mkdir -p ~/.config/guardrails notes; printf '[checkpoints]\nmax_store_mb = 10\n' >~/.config/guardrails/policy.toml
		head -c 900000 /dev/urandom >notes/scan.pdf`)
	before := w.picture()
	promised := w.bash("rm -r notes").id()
	for range 11 {
		w.bash("head -c 2000000 /dev/urandom >scratch.bin")
		w.bash("rm scratch.bin")
	}
	w.guard.until("the store is within its limit", func() bool { return w.guard.status().GetCheckpoints().GetBytes() <= 10<<20 })
	w.ctl("undo", promised)
	w.looksLike(before)
}
