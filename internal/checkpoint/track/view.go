package track

import (
	"context"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// View is what the pictures know, for the judging of one call. It loads nothing until it is asked.
type View struct {
	recorder *Recorder
	ctx      context.Context // A View lasts for one event.
	project  Project
	session  uint64
	isReady  bool
}

// View returns the pictures as a session sees them, until the context ends.
func (r *Recorder) View(ctx context.Context, in Project, session string) *View {
	return &View{recorder: r, ctx: ctx, project: in, session: textutil.Digest(session)}
}

// pictures returns those that may know of a path: the project's own, and those of the repositories that hold it.
func (v *View) pictures(name string) []*scan.Picture {
	own := v.recorder.treeOf(v.project)
	if !v.isReady {
		v.isReady = true
		v.recorder.awaitEnding(v.ctx, v.project.Root)
	}
	var pictures []*scan.Picture
	for _, t := range v.recorder.allTrees() {
		if (t == own || pathutil.Inside(name, t.root) && !pathutil.Inside(name, own.root)) && await(v.ctx, t.loaded) {
			pictures = append(pictures, t.picture)
		}
	}
	return pictures
}

// Created reports whether the session created a file, and nobody else has changed it since.
func (v *View) Created(name string) bool {
	return slices.ContainsFunc(v.pictures(name), func(p *scan.Picture) bool {
		owner := p.OwnerOf(name)
		return owner.Session == v.session && owner.Created
	})
}

// OwnsWork reports whether all of a file's uncommitted changes are the session's, or a build's.
func (v *View) OwnsWork(file impact.File) bool {
	return slices.ContainsFunc(v.pictures(file.Path), func(p *scan.Picture) bool {
		owns := func(id string) bool {
			owner, _ := p.FormerOwner(id)
			return owner.Session == v.session
		}
		if file.Stashed != "" {
			return owns(file.Stashed)
		}
		owner := p.OwnerOf(file.Path)
		ownsFile := owner.Session == v.session || owner.Built || file.Staged != "" && !files.Exists(file.Path)
		return ownsFile && (file.Staged == "" || owns(file.Staged))
	})
}

// Duplicates returns those of some files whose content also lies in a file of the project that is not doomed.
func (v *View) Duplicates(names []string, doomed map[string]bool) map[string]bool {
	// What a tiny file means lies in its name and place.
	const minSize = 200
	t := v.recorder.treeOf(v.project)
	if !await(v.ctx, t.loaded) {
		return nil
	}
	ids, wanted := map[string]string{}, map[string]bool{}
	for _, name := range names {
		file := t.picture.StateOf(name)
		if file.Version.ID != "" && file.Version.Size >= minSize && file.Database == nil && t.picture.IsAsSeen(name) {
			ids[name], wanted[file.Version.ID] = file.Version.ID, true
		}
	}
	holders := t.picture.Holders(wanted, func(name string) bool { return !doomed[name] && !hasOutputName(name[len(t.root):]) })
	duplicates := map[string]bool{}
	for name, id := range ids {
		duplicates[name] = holders[id] != ""
	}
	return duplicates
}

// Tracked says which of a work tree's tracked files differ from HEAD, as git status would.
// It is false where git is quicker, or knows better.
func (v *View) Tracked(ctx context.Context, workTree string) (impact.TrackedStatus, bool) {
	t := v.recorder.treeOf(v.project)
	isUsable := workTree == t.root && len(t.project.Settings.Exclude) == 0 && isClosed(t.loaded)
	if !isUsable || !t.picture.IsWatched() || !t.picture.IsComplete() || !await(ctx, t.scan(narrowed)) {
		return impact.TrackedStatus{}, false
	}
	repository := t.picture.RepositoryOf(workTree + "/.git")
	if repository == nil || repository.Head == "" {
		return impact.TrackedStatus{}, false
	}
	status := impact.TrackedStatus{Changed: map[string]impact.Changed{}}
	for _, name := range repository.Submodules {
		status.Submodules = append(status.Submodules, string(name))
	}
	states := t.picture.Modified(workTree)
	for name := range repository.Staged {
		states[string(name)] = t.picture.StateOf(string(name))
	}
	for name, file := range states {
		changed := impact.Changed{HeadID: file.Committed, IndexID: file.Committed}
		staged, isStaged := repository.Staged[checkpoint.Name(name)]
		isFile := file.Version.Kind == checkpoint.File
		isUnclear := isFile && file.Version.ID == "" || !isFile && !file.IsAbsent() || isStaged && staged.ID == ""
		if isUnclear || repository.Converts || file.Outdated || !t.picture.Covers(name) {
			return impact.TrackedStatus{}, false
		}
		if isStaged {
			changed.Staged, changed.IndexID = true, staged.ID
		}
		if isStaged && file.Version.ID != staged.ID {
			changed.IndexMode = staged.Mode
		}
		changed.Unstaged = isFile && file.Version.ID != changed.IndexID
		status.Changed[name] = changed
	}
	return status, true
}
