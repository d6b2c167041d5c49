package scan

import (
	"context"
	"maps"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// maxIndexOnly bounds the versions that are copied from one index.
const maxIndexOnly = 200

// FollowIndexes comes after the Apply of a scan. It copies the versions that only an index has,
// and returns those that have left it. Their owner is the one that their content had in the file.
func (p *Picture) FollowIndexes(ctx context.Context) []Change {
	var changes []Change
	for _, r := range p.Repositories() {
		if len(r.Staged)+len(r.IndexOnly) == 0 || r.Fault != "" {
			continue
		}
		for name, version := range r.IndexOnly {
			file, staged := p.StateOf(string(name)), r.Staged[name]
			if version.ID == staged.ID || version.ID == file.Committed || version.ID == file.Version.ID {
				continue
			}
			change := Change{Path: name, Staged: true, Before: State{Version: version}, After: State{Committed: file.Committed}}
			change.Before.Owner, _ = p.FormerOwner(version.ID)
			if _, isStaged := r.Staged[name]; isStaged {
				change.After.Version.ID = staged.ID
			} else {
				change.After.Version.ID, change.After.InGit = file.Committed, true
			}
			changes = append(changes, change)
		}
		if indexOnly := p.copyIndexOnly(ctx, r); !maps.Equal(indexOnly, r.IndexOnly) {
			next := *r
			next.IndexOnly = indexOnly
			p.mu.Lock()
			if p.repositories[r.Tree] == r {
				p.repositories[r.Tree], p.unsavedHeader = &next, true
			}
			p.mu.Unlock()
		}
	}
	return changes
}

func (p *Picture) copyIndexOnly(ctx context.Context, r *Repository) map[checkpoint.Name]checkpoint.Version {
	versions := map[checkpoint.Name]checkpoint.Version{}
	for name, staged := range r.Staged {
		switch {
		case staged.ID == "" || staged.Mode == git.SymlinkMode || staged.ID == p.StateOf(string(name)).Version.ID:
		case r.IndexOnly[name].ID == staged.ID:
			versions[name] = r.IndexOnly[name]
		case len(versions) < maxIndexOnly && !p.IsLeftOut(string(name)):
			versions[name] = p.CopyStaged(ctx, r.Tree, string(name), staged)
		}
	}
	return versions
}

// CopyStaged copies an entry of a work tree's index, as git prunes a blob that nothing leads to.
// If that fails, the version relies on git.
func (p *Picture) CopyStaged(ctx context.Context, tree, name string, staged Staged) checkpoint.Version {
	version := checkpoint.Version{Kind: checkpoint.File, ID: staged.ID, Mode: 0o644}
	if strings.HasSuffix(staged.Mode, "755") {
		version.Mode = 0o755
	}
	version.Repository = checkpoint.Name(project.Find(tree).Repository)
	sizes, _ := git.At(tree).BlobSizes(ctx, []string{staged.ID})
	version.Size = int64(sizes[staged.ID])
	p.Store.Pin(ctx, &checkpoint.Entry{Changes: []checkpoint.Change{{Path: checkpoint.Name(name), Before: version}}}, p.Limits)
	if p.Store.Has(version.ID) {
		version.Repository = ""
	}
	return version
}
