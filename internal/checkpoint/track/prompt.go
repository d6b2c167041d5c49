package track

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
)

// No hook fires between a yes and the call's start. So while a prompt is open, the files that the call
// will destroy are polled, and what the person saves is copied.
const (
	pollInterval = 150 * time.Millisecond
	// pollRestFactor keeps the polling, and the scans that it starts, each to a twentieth of a core.
	pollRestFactor = 20
	// maxWatch bounds the polling, as a prompt that is dismissed is followed by no event.
	maxWatch   = 10 * time.Minute
	maxWatches = 4
)

// promptWatch has the versions that a call's files went through after its prompt opened. A nil one has none.
type promptWatch struct {
	cancel context.CancelFunc
	done   chan struct{}

	// mu is taken last of all locks.
	mu       sync.Mutex
	versions map[string][]checkpoint.Version
}

func (w *promptWatch) note(name string, version checkpoint.Version) {
	const maxVersions = 4
	if w == nil || version.Kind != checkpoint.File || version.Gap == checkpoint.Changing || version.Gap == checkpoint.NoTime {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.versions[name] = bounded.Append(slices.DeleteFunc(w.versions[name], version.Same), maxVersions, version)
}

// stop ends the polling, and reports whether it had lasted until now.
func (w *promptWatch) stop() bool {
	if w == nil || w.isDone() {
		return false
	}
	w.cancel()
	<-w.done
	return true
}

// watchPrompt starts the polling for a call that is not yet registered.
func (r *Recorder) watchPrompt(c *call) {
	if r.lifetime == nil || len(c.planned)+len(c.swept) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(r.lifetime, maxWatch)
	c.watch = &promptWatch{cancel: cancel, done: make(chan struct{}), versions: map[string][]checkpoint.Version{}}
	r.mu.Lock()
	r.watches = slices.DeleteFunc(r.watches, (*promptWatch).isDone)
	if len(r.watches) == maxWatches {
		r.watches[0].cancel()
	}
	r.watches = bounded.Append(r.watches, maxWatches, c.watch)
	r.mu.Unlock()
	p := poller{Recorder: r, call: c, since: c.entry.Time, polled: map[string]bool{}, excluded: r.exclusions(c.project)}
	for name, file := range c.planned {
		if file.Step >= impact.Overwrites {
			p.polled[name] = true
		}
	}
	go p.run(ctx)
}

func (w *promptWatch) isDone() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

type poller struct {
	*Recorder
	call     *call
	excluded pathutil.Patterns
	polled   map[string]bool
	// since is when the last round started.
	since time.Time
}

func (p *poller) run(ctx context.Context) {
	defer close(p.call.watch.done)
	defer p.call.watch.cancel()
	for rest := pollInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		started := time.Now()
		// A scan finds the work that was not there when the call was planned.
		if t := p.call.tree; t != nil && len(p.call.swept) > 0 && t.hasRested(pollRestFactor) {
			t.requestScan(routine)
		}
		changed := p.changedPaths()
		rest = max(pollInterval, pollRestFactor*time.Since(started))
		for _, name := range changed {
			p.copyPath(ctx, name)
		}
		p.since = started
	}
}

func (p *poller) changedPaths() []string {
	var changed []string
	for name := range p.polled {
		if info, err := os.Lstat(name); err == nil && pathutil.ChangeTime(info).After(p.since.Add(-pathutil.ClockSlack)) {
			changed = append(changed, name)
		}
	}
	return changed
}

// copyPath copies a file. Of a folder that no scan covers, it copies the new files.
func (p *poller) copyPath(ctx context.Context, name string) {
	version := p.saveOutsideTree(ctx, []string{name}, p.call.project.Settings.File)[0]
	p.call.watch.note(name, version)
	if version.Kind != checkpoint.Folder || p.call.tree.covers(name) {
		return
	}
	entries, _ := os.ReadDir(name)
	for _, entry := range entries {
		below := name + "/" + entry.Name()
		isLeftOut := impact.IsGenerated(entry.Name()) || p.excluded.Covers(below) || pathutil.InsideAny(below, p.uncopied)
		if !p.polled[below] && !isLeftOut && ctx.Err() == nil && !pathutil.BornBefore(below, p.call.entry.Time) {
			p.polled[below] = true
			p.copyPath(ctx, below)
		}
	}
}

