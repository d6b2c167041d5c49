package checkpoint

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const (
	kilobyte = 1 << 10
	megabyte = 1 << 20
	day      = 24 * time.Hour
)

// fixture is a store, a project, and a clock that only the test moves.
type fixture struct {
	*Store
	t       testing.TB
	project string
	now     time.Time
	random  *rand.ChaCha8
}

func newFixture(t testing.TB) *fixture {
	return &fixture{Store: In(t.TempDir()), t: t, project: t.TempDir(), now: time.Now(), random: rand.NewChaCha8([32]byte{})}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// noise returns bytes that don't compress.
func (f *fixture) noise(size int) []byte {
	content := make([]byte, size)
	_, _ = f.random.Read(content)
	return content
}

// trySave writes a file of the project, and copies it.
func (f *fixture) trySave(name string, content []byte) (Version, error) {
	f.t.Helper()
	path := filepath.Join(f.project, name)
	f.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)))
	version, _, err := Glance(path)
	f.must(err)
	return f.Save(f.t.Context(), path, version, Committed{})
}

func (f *fixture) save(name string, content []byte) Version {
	f.t.Helper()
	version, err := f.trySave(name, content)
	if f.must(err); version.Gap != "" {
		f.t.Fatalf("%s is %s", name, version.Gap)
	}
	return version
}

// read returns a version's content, or an error.
func (f *fixture) read(version Version) ([]byte, error) {
	reader := f.Reader(f.t.Context())
	defer reader.Close()
	var content bytes.Buffer
	err := reader.Copy(&content, version)
	return content.Bytes(), err
}

func (f *fixture) gap(version Version) Gap {
	reader := f.Reader(f.t.Context())
	defer reader.Close()
	return reader.Gap(version)
}

func (f *fixture) assertReads(version Version, want []byte) {
	f.t.Helper()
	if got, err := f.read(version); err != nil || !bytes.Equal(got, want) {
		f.t.Errorf("read %d bytes, want %d: %v", len(got), len(want), err)
	}
}

// entry returns a call's entry, a second after the one before.
func (f *fixture) entry(project string, changes ...Change) *Entry {
	f.now = f.now.Add(time.Second)
	return &Entry{ID: NewID(), Time: f.now, Cause: ByCall, Project: Name(project), Session: "session", Changes: changes}
}

func (f *fixture) record(project string, changes ...Change) *Entry {
	f.t.Helper()
	entry := f.entry(project, changes...)
	f.must(f.Write(entry))
	return entry
}

func (f *fixture) deletion(name string, before Version) Change {
	return Change{Path: Name(filepath.Join(f.project, name)), Before: before, After: &Version{}, Harm: Deleted, Work: true, Named: true}
}

func (f *fixture) edit(name string, before, after Version) Change {
	return Change{Path: Name(filepath.Join(f.project, name)), Before: before, After: &after, Work: true, Named: true}
}

// storedFiles lists the files below a folder of the store.
func (f *fixture) storedFiles(folder string) []string {
	var paths []string
	eachFile(filepath.Join(f.dir, folder), func(path string, _ fs.FileInfo) { paths = append(paths, path) })
	return paths
}

// smallDisk is full after some bytes.
type smallDisk struct {
	file io.Writer
	left *int
}

func (d smallDisk) Write(data []byte) (int, error) {
	fits := min(len(data), *d.left)
	*d.left -= fits
	if n, err := d.file.Write(data[:fits]); err != nil || fits == len(data) {
		return n, err
	}
	return fits, syscall.ENOSPC
}

func (f *fixture) fillDiskAfter(bytes int) {
	f.disk = func(file *os.File) io.Writer { return smallDisk{file, &bytes} }
}

func TestTheStoreIsPrivate(t *testing.T) {
	f := newFixture(t)
	f.record("shop", f.deletion(".env", f.save(".env", []byte("KEY=1"))))
	f.must(filepath.Walk(f.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %o", path, info.Mode().Perm())
		}
		return err
	}))
}

func TestNewAndOlderStoresAreMarkedForBackupPrograms(t *testing.T) {
	f := newFixture(t)
	for _, use := range []func(){func() { f.save("file", nil) }, func() { f.tidy(0, megabyte) }} {
		use()
		tag, err := os.ReadFile(f.dir + "/CACHEDIR.TAG")
		if f.must(err); !bytes.HasPrefix(tag, []byte("Signature: 8a477f597d28d172789f06886806bc55")) {
			t.Errorf("the tag is %q", tag)
		}
		f.must(os.Remove(f.dir + "/CACHEDIR.TAG"))
	}
}
