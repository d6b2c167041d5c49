//go:build claude

package e2e

import (
	"strings"
	"testing"

	"guardrails/e2e/fakeapi"
)

func TestClaudeIsRewoundToTheThirdOfFiveTurns(t *testing.T) {
	const session = "5b1e9c2a-0000-4000-8000-000000000001"
	h := newGuardedClaude(t)
	h.lend("mkdir", "rm", "seq")
	h.put(h.Home.Home+"/.gitconfig", gitConfig)
	h.put("notes.txt", h.succeeds("seq", "20"))
	must(t, h.Commit())
	h.standIn("generate", "mkdir -p gen && echo made >gen/api.py")
	flag := "--session-id"
	turn := func(prompt string, steps ...fakeapi.Step) claudeRun {
		h.wrapper, flag = []string{"/bin/sh", "-c", `exec "$@" ` + flag + " " + session, "sh"}, "--resume"
		return h.playPrompt(prompt, steps...)
	}
	pay := h.Project + "/pay.py"
	turn("Add payments", fakeapi.Write(pay, "RATE = 1\n"))
	turn("Raise the rate", fakeapi.Read(pay), fakeapi.Edit(pay, "1", "2"))
	want := pictureOf(t, h.Project)
	turn("Move to the new client", fakeapi.Bash("generate"), fakeapi.Read(pay), fakeapi.Edit(pay, "2", "3"))
	turn("Commit that", fakeapi.Bash("git add -A && git commit -qm 'Use the client'"))
	h.put("notes.txt", h.text("notes.txt")+"by hand\n")
	want["notes.txt"] += "by hand\n"
	turn("Shorten the notes", fakeapi.Bash("sed -i.bak 1,3d notes.txt"), fakeapi.Write(h.Project+"/NEWS", "x"))
	h.put("notes.txt", h.text("notes.txt")+"and since\n")
	want["notes.txt"] += "and since\n"

	t.Log("\n" + h.ctl("timeline"))
	said := h.ctl("rewind", h.momentOf("new client"), "--yes")
	t.Log("\n" + said)
	h.says(said, "Use the client", "guardrailsctl undo ")
	if differences := pictureOf(t, h.Project).differences(want); differences != "" {
		t.Error(differences)
	}
	heard := turn("Try again, in smaller steps").last()
	h.says(heard, "FILES CHANGED", "gen/api.py (removed)", "pay.py")
	if strings.Count(turn("Go on").last(), "FILES CHANGED") > 1 {
		t.Error("the model was told twice")
	}
}
