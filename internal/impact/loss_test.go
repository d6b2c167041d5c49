package impact_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"guardrails/internal/effects"
	"guardrails/internal/impact"
)

func TestWorkThatADeleteDestroys(t *testing.T) {
	checkWork(t, []workCase{
		{"", "rm -rf src", ""},
		{"echo mine >>src/a; echo new >src/c", "rm -rf src", "src/a src/c"},
		{"echo mine >>src/a; git add -A", "rm src/*", "src/a"},
		{"git update-index --assume-unchanged src/a; echo mine >>src/a", "rm -r src", "src/a"},
		{"mkdir data; echo 1 >data/rows.csv; echo A=1 >.env", "rm -rf data .env", ".env data/rows.csv"},
		{"mkdir dist node_modules; echo x | tee dist/x.js >node_modules/x.js", "rm -rf dist node_modules", ""},
		{"mkdir src/build; echo x >src/build/new.go", "rm -rf src/build", "src/build/new.go"},
		{"echo 1 >src/x.txt; echo 2 >src/y.md", "find src -name '*.txt' -delete", "src/x.txt"},
		{"mkdir notes; echo 1 >notes/a; ln -s notes link", "rm -rf link", ""},
		{"mkdir ~/notes ~/.cache; echo 1 | tee ~/notes/a >~/.cache/a", "rm -rf ~/notes ~/.cache", "~/notes/a"},
		{"git clone -q . lib; echo mine >>lib/src/a", "rm -rf lib", "lib/src/a"},
	})
}

func TestWorkThatGitDiscards(t *testing.T) {
	const mixed = "echo staged >>src/a; git add -A; echo unstaged >>src/b; echo 1 >new; mkdir dir; echo 1 >dir/new; echo A=1 >.env"
	checkWork(t, []workCase{
		{mixed, "git reset --hard", "src/a src/b"},
		{mixed, "git restore .", "src/b"},
		{mixed, "git checkout HEAD -- src/a", "src/a"},
		{mixed, "git clean -f", "new"},
		{mixed, "git clean -fd", "dir/new new"},
		{mixed, "git clean -fdx -e /new", ".env dir/new"},
		{mixed, "git clean -fX", ".env"},
		{mixed, "git stash && git reset --hard", ""},
		{"rm src/a", "git checkout .", ""},
		{"git switch -qc next; echo 1 >c; git add c; git commit -qm C; git switch -q main; echo mine >c", "git reset --hard next", "c"},
		{"git worktree add -q side; echo A=1 >side/.env", "git worktree remove side", "side/.env"},
		{"git worktree add -q side; echo A=1 | tee .env >side/.env", "git worktree remove side", ""},
		{"git worktree add -q side; head -c 17000000 /dev/zero | tee data >side/data; echo 1 >>side/data", "git worktree remove side", "side/data"},
	})
}

func TestWorkThatAnIgnoreRuleLetsGitCleanDelete(t *testing.T) {
	const files = "mkdir data; echo 1 | tee .env data/rows notes.md src/notes.md src/new.py"
	checkWork(t, []workCase{
		{files, "git clean -fdX -e .env", ".env data/rows"},
		{files, "git clean -fdX -e '*.md'", ".env data/rows notes.md src/notes.md"},
		{files, "git clean -fdX --exclude='!.env' -e '!data/'", ""},
		{files, "git clean -fd -e '*.md' -e '!.env'", ".env src/new.py"},
		{files, "git clean -fdx -e .env -e /data -e '*.md' -e 'src/*.py'", ""},
		{files, `git clean -fd -e "$KEEP"`, "notes.md src/new.py src/notes.md"},
		{files, "git clean -i", ""},
		{files, "echo 1 | git clean -i src", "src/new.py src/notes.md"},
	})
}

