package e2e

import "testing"

func TestLosingNobodyElsesWorkIsSilent(t *testing.T) {
	const staged = "echo one >>src/pay.py; git add -A; echo two >>src/pay.py"
	const built = `echo app >>.git/info/exclude; cp /bin/true app`
	ownStaged := []string{"echo one >>src/pay.py", "git add -A", "echo two >>src/pay.py"}
	for name, c := range map[string]struct {
		setup string
		// calls can be read by the guard, and hidden, which follows them, can't.
		calls  []string
		hidden string
	}{
		"a commit over staged work":  {setup: staged, calls: []string{"git commit -qam Work"}},
		"own folder, moved":          {calls: []string{"mkdir a && echo x >a/x.py", "sleep 0.1", "mv a b", "rm -r b"}},
		"own folder, by a program":   {calls: []string{"mkdir a && echo x >a/x.py", "sleep 0.1", "mv a b"}, hidden: "rm -r b"},
		"own edit, popped":           {calls: []string{"echo own >>src/pay.py", "git stash -q", "git stash pop -q", "git checkout -q ."}},
		"own edit, dropped":          {calls: []string{"echo own >>src/pay.py", "git stash -q", "git stash drop -q"}},
		"own staged work":            {calls: append(ownStaged, "git reset -q --hard")},
		"own staged, by a program":   {calls: ownStaged, hidden: "git reset -q --hard"},
		"an ignored binary":          {setup: built, hidden: "rm app"},
		"make clean":                 {setup: built + `; printf 'clean:\n\trm -f app\n' >Makefile; git add -A; git commit -qm Make`, calls: []string{"make clean"}},
		"compressed":                 {setup: "echo notes >notes.md", calls: []string{"gzip notes.md"}},
		"decompressed":               {setup: "echo notes | gzip >notes.md.gz", calls: []string{"gunzip notes.md.gz"}},
		"compressed by force":        {setup: "echo notes >notes.md", calls: []string{"gzip -f notes.md"}},
		"set aside and moved back":   {setup: "echo notes >notes.md", calls: []string{"mkdir ../k; mv notes.md ../k; mv ../k/* .; rm -r ../k"}},
		"set aside and copied back":  {setup: "echo notes >notes.md", calls: []string{"mkdir ../k; mv notes.md ../k; cp -r ../k/. .; rm -r ../k"}},
		"moved beside deleted files": {setup: "mkdir notes k; echo notes >notes/a.md", calls: []string{"mv notes k/; rm -f k/* || true"}},
		"moved by way of a folder":   {setup: "echo notes >notes.md", calls: []string{"mkdir k; mv notes.md k; mv k/* src; rm -r k"}},
		"a virtual environment":      {setup: "mkdir -p py/bin py/lib; echo x | tee py/pyvenv.cfg py/bin/pip >py/lib/x.py", calls: []string{"rm -r py"}},
		"a branch moved forward":     {setup: "git checkout -qb work; git commit -q --allow-empty -m Work", calls: []string{"git checkout -qB work"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, c.setup)
			w.hidden("true")
			for _, command := range c.calls {
				if said := w.bash(command); !said.isSilent() {
					t.Errorf("%s: %+v", command, said)
				}
			}
			if said := w.hidden(c.hidden); !said.isSilent() {
				t.Errorf("%s: %+v", c.hidden, said)
			}
		})
	}
}

func TestLossesThatLookOrdinaryAreTold(t *testing.T) {
	const venv = "mkdir -p tool/lib; echo x | tee tool/pyvenv.cfg >tool/lib/x.py; echo work >tool/main.py"
	for name, c := range map[string]struct{ setup, earlier, call, hidden, want string }{
		"beside pyvenv.cfg":      {setup: venv, call: "rm -r tool", want: "tool/main.py"},
		"beside it, unnamed":     {setup: venv, hidden: "rm -r tool", want: "tool/main.py"},
		"folders with no copy":   {setup: "echo dist >>.git/info/exclude; mkdir dist; echo x | tee a.txt >dist/x", call: "git clean -fdxq", want: "is not saved: dist"},
		"a large file":           {setup: smallLimit, call: "echo short >film.mov", want: "There is no copy"},
		"by another large file":  {setup: smallLimit, call: "head -c 2000000 /dev/zero >film.mov", want: "There is no copy"},
		"an ignored script":      {setup: `echo run >>.git/info/exclude; printf '#!/bin/sh\n' >run; chmod +x run`, hidden: "rm run", want: "run"},
		"staged work":            {setup: "echo one >>src/pay.py; git add -A; echo two >>src/pay.py", hidden: "git reset -q", want: "src/pay.py"},
		"work that was popped":   {setup: "echo mine >>src/pay.py", earlier: "git stash -q", call: "git stash pop -q", hidden: "git checkout -q .", want: "src/pay.py"},
		"moved in, then deleted": {setup: "mkdir notes; echo mine >notes/plan.md", call: "mkdir bin; mv notes bin; rm -r bin", want: "[delete-work]"},
		"left behind in a move":  {setup: "echo mine >.notes; echo b >b.md", call: "mkdir ../k; mv .notes b.md ../k; mv ../k/* .; rm -r ../k", want: "1 file (.notes)"},
		"a stash with both work": {setup: "echo mine >>src/pay.py", earlier: "echo own >>src/pay.py", call: "git stash -q; git stash drop -q", want: "src/pay.py"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, c.setup)
			w.hidden("true")
			w.bash(c.earlier + "\ntrue")
			named, hidden := w.bash(c.call+"\ntrue"), w.hidden(c.hidden)
			w.says(named.prompt+named.person+hidden.person, c.want)
		})
	}
}

func TestCommitsThatABranchWasResetFromComeBackUnderAnotherName(t *testing.T) {
	for _, command := range []string{"git checkout -qB work", "git switch -qC work", "git branch -f work main", "git branch -M other work"} {
		t.Run(command, func(t *testing.T) {
			w := newWorkspace(t, "git branch other; git checkout -qb work; echo w >w.py; git add -A; git commit -qm Work; git checkout -q main")
			said := w.bash(command)
			w.says(said.person, "branch work")
			w.person("git reflog expire --expire=now --all; git gc -q --prune=now")
			w.ctl("undo", said.id())
			w.says(w.person("git log --format=%s --branches='work-*'"), "Work")
			w.person(`test "$(git rev-parse work)" = "$(git rev-parse main)"`)
		})
	}
}
