package scan

import (
	"bytes"
	"path"
	"strings"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

const (
	sqliteMagic = "SQLite format 3\x00"
	// duckMagicAt is after DuckDB's checksum.
	duckMagicAt = 8
	// minPageSize divides the size of any database, so few other files have to be opened.
	minPageSize = 512
)

var (
	databaseExtensions = textutil.Set(".db .db3 .sqlite .sqlite3 .duckdb")
	// logSuffixes end the names of the files that belong to a database.
	logSuffixes = []string{"-wal", "-shm", "-journal", ".wal"}
)

// UnitOf returns a path or, if it is part of a database, that database and all its log files.
// They are only of use together.
func UnitOf(name string) []string {
	main := name
	for _, suffix := range logSuffixes {
		main = strings.TrimSuffix(main, suffix)
	}
	hasExtension := databaseExtensions[path.Ext(main)]
	var header []byte
	if info, err := (pathutil.OS{}).Lstat(main); err == nil && !info.Mode().IsRegular() {
		return []string{name}
	} else if err == nil && !pathutil.IsPlaceholder(info) && (hasExtension || info.Size() > 0 && info.Size()%minPageSize == 0) {
		header, _ = files.Read(main, len(sqliteMagic))
	}
	// Of one that has just been deleted or emptied, the name is all that is left.
	hasMagic := bytes.HasPrefix(header, []byte(sqliteMagic)) || bytes.Index(header, []byte("DUCK")) == duckMagicAt
	if !hasMagic && (len(header) > 0 || !hasExtension) {
		return []string{name}
	}
	return FilesOf(main)
}

// FilesOf returns the path of a database, followed by those of SQLite's and DuckDB's logs.
func FilesOf(main string) []string {
	names := []string{main}
	for _, suffix := range logSuffixes {
		names = append(names, main+suffix)
	}
	return names
}

// unitsOf groups candidates, and drops those that come twice.
func unitsOf(candidates []candidate) [][]candidate {
	var units [][]candidate
	seen := make(map[string]bool, len(candidates))
	for _, c := range candidates {
		names := UnitOf(c.name)
		if seen[names[0]] {
			continue
		}
		seen[names[0]] = true
		unit := make([]candidate, len(names))
		for i, name := range names {
			unit[i] = c
			unit[i].name = name
		}
		units = append(units, unit)
	}
	return units
}
