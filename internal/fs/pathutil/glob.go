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

// manyMatches is the number of matches after which ExpandSkipping skips.
const manyMatches = 20_000

// Expand returns what a glob names. As in a shell, * passes over hidden files.
// A part that names an existing file is taken as it stands. The list is cut short if the context ends.
func Expand(ctx context.Context, disk FS, glob string) []string {
	return ExpandSkipping(ctx, disk, glob, func(string) bool { return false })
}

// ExpandSkipping is Expand for a glob that may match a huge cache. After many matches it leaves out the paths that don't matter.
func ExpandSkipping(ctx context.Context, disk FS, glob string, isWorthless func(name string) bool) []string {
	matches := []string{"/"}
	for part := range strings.SplitSeq(strings.TrimPrefix(glob, "/"), "/") {
		var next []string
		for _, dir := range matches {
			if ctx.Err() != nil && IsGlob(part) {
				break
			} else if len(next) < manyMatches {
				next = append(next, expandPart(disk, dir, part)...)
			} else if !isWorthless(dir) {
				next = append(next, slices.DeleteFunc(expandPart(disk, dir, part), isWorthless)...)
			}
		}
		matches = next
	}
	if strings.ContainsAny(path.Base(glob), "*?") {
		// These were just seen in their folders.
		return matches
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
