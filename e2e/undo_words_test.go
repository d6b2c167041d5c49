package e2e

import (
	"strings"
	"testing"

	"guardrails/e2e/harness"
)

func TestLostWorkIsToldToThePersonAndIfUnnamedToTheModel(t *testing.T) {
	w := newWorkspace(t, "echo mine >>src/pay.py; echo draft >draft.md")
	named := w.bash("rm draft.md")
	w.says(named.person, "draft.md", "guardrailsctl undo ")
	if named.decision != "" || named.model != "" || strings.Contains(strings.TrimSpace(named.person), "\n") {
		t.Errorf("%+v", named)
	}
	unnamed := w.hidden("git checkout -q .")
	w.says(unnamed.person, "src/pay.py", "guardrailsctl undo ")
	w.says(unnamed.model, "WORK LOST", "src/pay.py")
}

func TestOrdinaryWorkIsSilent(t *testing.T) {
	w := newWorkspace(t, `git checkout -qb other; git rm -q src/auth.py; git commit -qm Less; git checkout -q main
		echo 'total = price * count' >>src/pay.py; echo draft >draft.md; mkdir node_modules; echo x >node_modules/x.js`)
	w.call("Bash", harness.Input{Command: "echo own >own.txt"}, w.Command("bash", "-c", "echo own >own.txt").Run)
	for _, commands := range []string{
		`printf 'RATE=1\ntotal=price*count\n' >src/pay.py`, "git stash -u", "git checkout -q other", "git checkout -q main", "git stash pop",
		"mv draft.md final.md", "rm -rf node_modules", "rm own.txt", "git add -A; git commit -qm Done; git checkout -q other",
	} {
		if said := w.hidden(commands); !said.isSilent() {
			t.Errorf("%s: %+v", commands, said)
		}
	}
}

func TestDiscardingOnlyTheSessionsOwnEditsIsSilentAndSaved(t *testing.T) {
	w := newWorkspace(t, "")
	w.write("src/pay.py", "RATE = 2\n")
	if said := w.bash("git checkout -- src/pay.py"); !said.isSilent() {
		t.Errorf("%+v", said)
	}
	w.ctl("undo", "last")
	w.holds("src/pay.py", "RATE = 2\n")
	w.person("echo mine >>src/pay.py")
	if said := w.bash("git checkout -- src/pay.py"); said.decision != "ask" {
		t.Errorf("with the person's edit in it: %+v", said)
	}
}

func TestLosingThePersonsWorkAsksAndIsSaved(t *testing.T) {
	const library = "git init -q ../lib; echo one >../lib/lib.c; git -C ../lib add -A; git -C ../lib commit -qm Lib; "
	for name, c := range map[string]struct{ setup, earlier, command string }{
		"a glob":                {setup: "echo a >a.txt; echo b >b.txt", command: "rm *.txt"},
		"a loop":                {setup: "echo a >a.txt; echo b >b.txt", command: `for f in a.txt b.txt; do rm "$f"; done`},
		"the only stash":        {setup: "echo mine >>src/pay.py; git stash -q", command: "git stash drop"},
		"a name with dist":      {setup: "echo '*.csv' >>.git/info/exclude; mkdir data; echo 1 >data/district.csv", command: "rm -rf data"},
		"a model":               {setup: "echo '*.obj' >>.git/info/exclude; mkdir art; echo 'v 0 0 0' >art/chair.obj", command: "rm -rf art"},
		"brackets":              {setup: "mkdir -p 'app/[id]'; echo page >'app/[id]/page.tsx'", command: "cd 'app/[id]' && rm -rf ../'[id]'"},
		"assumed unchanged":     {setup: "git update-index --assume-unchanged src/pay.py; echo mine >>src/pay.py", command: "rm -rf src"},
		"a nested repository":   {setup: library + "mv ../lib lib", command: "rm -rf lib"},
		"a submodule":           {setup: library + "git submodule -q add ../lib; git commit -qm Sub; echo mine >>lib/lib.c", command: "git reset --hard --recurse-submodules"},
		"a worktree's .env":     {setup: "git worktree add -q side; echo A=1 >side/.env", command: "git worktree remove side"},
		"tracked by the target": {setup: "git checkout -qb next; echo old >new.py; git add -A; git commit -qm New; git checkout -q main; echo mine >new.py", command: "git reset --hard next"},
		"moved, then deleted":   {setup: "echo scan >a.pdf", earlier: "mkdir sorted && mv a.pdf sorted/", command: "rm -rf sorted"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, c.setup)
			if c.earlier != "" {
				w.bash(c.earlier)
			}
			before, stashes := w.picture(), w.person("git stash list --format=%H")
			said := w.bash(c.command)
			if said.decision != "ask" || !strings.Contains(said.prompt, "restores it") {
				t.Fatalf("%+v", said)
			}
			w.ctl("undo", said.id())
			w.looksLike(before)
			if now := w.person("git stash list --format=%H"); now != stashes {
				t.Errorf("the stashes are %q, want %q", now, stashes)
			}
		})
	}
}

