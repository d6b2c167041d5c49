package track

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sort"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/effects"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
)

// This file finds and copies the paths that a call names.

// readNamed copies the paths of a call's plan: work first, and the smallest first, so that the most are saved in the time.
func (r *Recorder) readNamed(ctx context.Context, c *call, request *Call) {
	planned := slices.Concat(c.linkedSettings(), request.Plan.Files)
	if len(planned) > 1 {
		sizes := map[string]int64{}
		for _, file := range planned {
			version, _, _ := checkpoint.Glance(file.Path)
			sizes[file.Path] = version.Size
		}
		sort.SliceStable(planned, func(i, j int) bool {
			a, b := planned[i], planned[j]
			return cmp.Or(cmp.Compare(b.Worth, a.Worth), cmp.Compare(sizes[a.Path], sizes[b.Path])) < 0
		})
	}
	needed, extra := map[*tree][]string{}, map[*tree][]string{}
	for _, file := range planned {
		t, list := c.treeFor(file.Path), needed
		if file.Step == impact.Mentions || file.Step == impact.Moves {
			list = extra
		}
		isOnlyRun := file.Step == impact.Mentions && isScript(file.Path, request.Effects)
		if !pathutil.InsideAny(file.Path, r.private) && !isOnlyRun {
			list[t] = append(list[t], file.Path)
			c.addTarget(file, "")
		}
	}
	for _, workTree := range request.Plan.Repositories {
		t := c.treeFor(workTree)
		needed[t] = append(needed[t], r.planRepository(ctx, c, workTree)...)
	}
	for t, names := range needed {
		t.read(ctx, names)
	}
	ctx, cancel := context.WithTimeout(ctx, extraTime)
	defer cancel()
	for t, names := range extra {
		t.read(ctx, names)
	}
}

// linkedSettings are the files outside a project that its .env files link to, as a worktree's often do. Any program may write through them.
func (c *call) linkedSettings() (planned []impact.Planned) {
	if !c.Intent.Hidden {
		return nil
	}
	for _, t := range c.trees {
		for _, name := range t.picture.NamesIn(t.root) {
			if !strings.Contains(path.Base(name), ".env") || t.picture.StateOf(name).Version.Kind != checkpoint.Link {
				continue
			}
			if linked := realGlob(name); !pathutil.Inside(linked, t.root) {
				planned = append(planned, impact.Planned{File: impact.File{Path: linked}, Step: impact.Mentions, Unnamed: true})
			}
		}
	}
	return planned
}

// addTarget adds a file, with the rest of its database if it is one. unit is the .git folder that it lies in, if that is saved whole.
func (c *call) addTarget(file impact.Planned, unit string) {
	names := scan.UnitOf(file.Path)
	isDatabase := len(names) > 1
	if isDatabase {
		unit = names[0]
	}
	for _, name := range names {
		key := checkpoint.Name(name)
		if name == file.Path {
			c.Intent.Named[key] = &target{
				Step: file.Step, InGit: file.InGit, Unnamed: file.Unnamed, MovedHere: file.MovedHere, Setting: file.Setting,
			}
		} else if c.Intent.Named[key] == nil {
			c.Intent.Named[key] = &target{Step: impact.Mentions, Unnamed: file.Unnamed}
		}
		c.Intent.Named[key].Unit, c.Intent.Named[key].Database = checkpoint.Name(unit), isDatabase
	}
}

// planRepository returns the files of a .git folder if it is small. Of a large one it bundles the commits that no remote has.
func (r *Recorder) planRepository(ctx context.Context, c *call, workTree string) []string {
	const maxFiles = 5000
	gitDir, limit := workTree+"/.git", c.Project.Settings.File
	if c.treeFor(gitDir).picture.IsLeftOut(gitDir) {
		c.saved.Missing = append(c.saved.Missing, Missing{gitDir, ExcludedReason})
		return nil
	}
	names := []string{gitDir}
	var size int64
	err := pathutil.Walk(ctx, pathutil.OS{}, gitDir, maxFiles, func(name string, entry fs.DirEntry) bool {
		if info, err := entry.Info(); err == nil {
			names, size = append(names, name), size+info.Size()
		}
		return size <= limit
	})
	if err == nil && size <= limit {
		for _, name := range names {
			c.addTarget(impact.Planned{File: impact.File{Path: name}, Step: impact.Deletes}, gitDir)
		}
		return names
	}
	c.saved.Missing = append(c.saved.Missing, Missing{gitDir, "too large, so only commits that were never pushed are kept, as a bundle"})
	bundle := workTree + "/" + checkpoint.BundleName
	version := r.store.SaveOutput(ctx, bundle, limit, func(out io.Writer) error {
		return git.Command{Dir: workTree}.BundleUnpushed(ctx, out)
	})
	// Git refuses to make an empty bundle.
	if version.Gap != checkpoint.Unreadable {
		c.Fixed = append(c.Fixed, checkpoint.Change{
			Path: checkpoint.Name(bundle), Before: version, Named: true, Work: true, Harm: checkpoint.Deleted, Seen: r.Now().UnixNano(),
		})
	}
	return nil
}

