package undo_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/git"
)

// tree declares the files below a folder. A value is a file's content, or "-> target" for a symlink.
// A mode other than 644 follows the content, as in "text (755)". A name that ends in a slash is an empty folder.
type tree map[string]string

// world is a project and a store. It records each call as a perfect tracker would.
type world struct {
	t           *testing.T
	home, root  string
	state       string
	store       *checkpoint.Store
	clockOffset time.Duration
	session     string
	turn        time.Time
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T, files tree) *world {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	w := &world{t: t, home: home, root: home + "/app", state: home + "/state", session: "first"}
	w.store = checkpoint.In(w.state)
	must(t, os.Mkdir(w.root, 0o755))
	must(t, os.WriteFile(home+"/.gitconfig", []byte("[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"), 0o600))
	w.put(files)
	return w
}

// newRepository commits the files.
func newRepository(t *testing.T, files tree) *world {
	t.Helper()
	w := newWorld(t, files)
	w.sh("git init -q; git add -A; git commit -qm Start")
	return w
}

func (w *world) now() time.Time { return time.Now().Add(w.clockOffset) }

func (w *world) path(name string) string { return filepath.Join(w.root, name) }

func (w *world) put(files tree) {
	w.t.Helper()
	for name, content := range files {
		path := w.path(name)
		must(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
		if strings.HasSuffix(name, "/") {
			must(w.t, os.MkdirAll(path, 0o755))
			continue
		}
		must(w.t, os.RemoveAll(path))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(w.t, os.Symlink(target, path))
			continue
		}
		mode := fs.FileMode(0o644)
		if text, digits, hasMode := strings.Cut(content, " ("); hasMode {
			content = text
			_, err := fmt.Sscanf(digits, "%o)", &mode)
			must(w.t, err)
		}
		must(w.t, os.WriteFile(path, []byte(content), mode))
		must(w.t, os.Chmod(path, mode))
	}
}

// sh runs commands that no call covers, so they are the person's.
func (w *world) sh(script string) string {
	w.t.Helper()
	command := exec.CommandContext(w.t.Context(), "bash", "-ec", "umask 022; "+script)
	command.Dir = w.root
	out, err := command.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) walk(visit func(path string, version checkpoint.Version)) {
	w.t.Helper()
	must(w.t, filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == w.root {
			return err
		} else if entry.Name() == ".git" {
			return fs.SkipDir
		}
		version, _, err := checkpoint.Glance(path)
		visit(path, version)
		return err
	}))
}

// files reads the project, without .git.
func (w *world) files() tree {
	w.t.Helper()
	found := tree{}
	w.walk(func(path string, version checkpoint.Version) {
		name := path[len(w.root)+1:]
		delete(found, filepath.Dir(name)+"/")
		switch version.Kind {
		case checkpoint.Folder:
			found[name+"/"] = ""
		case checkpoint.Link:
			found[name] = "-> " + string(version.Target)
		default:
			content, err := os.ReadFile(path)
			must(w.t, err)
			found[name] = string(content)
			if version.Mode != 0o644 {
				found[name] += fmt.Sprintf(" (%o)", version.Mode)
			}
		}
	})
	return found
}

func (w *world) expect(want tree) {
	w.t.Helper()
	if got := w.files(); !maps.Equal(got, want) {
		w.t.Fatalf("the project holds\n%q\nwant\n%q", got, want)
	}
}

// copyAll saves each file, and returns the versions by path.
func (w *world) copyAll() map[string]checkpoint.Version {
	w.t.Helper()
	versions := map[string]checkpoint.Version{}
	w.walk(func(path string, version checkpoint.Version) {
		saved, err := w.store.Save(w.t.Context(), path, version, checkpoint.Committed{})
		must(w.t, err)
		versions[path] = saved
	})
	return versions
}

// committed returns HEAD, and the ids of its files by path.
func (w *world) committed() (head string, ids map[string]string) {
	if _, err := os.Stat(w.root + "/.git"); err != nil {
		return "", nil
	}
	ids = map[string]string{}
	entries, _ := git.At(w.root).Tree(w.t.Context(), "HEAD")
	for _, entry := range entries {
		ids[w.path(entry.Name)] = entry.ID
	}
	return git.At(w.root).Head(w.t.Context()), ids
}

// option adjusts an entry before it is written.
type option func(*checkpoint.Entry)

func eachChange(adjust func(*checkpoint.Change)) option {
	return func(entry *checkpoint.Entry) {
		for i := range entry.Changes {
			adjust(&entry.Changes[i])
		}
	}
}

var (
	// unnamed is for a program whose changes only a scan found.
	unnamed = eachChange(func(change *checkpoint.Change) { change.Named = false })
	// unfinished is for a call whose end was never reported.
	unfinished = eachChange(func(change *checkpoint.Change) { change.After = nil })
)

// call runs a script as a call of the session, and returns its entry's id.
func (w *world) call(script string, options ...option) string {
	w.t.Helper()
	return w.record(script, func() { w.sh(script) }, options...)
}

