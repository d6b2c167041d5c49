package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

func TestAnyContentComesBackUnderGitsID(t *testing.T) {
	f := newFixture(t)
	for _, size := range []int{0, 1, 4096, smallFile - 1, smallFile, smallFile + 1, 3*megabyte + 17} {
		for _, content := range [][]byte{f.noise(size), make([]byte, size)} {
			version := f.save("file", content)
			if f.assertReads(version, content); version.ID != git.BlobID("", content) {
				t.Errorf("%d bytes have the id %s", size, version.ID)
			}
		}
	}
}

func TestTheSameContentIsStoredOnce(t *testing.T) {
	f := newFixture(t)
	f.save("a", []byte("same"))
	f.save("b", []byte("same"))
	if stored := f.storedFiles(objectsDir); len(stored) != 1 {
		t.Errorf("stored: %q", stored)
	}
}

func TestCommittedContentIsLeftToGit(t *testing.T) {
	f := newFixture(t)
	path := f.project + "/file"
	f.must(os.WriteFile(path, []byte("committed"), 0o600))
	version, _, _ := Glance(path)
	version, err := f.Save(t.Context(), path, version, Committed{git.BlobID("", []byte("committed")), "/shop/.git"})
	if f.must(err); version.Repository != "/shop/.git" || len(f.storedFiles(objectsDir)) > 0 {
		t.Errorf("%+v, with %q", version, f.storedFiles(objectsDir))
	}
}

func TestAFileThatCannotBeCopiedHasAGap(t *testing.T) {
	f := newFixture(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	f.must(errors.Join(os.WriteFile(f.project+"/file", []byte("text"), 0o600), syscall.Mkfifo(f.project+"/pipe", 0o600)))
	for name, want := range map[string]Gap{"file": NoTime, "gone": Unreadable, "pipe": Unreadable} {
		if version, err := f.Save(ended, f.project+"/"+name, Version{Kind: File, Size: 4}, Committed{}); version.Gap != want || err != nil {
			t.Errorf("%s: %q, %v", name, version.Gap, err)
		}
	}
	tooMuch := func(out io.Writer) error {
		_, err := out.Write(make([]byte, 11))
		return err
	}
	if version := f.SaveOutput(t.Context(), "/output", 10, tooMuch); version.Gap != TooLarge {
		t.Errorf("output over the limit: %q", version.Gap)
	}
}

// Wherever the disk fills up, a save says so or is whole, and it works again once there is room.
func TestAFullDiskNeverLeavesAWrongCopy(t *testing.T) {
	for seed := range uint64(20) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		content := f.noise(random.IntN(2 * smallFile))
		f.fillDiskAfter(random.IntN(len(content) * 5 / 4))
		version, err := f.trySave("file", content)
		if version.Gap == "" {
			f.assertReads(version, content)
		} else if version.Gap != Unwritable || !errors.Is(err, syscall.ENOSPC) || f.Has(git.BlobID("", content)) {
			t.Errorf("seed %d: %q, %v", seed, version.Gap, err)
		}
		if left := f.storedFiles(tempDir); len(left) > 0 {
			t.Errorf("seed %d left %q", seed, left)
		}
		f.disk = nil
		f.assertReads(f.save("file", content), content)
	}
}

// damage truncates one of the store's copies, or changes a byte of it.
func (f *fixture) damage(random *rand.Rand) {
	stored := append(f.storedFiles(objectsDir), f.storedFiles(piecesDir)...)
	path := stored[random.IntN(len(stored))]
	raw, err := os.ReadFile(path)
	f.must(err)
	if at := random.IntN(len(raw)); random.IntN(2) == 0 {
		raw = raw[:at]
	} else {
		raw[at] ^= 1 << random.IntN(8)
	}
	f.must(errors.Join(os.Remove(path), os.WriteFile(path, raw, 0o600)))
}

