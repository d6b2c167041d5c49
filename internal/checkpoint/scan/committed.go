package scan

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// speller returns a function from git's names to paths as the folders list them.
func (r *Repository) speller() func(relative string) string {
	if !r.Precomposes {
		return func(relative string) string { return r.Tree + "/" + relative }
	}
	return pathutil.NewSpeller(pathutil.OS{}, r.Tree).Spell
}

func (r *Repository) readStaged(ctx context.Context) error {
	r.Staged = map[checkpoint.Name]Staged{}
	if r.Head == "" {
		return nil
	}
	differences, err := git.At(r.Tree).Staged(ctx, r.Head)
	spell := r.speller()
	for _, d := range differences {
		r.Staged[checkpoint.Name(spell(d.Name))] = Staged{ID: d.NewID, Mode: d.NewMode}
	}
	return err
}

// followHead takes in what differs between two commits.
func (w *walk) followHead(ctx context.Context, move *Move) error {
	r := move.After
	differences, err := git.At(r.Tree).Diff(ctx, move.Before.Head, r.Head)
	if err != nil {
		return err
	}
	needsReload := func(d git.Difference) bool {
		return d.OldMode == git.SubmoduleMode != (d.NewMode == git.SubmoduleMode) || path.Base(d.Name) == ".gitattributes"
	}
	if slices.ContainsFunc(differences, needsReload) {
		return errors.New("the submodules or the attributes have changed")
	}
	r.converted = nil
	spell := r.speller()
	committed := map[string]string{}
	for _, d := range differences {
		if d.NewMode != git.SubmoduleMode {
			committed[spell(d.Name)] = d.NewID
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, id := range committed {
		// A folder that scans stayed out of is one to cover once git tracks a file in it.
		move.isReloaded = move.isReloaded || id != "" && !w.covers(name)
		if w.setCommitted(r, name, id, false) {
			w.reread = append(w.reread, name)
		}
	}
	return nil
}

// loadHead learns all that HEAD holds, and which files git knows to be unchanged without reading them.
func (w *walk) loadHead(ctx context.Context, r *Repository) error {
	repo := git.At(r.Tree)
	r.compared = time.Now().Add(-pathutil.ClockSlack)
	r.Precomposes = repo.IsSet(ctx, "core.precomposeunicode")
	r.Submodules = nil
	var tree []git.TreeEntry
	var doubtful map[string]bool
	spell := r.speller()
	if r.Head != "" {
		var treeErr, doubtErr error
		tree, treeErr = repo.Tree(ctx, r.Head)
		doubtful, doubtErr = r.readDoubts(ctx, spell)
		if err := errors.Join(treeErr, doubtErr); err != nil {
			return err
		}
	}
	names := make([]string, len(tree))
	for i, e := range tree {
		names[i] = spell(e.Name)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.uncommit(r.Tree)
	for i, e := range tree {
		if e.IsBlob() {
			w.setCommitted(r, names[i], e.ID, !doubtful[e.Name])
		} else if e.Mode == git.SubmoduleMode {
			r.Submodules = append(r.Submodules, checkpoint.Name(names[i]))
		}
	}
	return nil
}

// readDoubts returns git's names of the files that may differ from HEAD, and notes those whose blob may not be their bytes.
func (r *Repository) readDoubts(ctx context.Context, spell func(string) string) (map[string]bool, error) {
	const withAttributes = ":(exclude,attr:!filter !ident !eol !text !crlf !working-tree-encoding)"
	differing, diffErr := git.Output(ctx, r.Tree, "diff-index", "--name-only", "-z", "--no-renames", "--ignore-submodules", r.Head, "--")
	index, indexErr := git.At(r.Tree).Index(ctx)
	converted, listErr := git.Output(ctx, r.Tree, "ls-files", "-z", "--", ".", withAttributes)
	doubtful := map[string]bool{}
	for _, name := range git.Records(differing) {
		doubtful[name] = true
	}
	for _, e := range index {
		if e.Unwatched || e.Conflicted {
			doubtful[e.Name] = true
		}
	}
	r.converted = map[string]bool{}
	for _, name := range git.Records(converted) {
		r.converted[spell(name)] = true
	}
	r.Converts = len(r.converted) > 0
	if setting := git.At(r.Tree).Config(ctx, "core.autocrlf"); setting != "" && setting != "false" {
		r.Converts, r.converted = true, nil
	}
	return doubtful, errors.Join(diffErr, indexErr, listErr)
}

// setCommitted notes a path's id in HEAD, and reports whether the file must be read again. It needs the lock.
func (p *Picture) setCommitted(r *Repository, name, id string, isClean bool) (mustRead bool) {
	old := p.node(name)
	if p.IsLeftOut(name) || old == nil && id == "" {
		return false
	}
	p.update(name, func(n *node) {
		n.Committed = strings.Clone(id)
		switch {
		case old == nil, n.unread:
			n.unread, n.InGit = true, isClean
		case id != "" && n.Version.ID == id:
			n.InGit, n.Owner.Created = true, false
			if source := r.source(id); source.Repository != "" {
				n.Version.Repository, n.Version.Gap = source.Repository, ""
			}
		default:
			n.recheck, mustRead = true, !n.IsAbsent()
		}
	})
	return mustRead
}

// askCommitted returns HEAD's ids for the files among some paths that no scan has asked git about.
func (p *Picture) askCommitted(ctx context.Context, candidates []candidate) map[string]string {
	const maxPathspecs = 100
	var unknown []string
	p.mu.RLock()
	for _, c := range candidates {
		isAsked := p.node(c.name) != nil || p.complete && p.repositoryOf(c.name) != nil && !p.IsLeftOut(c.name)
		if !isAsked && !strings.Contains(c.name, "/.git/") {
			unknown = append(unknown, c.name)
		}
	}
	p.mu.RUnlock()
	trees, byTree := map[string]string{}, map[string][]string{}
	for _, name := range unknown {
		dir := path.Dir(name)
		if _, isKnown := trees[dir]; !isKnown {
			trees[dir] = pathutil.WorkTree(pathutil.OS{}, dir)
		}
		if info, err := os.Lstat(name); trees[dir] != "" && err == nil && !info.IsDir() {
			byTree[trees[dir]] = append(byTree[trees[dir]], ":(literal)"+strings.TrimPrefix(name, trees[dir]+"/"))
		}
	}
	ids := map[string]string{}
	for tree, pathspecs := range byTree {
		if len(pathspecs) > maxPathspecs {
			pathspecs = nil
		}
		entries, _ := git.At(tree).Tree(ctx, "HEAD", pathspecs...)
		for _, e := range entries {
			if e.IsBlob() {
				ids[tree+"/"+e.Name] = e.ID
			}
		}
	}
	return ids
}
