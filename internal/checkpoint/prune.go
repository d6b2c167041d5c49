package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"guardrails/internal/fs/pathutil"
)

// Rank orders objects for eviction: the lowest goes first.
type Rank int

// The ranks.
const (
	unused Rank = iota
	// Scratch is a file that a session made for itself.
	Scratch
	// edit is what an ordinary edit replaced.
	edit
	// Present is a copy of a file as it is now.
	Present
	// loss is what a call destroyed.
	loss
)

const (
	// keepUnused spares a restarted daemon from copying a project again.
	keepUnused = 24 * time.Hour
	// writingTime is how long a new object may be waiting for the entry that will name it.
	writingTime = time.Minute
)

type object struct {
	id   string
	size int64
	rank Rank
	// written is the file's own time, and used that of the latest entry which gave it its rank.
	written, used time.Time
}

// Pruned is the outcome of a Prune.
type Pruned struct {
	// Size is what the store now takes.
	Size    int64
	Evicted map[string]bool
}

// Prune deletes what is past the limits. inUse ranks the objects that no entry needs to name.
func (s *Store) Prune(now time.Time, limits Limits, inUse map[string]Rank) Pruned {
	s.removeOlder(tempDir, now.Add(-time.Hour))
	for _, folder := range []string{journalDir, openDir, indexesDir} {
		s.removeOlder(folder, now.Add(-limits.Age))
	}
	objects := s.objects()
	for id, rank := range inUse {
		objects[id].raise(rank, time.Time{})
	}
	understood := s.rankByEntries(objects)
	pruned := Pruned{Size: s.Size(), Evicted: map[string]bool{}}
	// Going a little below the limit keeps the next write from starting another round.
	target := limits.Store
	if pruned.Size > limits.Store {
		target = limits.Store / 10 * 9
	}
	for _, o := range slices.SortedFunc(maps.Values(objects), evictionOrder) {
		age := now.Sub(o.written)
		expired := o.rank == unused && age > keepUnused && understood
		// The headroom is not worth anything that a person may want back.
		excess := pruned.Size > limits.Store || pruned.Size > target && o.rank <= Scratch
		if o.rank == unused && age < writingTime && age >= 0 || !expired && !excess {
			continue
		}
		if os.Remove(s.objectPath(o.id)) == nil {
			pruned.Size -= o.size
			pruned.Evicted[o.id] = true
		}
	}
	return pruned
}

// evictionOrder takes the oldest of a rank first, and of equals the largest.
func evictionOrder(a, b *object) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), a.lastUse().Compare(b.lastUse()), cmp.Compare(b.size, a.size))
}

func (o *object) lastUse() time.Time {
	if o.rank == Scratch || o.rank == unused {
		return o.written
	}
	return o.used
}

// raise does nothing to a nil object, which is one that is already gone.
func (o *object) raise(rank Rank, used time.Time) {
	if o != nil && (rank > o.rank || rank == o.rank && used.After(o.used)) {
		o.rank, o.used = rank, used
	}
}

// rankByEntries reports whether it could read them all. A newer release's may name any object.
func (s *Store) rankByEntries(objects map[string]*object) bool {
	understood := true
	for _, path := range s.entryFiles() {
		entry, err := readEntry(path)
		if err != nil {
			understood = understood && !errors.Is(err, errNewer)
			continue
		}
		for version, change := range entry.versions() {
			if version.InStore() {
				objects[version.ID].raise(entry.rankOf(version, change), entry.Time)
			}
		}
	}
	return understood
}

func (e *Entry) rankOf(version *Version, change *Change) Rank {
	switch {
	case change == nil:
		return loss
	case change.Scratch, version == change.After:
		// An After only serves a diff. If it matters, it is also the present copy or a later Before.
		return Scratch
	case e.IsLoss() && (change.Harm != "" || e.Promised):
		return loss
	}
	return edit
}

func (s *Store) objects() map[string]*object {
	objects := map[string]*object{}
	eachFile(filepath.Join(s.dir, objectsDir), func(path string, info fs.FileInfo) {
		id := filepath.Base(filepath.Dir(path)) + info.Name()
		objects[id] = &object{id: id, size: onDisk(info.Size()), written: info.ModTime()}
	})
	return objects
}

// Size is what the store takes on the disk.
func (s *Store) Size() int64 {
	var size int64
	eachFile(s.dir, func(_ string, info fs.FileInfo) { size += onDisk(info.Size()) })
	return size
}

func (s *Store) removeOlder(folder string, before time.Time) {
	eachFile(filepath.Join(s.dir, folder), func(path string, info fs.FileInfo) {
		if info.ModTime().Before(before) {
			_ = os.Remove(path)
		}
	})
}

// eachFile passes over what another process deletes meanwhile.
func eachFile(dir string, visit func(path string, info fs.FileInfo)) {
	_ = pathutil.Walk(context.Background(), pathutil.OS{}, dir, func(path string, entry fs.DirEntry) (bool, error) {
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			visit(path, info)
		}
		return true, nil
	})
}
