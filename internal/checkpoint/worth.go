package checkpoint

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"
)

// worth orders copies for eviction: the lowest goes first.
type worth int

const (
	unused worth = iota
	// scratch is a file that a session made for itself, or a version that only serves a diff.
	scratch
	// interim is a version between two changes, or one that is not likely to be missed.
	interim
	// stale is an original or a loss that nobody has asked for in a day.
	stale
	// present is a copy of a file as it is now.
	present
	// original is what a file held before a session first changed it.
	original
	loss
	// latestLoss is the last one in its project.
	latestLoss
)

const (
	staleAfter = 24 * time.Hour
	// maxSmallCopy is far more than a source file takes. Evicting such a copy gains little.
	maxSmallCopy = 256 << 10
)

// PresentCopy is a version that a file has now.
type PresentCopy struct {
	Project string
	Version Version
	// Scratch says that a session made the file for itself.
	Scratch bool
}

// stored is an object, a piece or a pack, as it was when the store was listed.
type stored struct {
	// path is, for a pack, that of its .pack file.
	path     string
	size     int64
	modified time.Time
	pieces   []*stored
	// holders counts the objects that need a piece.
	holders int
	gone    bool
	claim
	// announced says that the person was told that it can be restored. shared says that several projects want it.
	announced, shared bool
}

// claim is the strongest reason to keep a copy.
type claim struct {
	worth   worth
	project string
	time    time.Time
}

// wholeSize counts the pieces too, even those that other versions share.
func (c *stored) wholeSize() int64 {
	size := c.size
	for _, piece := range c.pieces {
		size += piece.size
	}
	return size
}

func (c *stored) isSmall() bool { return c.wholeSize() <= maxSmallCopy }

// raise does nothing to a nil copy, which is one that is already gone.
func (c *stored) raise(by claim, announced bool) {
	if c == nil {
		return
	}
	c.announced = c.announced || announced
	c.shared = c.shared || c.project != by.project && min(c.worth, by.worth) > scratch
	if by.worth > c.worth || by.worth == c.worth && by.time.After(c.time) {
		c.claim = by
	}
}

// inventory is all that can be evicted, with what it is worth.
type inventory struct {
	now    time.Time
	copies []*stored
	byID   map[string]*stored
	// understood is false if a newer release has written entries, which may name any object.
	understood bool
}

// takeInventory reads the claims in the order in which a version moves: from a file to an open entry, and on to the journal.
// So one that moves meanwhile is seen at least once.
func (s *Store) takeInventory(now time.Time, presentCopies func(keep func(PresentCopy))) *inventory {
	v := &inventory{now: now, byID: map[string]*stored{}, understood: true}
	v.listObjects(s)
	v.listPacks(s)
	presentCopies(func(held PresentCopy) {
		by := claim{present, held.Project, now}
		if held.Scratch {
			by.worth = scratch
		}
		v.byID[held.Version.ID].raise(by, false)
	})
	v.readEntries(s)
	return v
}

func newStored(path string, info fs.FileInfo) *stored {
	return &stored{path: path, size: onDisk(info.Size()), modified: info.ModTime(), claim: claim{time: info.ModTime()}}
}

func (v *inventory) listObjects(s *Store) {
	pieces := map[string]*stored{}
	eachFile(filepath.Join(s.dir, piecesDir), func(path string, info fs.FileInfo) { pieces[path] = newStored(path, info) })
	eachFile(filepath.Join(s.dir, objectsDir), func(path string, info fs.FileInfo) {
		object := newStored(path, info)
		_, paths := s.describe(path)
		slices.Sort(paths)
		for _, path := range slices.Compact(paths) {
			if piece := pieces[path]; piece != nil {
				piece.holders++
				object.pieces = append(object.pieces, piece)
			}
		}
		v.copies, v.byID[idAt(path)] = append(v.copies, object), object
	})
	for _, piece := range pieces {
		if piece.holders == 0 {
			v.copies = append(v.copies, piece)
		}
	}
}

func (v *inventory) listPacks(s *Store) {
	s.eachPack(func(path string, info fs.FileInfo, of series) {
		pack := newStored(path+".pack", info)
		pack.claim = v.aged(claim{original, string(of.Project), info.ModTime()})
		if slices.Contains(of.Packs, filepath.Base(path)) {
			pack.worth = present
		}
		v.copies = append(v.copies, pack)
	})
}

func (v *inventory) aged(by claim) claim {
	if by.worth > present && v.now.Sub(by.time) > staleAfter {
		by.worth = stale
	}
	return by
}

func (v *inventory) readEntries(s *Store) {
	type lossKind struct {
		project    Name
		ofDatabase bool
	}
	// made has each session's own versions, and latest the copies of each project's last loss of each kind.
	made, latest := map[[2]string]bool{}, map[lossKind][]*stored{}
	databases := map[string]*Entry{}
	read := func(entry *Entry, err error) bool {
		if err != nil {
			v.understood = v.understood && !errors.Is(err, errNewer)
			return true
		}
		if entry.Database != nil && len(entry.Database.Lost) == 0 {
			databases[entry.Database.Address] = entry
		}
		var lost []*stored
		for version, change := range entry.versions() {
			held := v.byID[version.ID]
			if held == nil {
				continue
			}
			key := [2]string{entry.Session, version.ID}
			value := entry.worthOf(version, change, made[key])
			held.raise(v.aged(claim{value, string(entry.Project), entry.Time}), value == loss)
			if value == loss {
				lost = append(lost, held)
			} else if change != nil && version == change.After {
				made[key] = true
			}
		}
		if len(lost) > 0 {
			latest[lossKind{entry.Project, entry.Database != nil}] = lost
		}
		return true
	}
	s.Find(Query{OldestFirst: true})(read)
	s.Find(Query{OldestFirst: true, Databases: true})(read)
	for _, newest := range databases {
		v.byID[newest.Database.Dump.ID].raise(claim{present, string(newest.Project), v.now}, false)
	}
	for _, lost := range latest {
		for _, held := range lost {
			if held.worth == loss {
				held.worth = latestLoss
			}
		}
	}
}

// worthOf is told whether the entry's session had made the version itself.
func (e *Entry) worthOf(version *Version, change *Change, madeBySession bool) worth {
	switch {
	case e.Database != nil:
		return e.Database.worth()
	case change == nil:
		return loss
	case e.During != "":
		return interim
	case change.Scratch, version == change.After:
		// If an After matters, it is also the present copy or a later Before.
		return scratch
	case e.NotRun:
		return interim
	case e.Cause == ByNobody && change.After != nil && change.After.Kind != Absent:
		return interim
	case e.Promised, e.Cause == ByUndo:
		return loss
	case change.Minor, change.Own:
		return interim
	case change.Harm != "" && e.Cause != ByNobody && version.Repository == "":
		return loss
	case madeBySession:
		return interim
	}
	return original
}
