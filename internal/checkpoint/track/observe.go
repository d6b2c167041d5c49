package track

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
)

// sighting is a change that was found by looking at a path.
type sighting struct {
	change checkpoint.Change
	// before and after are the path's nodes.
	before, after node
	// when is the time of the change, or with inexact the latest that it can have been.
	when    time.Time
	inexact bool
	// claimant is the open call that named the path.
	claimant *call
}

// look is one path that is being brought up to date.
type look struct {
	name string
	// old is the node that was there, or nil.
	old *node
	// next is what replaces it. info is nil where nothing is there.
	next node
	info fs.FileInfo
}

// purpose says why a path is looked at, and so which limits apply.
type purpose int

const (
	// scanning copies within the project's limit.
	scanning purpose = iota
	// named must have a copy if at all possible.
	named
	// namedWithRepository is named by a call that deletes its repository too, so even a committed file needs a copy.
	namedWithRepository
	// vanished is known to be absent, as its folder is gone.
	vanished
)

// observe brings some paths up to date as one unit: if any changes meanwhile, none is. It returns their versions,
// and what has changed.
func (t *tree) observe(ctx context.Context, names []string, why purpose) ([]checkpoint.Version, []sighting) {
	looks := make([]look, len(names))
	versions := make([]checkpoint.Version, len(names))
	settled := true
	for i, name := range names {
		looks[i] = t.lookAt(ctx, name, why)
		versions[i] = looks[i].next.version
		settled = settled && versions[i].Gap != checkpoint.Changing
	}
	if len(looks) > 1 && slices.ContainsFunc(looks, look.isOutdated) {
		settled = false
	}
	if !settled {
		markChanging(versions)
		return versions, nil
	}
	return versions, t.commit(looks)
}

func markChanging(versions []checkpoint.Version) {
	for i := range versions {
		if versions[i].Kind == checkpoint.File {
			versions[i].Gap = checkpoint.Changing
		}
	}
}

func (l look) isOutdated() bool {
	info, err := os.Lstat(l.name)
	return (err == nil) != (l.info != nil) || err == nil && pathutil.Signature(info) != l.next.signature
}

func (t *tree) lookAt(ctx context.Context, name string, why purpose) look {
	t.mu.Lock()
	l := look{name: name, old: t.node(name)}
	repo, copied := t.repositoryOf(name), t.copied
	l.next.known = t.complete
	t.mu.Unlock()
	if l.old != nil {
		l.next = *l.old
	}
	started := time.Now()
	var version checkpoint.Version
	if why != vanished {
		var err error
		if version, l.info, err = checkpoint.Glance(name); err != nil {
			return l
		}
	}
	var signature uint64
	if l.info != nil {
		signature = pathutil.Signature(l.info)
	}
	if l.next.known && signature == l.next.signature && !l.next.recheck && (why == scanning || why == vanished || t.hasCopy(l.next.version, why)) {
		return l
	}
	committed := checkpoint.Committed{ID: l.next.committed}
	if repo != nil && repo.reliable && why != namedWithRepository {
		committed.Repository = checkpoint.Name(repo.objects)
	}
	unchangedByGit := !l.next.known && l.next.inGit && l.info != nil && repo != nil && pathutil.ChangeTime(l.info).Before(repo.loaded)
	switch limits := t.project.Settings.Limits; {
	case version.Kind != checkpoint.File:
	case unchangedByGit && l.next.presumed && committed.Repository != "":
		version.ID, version.Stamp, version.Repository = committed.ID, 0, committed.Repository
	case version.Size > limits.File:
		version.Gap = checkpoint.TooLarge
	case why == scanning && !fitsProject(copied-l.old.cost(), version.Size, limits):
		version = uncopied(ctx, name, version, committed, checkpoint.ProjectFull)
	default:
		version = t.recorder.save(ctx, name, version, committed)
	}
	sameContent := l.next.known && version.ID != "" && version.ID == l.next.version.ID
	l.next.inGit = unchangedByGit || version.ID != "" && version.ID == committed.ID || sameContent && l.next.inGit
	l.next.version, l.next.signature, l.next.known = version, signature, true
	l.next.presumed, l.next.skipped = false, false
	l.next.recheck = version.Gap == checkpoint.NoTime || version.Gap == checkpoint.Unwritable || version.ID != "" && isRacy(l.info, started)
	return l
}