func TestAFailedCommitBeforeADiscardLosesNothing(t *testing.T) {
	w := newWorkspace(t, "echo mine >>src/pay.py; printf '#!/bin/sh\\nexit 1\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
	w.bash("git commit -qam Work; git reset -q --hard")
	w.holds("src/pay.py", "RATE = 1\n")
	w.ctl("undo", "last")
	w.holds("src/pay.py", "RATE = 1\nmine\n")
}

func TestWorkTooLargeToSaveAsksAndIsNamed(t *testing.T) {
	w := newWorkspace(t, `mkdir -p ~/.config/guardrails takes; printf '[checkpoints]\nmax_file_mb = 1\n' >~/.config/guardrails/policy.toml
		head -c 2000000 /dev/urandom | tee film.mov >takes/long.mov; echo notes >takes/notes.txt`)
	w.hidden("true")
	w.says(w.ctl("status"), "film.mov", "over the size limit")
	single := w.bash("rm film.mov")
	if single.decision != "ask" || strings.Contains(single.prompt, "restores it") {
		t.Errorf("%+v", single)
	}
	both := w.bash("rm -r takes")
	w.says(both.prompt, "There is no undo for takes/long.mov", "The rest is saved")
	w.says(w.ctlFails("undo", both.id()), "1 file could not be brought back")
	w.holds("takes/notes.txt", "notes\n")
}

func TestOnlyTheUsersPolicySwitchesCheckpointsOff(t *testing.T) {
	w := newWorkspace(t, "echo a >a.txt; echo b >b.txt; echo c >c.txt; printf '[checkpoints]\\nenabled = false\\n' >.guardrails.toml")
	w.bash("rm a.txt")
	w.ctl("undo", "last")
	w.policy("[checkpoints]\nexclude = [\"b.txt\"]\n")
	w.hidden("rm b.txt c.txt")
	w.ctl("undo", "last")
	w.lacks(w.Project + "/b.txt")
	w.policy("[checkpoints]\nenabled = false\n")
	w.bash("rm a.txt c.txt")
	if losses := w.losses(); len(losses) != 2 {
		t.Errorf("%+v", losses)
	}
}

func TestNoFilterOfASubmoduleOrAWorktreeRuns(t *testing.T) {
	const filter = `filter.spy.clean 'touch ~/ran; cat'`
	w := newWorkspace(t, `git init -q ../lib; echo '* filter=spy' | tee .gitattributes >../lib/.gitattributes; echo one >../lib/lib.c
		git -C ../lib add -A; git -C ../lib commit -qm Lib; git submodule -q add ../lib; git add -A; git commit -qm Sub; git worktree add -q side
		git config extensions.worktreeConfig true; git -C side config --worktree `+filter+`; git -C lib config `+filter+`
		echo two >lib/lib.c; echo 'RATE = 2' >side/src/pay.py`)
	for _, command := range []string{"git reset --hard --recurse-submodules", "rm -rf lib", "git -C side checkout .", "git worktree remove -f side"} {
		if reply := w.guard.tell(w.guard.bash(command)); reply.Specific.Decision != "ask" {
			t.Errorf("%s: %+v", command, reply)
		}
	}
	w.hidden("true")
	w.lacks(w.Home.Home + "/ran")
	w.person("git -C lib diff --quiet || test -e ~/ran")
}
