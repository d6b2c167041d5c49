package snapshot

import (
	"archive/tar"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

func TestOldAndExcessSnapshotsExpire(t *testing.T) {
	store := In(t.TempDir())
	for i, c := range []struct {
		age  time.Duration
		size int64
	}{{0, 600 << 20}, {time.Hour, 300 << 20}, {2 * time.Hour, 300 << 20}} {
		path, when := store.path(fmt.Sprint(i)), time.Now().Add(-c.age)
		if err := errors.Join(os.MkdirAll(store.dir, 0o700), os.WriteFile(path, nil, 0o600), os.Truncate(path, c.size), os.Chtimes(path, when, when)); err != nil {
			t.Fatal(err)
		}
	}
	for after, want := range []int{2, 0} {
		if store.Prune(time.Now().Add(time.Duration(after) * 15 * 24 * time.Hour)); len(store.newestFirst()) != want {
			t.Errorf("%d are left, not %d", len(store.newestFirst()), want)
		}
	}
}

// Every later release must open testdata/snapshots/format1.tar.
func TestTheFirstFormatOpens(t *testing.T) {
	var read []string
	store := In("testdata")
	manifests, err := store.List()
	if err != nil || len(manifests) != 1 || manifests[0].Command != "git reset --hard" || len(manifests[0].Paths) != 2 {
		t.Fatalf("%+v, %v", manifests, err)
	}
	err = store.Each("format1", func(_ *Manifest, path string, header *tar.Header, content []byte) error {
		read = append(read, fmt.Sprintf("%s %o %s%s", path, header.Mode, content, header.Linkname))
		return nil
	})
	if err != nil || !slices.Contains(read, "/tmp/shop/run.sh 755 echo hello\n") || !slices.Contains(read, "/tmp/shop/link 777 run.sh") {
		t.Errorf("%q, %v", read, err)
	}
}
