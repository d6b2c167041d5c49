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
		{mixed, "git clean -fdx -e new", ".env dir/new"},
		{mixed, "git clean -fX", ".env"},
		{mixed, "git stash && git reset --hard", ""},
		{"rm src/a", "git checkout .", ""},
		{"git switch -qc next; echo 1 >c; git add c; git commit -qm C; git switch -q main; echo mine >c", "git reset --hard next", "c"},
		{"git worktree add -q side; echo A=1 >side/.env", "git worktree remove side", "side/.env"},
		{"git worktree add -q side; echo A=1 | tee .env >side/.env", "git worktree remove side", ""},
	})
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
		"git clean -qfdx", "git clean -qfdX", "git clean -qfd src", "rm -rf src", "rm -rf ./*", "rm -rf 'new dir' data",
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
