package track

import (
	"bytes"
	"encoding/binary"
	"path"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

const (
	sqliteMagic = "SQLite format 3\x00"
	// changeCounterAt is the offset of the four bytes in which SQLite counts a file's transactions.
	changeCounterAt = 24
)

var (
	databaseExtensions = textutil.Set(".db .db3 .sqlite .sqlite3 .duckdb")
	// companionSuffixes end the names of the files that belong to a database.
	companionSuffixes = []string{"-wal", "-shm", "-journal", ".wal"}
	// serverMarkers lie in the data folder of a database server, whose files are no use copied one by one.
	serverMarkers = textutil.Set("PG_VERSION ibdata1 WiredTiger aria_log_control")
)

// databaseOf returns the database that a path is or belongs to, or "".
func databaseOf(name string) string {
	main := name
	for _, suffix := range companionSuffixes {
		main = strings.TrimSuffix(main, suffix)
	}
	if main == name && !databaseExtensions[path.Ext(name)] {
		return ""
	}
	const headerSize = 16
	header, err := files.Read(main, headerSize)
	if err != nil || len(header) == 0 {
		// Of one that has just been deleted or emptied, the name is all that is left.
		if databaseExtensions[path.Ext(main)] {
			return main
		}
		return ""
	}
	if bytes.HasPrefix(header, []byte(sqliteMagic)) || bytes.Contains(header, []byte("DUCK")) {
		return main
	}
	return ""
}

// unitOf returns the paths that must be copied together with one, and their database if they are one.
func unitOf(name string) (database string, names []string) {
	database = databaseOf(name)
	if database == "" {
		return "", []string{name}
	}
	names = []string{database}
	for _, suffix := range companionSuffixes {
		names = append(names, database+suffix)
	}
	return database, names
}

// wasReset reports whether a call deleted a database and started another in its place.
// A new file alone is no proof: a save by renaming makes one, and so does the first write on an overlay file system.
func (r *Recorder) wasReset(c *call, change *checkpoint.Change) bool {
	isLog := change.Path != change.Unit
	if isLog || c.started.IsZero() || !pathutil.BornSince(string(change.Path), c.started) {
		return false
	}
	before, knownBefore := r.changeCounter(change.Before)
	after, knownAfter := r.changeCounter(*change.After)
	return knownBefore && knownAfter && after < before || r.hasLittleInCommon(change.Before, *change.After)
}

func (r *Recorder) changeCounter(version checkpoint.Version) (count uint32, known bool) {
	if !version.InStore() {
		return 0, false
	}
	const length = changeCounterAt + 4
	header := r.header(version, length)
	if len(header) < length || !bytes.HasPrefix(header, []byte(sqliteMagic)) {
		return 0, false
	}
	return binary.BigEndian.Uint32(header[changeCounterAt:]), true
}