func TestWorkThatGitsRarerCommandsDiscard(t *testing.T) {
	const edits = "echo staged >>src/a; git add -A; echo unstaged >>src/b"
	checkWork(t, []workCase{
		{edits, "git checkout --theirs .", "src/b"},
		{edits, "git checkout -2 src/b", "src/b"},
		{edits, "git restore --ours src", "src/b"},
		{edits, "git checkout -m -- .", "src/b"},
		{edits, "git checkout --conflict diff3 src", "src/b"},
		{edits, "git checkout -m other-branch", ""},
		{edits, "git checkout --pathspec-from-file list", "src/b"},
		{edits, "git checkout -p", ""},
		{edits, "yes | git checkout -p", "src/b"},
		{edits, "git reset --merge", "src/a"},
		{edits, "git reset --keep HEAD", ""},
		{edits, "git merge --abort; git rebase --abort", ""},
		{edits, "git diff | git apply -R", "src/b"},
		{edits, "git diff HEAD -- src/a | git apply --reverse", "src/a"},
		{edits, "git show HEAD | git apply -R", ""},
		{edits, "git diff main~ main | git apply -R", ""},
	})
}

func TestInAConflictOnlyWhatWasEditedIsWork(t *testing.T) {
	const branches = `echo c >src/c; git add -A; git commit -qm C; git switch -qc feature; echo 2 | tee src/a src/b; git commit -qam Feature
		git switch -q main; echo 3 >src/a; git commit -qam Main; `
	const merge, rebase, resolve = branches + "git merge feature || true", branches + "git rebase feature || true", "; echo mine >src/a"
	const stash = "echo stashed >src/a; git stash -q; echo 3 >src/a; "
	checkWork(t, []workCase{
		{merge, "git checkout --theirs src/a", ""},
		{merge, "git merge --abort", ""},
		{merge, "git reset --hard", ""},
		{merge + "; git checkout --theirs src/a; git add src/a", "git merge --abort", ""},
		{merge + "; echo mine >src/c", "git merge --abort", ""},
		{merge + resolve, "git checkout --theirs src/a", "src/a"},
		{merge + resolve, "git reset --merge", "src/a"},
		{merge + resolve + "; git add src/a", "git merge --abort", "src/a"},
		{merge + resolve + "; git add src/a", "git checkout -m src/a", "src/a"},
		{rebase, "git rebase --abort", ""},
		{rebase + resolve + "; echo mine >src/c", "git rebase --skip", "src/a src/c"},
		{branches + "git cherry-pick feature || true" + resolve, "git cherry-pick --abort", "src/a"},
		{stash + "git commit -qam Main; git stash pop || true", "git checkout --theirs src/a", ""},
		{stash + "git add -A; git stash pop || true", "git reset --hard", "src/a"},
	})
}

type picture impact.TrackedStatus

func (p picture) Tracked(context.Context, string) (impact.TrackedStatus, bool) {
	return impact.TrackedStatus(p), true
}

func TestACurrentPictureSavesRunningGit(t *testing.T) {
	w := newWorkspace(t, "echo mine | tee src/a src/b top")
	w.disk.gitFails = true
	edited, removedFromIndex := impact.Changed{Unstaged: true, HeadID: "1", IndexID: "1"}, impact.Changed{HeadID: "1"}
	w.picture = picture{Changed: map[string]impact.Changed{w.Root + "/src/a": edited, w.Root + "/top": edited, w.Root + "/src/b": removedFromIndex}}
	for command, want := range map[string]string{"git reset --hard": "src/a src/b top", "cd src; git checkout .": "src/a"} {
		if loss := w.loss(t.Context(), command); w.names(loss.Work()) != want || loss.Unsure {
			t.Errorf("%s: %+v", command, loss)
		}
	}
	if !w.loss(t.Context(), "git checkout -- '*.go'").Unsure {
		t.Error("the picture answered for a glob")
	}
}

func TestARepositoryWithUnpushedCommitsIsNamed(t *testing.T) {
	w := newWorkspace(t, "git clone -q . pushed; git clone -q . ahead; git -C ahead commit -q --allow-empty -m More")
	if loss := w.loss(t.Context(), "rm -rf pushed ahead"); w.short(loss.Unpushed) != "ahead" {
		t.Errorf("unpushed: %q", loss.Unpushed)
	}
}

