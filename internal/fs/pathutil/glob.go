package pathutil

import (
	"context"
	"path"
	"slices"
	"strings"
)

// IsGlob reports whether a path has a character that makes it a pattern.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

// CanBe reports whether a path, which may be a glob, can name another. Each part may also be
// meant as it stands, as the folder app/[id] is.
func CanBe(glob, name string) bool {
	if glob == name || !IsGlob(glob) {
		return glob == name
	}
	return slices.EqualFunc(strings.Split(glob, "/"), strings.Split(name, "/"), func(pattern, part string) bool {
		matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), part)
		return matched || pattern == part
	})
}

// CanHold reports whether a path, which may be a glob, can name another or a folder above it.
func CanHold(glob, name string) bool {
	for ; name != "" && name != "."; name = path.Dir(name) {
		if CanBe(glob, name) {
			return true
		} else if name == "/" {
			break
		}
	}
	return false
}

// Exists reports whether there is a file, folder or symlink at a path.
func Exists(disk FS, name string) bool {
	_, err := disk.Lstat(name)
	return err == nil
}

// maxMatches ends the expansion of a glob.
const maxMatches = 20_000

// Expand returns what a glob names. As in a shell, * passes over hidden files.
// A part that names an existing file is taken as it stands.
func Expand(ctx context.Context, disk FS, glob string) []string {
	matches := []string{"/"}
	for part := range strings.SplitSeq(strings.TrimPrefix(glob, "/"), "/") {
		var next []string
		for _, dir := range matches {
			if ctx.Err() != nil && IsGlob(part) || len(next) > maxMatches {
				break
			}
			next = append(next, expandPart(disk, dir, part)...)
		}
		matches = next
	}
	return slices.DeleteFunc(matches, func(name string) bool { return !Exists(disk, name) })
}

func expandPart(disk FS, dir, part string) []string {
	literal := path.Join(dir, part)
	if !IsGlob(part) || !strings.ContainsAny(part, "*?") && Exists(disk, literal) {
		return []string{literal}
	}
	var matches []string
	entries, _ := disk.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		hidden := name[0] == '.' && part[0] != '.'
		if !hidden && CanBe(part, name) {
			matches = append(matches, path.Join(dir, name))
		}
	}
	return matches
}
