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
}

// looseEntry is an open entry, or one that is not shelved yet. It has an entry or an error.
type looseEntry struct {
	nameFields
	path  string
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
			if more := f.visitAll(filepath.Join(s.dir, databasesDir)); !more || query.Databases {
				return
			}
		}
		// The open entries come first, so that one which is closed meanwhile is found in the journal.
		more := query.Finished || f.eachLoose(openDir, f.hold)
		if more && f.eachLoose(journalDir, f.shelve) && f.walk(filepath.Join(s.dir, journalDir), "") {
			f.yieldLooseUntil("")
		}
	}
}

// List collects what Find yields. The error has all that is damaged.
func (s *Store) List(query Query) (entries []*Entry, faults error) {
	for entry, err := range s.Find(query) {
		if faults = errors.Join(faults, err); err == nil {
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

// list returns the names in a folder, in the order of the search. Like the steps below, it reports whether to go on.
func (f *search) list(dir string) ([]string, bool) {
	folder, err := os.Open(dir)
	var names []string
	if err == nil {
		names, err = folder.Readdirnames(0)
		_ = folder.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, f.yield(nil, &Damaged{Path: dir, Err: err})
	}
	slices.SortFunc(names, f.compare)
	return names, true
}

// eachLoose reads the JSON files that lie right in a folder, whose names say nothing that a query can use.
func (f *search) eachLoose(folder string, visit func(looseEntry)) bool {
	names, more := f.list(filepath.Join(f.dir, folder))
	for _, name := range names {
		if !strings.HasSuffix(name, ".json") {
			continue
		}
		path := filepath.Join(f.dir, folder, name)
		if entry, err := readEntry(path); err == nil {
			entry.IsOpen = folder == openDir
			visit(looseEntry{fieldsOf(entry), path, entry, nil})
		} else if info, statErr := os.Lstat(path); statErr == nil {
			fields := fieldsOfDamaged(entry, info.ModTime())
			visit(looseEntry{fields, path, nil, fields.damaged(path, err)})
		}
	}
	return more
}

// hold keeps a loose entry for its turn, if the query may select it.
func (f *search) hold(found looseEntry) {
	if found.err == nil && f.matches(found.entry) || found.err != nil && f.mayMatch(found.nameFields) {
		at, _ := slices.BinarySearchFunc(f.loose, found.key(), func(held looseEntry, key string) int { return f.compare(held.key(), key) })
		f.loose = slices.Insert(f.loose, at, found)
	}
}

// shelve moves an entry that an earlier release wrote, all into one folder, to its place. Each search does this,
// as that release's daemon may still be running. On a full or read-only disk the entry is read where it is.
func (f *search) shelve(found looseEntry) {
	if err := move(found.path, f.pathOf(found.nameFields)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.hold(found)
	}
}

// walk searches a folder of the journal. digits is the start of the time of all that is in it.
func (f *search) walk(dir, digits string) bool {
	if len(digits) >= outerDigits+innerDigits {
		return f.visitAll(dir)
	}
	names, more := f.list(dir)
	for i := 0; i < len(names) && more; i++ {
		if below := digits + names[i]; len(below) <= timeDigits && below >= f.want.time[:len(below)] {
			more = f.walk(filepath.Join(dir, names[i]), below)
		}
	}
	return more
}

func (f *search) visitAll(dir string) bool {
	names, more := f.list(dir)
	for i := 0; i < len(names) && more; i++ {
		fields, ok := Position(names[i]).fields()
		more = !ok || f.visit(fields)
	}
	return more
}

func (f *search) visit(name nameFields) bool {
	if !f.yieldLooseUntil(name.key()) {
		return false
	} else if !f.mayMatch(name) {
		return true
	}
	entry, err := f.read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true
	case err != nil:
		return f.yield(nil, name.damaged(f.pathOf(name), err))
	}
	return !f.matches(entry) || f.yield(entry, nil)
}

// yieldLooseUntil yields the loose entries that come before a finished one, or all for "". It drops that one's open entry.
func (f *search) yieldLooseUntil(key string) bool {
	for ; len(f.loose) > 0 && (key == "" || f.compare(f.loose[0].key(), key) <= 0); f.loose = f.loose[1:] {
		if next := f.loose[0]; next.key() != key && !f.yield(next.entry, next.err) {
			return false
		}
	}
	return true
}
