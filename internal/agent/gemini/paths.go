package gemini

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"guardrails/internal/event"
	"guardrails/internal/fs/files"
)

// correctPaths names the file that Gemini CLI will use, which may not be the one that the model wrote. A hook gets only the latter.
func correctPaths(call *event.Call, dir string) {
	operations := call.Operations
	call.Operations = nil
	for _, op := range operations {
		for _, op.Path = range meantPaths(&op, dir) {
			call.Add(op)
		}
	}
}

func meantPaths(op *event.Operation, dir string) []string {
	exists := func(name string) bool { return files.Exists(filepath.Join(dir, name)) }
	name := decodePath(op.Path)
	if name == "" || filepath.IsAbs(name) || !filepath.IsAbs(dir) {
		return []string{name}
	}
	// A prompt names a file with @, and models copy that.
	if first, _, _ := strings.Cut(name, "/"); strings.HasPrefix(first, "@") && !exists(first) {
		name = strings.TrimLeft(name[1:], "/")
	}
	if op.Action == event.Edit && op.Edits[0].Old != "" && !exists(name) {
		if found := filesEndingIn(name, dir); len(found) > 0 {
			return found
		}
	}
	return []string{name}
}

// decodePath takes off file:// and decodes %XX, unless one of those is malformed.
func decodePath(name string) string {
	name = strings.ReplaceAll(name, "\x00", "")
	if address, err := url.Parse(name); err == nil && strings.HasPrefix(name, "file://") {
		name = address.Path
	}
	if decoded, err := url.PathUnescape(name); err == nil {
		return decoded
	}
	return name
}

// filesEndingIn follows the search that replace makes for a missing file, nearest folders first.
// That search reads 50 folders. This one reads more, as it doesn't know which are ignored.
func filesEndingIn(name, dir string) []string {
	const maxFolders = 200
	var found []string
	folders := []string{dir}
	for i := 0; i < min(len(folders), maxFolders); i++ {
		entries, _ := os.ReadDir(folders[i])
		for _, entry := range entries {
			path := filepath.Join(folders[i], entry.Name())
			switch {
			case entry.Name() == ".git", entry.Name() == "node_modules":
			case entry.IsDir():
				folders = append(folders, path)
			case entry.Name() == filepath.Base(name) && strings.HasSuffix(path, name):
				found = append(found, path)
			}
		}
	}
	return found
}
