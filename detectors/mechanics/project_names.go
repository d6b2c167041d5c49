package mechanics

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/impact/disk"
)

// Bounds on the search of a project's files for a destination. Git searches all that is committed.
const (
	maxSearchedFiles    = 5000
	maxSearchedFileSize = 256 << 10
)

// projectNames reports whether the project's own remotes or files name a destination that outside text named at some time.
func (t *evaluation) projectNames(dir string, to provenance.Destination, heard time.Time) bool {
	names := func(text string) bool { return provenance.Names(text, to) }
	return !t.Origins.MadeRemote(to.Key()) && names(listRemotes(t.ctx, t.World, dir)) || t.filesName(to.SearchTerm(), heard, names)
}

// projectNamesPackage is projectNames for a package, which may also be among the installed programs.
func (t *evaluation) projectNamesPackage(name string, heard time.Time) bool {
	// A project also names a tool by its scope or its settings, as in @playwright/test and [tool.ruff].
	isName := func(word string) bool {
		return word == name || strings.HasPrefix(word, "@"+name+"/") || strings.HasPrefix(word+".", "tool."+name+".")
	}
	names := func(text string) bool {
		return strings.Contains(strings.ToLower(text), name) && slices.ContainsFunc(provenance.PackagesIn(text, true), isName)
	}
	return pathutil.Exists(t.World, t.Root+"/node_modules/.bin/"+name) || pathutil.Exists(t.World, t.Dir+"/"+name) ||
		t.filesName(name, heard, names)
}

// filesName searches what was committed, and the files that have not changed since some time. Neither can come from a text of that time.
func (t *evaluation) filesName(term string, since time.Time, names func(text string) bool) bool {
	if t.Root == "" {
		return false
	}
	commit := t.Origins.Commit
	if commit != "" && names(t.git(t.Root).Ask(t.ctx, "grep", "-h", "-I", "-i", "-F", "--no-color", "-e", term, commit, "--")) {
		return true
	}
	return t.findFile(maxSearchedFileSize, func(name string, info fs.FileInfo) bool {
		mark := t.Ledger.Marks[name]
		isOlder := !pathutil.ChangeTime(info).After(since) && mark.GetUnixNano() < since.UnixNano()
		return isOlder && !mark.GetDownloaded() && names(t.textOfFile(name))
	}) != ""
}

// copiedFile returns a file of the project that a request's literal text is a copy of, or "".
func (t *evaluation) copiedFile(text string) string {
	// A file is larger than its letters by its spacing and punctuation.
	const padding = 4
	body := provenance.NewBody(text)
	if body == "" || t.Root == "" {
		return ""
	}
	return t.findFile(min(padding*len(body), maxSearchedFileSize), func(name string, _ fs.FileInfo) bool {
		mark := t.Ledger.Marks[name]
		return !mark.GetCreated() && !mark.GetDownloaded() && body.Holds(t.textOfFile(name))
	})
}

// findFile returns the first of the project's own files, up to some size, that passes a test, or "".
func (t *evaluation) findFile(largest int, passes func(string, fs.FileInfo) bool) (found string) {
	// A search that fails has found nothing.
	_ = pathutil.Walk(t.ctx, t.World, t.root(), maxSearchedFiles, func(name string, entry fs.DirEntry) bool {
		if found != "" {
			return false
		} else if entry.IsDir() {
			return entry.Name() != ".git" && !folders.Is(entry.Name(), folders.Installed) && !impact.IsGenerated(entry.Name())
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() <= int64(largest) && passes(name, info) {
			found = name
		}
		return false
	})
	return found
}

// textOfFile is "" for a binary file.
func (t *evaluation) textOfFile(name string) string {
	if text := t.Files.Text(name); !disk.IsBinary(text) {
		return text
	}
	return ""
}
