package dirwatch

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func watching(t *testing.T, dir string) *Tree {
	watch, err := NewTree()
	if err == nil {
		t.Cleanup(watch.Close)
		err = watch.Add(dir)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return watch
}

// told is "files" or "folders" for the kind of change that a tree has seen, or "".
func told(watch *Tree) string {
	switch changes := watch.Take(); {
	case len(changes.Replaced) > 0:
		return "folders"
	case len(changes.Folders) > 0:
		return "files"
	}
	return ""
}

func TestEachChangeIsToldOnce(t *testing.T) {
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
		want   string
	}{
		{"a short name", write("notes"), "files"},
		{"a long name", write(strings.Repeat("long", 60) + ".key"), "files"},
		{"a rename", func() error { return os.Rename(dir+"/notes", dir+"/a.key") }, "files"},
		{"new content", write("a.key"), "files"},
		{"a delete", func() error { return os.Remove(dir + "/a.key") }, "files"},
		{"a new folder", func() error { return os.Mkdir(dir+"/below", 0o700) }, "folders"},
		{"a file further down", write("below/b.key"), ""},
		{"the folder is gone", func() error { return os.RemoveAll(dir) }, "folders"},
	} {
		if err := step.change(); err != nil {
			t.Fatal(err)
		}
		if first, again := told(watch), told(watch); first != step.want || again != "" {
			t.Errorf("%s: got %q, and then %q", step.name, first, again)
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
	if !watch.Take().Missed {
		t.Error("nothing was told")
	}
}

func TestOnlyALocalFileSystemIsWatched(t *testing.T) {
	if err := watching(t, t.TempDir()).Add("/proc"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
