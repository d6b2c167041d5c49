package track

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

const (
	// maxEntries bounds one project's scan.
	maxEntries = 250_000
	// A large file that has changed frequentChanges times in quick succession is copied only once in throttleTime.
	frequentChanges = 3
	throttledSize   = 1 << 20
	throttleTime    = 2 * time.Minute
	// manyTouched is as many unchanged files with new times as make git status slow.
	manyTouched = 2000
)

// scan is one pass over a project.
type scan struct {
	*tree
	started time.Time
	seen    int64
	// pending are the folders still to list, and undecided those that are output if git ignores them.
	pending, undecided []string
	// candidates may have changed.
	candidates []candidate
	moves      []repositoryMove
	// skippedNow are the folders that this scan stayed out of, some after they had become candidates.
	skippedNow map[string]bool
}

type candidate struct {
	name string
	size int64
	// round is 0 for what git has no copy of, 1 for a tracked file that may have changed, and 2 for one that has not.
	round int
	why   purpose
}

func (t *tree) scan() {
	t.scans++
	s := &scan{tree: t, started: time.Now(), pending: []string{t.root}, skippedNow: map[string]bool{}}
	s.recheckIfPurged()
	for len(s.pending) > 0 && t.ctx.Err() == nil {
		for i := 0; i < len(s.pending) && t.ctx.Err() == nil; i++ {
			s.list(s.pending[i])
		}
		s.pending = s.notIgnored()
	}
	s.findVanished()
	walked := time.Since(s.started)
	t.entries.Store(s.seen)
	t.recorder.reportPaths()
	defer t.recorder.reportPaths()
	found := s.observeCandidates()
	if t.ctx.Err() != nil {
		return
	}
	found = append(found, s.lostFromIndexes(found)...)
	t.mu.Lock()
	lastScan := t.schedule.started
	t.complete = true
	t.schedule.started, t.schedule.ended, t.schedule.walked = s.started, time.Now(), walked
	t.mu.Unlock()
	t.record(t.ctx, found, s.moves, lastScan)
	t.releaseSuspects(s.started)
	t.recorder.pruneIfDue(t.project.Settings.Limits)
	s.refreshIndexes()
}

// recheckIfPurged has the copies made again if another process has deleted some.
func (s *scan) recheckIfPurged() {
	generation := s.recorder.store.Generation()
	if generation == s.generation {
		return
	}
	s.generation = generation
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eachCopy(func(name string, _ *node) { s.update(name, func(n *node) { n.recheck = true }) })
}

// list compares one folder with its picture.
func (s *scan) list(dir string) {
	infos, err := readFolder(dir)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return
	}
	if slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return info.Name() == ".git" }) {
		s.refreshRepository(dir)
	} else if err == nil {
		s.forgetRepository(dir)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.folder(dir)
	if reason, skips := s.skipsByContent(dir, f, infos, err); skips {
		s.skip(dir, reason)
		return
	}
	f.visited = s.scans
	present := 0
	isVenv := slices.ContainsFunc(infos, func(info fs.FileInfo) bool { return info.Name() == impact.VenvMarker })
	for _, info := range infos {
		n := f.nodes[info.Name()]
		if n != nil {
			present++
		}
		if isVenv && info.IsDir() && impact.IsVenvLibrary(info.Name()) && !s.isTrackedFolder(dir+"/"+info.Name()) {
			s.skip(dir+"/"+info.Name(), "")
		} else {
			s.compare(dir, info, n)
		}
	}
	if present < len(f.nodes) {
		s.findMissing(dir, f, infos)
	}
}

// readFolder passes over what is deleted while it reads.
func readFolder(dir string) ([]fs.FileInfo, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdir(0)
}

// skipsByContent reports whether a folder is one to stay out of, and gives a reason if that is a gap.
func (s *scan) skipsByContent(dir string, f *folder, infos []fs.FileInfo, err error) (reason string, skips bool) {
	if err != nil {
		return checkpoint.Unreadable.Reason(), true
	} else if s.seen > maxEntries {
		return "past the limit of " + textutil.Thousands(maxEntries) + " files for a project", true
	}
	s.seen += int64(len(infos))
	if f.tracked || dir == s.root {
		return "", false
	}
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name()
		if serverMarkers[info.Name()] {
			return "a database server's data", true
		}
	}
	return "", impact.IsToolFolder(names)
}

// skip needs the lock.
func (s *scan) skip(dir, reason string) {
	s.skippedNow[dir] = true
	s.forgetFolder(dir)
	if n := s.node(dir); dir != s.root && (n == nil || !n.skipped) {
		s.set(dir, &node{known: true, skipped: true, version: checkpoint.Version{Kind: checkpoint.Folder}})
	}
	if reason != "" {
		s.uncovered[dir] = reason
	}
}

// isTrackedFolder needs the lock.
func (s *scan) isTrackedFolder(dir string) bool {
	return s.folders[dir] != nil && s.folders[dir].tracked
}

