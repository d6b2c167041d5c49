package checkpoint

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Query selects entries. Each field that is set narrows it.
type Query struct {
	Since time.Time
	// ID and Session are matched by their starts.
	ID, Session string
	Project     Name
	// Losses keeps those for which IsLoss holds, and Undos those of undos. Finished leaves out the open ones.
	Losses, Undos, Finished bool
	// Databases selects the copies of databases. Without it, only an ID finds one.
	Databases   bool
	OldestFirst bool
}

func (q *Query) matches(entry *Entry) bool {
	return !entry.Time.Before(q.Since) && strings.HasPrefix(entry.ID, q.ID) && strings.HasPrefix(entry.Session, q.Session) &&
		(q.Project == "" || entry.Project == q.Project) && (!q.Losses || entry.IsLoss()) && (!q.Undos || entry.Cause == ByUndo)
}

// search is one run of a Query.
type search struct {
	*Store
	Query
	// want is the query as the fields of a name.
	want nameFields
	// loose has the entries from outside the journal's folders that are still to come, in the order of the search.
	loose []looseEntry
	yield func(*Entry, error) bool
	// isOver says that the caller wants no more.
	isOver bool
}

func (f *search) report(entry *Entry, err error) { f.isOver = f.isOver || !f.yield(entry, err) }

// looseEntry is an open entry, or one that is not shelved yet. It has an entry or an error.
type looseEntry struct {
	nameFields
	entry *Entry
	err   error
}

// Find yields the entries that a query selects, newest first, and reads no more than its caller takes.
// For an entry that can't be read and may be among them, it yields a *Damaged and goes on.
func (s *Store) Find(query Query) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		f := &search{Store: s, Query: query, yield: yield, want: nameFields{
			time: timeField(query.Since), id: textField(query.ID, maxIDLength), session: textField(query.Session, maxSessionLength),
			project: projectField(query.Project),
		}}
		if query.Databases || query.ID != "" {
			f.walk(filepath.Join(s.dir, databasesDir), "")
		}
		if query.Databases {
			return
		}
		// The open entries come first, so that one which is closed meanwhile is found in the journal.
		if !query.Finished {
			f.readLoose(openDir)
		}
		f.readLoose(journalDir)
		slices.SortFunc(f.loose, func(a, b looseEntry) int { return f.compare(a.key(), b.key()) })
		f.walk(filepath.Join(s.dir, journalDir), "")
		f.reportLooseUntil("")
	}
}

// List collects what Find yields. The error has all that is damaged.
func (s *Store) List(query Query) (entries []*Entry, faults error) {
	for entry, err := range s.Find(query) {
		faults = errors.Join(faults, err)
		if err == nil {
			entries = append(entries, entry)
		}
	}
	return entries, faults
}

// mayMatch goes by an entry's name alone.
func (f *search) mayMatch(name nameFields) bool {
	if name.time < f.want.time {
		return false
	} else if name.class == classUnknown {
		hasID := name.id == "" || strings.HasPrefix(name.id, f.want.id)
		return hasID && (name.session == "" || strings.HasPrefix(name.session, f.want.session))
	}
	return strings.HasPrefix(name.id, f.want.id) && strings.HasPrefix(name.session, f.want.session) &&
		(f.Project == "" || name.project == f.want.project) && (!f.Losses || name.class != classChange) && (!f.Undos || name.class == classUndo)
}

func (f *search) compare(a, b string) int {
	if f.OldestFirst {
		return strings.Compare(a, b)
	}
	return strings.Compare(b, a)
}

// list returns the names in a folder, in the order of the search.
func (f *search) list(dir string) (names []string) {
	folder, err := os.Open(dir)
	if err == nil {
		names, err = folder.Readdirnames(0)
		_ = folder.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		f.report(nil, &Damaged{Path: dir, Err: err})
		return nil
	}
	slices.SortFunc(names, f.compare)
	return names
}

// readLoose reads the JSON files that lie right in a folder, whose names say nothing that a query can use.
// It holds those that the query may select for their turn.
func (f *search) readLoose(folder string) {
	for _, name := range f.list(filepath.Join(f.dir, folder)) {
		if !strings.HasSuffix(name, ".json") {
			continue
		}
		path := filepath.Join(f.dir, folder, name)
		entry, err := readEntry(path)
		entry.IsOpen = folder == openDir
		found, isWanted := looseEntry{fieldsOf(entry), entry, nil}, f.matches(entry)
		if err != nil {
			info, statErr := os.Lstat(path)
			if statErr != nil {
				continue
			}
			fields := fieldsOfDamaged(entry, info.ModTime())
			found, isWanted = looseEntry{fields, nil, fields.damaged(path, err)}, f.mayMatch(fields)
		}
		if (entry.IsOpen || !f.shelve(path, found.nameFields)) && isWanted {
			f.loose = append(f.loose, found)
		}
	}
}

// shelve moves an entry that an earlier release wrote, all into one folder, to its place. Each search does this,
// as that release's daemon may still be running. On a full or read-only disk the entry is read where it is.
func (f *search) shelve(path string, name nameFields) (isMoved bool) {
	err := move(path, f.pathOf(name))
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// walk searches a folder of the journal. digits is the start of the time of all that is in it.
func (f *search) walk(dir, digits string) {
	for _, name := range f.list(dir) {
		fields, isEntry := Position(name).fields()
		switch below := digits + name; {
		case f.isOver:
			return
		case isEntry:
			f.visit(fields)
		case len(below) <= outerDigits+innerDigits && below >= f.want.time[:len(below)]:
			f.walk(filepath.Join(dir, name), below)
		}
	}
}

func (f *search) visit(name nameFields) {
	f.reportLooseUntil(name.key())
	if !f.mayMatch(name) {
		return
	}
	if entry, err := f.read(name); err == nil && f.matches(entry) {
		f.report(entry, nil)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.report(nil, name.damaged(f.pathOf(name), err))
	}
}

// reportLooseUntil yields the loose entries that come before a finished one, or all for "". It drops that one's open entry.
func (f *search) reportLooseUntil(key string) {
	for ; len(f.loose) > 0 && (key == "" || f.compare(f.loose[0].key(), key) <= 0); f.loose = f.loose[1:] {
		if next := f.loose[0]; next.key() != key {
			f.report(next.entry, next.err)
		}
	}
}