func TestAFailedLookIsUnsure(t *testing.T) {
	w := newWorkspace(t, "")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, command := range []string{"rm -rf src", "git reset --hard"} {
		w.disk = disk{}
		if !w.loss(ended, command).Unsure {
			t.Errorf("%s is sure after its deadline", command)
		}
		w.disk = disk{gitFails: true}
		if !w.loss(t.Context(), command).Unsure {
			t.Errorf("%s is sure without git", command)
		}
	}
	w.disk = disk{unreadable: w.Root + "/src"}
	if !w.loss(t.Context(), "rm -rf src").Unsure {
		t.Error("the delete of an unreadable folder is sure")
	}
}

func TestAStashIsTheOnlyCopyUntilItIsApplied(t *testing.T) {
	w := newWorkspace(t, "echo mine >>src/a; echo new >new; git stash -qu")
	onlyInStash := func() string {
		assessor, all := w.assess("git stash drop")
		drop := &all[slices.IndexFunc(all, func(e effects.Effect) bool { return effects.Is[effects.DropStash](&e) })]
		stashes, err := assessor.DroppedStashes(t.Context(), drop, effects.DropStash{})
		if err != nil || len(stashes) != 1 {
			t.Fatal(stashes, err)
		}
		files, err := assessor.OnlyInStash(t.Context(), drop, stashes[0])
		if err != nil {
			t.Fatal(err)
		}
		return w.names(files)
	}
	if got := onlyInStash(); got != "new src/a" {
		t.Errorf("only the stash has %q", got)
	}
	w.sh("git stash apply -q; echo later >>src/a")
	if got := onlyInStash(); got != "" {
		t.Errorf("after it was applied, only the stash has %q", got)
	}
}

// Each command really runs, on files that the test made, so git and rm are the oracle.
func TestEachFileThatLosesWorkWasPredicted(t *testing.T) {
	names := []string{"src/a", "src/b", "src/c", "top", "new dir/[x]", "new dir/in/y", "data/rows", ".env"}
	commands := []string{
		"git reset -q --hard", "git checkout -q -- .", "git checkout -q HEAD -- src", "git restore -SW src", "git clean -qf", "git clean -qfd",
		"git clean -qfdX -e top -e 'new dir/in'", "git clean -qfd -e '!.env' -e c", "git checkout -q --theirs .", "git clean -qfdx",
		"git clean -qfdX", "git clean -qfd src", "rm -rf src", "rm -rf ./*", "rm -rf 'new dir' data",
	}
	for seed := range uint64(2 * len(commands)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, command := rand.New(rand.NewPCG(seed, 0)), commands[int(seed)%len(commands)]
			var setup []string
			for range 8 {
				name := names[random.IntN(len(names))]
				setup = append(setup, fmt.Sprintf("mkdir -p '%s'; echo work%d >'%s'", path.Dir(name), random.Int(), name))
				if random.IntN(4) == 0 {
					setup = append(setup, "git add -A")
				}
			}
			w := newWorkspace(t, strings.Join(setup, "\n"))
			before := w.read(names)
			loss := w.loss(t.Context(), command)
			w.sh(command)
			predicted := map[string]bool{}
			for _, file := range loss.Work() {
				predicted[w.short(file.Path)] = true
			}
			for name, now := range w.read(names) {
				if strings.HasPrefix(before[name], "work") && now != before[name] && !predicted[name] {
					t.Errorf("%s destroyed %s, which was not predicted, after:\n%s", command, name, strings.Join(setup, "\n"))
				}
			}
		})
	}
}

func (w *workspace) read(names []string) map[string]string {
	contents := map[string]string{}
	for _, name := range names {
		content, _ := os.ReadFile(w.Root + "/" + name)
		contents[name] = string(content)
	}
	return contents
}
