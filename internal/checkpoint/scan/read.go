package scan

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
)

// Excluded is the gap of a file that the user's policy keeps from being copied.
const Excluded checkpoint.Gap = "excluded by the policy"

// Findings is what a look found on the disk. It must be given to Apply.
type Findings struct {
	// Moves are the changes to repositories' HEADs and refs.
	Moves []Move
	// MayLackCopies says that this is the first scan of the process, or that copies have been deleted since the last.
	MayLackCopies bool
	// sightings has the files of one database together, and each other path by itself.
	sightings [][]sighting
	// scanned says that a scan ran to its end, and isFirst that it made no copies.
	scanned, isFirst bool
	// fault is why a copy could not be written.
	fault atomic.Pointer[error]
}

// sighting is what one path held when it was read.
type sighting struct {
	name string
	node node
	// changed is when the file was last written or moved. It is zero if it is absent.
	changed time.Time
	// isNew says that if the picture has no node for the path, then it was absent before.
	isNew bool
	// isUnwatched is as in Picture.unwatched.
	isUnwatched bool
	// isChanging says that the path kept changing while it was read.
	isChanging bool
	// wasPutOff says that its copy is left to the next look.
	wasPutOff bool
}

func (p *Picture) startLook() *Findings {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.looks++
	return &Findings{}
}

// Read looks at some paths, wherever they lie, and copies them in the order given until the context ends.
// They get a copy even if the project is over its limit.
func (p *Picture) Read(ctx context.Context, names []string) *Findings {
	findings := p.startLook()
	isReal := map[string]bool{}
	candidates := make([]candidate, len(names))
	for i, name := range names {
		dir := path.Dir(name)
		if _, isKnown := isReal[dir]; !isKnown {
			isReal[dir] = realPath(dir) == dir
		}
		// A symlink may have taken the place of a folder above it.
		candidates[i] = candidate{name: name, named: true, gone: !isReal[dir]}
	}
	p.read(ctx, findings, candidates)
	return findings
}

// reader copies the candidates of one look.
type reader struct {
	*Picture
	findings *Findings
	// room is what is left of the limit on a project's copies, or on those for one call.
	room atomic.Int64
	// committed has HEAD's ids for the named paths that no scan has asked git about.
	committed map[string]string
}

func (p *Picture) read(ctx context.Context, findings *Findings, candidates []candidate) {
	if len(candidates) == 0 {
		return
	}
	r := &reader{Picture: p, findings: findings}
	r.room.Store(min(p.Limits.Project, p.Limits.Store))
	if candidates[0].named {
		r.committed = p.askCommitted(ctx, candidates)
	} else {
		r.prioritize(candidates)
	}
	units := unitsOf(candidates)
	findings.sightings = make([][]sighting, len(units))
	inParallel(len(units), func(i int) { findings.sightings[i] = r.readUnit(ctx, units[i]) })
	// What lay below a folder that is gone is not looked for, as a symlink may have taken the folder's place.
	for _, unit := range unitsOf(r.vanished()) {
		findings.sightings = append(findings.sightings, r.readUnit(ctx, unit))
	}
}

// prioritize puts what git has no copy of first, and the smallest first.
func (r *reader) prioritize(candidates []candidate) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	r.room.Add(-r.copied)
	isTracked := make(map[string]int, len(candidates))
	for _, c := range candidates {
		if n := r.node(c.name); n != nil && n.InGit {
			isTracked[c.name] = 1
		}
	}
	sort.Slice(candidates, func(i, j int) bool {
		a, b := candidates[i], candidates[j]
		return cmp.Or(cmp.Compare(isTracked[a.name], isTracked[b.name]), cmp.Compare(a.size, b.size)) < 0
	})
}

// vanished lists the paths below each folder that is one no longer.
func (r *reader) vanished() []candidate {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var candidates []candidate
	for _, unit := range r.findings.sightings {
		for _, s := range unit {
			old := r.node(s.name)
			if old == nil || old.Version.Kind != checkpoint.Folder || s.node.Version.Kind == checkpoint.Folder {
				continue
			}
			for _, name := range r.below(s.name) {
				candidates = append(candidates, candidate{name: name, gone: true})
			}
		}
	}
	return candidates
}