// adoptLateSaves makes what the person saved during the prompt the version that an undo brings back. Where the call
// may have written that version itself, the older one stays. The other goes into an entry of its own. It needs the call's lock.
func (r *Recorder) adoptLateSaves(c *call) {
	if c.watch == nil {
		return
	}
	c.watch.mu.Lock()
	late := c.watch.versions
	c.watch.versions = map[string][]checkpoint.Version{}
	c.watch.mu.Unlock()
	var others []checkpoint.Change
	uncertain := false
	for i := range c.entry.Changes {
		change := &c.entry.Changes[i]
		name := string(change.Path)
		if change.Staged {
			continue
		}
		versions := late[name]
		delete(late, name)
		if change.After == nil || change.Unit != "" {
			continue
		}
		versions = slices.DeleteFunc(versions, func(v checkpoint.Version) bool { return v.Same(*change.After) || c.isWiped(name, v) })
		if len(versions) == 0 || versions[len(versions)-1].Same(change.Before) {
			continue
		}
		saved := versions[len(versions)-1]
		if !c.onlyDestroys && !c.isWiped(name, *change.After) {
			uncertain = true
			others = append(others, checkpoint.Change{Path: change.Path, Before: saved, After: change.After, Work: true, Seen: change.Seen})
			continue
		}
		others = append(others, checkpoint.Change{Path: change.Path, Before: change.Before, After: &saved, Work: change.Work, Seen: change.Seen - 1})
		change.Before, change.Work, change.Own, change.Scratch = saved, true, false, false
		change.Harm = r.harmOf(c, change, change.After.ID)
	}
	// The rest were created during the prompt, in a folder that no scan covers.
	for name, versions := range late {
		if !pathutil.Exists(pathutil.OS{}, name) {
			c.entry.Changes = append(c.entry.Changes, checkpoint.Change{
				Path: checkpoint.Name(name), Before: versions[len(versions)-1], After: &checkpoint.Version{},
				Harm: checkpoint.Deleted, Named: true, Work: true, Seen: time.Now().UnixNano(),
			})
		}
	}
	if id := r.setAside(c, others); uncertain {
		c.otherVersions = id
	}
}

// setAside writes changes that are not a call's as an entry of nobody's, and returns its id.
func (r *Recorder) setAside(c *call, changes []checkpoint.Change) string {
	if len(changes) == 0 {
		return ""
	}
	entry := &checkpoint.Entry{
		ID: checkpoint.NewID(), Time: r.Now(), Cause: checkpoint.ByNobody, Project: c.entry.Project, Root: c.entry.Root,
		Command: "(during the prompt for " + c.entry.ID + ")", Changes: changes,
	}
	r.noteWrite(r.store.Write(entry))
	return entry.ID
}

// disownScanned takes from a call that never ran what scans gave it while its prompt was open. It needs the call's lock.
func (r *Recorder) disownScanned(c *call) {
	var scanned []checkpoint.Change
	c.entry.Changes = slices.DeleteFunc(c.entry.Changes, func(change checkpoint.Change) bool {
		if change.After != nil {
			scanned = append(scanned, change)
		}
		return change.After != nil
	})
	r.setAside(c, scanned)
}

// isWiped reports whether a version is what a delete or a discard leaves.
func (c *call) isWiped(name string, version checkpoint.Version) bool {
	if version.Kind != checkpoint.File {
		return version.Kind == checkpoint.Absent
	}
	file := c.planned[name]
	n, _ := c.tree.knownNode(name)
	return version.Size == 0 || version.ID != "" && (version.ID == n.committed || slices.Contains(file.InGit, version.ID))
}

// wipedChanges returns the named paths that are now as the call would leave them. They show that it ran, where no event says so.
func (c *call) wipedChanges(ctx context.Context) []*checkpoint.Change {
	var wiped []*checkpoint.Change
	for i := range c.entry.Changes {
		change := &c.entry.Changes[i]
		if change.Harm == "" || change.Staged || change.After != nil {
			continue
		}
		name := string(change.Path)
		now, _, err := checkpoint.Glance(name)
		if now.Kind == checkpoint.File && change.Harm != checkpoint.Deleted && now.Size <= c.project.Settings.File {
			now.ID, err = checkpoint.IDOf(ctx, name, change.Before.ID)
		} else if now.Kind != checkpoint.Absent {
			continue
		}
		if err == nil && !now.Same(change.Before) && (c.isWiped(name, now) || now.ID == change.Expected) {
			wiped = append(wiped, change)
		}
	}
	return wiped
}

// seemsToHaveRun is for a call that was asked about, and whose end no event reported. It needs the call's lock.
func (c *call) seemsToHaveRun(ctx context.Context) bool {
	isGone := func(ref checkpoint.RefChange) bool { return !ref.Created && !readRefs(ctx, string(ref.Tree)).has(ref) }
	return len(c.wipedChanges(ctx)) > 0 || len(c.entry.Refs) > 0 && isGone(c.entry.Refs[0])
}
