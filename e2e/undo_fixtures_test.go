package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A release that changes the format adds a folder. The older ones stay as they are.
var writeCheckpointFixture = flag.String("write-checkpoint-fixture", "", "write this version's checkpoints to testdata/checkpoints/`name`")

const (
	fixtureSetup = `mkdir notes; echo plan >notes/plan.md; chmod 750 notes/plan.md; ln -s plan.md notes/link; echo x >'notes/100% é'; echo mine >>src/pay.py
		git stash -q; echo staged >src/pay.py; git add src/pay.py; echo unstaged >src/pay.py`
	fixtureNamed  = "rm -r notes"
	fixtureHidden = "git reset -q --hard; git stash drop -q; rm src/auth.py"
)

// copyStore copies the journal and the objects, with another project's path in the entries.
func copyStore(w *workspace, from, to, oldProject, newProject string) {
	for _, folder := range []string{"/objects", "/journal"} {
		must(w.t, os.CopyFS(to+folder, os.DirFS(from+folder)))
	}
	must(w.t, filepath.WalkDir(to+"/journal", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			w.put(path, strings.ReplaceAll(w.text(path), oldProject, newProject))
		}
		return err
	}))
}

func TestCheckpointsOfEveryReleaseAreUndone(t *testing.T) {
	root, err := filepath.Abs("testdata/checkpoints")
	must(t, err)
	if *writeCheckpointFixture != "" {
		w := newWorkspace(t, fixtureSetup)
		w.bash(fixtureNamed)
		w.hidden(fixtureHidden)
		copyStore(w, w.State+"/checkpoints", root+"/"+*writeCheckpointFixture, w.Project, fixtureProject)
	}
	dirs, _ := filepath.Glob(root + "/*")
	if len(dirs) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			w := idleWorkspace(t, newHome(t))
			w.person(firstCommit + "\n" + fixtureSetup)
			const gitState = "git show :src/pay.py stash:src/pay.py"
			files, inGit := w.picture(), w.person(gitState)
			w.person(fixtureNamed + "; " + fixtureHidden + "; git gc -q --prune=now")
			copyStore(w, dir, w.State+"/checkpoints", fixtureProject, w.Project)
			w.ctl("undo", "--session", w.session)
			w.looksLike(files)
			if now := w.person(gitState); now != inGit {
				t.Errorf("git has %q, want %q", now, inGit)
			}
		})
	}
}

// releasedSnapshot installs the snapshot of the first release, with the project in the place of its folder.
func releasedSnapshot(t *testing.T) (w *workspace, path string) {
	w = idleWorkspace(t, newHome(t))
	original, err := os.ReadFile("testdata/snapshots/format1.tar")
	must(t, err)
	var moved bytes.Buffer
	in, out := tar.NewReader(bytes.NewReader(original)), tar.NewWriter(&moved)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		content, err := io.ReadAll(in)
		must(t, err)
		content = bytes.ReplaceAll(content, []byte("/tmp/shop"), []byte(w.Project))
		header.Name, header.Size, header.Format = strings.Replace(header.Name, "tmp/shop", w.Project[1:], 1), int64(len(content)), tar.FormatPAX
		if header.Name != "tmp" {
			must(t, out.WriteHeader(header))
			_, err = out.Write(content)
			must(t, err)
		}
	}
	must(t, out.Close())
	path = w.State + "/snapshots/format1.tar"
	w.put(path, moved.String())
	return w, path
}

func TestAReleasedSnapshotIsListedAndUndone(t *testing.T) {
	w, _ := releasedSnapshot(t)
	if rows := w.losses(); len(rows) != 1 || rows[0].Command != "git reset --hard" || len(rows[0].Paths) != 2 {
		t.Fatalf("%+v", rows)
	}
	w.put("run.sh", "newer\n")
	w.ctlFails("undo", "format1")
	w.looksLike(picture{"run.sh": "600 newer\n", "link": "-> run.sh"})
	w.ctl("undo", "form", "--force")
	w.looksLike(picture{"run.sh": "755 echo hello\n", "link": "-> run.sh"})
	w.ctl("undo", w.losses()[0].ID)
	w.holds("run.sh", "newer\n")
}

func TestAReleasedSnapshotForgetsAFile(t *testing.T) {
	w, path := releasedSnapshot(t)
	w.says(w.ctl("undo", "--forget", "run.sh"), "Purged 1 version")
	if _, err := os.Stat(path); err == nil {
		t.Error("the tar file is still there")
	}
	w.says(w.ctlFails("undo", "format1"), "run.sh", "purged")
	w.looksLike(picture{"link": "-> run.sh"})
}

func TestADamagedSnapshotGivesBackWhatItHolds(t *testing.T) {
	w, path := releasedSnapshot(t)
	must(t, os.Truncate(path, int64(strings.Index(w.text(path), "echo hello"))+3))
	w.says(w.ctlFails("undo", "format1"), "run.sh", "is damaged")
	w.looksLike(picture{"link": "-> run.sh"})
}