// readUnit reads some files as they were at one moment, if it can.
func (r *reader) readUnit(ctx context.Context, unit []candidate) []sighting {
	const attempts = 3
	sightings := make([]sighting, len(unit))
	isUnsettled := func(s sighting) bool {
		return s.isChanging || len(unit) > 1 && !unit[0].gone && signatureAt(s.name) != s.node.signature
	}
	for range attempts {
		for i, c := range unit {
			sightings[i] = r.readPath(ctx, c)
		}
		if len(unit) > 1 {
			r.describeDatabase(sightings)
		}
		if !slices.ContainsFunc(sightings, isUnsettled) {
			return sightings
		}
	}
	for i := range sightings {
		sightings[i].isChanging = true
		if sightings[i].node.Version.Kind == checkpoint.File {
			sightings[i].node.Version.Gap = checkpoint.Changing
		}
	}
	return sightings
}

// describeDatabase counts the rows in a database, unless that has been done for these very files.
func (r *reader) describeDatabase(unit []sighting) {
	isSame := true
	r.mu.RLock()
	for i := range unit {
		old := r.node(unit[i].name)
		isSame = isSame && (old == nil && unit[i].node.IsAbsent() || old != nil && old.Version.Same(unit[i].node.Version))
		unit[i].isUnwatched = !unit[i].node.IsAbsent()
	}
	old := r.node(unit[0].name)
	r.mu.RUnlock()
	if main := &unit[0].node; isSame && old != nil && old.Database != nil {
		main.Database = old.Database
	} else if main.Version.Kind == checkpoint.File && main.Version.Gap != checkpoint.Placeholder && main.Version.Gap != Excluded {
		main.Database = readDatabase(unit[0].name)
	}
}

func (r *reader) readPath(ctx context.Context, c candidate) sighting {
	s := sighting{name: c.name}
	turn := r.turns.Add(1)
	r.mu.RLock()
	old, repository := r.node(c.name), r.repositoryOf(c.name)
	isCovered := !c.named && !c.gone || r.covers(c.name) || c.gone && old != nil && !old.loose
	isOfGit := c.ofGit || old != nil && old.OfGit
	isCovered = isCovered || isOfGit
	s.isNew = isCovered && r.complete && !c.uncovered
	r.mu.RUnlock()
	if old == nil {
		old = &node{State: State{Committed: r.committed[c.name]}, unread: true}
	}
	var e entry
	var err error
	if !c.gone {
		e, err = entryAt(c.name)
	}
	s.changed, s.isUnwatched = e.changed, e.hasOtherNames
	isSame := !old.unread && !old.recheck && old.signature == e.signature
	switch {
	case err != nil:
		s.isChanging = true
		s.node.Version = checkpoint.Version{Kind: checkpoint.File, Gap: checkpoint.Unreadable}
	case isSame && (!c.named || r.needsNoCopy(old.Version)):
		s.node = *old
	case e.signature != 0:
		s.node = r.copyPath(ctx, c, e, old, repository)
		s.isChanging = s.node.Version.Gap == checkpoint.Changing
	}
	s.wasPutOff = s.node.Version.Gap == checkpoint.NoTime
	s.node.Committed, s.node.turn, s.node.loose, s.node.OfGit = old.Committed, turn, !isCovered, isOfGit
	s.node.Skipped = e.isDir && (c.skipped || c.named && old.Skipped)
	s.node.loose = s.node.loose && !s.node.Skipped
	if old.unread && !isCovered && e.signature != 0 {
		s.node.Owner = r.ownerByFolder(c.name, e)
	}
	return s
}

// needsNoCopy reports whether a version has its copy, or can never get one.
func (r *reader) needsNoCopy(version checkpoint.Version) bool {
	switch {
	case version.Kind != checkpoint.File, version.Repository != "", version.Gap == Excluded:
		return true
	case version.Gap == checkpoint.TooLarge && version.Size > r.Limits.File:
		return true
	}
	return version.Gap == "" && r.Store.Has(version.ID)
}

// maxLogSize bounds a log that is copied each time that it grows, unless a call names it.
const maxLogSize = 1 << 20