// noteTargets fills in what each named path holds, and what the call will leave there.
func (r *Recorder) noteTargets(ctx context.Context, c *call, request *Call) {
	for name, target := range c.Intent.Named {
		target.Before = c.treeFor(string(name)).picture.StateOf(string(name))
	}
	for _, file := range request.Plan.Files {
		target, picture := c.Intent.Named[checkpoint.Name(file.Path)], c.treeFor(file.Path).picture
		if target == nil {
			continue
		}
		like := cmp.Or(target.Before.Version.ID, picture.RepositoryOf(file.Path).AnyID())
		if file.Known {
			target.Expected = git.BlobID(like, []byte(file.Content))
		} else if file.Step == impact.Edits {
			target.Expected = editedID(file.Path, like, request.Effects)
		}
		if file.Staged != "" && !picture.IsLeftOut(file.Path) {
			staged := scan.Staged{ID: file.Staged, Mode: file.StagedMode}
			version := picture.CopyStaged(ctx, pathutil.WorkTree(pathutil.OS{}, file.Path), file.Path, staged)
			owner, _ := picture.FormerOwner(version.ID)
			c.ExpectedStaged = append(c.ExpectedStaged, checkpoint.Change{
				Path: checkpoint.Name(file.Path), Before: version, Staged: true, Named: !file.Unnamed, Work: true, Own: c.owns(owner),
				Harm: checkpoint.Reverted, Seen: r.Now().UnixNano(),
			})
		}
	}
}

// editedID is the id of what an edit tool will make of a file, or "".
func editedID(name, like string, all []effects.Effect) string {
	const maxSize = 1 << 20
	for i := range all {
		if write, isWrite := all[i].What.(effects.Write); isWrite && len(write.Edits) > 0 && realGlob(all[i].Path) == name {
			if text, err := files.Read(name, maxSize); err == nil && len(text) <= maxSize {
				return git.BlobID(like, []byte(write.Result(string(text))))
			}
		}
	}
	return ""
}

// newFilesIn lists what has been put into a folder that no scan covers, since a call that deletes it was announced.
func newFilesIn(dir string, folder *target, since time.Time) []string {
	if folder.Before.Version.Kind != checkpoint.Folder {
		return nil
	}
	var names []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := dir + "/" + entry.Name(); !impact.IsGenerated(entry.Name()) && !pathutil.BornBefore(name, since) {
			names = append(names, name)
		}
	}
	return names
}

// namedIn lists the paths that the call names and a tree keeps. With isScanned it leaves out those that a scan covers.
func (c *call) namedIn(t *tree, isScanned bool) []string {
	var names []string
	for key, target := range c.Intent.Named {
		name := string(key)
		if c.treeFor(name) != t || isScanned && t.picture.Covers(name) {
			continue
		}
		names = append(names, name)
		if target.Step == impact.Deletes && target.Unit == "" && !t.picture.Covers(name) {
			names = append(names, newFilesIn(name, target, c.Started)...)
			names = append(names, t.picture.NamesIn(name)...)
		}
	}
	return names
}

// assumeTargets tells the picture what the named paths held when another process saw the call start.
// That process may not have been able to save its own.
func (c *call) assumeTargets() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isResumed || c.Background {
		return
	}
	for key, target := range c.Intent.Named {
		if name := string(key); c.Trails[key] == nil && c.Trails[target.Unit] == nil {
			c.treeFor(name).picture.Assume(name, target.Before)
		}
	}
}
