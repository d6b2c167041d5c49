package impact_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/resolve"
)

// startingRepository has two committed files, and ignores .env, data and dist.
const startingRepository = `git init -q -b main; mkdir src; echo a >src/a; echo b >src/b
	printf '.env\ndata\ndist\nnode_modules\n' >.gitignore; git add -A; git commit -qm Start`

// disk is this machine, with faults that a test sets.
type disk struct {
	project.Machine
	gitFails   bool
	unreadable string
}

func (d disk) Git(ctx context.Context, dir string, args ...string) (string, error) {
	if d.gitFails {
		return "", errors.New("git is broken")
	}
	return d.Machine.Git(ctx, dir, args...)
}

func (d disk) ReadDir(path string) ([]fs.DirEntry, error) {
	if path == d.unreadable {
		return nil, fs.ErrPermission
	}
	return d.Machine.ReadDir(path)
}

// existingFiles tells the resolver only which paths exist.
type existingFiles struct{ resolve.NoFiles }

func (existingFiles) Exists(path string) bool { return pathutil.Exists(pathutil.OS{}, path) }

type workspace struct {
	t *testing.T
	impact.Place
	disk    disk
	picture impact.Picture
}

// newWorkspace runs a script in a new repository.
func newWorkspace(t *testing.T, setup string) *workspace {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Mkdir(home+"/app", 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	w := &workspace{t: t, Place: impact.Place{Home: home, Root: home + "/app"}}
	w.sh("printf '[user]\nname = Dev\nemail = dev@example.com\n' >~/.gitconfig\n" + startingRepository + "\n" + setup)
	return w
}

func (w *workspace) sh(script string) {
	w.t.Helper()
	command := exec.CommandContext(w.t.Context(), "bash", "-ec", script)
	command.Dir = w.Root
	if out, err := command.CombinedOutput(); err != nil {
		w.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

// assess resolves a command. It does not run it.
func (w *workspace) assess(command string) (*impact.Assessor, []effects.Effect) {
	all := resolve.Command(command, resolve.Place{Home: w.Home, Dir: w.Root, Root: w.Root, Files: existingFiles{}})
	assessor := impact.New(w.disk, w.Place, w.Root, all)
	assessor.Picture = w.picture
	return assessor, all
}

// loss sums what a command's deletes and discards would destroy.
func (w *workspace) loss(ctx context.Context, command string) impact.Loss {
	var sum impact.Loss
	assessor, all := w.assess(command)
	for i := range all {
		if effects.Is[effects.Delete](&all[i]) || effects.Is[effects.Discard](&all[i]) {
			loss := assessor.Of(ctx, &all[i])
			sum.Files = append(sum.Files, loss.Files...)
			sum.Unsure = sum.Unsure || loss.Unsure
			sum.Unpushed += loss.Unpushed
		}
	}
	return sum
}

func (w *workspace) short(path string) string { return pathutil.Relative(path, w.Root, w.Home) }

// names lists files in order, with spaces between them.
func (w *workspace) names(files []impact.File) string {
	var names []string
	for _, file := range files {
		names = append(names, w.short(file.Path))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

// workCase is a command, and the work that it would destroy after some setup.
type workCase struct{ setup, command, work string }

func checkWork(t *testing.T, cases []workCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.command, func(t *testing.T) {
			w := newWorkspace(t, c.setup)
			loss := w.loss(t.Context(), c.command)
			if got := w.names(loss.Work()); got != c.work || loss.Unsure {
				t.Errorf("after %s, the work at risk is %q (unsure: %v), want %q", c.setup, got, loss.Unsure, c.work)
			}
		})
	}
}