func TestADamagedCopyIsFoundAndMadeAgain(t *testing.T) {
	for seed := range uint64(60) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		content := f.noise(1 << random.IntN(22))
		version := f.save("file", content)
		f.damage(random)
		if seed%2 == 0 {
			f.Store = In(f.state)
		}
		got, err := f.read(version)
		if err == nil && !bytes.Equal(got, content) {
			t.Errorf("seed %d: other content, and no error", seed)
		}
		if gap := f.gap(version); (gap == "") != (err == nil) {
			t.Errorf("seed %d: the check says %q, and reading gives %v", seed, gap, err)
		}
		f.assertReads(f.save("file", content), content)
	}
}

func TestForgetPurgesEveryVersionOfAFile(t *testing.T) {
	f := newFixture(t)
	unnamed := f.save("secrets/.env", []byte("KEY=0"))
	// This content is first copied from another path.
	shared := f.save("other", []byte("KEY=1"))
	large := f.save("secrets/dump", f.noise(2*megabyte))
	kept := f.save("notes", []byte("notes"))
	f.record("shop", f.deletion("secrets/.env", shared), f.deletion("notes", kept))
	before := f.Generation()

	if purge, err := Forget(t.Context(), f.Store, f.project+"/secrets", false); purge.Versions != 3 || err != nil {
		t.Errorf("purged %d, %v", purge.Versions, err)
	}
	if f.Has(unnamed.ID) || f.Has(shared.ID) || f.Has(large.ID) || f.Size() > 100*kilobyte {
		t.Errorf("still there: %q", f.storedFiles(""))
	}
	f.assertReads(kept, []byte("notes"))
	entries, err := f.all()
	if f.must(err); entries[0].Changes[0].Before.Gap != Forgotten || f.Generation() == before {
		t.Errorf("the purge was not recorded: %+v", entries[0].Changes[0])
	}
}

func TestForgetSparesThePiecesOfAnotherFile(t *testing.T) {
	f := newFixture(t)
	content := f.noise(3 * megabyte)
	f.save("dump", append(bytes.Clone(content), "KEY=1"...))
	other := f.save("other", content)
	before := len(f.storedFiles(piecesDir))
	if purge, err := Forget(t.Context(), f.Store, f.project+"/dump", false); purge.Versions != 1 || err != nil || len(f.storedFiles(piecesDir)) != before-1 {
		t.Errorf("purged %d, %v; %d of %d pieces are left", purge.Versions, err, len(f.storedFiles(piecesDir)), before)
	}
	f.assertReads(other, content)
}

func TestChangesToALargeFileStoreOnlyThePiecesNearThem(t *testing.T) {
	const size = 12 * megabyte
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 0))
	first := f.noise(size)
	content, original := first, f.save("events.csv", first)
	for _, at := range []int{size, size, size, 0, random.IntN(size), random.IntN(size)} {
		content = slices.Concat(content[:at], []byte("one more row\n"), content[at:])
		f.assertReads(f.save("events.csv", content), content)
	}
	if f.assertReads(original, first); f.Size() > size+6*smallFile {
		t.Errorf("the store takes %d bytes", f.Size())
	}
}

func TestACloudPlaceholderIsNeverRead(t *testing.T) {
	f := newFixture(t)
	isPlaceholder = func(info fs.FileInfo) bool { return info.Name() == "in-cloud" }
	t.Cleanup(func() { isPlaceholder = pathutil.IsPlaceholder })
	version, err := f.trySave("in-cloud", []byte("text"))
	if f.must(err); version.Gap != Placeholder || version.ID != "" {
		t.Errorf("%+v", version)
	}
	if _, err := IDOf(t.Context(), f.project+"/in-cloud", ""); !errors.Is(err, Placeholder) {
		t.Errorf("it was read: %v", err)
	}
}

func BenchmarkTwelveAppendsToALargeFile(b *testing.B) {
	for b.Loop() {
		f := newFixture(b)
		content := f.noise(50 * megabyte)
		for range 13 {
			f.save("events.csv", content)
			content = append(content, "one more row\n"...)
		}
		b.ReportMetric(float64(f.Size())/megabyte, "MB-stored")
	}
}
