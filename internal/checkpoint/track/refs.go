package track

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
)

// refSet is a repository's branches, tags and stashes.
type refSet []checkpoint.RefChange

// keyOf goes by a branch's or a tag's name, and by a stash's commit.
func keyOf(ref checkpoint.RefChange) [2]string {
	if ref.IsStash() {
		return [2]string{string(ref.Tree), ref.Commit}
	}
	return [2]string{string(ref.Tree), ref.Name}
}

func (refs refSet) has(ref checkpoint.RefChange) bool {
	return slices.ContainsFunc(refs, func(other checkpoint.RefChange) bool { return keyOf(other) == keyOf(ref) })
}

func (refs refSet) commits() map[[2]string]string {
	commits := make(map[[2]string]string, len(refs))
	for _, ref := range refs {
		commits[keyOf(ref)] = ref.Commit
	}
	return commits
}

// tips lists the commits of the branches and stashes as revisions. The prefix ^ leaves out what they lead to.
func (refs refSet) tips(prefix string) (revisions []string) {
	for _, ref := range refs {
		if !ref.IsTag() {
			revisions = append(revisions, prefix+ref.Commit)
		}
	}
	return revisions
}

// without returns the refs that another set lacks.
func (refs refSet) without(others refSet) refSet {
	commits := others.commits()
	return slices.DeleteFunc(slices.Clone(refs), func(ref checkpoint.RefChange) bool { return commits[keyOf(ref)] != "" })
}

// move is how a repository's HEAD and refs changed while a call was open.
type move struct {
	HeadBefore string `json:"head_before,omitzero"`
	Head       string `json:"head,omitzero"`
	RefsBefore refSet `json:"refs_before,omitzero"`
	Refs       refSet `json:"refs,omitzero"`
	// Unknown says that git failed, so the refs may well be there still.
	Unknown bool `json:"unknown,omitzero"`
}

// reset returns the refs that now point elsewhere. It leaves out a branch that HEAD went along with, as in a commit or a rebase.
func (m *move) reset() (refs refSet) {
	now := m.Refs.commits()
	for _, ref := range m.RefsBefore {
		switch to := now[keyOf(ref)]; {
		case to == "" || to == ref.Commit:
		case ref.IsTag():
			ref.Reset, ref.To = true, to
			refs = append(refs, ref)
		case to != m.Head || m.Head == m.HeadBefore:
			ref.Reset = true
			refs = append(refs, ref)
		}
	}
	return refs
}

// rewrote reports whether a branch was moved to a commit made since some time, as by an amend or a rebase, and not by a fetch.
func (m *move) rewrote(ctx context.Context, ref checkpoint.RefChange, since time.Time) bool {
	if !ref.Reset || ref.IsTag() {
		return false
	}
	made := "--max-age=" + strconv.FormatInt(since.Add(-pathutil.ClockSlack).Unix(), 10)
	selection := append(m.RefsBefore.tips("^"), "-1", made, m.Refs.commits()[keyOf(ref)])
	return len(git.At(string(ref.Tree)).Commits(ctx, selection...)) > 0
}

// addMove needs the call's lock.
func (c *call) addMove(found scan.Move) {
	workTree := checkpoint.Name(found.Tree())
	if c.Moves[workTree] == nil {
		if found.Before == nil || found.Before.Fault != "" {
			return
		}
		c.Moves[workTree] = &move{HeadBefore: found.Before.Head, RefsBefore: found.Before.Refs}
	}
	m := c.Moves[workTree]
	m.Head, m.Refs, m.Unknown = "", nil, false
	if after := found.After; after != nil {
		m.Head, m.Refs, m.Unknown = after.Head, after.Refs, after.Fault != "" && !found.Wiped
	}
}

// pack saves the objects that only the dropped refs lead to, as git prunes those.
func (r *Recorder) pack(ctx context.Context, dropped refSet, limit int64) {
	// Each pack takes two runs of git, so past this many the refs share them.
	const maxPacks = 32
	var staying []string
	for _, folder := range []string{"refs/heads/", checkpoint.TagPrefix, "refs/remotes/"} {
		for _, ref := range dropped {
			if !ref.Reset && strings.HasPrefix(ref.Name, folder) {
				staying = append(staying, "--exclude="+ref.Name)
			}
		}
		staying = append(staying, "--glob="+folder+"*")
	}
	size := len(dropped)/maxPacks + 1
	if slices.ContainsFunc(dropped, func(ref checkpoint.RefChange) bool { return ref.Tree != dropped[0].Tree }) {
		size = 1
	}
	for group := range slices.Chunk(dropped, size) {
		tree, args, tags := string(group[0].Tree), []string{"rev-list", "--objects"}, 0
		for _, ref := range group {
			args = append(args, ref.Commit)
			if ref.IsTag() {
				tags++
			}
		}
		objects, err := git.Output(ctx, tree, slices.Concat(args, []string{"--not"}, staying)...)
		var pack, listing checkpoint.Version
		if err != nil || objects != "" {
			pack = r.store.SaveOutput(ctx, tree+"/.git/"+group[0].Name, limit, func(out io.Writer) error {
				packer := git.Command{Dir: tree, Input: strings.NewReader(objects)}
				return cmp.Or(err, packer.Run(ctx, out, "pack-objects", "-q", "--stdout"))
			})
			listing, _ = r.store.SaveText(tree+"/.git/"+group[0].Name, "", objects)
		}
		for i := range group {
			group[i].Pack, group[i].Listing = pack, listing
			// An annotated tag's own object is kept, but is no work.
			group[i].Lost = err != nil || strings.Count(objects, "\n") > tags
		}
	}
}

