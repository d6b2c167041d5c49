package checkpoint

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/fs/pathutil"
)

// Sources returns the files that the copies at a path were made from, with "" for a copy that does not say.
// The path may be a glob. With below, the copies in the folders that it names count too.
func (s *Store) Sources(ctx context.Context, pattern string, below bool) []string {
	var sources []string
	note := func(path string, _ fs.FileInfo) {
		source, _ := s.describe(path)
		sources = append(sources, source)
	}
	// The first release kept its copies in snapshots.
	for _, folder := range []string{s.dir + "/" + objectsDir, s.dir + "/" + piecesDir, s.dir + "/" + tempDir, s.state + "/snapshots"} {
		if below && pathutil.CanHold(pattern, folder) {
			eachFile(folder, note)
		} else if reachesInto(pattern, folder) {
			for _, path := range pathutil.Expand(ctx, pathutil.OS{}, pattern) {
				if info, err := os.Stat(path); err != nil || !pathutil.Inside(path, folder) {
					continue
				} else if !info.IsDir() {
					note(path, info)
				} else if below {
					eachFile(path, note)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(sources)))
}

// SmallCopies returns the contents of the copies that were made from a file, but for those in pieces. It looks at every object.
func (s *Store) SmallCopies(file string) []string {
	var contents []string
	eachFile(s.dir+"/"+objectsDir, func(path string, _ fs.FileInfo) {
		var content strings.Builder
		if source, pieces := s.describe(path); source == file && pieces == nil && s.readWhole(&content, path) == nil {
			contents = append(contents, content.String())
		}
	})
	return contents
}

func reachesInto(pattern, folder string) bool {
	for dir := filepath.Dir(pattern); len(dir) > 1; dir = filepath.Dir(dir) {
		if pathutil.CanBe(dir, folder) {
			return true
		}
	}
	return false
}
