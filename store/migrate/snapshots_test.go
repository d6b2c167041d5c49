package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
)

// releasedTar is a file that the first release wrote. Every later release must open it.
func releasedTar(t *testing.T) []byte {
	content, err := os.ReadFile("../../e2e/testdata/snapshots/format1.tar")
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func putTar(t *testing.T, state string, content []byte) string {
	path := state + "/snapshots/format1.tar"
	if err := errors.Join(os.MkdirAll(state+"/snapshots", 0o700), os.WriteFile(path, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// importedFiles describes the files and links of all checkpoints, with their content.
func importedFiles(t *testing.T, state string) []string {
	store := checkpoint.In(state)
	reader := store.Reader(t.Context())
	defer reader.Close()
	entries, err := store.List(checkpoint.Query{})
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, entry := range entries {
		for _, change := range entry.Changes {
			if v := change.Before; v.Kind != checkpoint.Folder {
				text, _ := reader.Text(v, 100)
				all = append(all, fmt.Sprintf("%s (%s) %s %o %s%s%s", entry.ID, entry.Command, change.Path, v.Mode, text, v.Target, string(v.Gap)))
			}
		}
	}
	return all
}

var wholeTar = []string{
	"format1 (git reset --hard) /tmp/shop/link 0 run.sh",
	"format1 (git reset --hard) /tmp/shop/run.sh 755 echo hello\n",
}

func assertImported(t *testing.T, state string) {
	t.Helper()
	if got := importedFiles(t, state); !slices.Equal(got, wholeTar) {
		t.Errorf("the store has %q", got)
	}
	if _, err := os.Stat(state + "/snapshots"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the old folder is still there: %v", err)
	}
}

func TestSnapshotsAreImportedOnceByConcurrentRuns(t *testing.T) {
	state := t.TempDir()
	putTar(t, state, releasedTar(t))
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			if err := Snapshots(t.Context(), state); err != nil {
				t.Error(err)
			}
			assertImported(t, state)
		})
	}
	runs.Wait()
}

func TestAnImportThatDiedBeforeItDeletedTheTarIsRepeated(t *testing.T) {
	state := t.TempDir()
	for range 2 {
		putTar(t, state, releasedTar(t))
		if err := Snapshots(t.Context(), state); err != nil {
			t.Fatal(err)
		}
		assertImported(t, state)
	}
}

func TestAnImportThatCannotWriteKeepsTheTar(t *testing.T) {
	for _, blocked := range []string{"tmp", "objects", "journal"} {
		state := t.TempDir()
		path, obstacle := putTar(t, state, releasedTar(t)), state+"/checkpoints/"+blocked
		if err := errors.Join(os.Mkdir(state+"/checkpoints", 0o700), os.WriteFile(obstacle, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := Snapshots(t.Context(), state); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("with %s blocked: %v", blocked, err)
		}
		if err := errors.Join(os.Remove(obstacle), Snapshots(t.Context(), state)); err != nil {
			t.Fatal(err)
		}
		assertImported(t, state)
	}
}

func TestATruncatedTarGivesWhatItHoldsAndNamesTheRest(t *testing.T) {
	whole := releasedTar(t)
	manifestEnd := bytes.Index(whole, []byte("}}")) + 2
	contentEnd := bytes.Index(whole, []byte("echo hello\n")) + len("echo hello\n")
	for length := 0; length < len(whole); length += 128 {
		state := t.TempDir()
		path := putTar(t, state, whole[:length])
		err := Snapshots(t.Context(), state)
		kept, _ := os.ReadFile(path + damagedSuffix)
		got := importedFiles(t, state)
		switch {
		case err != nil && (!errors.Is(err, errDamaged) || !bytes.Equal(kept, whole[:length])):
			t.Errorf("at %d bytes: %v, and %d bytes are kept", length, err, len(kept))
		case length < manifestEnd:
			if err == nil || len(got) > 0 {
				t.Errorf("at %d bytes, with no manifest: %q, %v", length, got, err)
			}
		case length >= contentEnd:
			if !slices.Equal(got, wholeTar) {
				t.Errorf("at %d bytes, with all content: %q", length, got)
			}
		case len(got) != 2 || !strings.HasSuffix(got[1], "run.sh 0 damaged"):
			t.Errorf("at %d bytes: %q", length, got)
		}
	}
}

func TestADamagedTarIsReportedUntilItExpires(t *testing.T) {
	state := t.TempDir()
	path := putTar(t, state, []byte("not a tar")) + damagedSuffix
	for range 2 {
		if err := Snapshots(t.Context(), state); !errors.Is(err, errDamaged) {
			t.Errorf("got %v", err)
		}
	}
	old := time.Now().AddDate(0, 0, -15)
	if err := errors.Join(os.Chtimes(path, old, old), Snapshots(t.Context(), state)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("it is still there")
	}
}

func TestANewerTarIsLeftAlone(t *testing.T) {
	state := t.TempDir()
	path := putTar(t, state, bytes.Replace(releasedTar(t), []byte(`"format":1`), []byte(`"format":2`), 1))
	if err := Snapshots(t.Context(), state); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(path); err != nil {
		t.Error(err)
	}
}
