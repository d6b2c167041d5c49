package mechanics

import (
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// pendingIndex follows a repository's index through a command, without changing it. Its maps are by absolute path.
type pendingIndex struct {
	*evaluation
	root string
	// isNew says that the command creates the repository.
	isNew bool
	// staged is what the index adds to HEAD, and unstaged what the work tree adds to the index.
	staged, unstaged map[string]addition
	untracked        map[string]bool
	// touched are the files whose entry differs from HEAD's, also by being gone.
	touched map[string]bool
	removed map[string]bool
	// ignoreRules are those that the command writes, by their folders.
	ignoreRules map[string][]string
}

// indexBefore returns the index as an effect would find it, or nil if it is in no repository that can be read.
func (t *evaluation) indexBefore(last *effects.Effect) *pendingIndex {
	if last.Remote || last.Unknown != "" || t.ctx.Err() != nil {
		return nil
	}
	earlier := t.effectsBefore(last)
	dir := t.World.Real(last.Path)
	x := &pendingIndex{
		evaluation: t, root: pathutil.WorkTree(t.World, dir), staged: map[string]addition{}, unstaged: map[string]addition{},
		untracked: map[string]bool{}, touched: map[string]bool{}, removed: map[string]bool{}, ignoreRules: map[string][]string{},
	}
	for _, run := range effects.Runs(earlier) {
		if run.Program == "git" && run.Fits("init") && dir != x.root && (x.root == "" || run.Dir == last.Path) {
			x.root, x.isNew = dir, true
		}
	}
	if x.root == "" {
		return nil
	}
	x.load(earlier)
	for i := range earlier {
		x.follow(&earlier[i])
	}
	return x
}

func (t *evaluation) effectsBefore(last *effects.Effect) []effects.Effect {
	for i := range t.Call.Effects {
		if &t.Call.Effects[i] == last {
			return t.Call.Effects[:i]
		}
	}
	return nil
}

// listsAnyFolder uses grep, as no other command of git applies .gitignore outside a repository.
var listsAnyFolder = []string{"grep", "--no-index", "--no-color", "--no-textconv", "-z", "-l", "-e", ""}

func (x *pendingIndex) load(steps []effects.Effect) {
	if x.isNew {
		for _, name := range x.listedByGit(x.root, slices.Concat(listsAnyFolder, []string{"--exclude-standard"})...) {
			x.addUntracked(name)
		}
		return
	}
	untracked := git.NoUntracked
	for _, step := range steps {
		if stage, _ := step.What.(effects.Stage); stage.Untracked {
			untracked = git.UntrackedFiles
		}
	}
	entries, _ := x.git(x.root).Status(x.ctx, untracked)
	for _, entry := range entries {
		name := path.Join(x.root, entry.Name)
		switch entry.State {
		case git.NotTracked:
			x.addUntracked(entry.Name)
		case git.Conflicted:
			x.unstaged[name] = addition{name: name, diskPath: name, oldBlob: entry.HeadID}
		default:
			x.addChanged(name, entry)
		}
	}
}

func (x *pendingIndex) addChanged(name string, entry git.StatusEntry) {
	if entry.HeadID != "" && (entry.Staged == 'D' || entry.Unstaged == 'D') {
		x.removed[entry.HeadID] = true
	}
	x.touched[name] = entry.Staged != '.'
	if x.touched[name] && entry.Staged != 'D' && entry.IndexMode != git.SymlinkMode {
		x.staged[name] = addition{name: name, oldBlob: entry.HeadID, blob: entry.IndexID}
	}
	if entry.Unstaged != '.' {
		x.unstaged[name] = addition{name: name, diskPath: name, oldBlob: entry.HeadID}
	}
}

func (x *pendingIndex) addUntracked(name string) {
	name = path.Join(x.root, name)
	if _, known := x.unstaged[name]; !known {
		x.unstaged[name], x.untracked[name] = addition{name: name, diskPath: name}, true
	}
}

func (x *pendingIndex) follow(e *effects.Effect) {
	if e.Remote || e.Path == "" || x.ctx.Err() != nil {
		return
	}
	switch what := e.What.(type) {
	case effects.Write:
		x.write(x.entryPath(e.Path), what)
	case effects.Delete:
		if e.Filter == nil && e.Unknown == "" {
			x.delete(x.entryPath(e.Path))
		}
	case effects.Move:
		x.delete(x.entryPath(e.Path))
	case effects.Stage:
		if dir := x.World.Real(e.Path); x.holds(dir) {
			x.stage(dir, what)
		}
	case effects.Unstage:
		if dir := x.World.Real(e.Path); x.holds(dir) {
			x.unstage(x.selection(dir, what.Pathspecs))
		}
	}
}

// holds reports whether git, run in a folder, works on this repository.
func (x *pendingIndex) holds(dir string) bool {
	return pathutil.Inside(dir, x.root) && (x.isNew || pathutil.WorkTree(x.World, dir) == x.root)
}

// entryPath resolves the symlinks in all but the last part of a path.
func (t *evaluation) entryPath(name string) string {
	return path.Join(t.World.Real(path.Dir(name)), path.Base(name))
}

func (x *pendingIndex) write(name string, write effects.Write) {
	if !pathutil.Inside(name, x.root) || write.AddsNothing() {
		return
	}
	if path.Base(name) == ".gitignore" {
		x.addIgnoreRules(path.Dir(name), write.Content)
	} else if name == x.root+"/.git/info/exclude" {
		x.addIgnoreRules(x.root, write.Content)
	}
	file, changed := x.unstaged[name]
	if !changed {
		file = addition{name: name, diskPath: name, oldBlob: x.staged[name].oldBlob}
		_, isStaged := x.staged[name]
		if !isStaged && pathutil.Exists(x.World, name) {
			file.oldBlob = x.git(x.root).Resolve(x.ctx, "HEAD:"+strings.TrimPrefix(name, x.root+"/"))
		}
		file.isUnchecked = !isStaged && file.oldBlob == ""
		x.untracked[name] = file.isUnchecked
	}
	switch {
	case write.From != "" && !write.Partial():
		file.diskPath, file.written = x.World.Real(write.From), ""
	case write.From != "":
		file.written += x.regularFile(x.World.Real(write.From), maxAddedBytes)
	case write.Partial(), write.Program != "":
		file.written += write.Content
	default:
		file.diskPath, file.written = "", write.Content
	}
	x.unstaged[name] = file
}

func (x *pendingIndex) delete(pattern string) {
	for _, files := range []map[string]addition{x.staged, x.unstaged} {
		for name := range files {
			if pathutil.Inside(name, pattern) || pathutil.CanBe(pattern, name) {
				x.unstaged[name] = addition{name: name}
			}
		}
	}
}

func (x *pendingIndex) stage(dir string, stage effects.Stage) {
	selected := x.selection(dir, stage.Pathspecs)
	forced := map[string]bool{}
	if stage.Ignored {
		for _, name := range x.ignoredFiles(dir, stage.Pathspecs) {
			forced[path.Join(x.root, name)] = true
			x.addUntracked(name)
		}
	}
	for name, file := range x.unstaged {
		isLeftOut := x.untracked[name] && (!stage.Untracked || !stage.Ignored && x.isIgnored(name))
		if isLeftOut || !selected.has(name) {
			continue
		}
		file.isForced = forced[name]
		file.isUnchecked = file.isUnchecked && !stage.Ignored
		x.staged[name], x.touched[name], x.untracked[name] = file, true, false
	}
	// Those that were not taken are still ignored.
	maps.DeleteFunc(x.unstaged, func(name string, _ addition) bool { return forced[name] && x.untracked[name] })
}

// ignoredFiles returns paths from the top of the work tree.
func (x *pendingIndex) ignoredFiles(dir string, pathspecs []string) []string {
	args := []string{"ls-files", "-z", "--full-name", "--others", "--ignored", "--exclude-standard", "--"}
	if x.isNew {
		args = slices.Concat(listsAnyFolder, []string{"--"})
	}
	return x.listedByGit(dir, append(args, pathspecs...)...)
}

func (x *pendingIndex) unstage(selected selection) {
	for name := range x.touched {
		if file, ok := x.staged[name]; ok && selected.has(name) {
			if _, changed := x.unstaged[name]; !changed {
				x.unstaged[name] = file
			}
			x.untracked[name] = file.oldBlob == ""
			delete(x.staged, name)
		}
	}
	for _, name := range selected.included {
		x.touched[name] = true
	}
}

// additions lists what a commit that is made in a folder would add.
func (x *pendingIndex) additions(dir string, commit effects.Commit) []addition {
	selected := x.selection(dir, commit.Only)
	var files []addition
	for _, name := range slices.Sorted(maps.Keys(x.staged)) {
		if file := x.staged[name]; selected.has(name) {
			file.removed = x.removed
			files = append(files, file)
		}
	}
	return files
}

// selection is git's pathspecs as absolute patterns. They are matched here, and not by git,
// as they must also match files that the command has yet to write.
type selection struct{ included, excluded []string }

func (x *pendingIndex) selection(dir string, pathspecs []string) selection {
	var s selection
	for _, pathspec := range pathspecs {
		magic, pattern := splitMagic(pathspec)
		switch {
		case strings.Contains(magic, "/") || strings.Contains(magic, "top"):
			pattern = path.Join(x.root, pattern)
		case path.IsAbs(pattern):
			pattern = x.entryPath(pattern)
		default:
			pattern = path.Join(dir, pattern)
		}
		if strings.ContainsAny(magic, "!^") || strings.Contains(magic, "exclude") {
			s.excluded = append(s.excluded, pattern)
		} else {
			s.included = append(s.included, pattern)
		}
	}
	return s
}

// splitMagic cuts off the start of a pathspec such as ":!dist" or ":(exclude)dist".
func splitMagic(pathspec string) (magic, pattern string) {
	rest, ok := strings.CutPrefix(pathspec, ":")
	if !ok {
		return "", pathspec
	} else if strings.HasPrefix(rest, "(") {
		magic, pattern, _ = strings.Cut(rest, ")")
		return magic, pattern
	}
	pattern = strings.TrimLeft(rest, "/!^")
	return rest[:len(rest)-len(pattern)], strings.TrimPrefix(pattern, ":")
}

func (s selection) has(name string) bool {
	matches := func(pattern string) bool {
		if pathutil.Inside(name, pattern) || !pathutil.IsGlob(pattern) {
			return pathutil.Inside(name, pattern)
		}
		// The shell expands a bare *, and passes over hidden files.
		if dir, ok := strings.CutSuffix(pattern, "/*"); ok && strings.HasPrefix(name, dir+"/.") {
			return false
		}
		return effects.MatchesWord(pattern, name) || effects.MatchesWord(pattern+"/*", name)
	}
	return (len(s.included) == 0 || slices.ContainsFunc(s.included, matches)) && !slices.ContainsFunc(s.excluded, matches)
}

func (x *pendingIndex) addIgnoreRules(dir, text string) {
	for line := range strings.Lines(text) {
		if rule := strings.TrimSpace(line); rule != "" && rule[0] != '#' {
			x.ignoreRules[dir] = append(x.ignoreRules[dir], rule)
		}
	}
}

// isIgnored goes by the rules that the command writes. Those of the nearest folder count.
func (x *pendingIndex) isIgnored(name string) bool {
	for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
		if ignored, matched := pathutil.Ignores(x.World, x.ignoreRules[dir], dir, name); matched {
			return ignored
		}
	}
	return false
}
