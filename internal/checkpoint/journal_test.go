package checkpoint

import (
	"os"
	"reflect"
	"testing"
)

func (f *fixture) all() ([]*Entry, error) { return f.List(Query{}) }

func TestNamesAreBytes(t *testing.T) {
	f := newFixture(t)
	var changes []Change
	for _, name := range []string{"100%", "%25", "a\nb", "\xff\xfe%41", "e\u0301 ?#"} {
		changes = append(changes, f.deletion(name, Version{Kind: Link, Target: Name(name)}))
	}
	f.record("shop", changes...)
	entries, err := f.all()
	if f.must(err); !reflect.DeepEqual(entries[0].Changes, changes) {
		t.Errorf("read back %+v", entries[0].Changes)
	}
}

func TestACallIsListedOnceWhileItIsOpenAndAfter(t *testing.T) {
	f := newFixture(t)
	entry := f.entry("shop", f.deletion("notes", Version{Kind: File}))
	for _, step := range []func() error{
		func() error { return f.Open(7, entry) },
		// A process that is killed in Close leaves both files.
		func() error { return f.Write(entry) },
		func() error { return f.Close(7, entry) },
	} {
		entry.Command += "x"
		f.must(step())
		if entries, err := f.all(); err != nil || len(entries) != 1 || entries[0].Command != entry.Command {
			t.Fatalf("at %q: %+v, %v", entry.Command, entries, err)
		}
	}
	if f.Opened(7) != nil {
		t.Error("it is still open")
	}
}

func TestACloseOnAFullDiskKeepsTheOpenEntry(t *testing.T) {
	f := newFixture(t)
	entry := f.entry("shop", f.deletion("notes", Version{Kind: File}))
	f.must(f.Open(7, entry))
	f.fillDiskAfter(10)
	if f.Close(7, entry) == nil {
		t.Error("there was no error")
	}
	if entries, err := f.all(); err != nil || len(entries) != 1 {
		t.Errorf("%+v, %v", entries, err)
	}
}

// releasedStore has the checkpoints that the second release wrote.
func releasedStore(t *testing.T) *fixture {
	f := newFixture(t)
	f.must(os.CopyFS(f.dir, os.DirFS("../../e2e/testdata/checkpoints/v1")))
	return f
}

func TestReleasedCheckpointsOpenWhole(t *testing.T) {
	f := releasedStore(t)
	entries, err := f.all()
	if f.must(err); len(entries) != 2 || entries[0].ID != "3beb3a4a" || entries[1].Command != "rm -r notes" {
		t.Fatalf("%+v", entries)
	}
	copies := 0
	for _, entry := range entries {
		for version := range entry.versions() {
			if version.InStore() {
				copies++
				_, err := f.read(*version)
				f.must(err)
			}
		}
	}
	if copies != 5 {
		t.Errorf("%d copies are named", copies)
	}
	f.assertReads(entries[1].Changes[1].Before, []byte("plan\n"))
}
