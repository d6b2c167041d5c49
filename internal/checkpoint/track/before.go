package track

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
)

// extraTime is how long a call waits for copies of files that it does not destroy, such as those it moves.
const extraTime = 200 * time.Millisecond

// Saved says how far a call can be undone.
type Saved struct {
	// Count is how many of the files and refs that the call destroys have a copy.
	Count int
	// Missing are those that have none.
	Missing []Missing
	// Output are the folders of build output and caches that it deletes, which are never copied.
	Output []string
	// Incomplete says that the call destroys more than could be listed.
	Incomplete bool
	// Fault says why nothing was saved.
	Fault string
}

// Missing is a file or a ref with no copy.
type Missing struct{ Name, Reason string }

// ExcludedReason is why there is no copy of a path that the user has excluded.
const ExcludedReason = "excluded by the policy"

func (s *Saved) note(name string, version checkpoint.Version) {
	if version.Gap != "" {
		s.Missing = append(s.Missing, Missing{name, version.Gap.Reason()})
	} else if version.Kind == checkpoint.File || version.Kind == checkpoint.Link {
		s.Count++
	}
}

// Before saves what a call is about to change, until the context ends.
func (r *Recorder) Before(ctx context.Context, request *Call) Saved {
	t := r.treeOf(request.Project)
	if request.Settings.Off {
		return Saved{Fault: "the policy switches checkpoints off"}
	}
	r.mu.Lock()
	earlier := r.calls[request.Key]
	r.mu.Unlock()
	if earlier != nil && earlier.id == request.ID {
		return earlier.saved
	}
	c := r.newCall(request, t)
	plan := &request.Plan
	if t != nil && plan.Opaque {
		t.catchUp(ctx)
	} else if t != nil && slices.ContainsFunc(plan.Files, func(file impact.Planned) bool { return file.Step == impact.Deletes }) {
		t.awaitFirstScan(ctx)
	}
	s := saver{Recorder: r, call: c, request: request, excluded: r.exclusions(request.Project), position: map[string]int{}}
	s.saveAll(ctx)
	c.saved.Incomplete, c.saved.Output = plan.Incomplete, plan.Output
	if !c.entry.IsEmpty() {
		err := r.store.Open(c.key, c.entry)
		r.noteWrite(err)
		c.onDisk = err == nil
		if err != nil {
			c.saved.Fault = checkpoint.Unwritable.Reason()
		} else if request.Promised {
			r.store.SyncOpen(c.key, c.entry)
		}
	}
	c.started, c.opened = time.Now(), r.Now()
	c.earliestChange = c.started.Add(-pathutil.ClockSlack)
	if request.Prompted && request.Promised {
		r.watchPrompt(c)
	}
	r.register(c)
	if t != nil {
		t.claim(c)
	}
	return c.saved
}

func (r *Recorder) newCall(request *Call, t *tree) *call {
	return &call{
		project: request.Project, tree: t, key: request.Key, id: request.ID, session: request.Session, subagent: request.Subagent, listener: request.Session,
		command: request.Command, opaque: request.Plan.Opaque, prompted: request.Prompted, shared: map[string]bool{}, before: map[string]node{},
		namedRefs: len(request.Plan.Refs) > 0, planned: map[string]impact.Planned{}, onlyDestroys: request.Plan.OnlyDestroys, swept: request.Plan.Swept,
		entry: &checkpoint.Entry{
			ID: request.ID, Time: r.Now(), Cause: checkpoint.ByCall, Project: checkpoint.Name(request.Name), Root: checkpoint.Name(request.Root),
			Session: request.Session, Turn: request.Turn, Command: request.Command, Promised: request.Promised,
		},
	}
}

// saver copies the paths of one call's plan.
type saver struct {
	*Recorder
	call     *call
	request  *Call
	excluded pathutil.Patterns
	position map[string]int
	// found are changes from before the call, which no scan had seen yet.
	found []sighting
	bytes int64
}