// compare needs the lock.
func (s *scan) compare(dir string, info fs.FileInfo, n *node) {
	base := info.Name()
	unchanged := n != nil && n.known && !n.recheck && n.signature == pathutil.Signature(info)
	if unchanged && !info.IsDir() || base == ".git" && info.IsDir() {
		return
	}
	name := dir + "/" + base
	tracked := n != nil && n.committed != "" || s.isTrackedFolder(name)
	switch {
	case s.isLeftOut(name), !tracked && impact.IsGenerated(base):
		if info.IsDir() {
			s.skip(name, "")
		}
		return
	case info.IsDir() && !tracked && impact.IsBuildName(base):
		s.undecided = append(s.undecided, name)
	case info.IsDir():
		s.pending = append(s.pending, name)
	case n != nil && s.changesTooOften(name, n, info):
		return
	}
	if !unchanged {
		s.candidates = append(s.candidates, candidate{name: name, size: info.Size(), round: n.round()})
	}
}

// changesTooOften reports whether a file keeps changing, and is too costly to copy at each change.
func (s *scan) changesTooOften(name string, n *node, info fs.FileInfo) bool {
	recent := s.started.Sub(time.Unix(n.copiedAt, 0)) < throttleTime
	// One that shrinks may have lost something.
	return recent && n.churn >= frequentChanges && n.version.Size > throttledSize && info.Size() >= n.version.Size && s.claims[name] == nil
}

// findMissing needs the lock.
func (s *scan) findMissing(dir string, f *folder, infos []fs.FileInfo) {
	listed := make(map[string]bool, len(infos))
	for _, info := range infos {
		listed[info.Name()] = true
	}
	for base, n := range f.nodes {
		if listed[base] {
			continue
		} else if n.skipped {
			s.set(dir+"/"+base, nil)
		} else if !n.known || n.version.Kind != checkpoint.Absent {
			s.candidates = append(s.candidates, candidate{name: dir + "/" + base})
		}
	}
}

// findVanished covers the folders that the walk did not reach.
func (s *scan) findVanished() {
	var unreached []string
	s.mu.Lock()
	for dir, f := range s.folders {
		if f.visited != s.scans {
			unreached = append(unreached, dir)
		}
	}
	s.mu.Unlock()
	for _, dir := range unreached {
		// A symlink may have taken the place of the folder, or of one above it.
		info, err := os.Lstat(dir)
		if err == nil && info.IsDir() && (project.Machine{}).Real(dir) == dir {
			continue
		}
		s.mu.Lock()
		delete(s.repositories, dir)
		if f := s.folders[dir]; f != nil && len(f.nodes) == 0 {
			delete(s.folders, dir)
		} else if f != nil {
			for base, n := range f.nodes {
				if n.skipped {
					s.set(dir+"/"+base, nil)
				} else if !n.known || n.version.Kind != checkpoint.Absent {
					s.candidates = append(s.candidates, candidate{name: dir + "/" + base, why: vanished})
				}
			}
		}
		s.mu.Unlock()
	}
}

// observeCandidates copies what is in danger first, and the smallest first.
func (s *scan) observeCandidates() []sighting {
	slices.SortFunc(s.candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.size, b.size))
	})
	var found []sighting
	for _, c := range s.candidates {
		if s.ctx.Err() != nil {
			break
		}
		if s.skippedNow[c.name] {
			continue
		}
		database, names := unitOf(c.name)
		_, changes := s.observe(s.ctx, names, c.why)
		found = append(found, asUnit(database, changes)...)
	}
	return found
}

func asUnit(database string, changes []sighting) []sighting {
	for i := range changes {
		changes[i].change.Unit, changes[i].change.Database = checkpoint.Name(database), database != ""
	}
	return changes
}

// notIgnored decides the undecided folders, and returns those that are to be listed.
func (s *scan) notIgnored() []string {
	unasked := map[*repository][]string{}
	for _, dir := range s.undecided {
		s.mu.Lock()
		repo := s.repositoryOf(dir)
		s.mu.Unlock()
		if _, known := s.ignored[dir]; repo == nil {
			s.ignored[dir] = impact.IsBesideManifest(pathutil.OS{}, dir)
		} else if !known {
			unasked[repo] = append(unasked[repo], dir)
		}
	}
	for repo, dirs := range unasked {
		ignored := repo.ignores(s.ctx, dirs)
		for _, dir := range dirs {
			s.ignored[dir] = slices.Contains(ignored, dir)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var kept []string
	for _, dir := range s.undecided {
		if s.ignored[dir] {
			s.skip(dir, "")
		} else {
			kept = append(kept, dir)
		}
	}
	s.undecided = nil
	return kept
}

func (n *node) round() int {
	switch {
	case n == nil || n.committed == "":
		return 0
	case n.known || !n.inGit:
		return 1
	}
	return 2
}
