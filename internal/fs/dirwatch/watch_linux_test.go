package dirwatch

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func watching(t *testing.T, dir string) *Watch {
	watch, err := New()
	if err == nil {
		err = watch.Add(dir)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return watch
}

func keysAndFolders(name string, isDir bool) bool { return isDir || strings.HasSuffix(name, ".key") }

func TestEachChangeThatMattersIsToldOnce(t *testing.T) {
	dir := t.TempDir() + "/watched"
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	watch := watching(t, dir)
	write := func(name string) func() error {
		return func() error { return os.WriteFile(dir+"/"+name, []byte("text"), 0o600) }
	}
	for _, step := range []struct {
		name   string
		change func() error
		want   bool
	}{
		{"another name", write("notes"), false},
		{"a new file", write(strings.Repeat("long", 60) + ".key"), true},
		{"a rename to the name", func() error { return os.Rename(dir+"/notes", dir+"/a.key") }, true},
		{"new content", write("a.key"), false},
		{"a delete", func() error { return os.Remove(dir + "/a.key") }, true},
		{"a new folder", func() error { return os.Mkdir(dir+"/below", 0o700) }, true},
		{"a file further down", write("below/b.key"), false},
		{"the folder is gone", func() error { return os.RemoveAll(dir) }, true},
	} {
		if err := step.change(); err != nil {
			t.Fatal(err)
		}
		if first, again := watch.Changed(keysAndFolders), watch.Changed(keysAndFolders); first != step.want || again {
			t.Errorf("%s: got %v, and then %v", step.name, first, again)
		}
	}
}

func TestAChangeLostInAFullQueueCounts(t *testing.T) {
	dir := t.TempDir()
	watch := watching(t, dir)
	err := os.WriteFile(dir+"/a", nil, 0o600)
	// The queue holds 16,384 events by default, and a rename is two.
	for range 5000 {
		err = errors.Join(err, os.Rename(dir+"/a", dir+"/b"), os.Rename(dir+"/b", dir+"/a"))
	}
	if err := errors.Join(err, os.Rename(dir+"/a", dir+"/a.key")); err != nil {
		t.Fatal(err)
	}
	if !watch.Changed(keysAndFolders) {
		t.Error("nothing was told")
	}
}

func TestOnlyALocalFileSystemIsWatched(t *testing.T) {
	if err := watching(t, t.TempDir()).Add("/proc"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