func (s *saver) saveAll(ctx context.Context) {
	plan, c := &s.request.Plan, s.call
	c.entry.Refs = s.plannedRefs(ctx, plan.Refs, c.project.Settings.File)
	for _, ref := range c.entry.Refs {
		if ref.Lost {
			c.saved.note(ref.Title(), ref.Pack)
		}
	}
	// The smallest go first, so that the most are saved in the time.
	files := slices.Clone(plan.Files)
	if len(files) > 1 {
		sizes := map[string]int64{}
		for _, file := range files {
			version, _, _ := checkpoint.Glance(file.Path)
			sizes[file.Path] = version.Size
		}
		slices.SortStableFunc(files, func(a, b impact.Planned) int {
			return cmp.Or(cmp.Compare(b.Worth, a.Worth), cmp.Compare(sizes[a.Path], sizes[b.Path]))
		})
	}
	extra, cancel := context.WithTimeout(ctx, extraTime)
	defer cancel()
	for _, file := range files {
		if file.Step == impact.Mentions || file.Step == impact.Moves {
			s.saveFile(extra, file, "")
		} else {
			s.saveFile(ctx, file, "")
		}
	}
	for _, tree := range plan.Repositories {
		s.saveRepository(ctx, tree)
	}
	c.entry.Heads = s.heads(ctx)
	if c.tree != nil {
		c.tree.recordFound(ctx, s.found)
	}
}

// heads are exact where the call will put committed content over the files, as that must be told from a later commit.
func (s *saver) heads(ctx context.Context) []checkpoint.Head {
	entry := checkpoint.Entry{Heads: s.call.tree.headsOf(s.call.entry.Changes)}
	seen := map[string]bool{}
	for _, file := range s.request.Plan.Files {
		if file.Step != impact.Reverts && file.Worth != impact.Work || seen[path.Dir(file.Path)] {
			continue
		}
		seen[path.Dir(file.Path)] = true
		if tree := pathutil.WorkTree(pathutil.OS{}, path.Dir(file.Path)); tree != "" && !seen[tree+"/.git"] {
			seen[tree+"/.git"] = true
			noteHead(&entry, checkpoint.Head{Tree: checkpoint.Name(tree), Commit: git.At(tree).Head(ctx)})
		}
	}
	return entry.Heads
}

var expectedHarms = map[impact.Step]checkpoint.Harm{impact.Overwrites: checkpoint.Replaced, impact.Reverts: checkpoint.Reverted, impact.Deletes: checkpoint.Deleted}

// saveFile copies a file, with the rest of its database if it is one. unit is the .git folder that it lies in, if that is saved whole.
func (s *saver) saveFile(ctx context.Context, file impact.Planned, unit string) {
	destroys := file.Step >= impact.Overwrites
	if pathutil.InsideAny(file.Path, s.uncopied) || s.excluded.Covers(file.Path) {
		if info, err := os.Lstat(file.Path); destroys && err == nil && !info.IsDir() {
			s.call.saved.Missing = append(s.call.saved.Missing, Missing{file.Path, ExcludedReason})
		}
		return
	}
	if _, done := s.position[file.Path]; !done {
		s.copyUnit(ctx, file.Path, unit)
	}
	change := &s.call.entry.Changes[s.position[file.Path]]
	change.Named = !file.Unnamed
	change.Work = change.Work || file.Worth == impact.Work
	ownsWork, created := s.request.Ledger.OwnsWork(file.File), s.request.Ledger.Created(file.Path)
	change.Scratch = change.Scratch || created || s.call.isDisposable(file.Path)
	change.Own = change.Own || change.Scratch || ownsWork
	if change.Before.Kind == checkpoint.File || change.Before.Kind == checkpoint.Link {
		change.Harm = expectedHarms[file.Step]
	}
	if file.Known {
		change.Expected = git.BlobID("", []byte(file.Content))
	}
	change.MovedHere = file.MovedHere
	// The content may be large, and only its id is needed from here on.
	file.Content = ""
	s.call.planned[file.Path] = file
	if destroys {
		s.call.saved.note(file.Path, change.Before)
	}
	if file.Staged != "" {
		s.saveStagedVersion(ctx, file, *change)
	}
}

func (s *saver) copyUnit(ctx context.Context, name, unit string) {
	c := s.call
	database, names := unitOf(name)
	var versions []checkpoint.Version
	if c.tree.covers(name) {
		why := named
		if pathutil.InsideAny(name, s.request.Plan.Repositories) {
			why = namedWithRepository
		}
		var found []sighting
		versions, found = c.tree.observe(ctx, names, why)
		s.found = append(s.found, asUnit(database, found)...)
	} else {
		versions = s.saveOutsideTree(ctx, names, min(c.project.Settings.File, c.project.Settings.Project-s.bytes))
	}
	for i, member := range names {
		change := checkpoint.Change{
			Path: checkpoint.Name(member), Before: versions[i], Seen: time.Now().UnixNano(),
			Unit: checkpoint.Name(cmp.Or(unit, database)), Database: database != "",
		}
		if versions[i].InStore() {
			s.bytes += versions[i].Size
		}
		if n, known := c.tree.knownNode(member); known {
			c.before[member] = n
			change.Work, change.Own, change.Scratch = n.isWork(), c.owns(&n), c.owns(&n) && n.scratch
		} else if c.tree.covers(member) {
			c.before[member] = node{}
		} else {
			change.Work = versions[i].Kind == checkpoint.File && unit == "" && pathutil.WorkTree(pathutil.OS{}, member) == ""
		}
		s.position[member] = len(c.entry.Changes)
		c.entry.Changes = append(c.entry.Changes, change)
	}
}