// copyPath returns the node of a path at which something is.
func (r *reader) copyPath(ctx context.Context, c candidate, e entry, old *node, repository *Repository) node {
	started := time.Now()
	version, info, err := checkpoint.Glance(c.name)
	n := node{State: State{Version: version}, signature: e.signature}
	if err != nil || version.Kind != checkpoint.File {
		n.InGit = version.Kind == checkpoint.Link && isBlobOf(old.Committed, []byte(version.Target))
		n.recheck = e.isDir && isRacy(e.changed, started)
		return n
	}
	committed := repository.source(old.Committed)
	// Git compared it with its index a moment ago.
	isCleanByGit := old.unread && old.InGit && repository != nil && e.changed.Before(repository.compared)
	isLargeLog := !c.named && old.Committed == "" && version.Size > maxLogSize && path.Ext(c.name) == ".log"
	switch {
	case isCleanByGit && committed.Repository != "" && !repository.mayConvert(c.name):
		version.ID, version.Stamp, version.Repository = old.Committed, 0, committed.Repository
	case pathutil.IsPlaceholder(info):
		version.Gap = checkpoint.Placeholder
	case r.findings.isFirst, ctx.Err() != nil:
		version.Gap = checkpoint.NoTime
	case c.named && r.IsLeftOut(c.name):
		version = identify(ctx, c.name, version, checkpoint.Committed{ID: committed.ID}, Excluded, version.Size <= r.Limits.File)
	case version.Size > r.Limits.File, isLargeLog:
		version = identify(ctx, c.name, version, committed, checkpoint.TooLarge, old.InGit && old.Version.Size == version.Size)
	case !r.takeRoom(c, version, old):
		version = identify(ctx, c.name, version, committed, checkpoint.ProjectFull, old.Committed != "")
	default:
		if version, err = r.Store.Save(ctx, c.name, version, committed); err != nil {
			r.findings.fault.Store(&err)
		}
		if !version.InStore() {
			r.room.Add(version.Size)
		}
	}
	n.Version = version
	isRead := version.Gap != checkpoint.NoTime && version.Gap != checkpoint.Placeholder
	isUntouched := !old.unread && old.signature == e.signature && (!isRead || old.Version.Gap == checkpoint.NoTime)
	n.InGit = old.Committed != "" && (isCleanByGit || version.ID == old.Committed || isUntouched && old.InGit ||
		isRead && repository.mayConvert(c.name) && isSameOnceConverted(c.name, old, version))
	n.recheck = version.Gap == checkpoint.NoTime || version.Gap == checkpoint.Unwritable || isRacy(e.changed, started)
	return n
}

// takeRoom keeps a tenth of the limit for small files, which may come after the large ones.
func (r *reader) takeRoom(c candidate, version checkpoint.Version, old *node) bool {
	const small = 1 << 20
	var reserve int64
	needed := version.Size
	if !c.named {
		needed -= old.cost()
	}
	if !c.named && version.Size > small {
		reserve = min(r.Limits.Project, r.Limits.Store) / 10
		// Copying a large file again that was evicted would only evict another.
		if old.Version.Gap == checkpoint.StoreFull && r.Store.Usage()+version.Size > r.Limits.Store-reserve {
			return false
		}
	}
	if r.room.Add(-needed) < reserve {
		r.room.Add(needed)
		return false
	}
	return true
}

// identify completes the version of a file that gets no copy. It needs none if it is as committed.
func identify(
	ctx context.Context, name string, version checkpoint.Version, committed checkpoint.Committed, gap checkpoint.Gap, isWorthReading bool,
) checkpoint.Version {
	version.Gap = gap
	if !isWorthReading {
		return version
	}
	id, err := checkpoint.IDOf(ctx, name, committed.ID)
	if err == nil && id == committed.ID && committed.Repository != "" {
		version.ID, version.Stamp, version.Repository, version.Gap = id, 0, committed.Repository, ""
	} else if err == nil && gap == Excluded {
		version.ID, version.Stamp = id, 0
	}
	return version
}

// isRacy reports whether a file could be written again within one tick of its clock, which would leave its signature as it is.
func isRacy(changed, read time.Time) bool {
	tick := pathutil.ClockSlack
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return read.Sub(changed).Abs() < tick
}
