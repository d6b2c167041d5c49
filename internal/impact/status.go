package impact

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// maxPathspecs keeps git fast: it tries each pathspec on each file in the index.
const maxPathspecs = 16

// status is what git knows of the files in a part of a work tree, by absolute path.
type status struct {
	failed bool
	// changed files differ from the last commit.
	changed map[string]change
	// untracked has the top of each untracked or ignored area.
	untracked  map[string]area
	submodules []string
}

type change struct {
	staged, unstaged bool
	// headID and indexID are empty where there is no such version.
	headID, indexID, indexMode string
}

type area struct{ ignored, folder bool }

// statusOf asks git about some pathspecs, which are relative to dir. Submodules are left to the caller,
// as git would run the filters in their config.
func (a *Assessor) statusOf(ctx context.Context, tree, dir string, withUntracked bool, pathspecs []string) *status {
	args := []string{"status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=no"}
	if withUntracked {
		args = append(args, "--untracked-files=normal", "--ignored=matching")
	}
	s := &status{changed: map[string]change{}, untracked: map[string]area{}}
	out, err := a.world.Git(ctx, dir, slices.Concat(args, []string{"--"}, pathspecs)...)
	if err != nil {
		s.failed = true
		return s
	}
	for _, record := range git.Records(out) {
		s.read(tree, record)
	}
	if len(pathspecs) == 0 {
		pathspecs = []string{":/"}
	}
	out, err = a.world.Git(ctx, dir, append([]string{"ls-files", "-v", "--stage", "-z", "--full-name", "--"}, pathspecs...)...)
	s.failed = err != nil
	for _, entry := range git.IndexEntries(out) {
		name := tree + "/" + entry.Name
		if entry.Mode == git.SubmoduleMode {
			s.submodules = append(s.submodules, name)
		} else if entry.Unwatched && a.differs(name, entry.ID) {
			s.changed[name] = change{unstaged: true, staged: s.changed[name].staged, headID: entry.ID, indexID: entry.ID}
		}
	}
	return s
}

// read takes in one record; see "Porcelain Format Version 2" in git-status(1).
func (s *status) read(tree, record string) {
	switch record[0] {
	case '?', '!':
		name, folder := strings.CutSuffix(record[min(2, len(record)):], "/")
		s.untracked[tree+"/"+name] = area{ignored: record[0] == '!', folder: folder}
	case 'u':
		if fields := strings.SplitN(record, " ", 11); len(fields) == 11 {
			s.changed[tree+"/"+fields[10]] = change{staged: true, unstaged: true}
		}
	case '1':
		fields := strings.SplitN(record, " ", 9)
		if len(fields) < 9 || fields[2][0] == 'S' {
			return
		}
		index, file := fields[1][0], fields[1][1]
		// A file that is gone has nothing to lose.
		c := change{staged: index != '.' && index != 'D', unstaged: file != '.' && file != 'D', headID: fields[6], indexID: fields[7]}
		if c.staged && file != '.' {
			c.indexMode = fields[4]
		}
		s.changed[tree+"/"+fields[8]] = c
	}
}

// maxComparedLength bounds a file that is read to compare it with a blob. A larger one is taken to differ.
const maxComparedLength = 16 << 20

// differs reports whether a file exists with other content than a blob.
func (a *Assessor) differs(name, id string) bool {
	content, err := a.world.ReadFile(name, maxComparedLength)
	return err == nil && git.BlobID(id, content) != id
}

// areaOf returns the untracked or ignored area that holds a path, and its top.
func (s *status) areaOf(name string) (top string, found area) {
	for ; len(name) > 1; name = path.Dir(name) {
		if found, ok := s.untracked[name]; ok {
			return name, found
		}
	}
	return "", area{}
}

// statusForDeletes covers all that the call deletes in a work tree with one run of git status.
func (a *Assessor) statusForDeletes(ctx context.Context, tree, target string) *status {
	if tree == target {
		return a.cachedStatus(ctx, tree, nil)
	}
	names := []string{a.topOfQuestion(tree, target)}
	for i := range a.effects {
		if !effects.Is[effects.Delete](&a.effects[i]) {
			continue
		}
		for _, other := range a.Targets(ctx, &a.effects[i]) {
			if other != tree && pathutil.Inside(other, tree) && !a.IsDisposable(other) {
				names = append(names, a.topOfQuestion(tree, other))
			}
		}
	}
	slices.Sort(names)
	return a.cachedStatus(ctx, tree, pathspecsFor(slices.Compact(names)))
}

func (a *Assessor) cachedStatus(ctx context.Context, tree string, pathspecs []string) *status {
	key := tree + "\x00" + strings.Join(pathspecs, "\x00")
	if a.statuses[key] == nil {
		a.statuses[key] = a.statusOf(ctx, tree, tree, true, pathspecs)
	}
	return a.statuses[key]
}

// topOfQuestion is a target's name in its work tree, cut after the first folder with an output's name:
// whether that folder is output depends on whether git tracks anything in it.
func (a *Assessor) topOfQuestion(tree, target string) string {
	parts := strings.Split(target[len(tree)+1:], "/")
	if at := slices.IndexFunc(parts, LooksLikeOutput); at >= 0 {
		parts = parts[:at+1]
	}
	return strings.Join(parts, "/")
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// pathspecsFor covers some names. Many are merged into one glob for each depth, with * where they differ.
func pathspecsFor(names []string) []string {
	var pathspecs []string
	if len(names) <= maxPathspecs {
		for _, name := range names {
			pathspecs = append(pathspecs, ":(literal)"+name)
		}
		return pathspecs
	}
	byDepth := map[int][]string{}
	for _, name := range names {
		parts := strings.Split(globEscaper.Replace(name), "/")
		for i, earlier := range byDepth[len(parts)] {
			if parts[i] != earlier {
				parts[i] = "*"
			}
		}
		byDepth[len(parts)] = parts
	}
	for _, depth := range slices.Sorted(maps.Keys(byDepth)) {
		glob := ":(glob)" + strings.Join(byDepth[depth], "/")
		pathspecs = append(pathspecs, glob, glob+"/**")
	}
	return pathspecs
}