// knownNode returns a path's node once a scan has told whether git has it. The tree may be nil.
func (t *tree) knownNode(name string) (node, bool) {
	if !t.covers(name) {
		return node{}, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := t.node(name); n != nil {
		return *n, t.complete
	}
	return node{known: true}, t.complete
}

// saveOutsideTree copies the files of one unit that no scan covers.
func (r *Recorder) saveOutsideTree(ctx context.Context, names []string, limit int64) []checkpoint.Version {
	versions := make([]checkpoint.Version, len(names))
	looks := make([]look, len(names))
	for i, name := range names {
		version, info, err := checkpoint.Glance(name)
		looks[i] = look{name: name, info: info}
		if info != nil {
			looks[i].next.signature = pathutil.Signature(info)
		}
		switch {
		case err != nil:
			version = checkpoint.Version{Kind: checkpoint.File, Gap: checkpoint.Unreadable}
		case version.Size > limit:
			version.Gap = checkpoint.TooLarge
		default:
			version = r.save(ctx, name, version, checkpoint.Committed{})
		}
		versions[i] = version
	}
	if len(looks) > 1 && slices.ContainsFunc(looks, look.isOutdated) {
		markChanging(versions)
	}
	return versions
}

// saveStagedVersion takes the owner from the change to the file itself.
func (s *saver) saveStagedVersion(ctx context.Context, file impact.Planned, ofFile checkpoint.Change) {
	tree := pathutil.WorkTree(pathutil.OS{}, path.Dir(file.Path))
	version := s.saveStaged(ctx, tree, file.Path, file.Staged, file.StagedMode, s.call.project.Settings.File)
	if !version.InStore() {
		s.call.saved.Missing = append(s.call.saved.Missing, Missing{file.Path, "its staged version, which only git has until it prunes it"})
	}
	s.call.entry.Changes = append(s.call.entry.Changes, checkpoint.Change{
		Path: checkpoint.Name(file.Path), Before: version, Staged: true, Named: !file.Unnamed, Work: true, Own: ofFile.Own,
		Harm: checkpoint.Reverted, Seen: time.Now().UnixNano(),
	})
}

// saveRepository copies a .git folder whole if it is small. Of a large one it bundles the commits that no remote has.
func (s *saver) saveRepository(ctx context.Context, tree string) {
	const maxFiles = 5000
	gitDir, limit := tree+"/.git", s.call.project.Settings.File
	names := []string{gitDir}
	var size int64
	err := pathutil.Walk(ctx, pathutil.OS{}, gitDir, func(name string, entry fs.DirEntry) (bool, error) {
		if info, err := entry.Info(); err == nil {
			names, size = append(names, name), size+info.Size()
		}
		if len(names) > maxFiles || size > limit {
			return false, errors.New("it is too large")
		}
		return true, nil
	})
	if err == nil {
		for _, name := range names {
			s.saveFile(ctx, impact.Planned{File: impact.File{Path: name}, Step: impact.Deletes}, gitDir)
		}
		return
	}
	s.call.saved.Missing = append(s.call.saved.Missing, Missing{gitDir, "too large, so only commits that were never pushed are kept, as a bundle"})
	bundle := tree + "/unpushed.bundle"
	version := s.store.SaveOutput(ctx, bundle, limit, func(out io.Writer) error {
		return git.Command{Dir: tree}.Run(ctx, out, "bundle", "create", "-q", "-", "--branches", "--tags", "--glob=refs/stas[h]", "--not", "--remotes")
	})
	// Git refuses to make an empty bundle.
	if version.Gap != checkpoint.Unreadable {
		s.call.saved.note(bundle, version)
		s.call.entry.Changes = append(s.call.entry.Changes, checkpoint.Change{
			Path: checkpoint.Name(bundle), Before: version, Named: true, Work: true, Harm: checkpoint.Deleted, Seen: time.Now().UnixNano(),
		})
	}
}