func (w *world) record(command string, run func(), options ...option) string {
	w.t.Helper()
	entry := &checkpoint.Entry{
		ID: checkpoint.NewID(), Time: w.now(), Cause: checkpoint.ByCall, Session: w.session, Turn: w.turn, Command: command,
		Project: checkpoint.Name(w.root), Root: checkpoint.Name(w.root),
	}
	before := w.copyAll()
	oldHead, committed := w.committed()
	run()
	after := w.copyAll()
	all := maps.Clone(before)
	maps.Copy(all, after)
	// All files of a changed database are listed.
	listed := map[string]bool{}
	for path := range all {
		listed[unitOf(path)] = listed[unitOf(path)] || !before[path].Same(after[path])
	}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if listed[unitOf(path)] {
			entry.Changes = append(entry.Changes, w.change(path, before[path], after[path], committed[path]))
		}
	}
	entry.Ended = w.now()
	if head, _ := w.committed(); head != oldHead {
		entry.Heads = []checkpoint.Head{{Tree: entry.Root, Commit: head, Before: oldHead}}
	} else if head != "" {
		entry.Heads = []checkpoint.Head{{Tree: entry.Root, Commit: head}}
	}
	for _, adjust := range options {
		adjust(entry)
	}
	must(w.t, w.store.Write(entry))
	return entry.ID
}

func (w *world) change(path string, before, after checkpoint.Version, committedID string) checkpoint.Change {
	change := checkpoint.Change{Path: checkpoint.Name(path), Before: before, After: &after, Named: true, Seen: w.now().UnixNano()}
	change.Work = before.Kind == checkpoint.File && before.ID != committedID
	if before.Kind == checkpoint.File && after.Kind == checkpoint.Absent {
		change.Harm = checkpoint.Deleted
	} else if before.Size > 0 && after.Size == 0 {
		change.Harm = checkpoint.Emptied
	}
	if strings.Contains(path, ".sqlite") {
		change.Unit, change.Database = checkpoint.Name(unitOf(path)), true
	}
	return change
}

// unitOf is the database that a path belongs to, or else the path.
func unitOf(path string) string { return strings.SplitAfter(path, ".sqlite")[0] }

func (w *world) undoer() *undo.Undoer {
	undoer := undo.In(w.state)
	undoer.Now = w.now
	w.t.Cleanup(undoer.Close)
	return undoer
}

// result is what one undo did.
type result struct {
	*undo.Plan
	w *world
	// wayBack is the id that takes it back.
	wayBack string
}

// plan takes an id or "--session", then flags and paths as the command does.
func (w *world) plan(undoer *undo.Undoer, what string, args ...string) *undo.Plan {
	w.t.Helper()
	must(w.t, undoer.Recover(w.t.Context()))
	selection, err := undoer.SelectID(what)
	if what == "--session" {
		selection, err = undoer.SelectSession(w.session, slices.Contains(args, "--turn"), undo.Scope{})
	}
	must(w.t, err)
	selection.Clean, selection.Force = slices.Contains(args, "--clean"), slices.Contains(args, "--force")
	for _, arg := range args {
		if !strings.HasPrefix(arg, "--") {
			selection.Paths = append(selection.Paths, w.path(arg))
		}
	}
	plan, err := undoer.Plan(w.t.Context(), selection)
	must(w.t, err)
	return plan
}

func (w *world) apply(undoer *undo.Undoer, plan *undo.Plan) result {
	w.t.Helper()
	entry, err := undoer.Apply(w.t.Context(), plan, "undo")
	must(w.t, err)
	done := result{Plan: plan, w: w}
	if entry != nil {
		done.wayBack = entry.ID
	}
	return done
}

func (w *world) undo(what string, args ...string) result {
	w.t.Helper()
	undoer := w.undoer()
	defer undoer.Close()
	return w.apply(undoer, w.plan(undoer, what, args...))
}

// isWhole fails the test if the undo reports anything as not back.
func (r result) isWhole() result {
	r.w.t.Helper()
	if err := r.Shortfall(); err != nil {
		for _, step := range r.Steps {
			r.w.t.Log(step.Action, step.Path, step.Reason)
		}
		r.w.t.Fatal(err)
	}
	return r
}

// step fails the test if the undo does not name the path.
func (r result) step(name string) *undo.Step {
	r.w.t.Helper()
	at := slices.IndexFunc(r.Steps, func(step *undo.Step) bool { return step.Path == r.w.path(name) })
	if at < 0 {
		r.w.t.Fatalf("the undo does not name %s", name)
	}
	return r.Steps[at]
}

// leftAlone fails the test unless the undo falls short, and names the path with an action and a reason.
func (r result) leftAlone(name string, action undo.Action, reason string) {
	r.w.t.Helper()
	if step := r.step(name); step.Action != action || !strings.Contains(step.Reason, reason) {
		r.w.t.Errorf("%s is %s (%s), want %s (%s)", name, step.Action, step.Reason, action, reason)
	}
	if r.Shortfall() == nil {
		r.w.t.Errorf("%s is not back, yet the undo reports no shortfall", name)
	}
}