// hasCopy reports whether a version could be brought back as it is recorded.
func (t *tree) hasCopy(version checkpoint.Version, why purpose) bool {
	switch {
	case version.Kind != checkpoint.File, version.Gap == checkpoint.TooLarge:
		return true
	case version.Repository != "":
		return why != namedWithRepository
	}
	return version.Gap == "" && t.recorder.store.Has(version.ID)
}

// fitsProject keeps a tenth of the limit for small files, which may come after the large ones.
func fitsProject(copied, size int64, limits checkpoint.Limits) bool {
	const small = 1 << 20
	if size > small {
		return copied+size <= limits.Project/10*9
	}
	return copied+size <= limits.Project
}

// uncopied is the version of a file for which there is no room. It needs none if it is as committed.
func uncopied(ctx context.Context, name string, version checkpoint.Version, committed checkpoint.Committed, gap checkpoint.Gap) checkpoint.Version {
	if committed.ID != "" && committed.Repository != "" {
		if id, _ := checkpoint.IDOf(ctx, name, committed.ID); id == committed.ID {
			version.ID, version.Stamp, version.Repository = id, 0, committed.Repository
			return version
		}
	}
	version.Gap = gap
	return version
}

// isRacy reports whether a file could be written again within the same tick of its clock, which would leave its signature as it is.
func isRacy(info fs.FileInfo, read time.Time) bool {
	changed, tick := pathutil.ChangeTime(info), pathutil.ClockSlack
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return read.Sub(changed).Abs() < tick
}

// save copies a file, and tries once more if it changed meanwhile.
func (r *Recorder) save(ctx context.Context, name string, version checkpoint.Version, committed checkpoint.Committed) checkpoint.Version {
	saved, err := r.store.Save(ctx, name, version, committed)
	if saved.Gap == checkpoint.Changing {
		if again, _, glanceErr := checkpoint.Glance(name); glanceErr == nil && again.Size == version.Size {
			saved, err = r.store.Save(ctx, name, again, committed)
		}
	}
	if err != nil {
		r.noteWrite(err)
	}
	return saved
}

// commit puts the looks into the picture, unless another look has got there first.
func (t *tree) commit(looks []look) []sighting {
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []sighting
	changed := false
	for _, l := range looks {
		if t.node(l.name) != l.old {
			return nil
		}
		s := sighting{claimant: t.claims[l.name], before: node{known: t.complete}}
		if l.old != nil {
			s.before = *l.old
		}
		if s.before.known && !s.before.version.Same(l.next.version) {
			changed = true
			l.next.noteChange(time.Now())
			if s.before.isWork() && s.before.version.ID != "" && s.before.version.Size > 0 {
				t.formerWork.Add(s.before.version.ID, l.old)
			}
			if s.claimant != nil {
				s.claimant.watch.note(l.name, l.next.version)
			}
			if s.claimant == nil {
				l.next.owner, l.next.scratch = 0, false
			}
		}
		if l.info != nil {
			s.when = pathutil.ChangeTime(l.info)
		}
		// A pointer into the look would keep all of it in memory.
		t.set(l.name, new(l.next))
		s.after = l.next
		s.change = checkpoint.Change{Path: checkpoint.Name(l.name), Before: s.before.version, After: &l.next.version, Work: s.before.isWork(), Seen: time.Now().UnixNano()}
		found = append(found, s)
	}
	if !changed {
		return nil
	}
	return found
}

// isWork reports whether the node is a file that git could not give back.
func (n *node) isWork() bool { return n.version.Kind == checkpoint.File && !n.inGit }

func (n *node) noteChange(now time.Time) {
	if now.Sub(time.Unix(n.copiedAt, 0)) > 2*throttleTime {
		n.churn = 0
	}
	n.copiedAt, n.churn = now.Unix(), min(n.churn+1, frequentChanges)
}
