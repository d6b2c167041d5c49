package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"testing"
)

func onFlush(t *testing.T, do func(path string)) {
	original := fsync
	t.Cleanup(func() { fsync = original })
	fsync = func(path string) error {
		do(path)
		return nil
	}
}

func TestAllThatAPromiseRestsOnIsFlushed(t *testing.T) {
	f := newFixture(t)
	entry := &Entry{ID: NewID(), Time: f.now, Promised: true}
	for n := range 100 {
		content := fmt.Append(nil, n)
		if n == 99 {
			content = f.noise(2 * megabyte)
		}
		version, err := f.trySave(fmt.Sprint(n), content)
		f.must(err)
		entry.Changes = append(entry.Changes, Change{Before: version})
	}
	var flushed sync.Map
	onFlush(t, func(path string) { flushed.Store(path, true) })
	expectFlushed := func(folders ...string) {
		t.Helper()
		for _, folder := range folders {
			f.must(filepath.WalkDir(filepath.Join(f.dir, folder), func(path string, _ fs.DirEntry, err error) error {
				if _, ok := flushed.Load(path); !ok {
					t.Errorf("%s was not flushed", path)
				}
				return err
			}))
		}
	}
	f.must(f.Open(7, entry))
	f.must(f.SyncOpen(t.Context(), 7, entry))
	expectFlushed(objectsDir, piecesDir, openDir)
	f.must(f.Close(7, entry))
	expectFlushed(journalDir)
}

func TestAFlushThatHangsIsGivenUpOn(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	onFlush(t, func(string) {
		cancel()
		<-t.Context().Done()
	})
	if err := f.SyncOpen(ctx, 7, &Entry{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