// plannedRefs saves the branches and stashes that a call is about to drop.
func (r *Recorder) plannedRefs(ctx context.Context, planned []impact.Ref, limit int64) refSet {
	var dropped, applied, reset refSet
	branches := map[string]refSet{}
	for _, ref := range planned {
		if ref.Branch == "" {
			dropped = append(dropped, checkpoint.RefOfStash(ref.Tree, ref.Stash))
			if ref.Applied {
				applied = append(applied, checkpoint.RefOfStash(ref.Tree, ref.Stash))
			}
			continue
		}
		if branches[ref.Tree] == nil {
			branches[ref.Tree], _ = checkpoint.ReadRefs(ctx, ref.Tree)
		}
		name := "refs/heads/" + ref.Branch
		if ref.Tag {
			name = checkpoint.TagPrefix + ref.Branch
		}
		for _, branch := range branches[ref.Tree] {
			switch {
			case branch.Name != name:
			case ref.Reset:
				// Most resets lose nothing, so it is packed only after the call.
				branch.Reset = true
				reset = append(reset, branch)
			default:
				dropped = append(dropped, branch)
			}
		}
	}
	r.pack(ctx, dropped, limit)
	for i := range dropped {
		dropped[i].Lost = dropped[i].Lost && !applied.has(dropped[i])
	}
	return append(dropped, reset...)
}

// refChanges lists the refs that a call dropped, reset and created. It needs the call's lock.
func (r *Recorder) refChanges(ctx context.Context, c *call, gainsWork bool) refSet {
	changes := r.droppedAsPlanned(ctx, c)
	mayBeItsOwn := c.is() == ran || c.Intent.Hidden && (c.Background || !c.Intent.Prompted)
	for workTree, m := range c.Moves {
		// A .git folder that the call names comes back whole.
		if !mayBeItsOwn || m.Unknown || c.Intent.Named[workTree+"/.git"] != nil {
			continue
		}
		dropped := slices.Concat(m.RefsBefore.without(m.Refs), m.reset()).without(changes)
		r.pack(ctx, dropped, c.Project.Settings.File)
		for _, ref := range dropped {
			// A stash that goes while files gain work has been applied.
			ref.Lost = ref.Lost && (!ref.IsStash() || !gainsWork)
			if ref.Lost || !ref.Reset || ref.IsTag() {
				ref.Lost = ref.Lost && !m.rewrote(ctx, ref, c.Started)
				changes = append(changes, ref)
			}
		}
		for _, ref := range m.Refs.without(m.RefsBefore) {
			ref.Created = true
			changes = append(changes, ref)
		}
	}
	return changes
}

// droppedAsPlanned returns the named refs that are gone, and the branches that were reset away from commits which no other ref has.
func (r *Recorder) droppedAsPlanned(ctx context.Context, c *call) refSet {
	var dropped refSet
	remaining := map[checkpoint.Name]refSet{}
	for _, ref := range slices.DeleteFunc(slices.Clone(c.ExpectedRefs), checkpoint.RefChange.IsOperation) {
		if _, isRead := remaining[ref.Tree]; !isRead {
			remaining[ref.Tree], _ = checkpoint.ReadRefs(ctx, string(ref.Tree))
		}
		one := refSet{ref}
		if ref.Reset {
			r.pack(ctx, one, c.Project.Settings.File)
		}
		if ref.Reset && one[0].Lost || !ref.Reset && !remaining[ref.Tree].has(ref) {
			dropped = append(dropped, one[0])
		}
	}
	return dropped
}

// headsOf returns where HEAD is in the work trees that hold some changes, and in those where the call moved it.
// With isExact, git is asked about a work tree that the call's own scan has not seen. It needs the call's lock.
func (c *call) headsOf(ctx context.Context, changes []checkpoint.Change, isExact bool) []checkpoint.Head {
	heads := map[checkpoint.Name]checkpoint.Head{}
	for _, head := range c.entry.Heads {
		heads[head.Tree] = head
	}
	seen, isAsked := map[string]bool{}, map[checkpoint.Name]bool{}
	for _, change := range changes {
		name := string(change.Path)
		if seen[path.Dir(name)] {
			continue
		}
		seen[path.Dir(name)] = true
		if repository := c.treeFor(name).picture.RepositoryOf(name); repository != nil && (c.Intent.Opaque || !isExact) {
			heads[checkpoint.Name(repository.Tree)] = checkpoint.Head{Tree: checkpoint.Name(repository.Tree), Commit: repository.Head}
		} else if !isExact {
			continue
		} else if workTree := checkpoint.Name(pathutil.WorkTree(pathutil.OS{}, name)); workTree != "" && !isAsked[workTree] {
			isAsked[workTree] = true
			heads[workTree] = checkpoint.Head{Tree: workTree, Commit: git.At(string(workTree)).Head(ctx)}
		}
	}
	for workTree, m := range c.Moves {
		if m.Head != m.HeadBefore && c.is() == ran {
			heads[workTree] = checkpoint.Head{Tree: workTree, Commit: m.Head, Before: m.HeadBefore, ByPerson: c.Intent.Quiet}
		}
	}
	maps.DeleteFunc(heads, func(_ checkpoint.Name, head checkpoint.Head) bool { return head.Commit == "" })
	sorted := slices.Collect(maps.Values(heads))
	sort.Slice(sorted, func(i, j int) bool { return sorted[i].Tree < sorted[j].Tree })
	return sorted
}
