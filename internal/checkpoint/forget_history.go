package checkpoint

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// BundleName is the file that stands in for a .git folder which was too large to copy.
const BundleName = "unpushed.bundle"

// Holder is a copy of some of git's history, which has a file together with other work and can only go whole.
type Holder struct {
	// Title says what it is a copy of, in the work tree Tree.
	Title, Tree string
	// Entry is the id of the checkpoint that brings it back, if there is one.
	Entry string
	// Unsure says that it can't be searched.
	Unsure bool
}

// list adds a holder, and reports whether it is to go.
func (f *forgetting) list(holder Holder) bool {
	if pathutil.Inside(holder.Tree+"/.git", f.path) {
		// All of it was asked for.
		return true
	} else if !slices.Contains(f.Holders, holder) {
		f.Holders = append(f.Holders, holder)
	}
	return f.force
}

// asIn spells the path as in a work tree whose history may have it. It is "" for any other.
func (f *forgetting) asIn(tree string) string {
	switch found := project.Find(tree); {
	case strings.Contains(f.path, "/.git/"):
	case found.Root == tree && found.Name == f.in.Name:
		return tree + strings.TrimPrefix(f.path, f.in.Root)
	case pathutil.Inside(f.path, tree), pathutil.Inside(tree, f.path):
		return f.path
	}
	return ""
}

// historyPath matches the sources of the copies that hold git's objects. The pack of a ref goes by that ref's path.
const historyPath = `(?s)^(.*?)/(\.git/((.*/)?objects|refs|rr-cache|rebase-\w+)/.*|\Q` + BundleName + `\E)$`

// historyAt returns the work tree of a copy's source if that is history which may have the path, and otherwise "".
func (f *forgetting) historyAt(source string) string {
	if match := f.historyPath.FindStringSubmatch(source); match != nil && f.asIn(match[1]) != "" {
		return match[1]
	}
	return ""
}

// forgetHistory lists an entry's holders. With force it marks them as gone.
func (f *forgetting) forgetHistory(entry *Entry) (changed bool) {
	drop := func(version *Version, holder Holder) {
		if f.Has(version.ID) && f.list(holder) {
			f.doomed[version.ID], version.Gap, changed = true, Forgotten, true
		}
	}
	for version, change := range entry.versions() {
		if change == nil || !version.InStore() || version.Size == 0 {
			continue
		} else if tree := f.historyAt(string(change.Path)); tree != "" {
			title, _, _ := strings.Cut(string(change.Path)[len(tree)+1:], "/")
			drop(version, Holder{Title: title, Tree: tree, Entry: entry.ID, Unsure: true})
		}
	}
	for i := range entry.Refs {
		if ref := &entry.Refs[i]; ref.Pack.InStore() && f.asIn(string(ref.Tree)) != "" {
			if holds, err := f.packHolds(ref); holds || err != nil {
				drop(&ref.Pack, Holder{Title: ref.Title(), Tree: string(ref.Tree), Entry: entry.ID, Unsure: err != nil})
			}
		}
	}
	return changed
}

// packHolds reports whether the pack of a ref has the path, or one of its contents under another name.
func (f *forgetting) packHolds(ref *RefChange) (bool, error) {
	tree := string(ref.Tree)
	path := f.asIn(tree)
	if ref.IsOperation() {
		operation, err := f.ReadOperation(ref.Pack)
		// A rebase keeps the patch that it stopped at.
		inPatch := []byte(" b/" + pathutil.Relative(path, tree, ""))
		return err == nil && bytes.Contains(slices.Concat(slices.Collect(maps.Values(operation.Files))...), inPatch), err
	}
	var listing strings.Builder
	if err := f.Copy(&listing, ref.Listing); err != nil {
		return false, err
	}
	for line := range strings.Lines(listing.String()) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if f.contents[id] || name != "" && pathutil.Inside(tree+"/"+name, path) {
			return true, nil
		}
	}
	return false, nil
}

// forgetInMirrors deletes the packs that hold the path. One of which the repository no longer has all is a Holder.
func (f *forgetting) forgetInMirrors(ctx context.Context) {
	committed := map[string]map[string]bool{}
	f.eachPack(func(pack string, _ fs.FileInfo, of series) {
		dir, tree := strings.TrimSuffix(filepath.Dir(pack), "/"+packsDir), string(of.Project)
		path := f.asIn(tree)
		// A pack lists each blob under only one of its names, and in only one work tree.
		if committed[dir] == nil && path != "" {
			committed[dir] = git.Command{Dir: dir}.VersionsAt(ctx, pathutil.Relative(path, tree, ""))
		}
		list, listErr := os.ReadFile(pack + ".paths")
		ids, indexErr := git.Command{Dir: dir}.IDsInPack(ctx, pack)
		holds := slices.ContainsFunc(git.Records(string(list)), func(held string) bool { return pathutil.InsideAny(held, []string{f.path, path}) })
		holds = holds || path != "" && slices.ContainsFunc(ids, func(id string) bool { return f.contents[id] || committed[dir][id] })
		if isUnsure := path != "" && (listErr != nil || indexErr != nil); !holds && !isUnsure {
			return
		}
		if indexErr == nil && tree != "" && (git.Command{Dir: tree}).HasAll(ctx, ids) {
			f.InGit = f.InGit || holds
			f.Versions++
		} else if !f.list(Holder{Title: "commits", Tree: tree, Unsure: !holds}) {
			return
		}
		for _, suffix := range packSuffixes {
			f.remove(pack + suffix)
		}
	})
}
