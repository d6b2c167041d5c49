package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
)

// writingTime is how long a new copy may wait for the entry or the picture that will name it.
const writingTime = 10 * time.Minute

// Tidy deletes what is past the limits, if NeedsTidying says so and no other process is at it.
// presentCopies must pass those of every project to keep, also of one that no session is in.
//
// A project's small copies and announced losses are evicted only when that project alone is over the limit,
// and so are the present files and originals of the project that is being worked in. To keep those, the store may pass it.
func (s *Store) Tidy(now time.Time, limits Limits, presentCopies func(keep func(PresentCopy))) {
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	unlock, err := files.Lock(noWait, filepath.Join(s.dir, tempDir), files.Exclusive)
	if err == nil {
		defer unlock()
	}
	before := s.readUsage()
	if !s.NeedsTidying(now, limits) {
		return
	}
	s.unfinishedTidy.Store(now.Unix())
	// A state folder that was purged must not come back.
	if errors.Is(err, context.Canceled) || !files.Exists(s.state) {
		return
	}
	s.excludeFromBackups()
	// A file that is being written has the time of the real clock.
	s.removeOlder(tempDir, time.Now().Add(-time.Hour))
	for _, folder := range []string{journalDir, databasesDir, openDir, indexesDir} {
		s.removeOlder(folder, now.Add(-limits.Age))
	}
	s.removeOldMirrors(now.Add(-limits.Age))
	e := &eviction{Store: s, inventory: s.takeInventory(now, presentCopies), limit: limits.Store}
	e.size = s.Size()
	e.account()
	e.evict(func(c *stored) bool {
		isExpired := now.Sub(c.modified) > limits.Age
		return isExpired && (c.worth == unused && e.understood || c.isPack())
	})
	e.makeRoom()
	if e.deleted {
		_ = s.MarkPurged()
	}
	after := usage{tidied: now, limits: limits, size: e.size, growth: s.readUsage().growth - before.growth}
	if s.writeUsage(after) == nil {
		s.unfinishedTidy.Store(0)
	}
}

// removeOlder also removes the folders below that it leaves empty.
func (s *Store) removeOlder(folder string, before time.Time) {
	top := filepath.Join(s.dir, folder)
	eachFile(top, func(path string, info fs.FileInfo) {
		for info.ModTime().Before(before) && path != top && os.Remove(path) == nil {
			path = filepath.Dir(path)
		}
	})
}

// removeOldMirrors removes those that nothing has been added to for some time.
func (s *Store) removeOldMirrors(before time.Time) {
	mirrors, _ := os.ReadDir(filepath.Join(s.dir, mirrorsDir))
	for _, mirror := range mirrors {
		dir, isOld := filepath.Join(s.dir, mirrorsDir, mirror.Name()), true
		eachFile(dir, func(_ string, info fs.FileInfo) { isOld = isOld && info.ModTime().Before(before) })
		if info, err := mirror.Info(); err == nil && isOld && info.ModTime().Before(before) {
			_ = os.RemoveAll(dir)
		}
	}
}

func (c *stored) isPack() bool { return strings.HasSuffix(c.path, ".pack") }

// eviction is one round of Tidy.
type eviction struct {
	*Store
	*inventory
	// size is what the store takes.
	size, limit int64
	// taken is what each project's copies take, and takenBySmall its small ones.
	taken, takenBySmall map[string]int64
	// active is the project whose copy was written or used last.
	active  string
	deleted bool
}

// account puts the copies in the order of eviction, and charges each to a project.
func (e *eviction) account() {
	sort.Slice(e.copies, func(i, j int) bool { return evictionOrder(e.copies[i], e.copies[j]) < 0 })
	e.taken, e.takenBySmall = map[string]int64{}, map[string]int64{}
	var latest time.Time
	for _, c := range slices.Backward(e.copies) {
		e.charge(c, c.size)
		for _, piece := range c.pieces {
			if piece.project == "" && c.project != "" {
				piece.project = c.project
				e.taken[c.project] += piece.size
			}
		}
		if c.project != "" && c.modified.After(latest) {
			e.active, latest = c.project, c.modified
		}
	}
}

func (e *eviction) charge(c *stored, size int64) {
	e.taken[c.project] += size
	if c.isSmall() {
		e.takenBySmall[c.project] += size
	}
}

// evictionOrder takes the least worth first. Of equals it takes the far larger, and then the older.
func evictionOrder(a, b *stored) int {
	magnitude := func(c *stored) int { return bits.Len64(uint64(c.wholeSize())) }
	return cmp.Or(cmp.Compare(a.worth, b.worth), cmp.Compare(magnitude(b), magnitude(a)), a.time.Compare(b.time))
}

// makeRoom goes from what nobody will miss to what only its own project can push out.
func (e *eviction) makeRoom() {
	isFull := func() bool { return e.size > e.limit }
	if !isFull() {
		return
	}
	// Going a little below the limit keeps the next write from starting another round.
	e.evict(func(c *stored) bool { return c.worth <= scratch && e.size > e.limit/10*9 })
	allowance, overLimit := e.allowance(), map[string]bool{}
	for project, size := range e.taken {
		overLimit[project] = size > allowance
	}
	// A long history of small edits may take half of the store.
	e.evict(func(c *stored) bool {
		return isFull() && c.isSmall() && c.worth < present && !c.announced && !c.shared && e.takenBySmall[c.project] > e.limit/2
	})
	e.evict(func(c *stored) bool { return isFull() && !c.isSmall() && c.worth < present && !c.announced })
	// A project that is too large for the store makes way for the others.
	e.evict(func(c *stored) bool {
		mustPay := overLimit[c.project] && e.taken[c.project] > e.limit/2
		return isFull() && mustPay && !c.isSmall() && !c.shared && c.worth < latestLoss
	})
	e.evict(func(c *stored) bool {
		return isFull() && !c.isSmall() && !c.announced && !c.shared && c.project != e.active
	})
	for _, small := range []bool{false, true} {
		e.evict(func(c *stored) bool {
			return isFull() && c.isSmall() == small && !c.shared && e.taken[c.project] > allowance
		})
	}
}

// allowance is what one project may take. The journal and the pictures come off the limit, up to a tenth of it.
func (e *eviction) allowance() int64 {
	overhead := e.size
	for _, size := range e.taken {
		overhead -= size
	}
	return e.limit - min(max(overhead, 0), e.limit/10)
}

// evict deletes, in order, each copy that a test chooses when its turn comes.
func (e *eviction) evict(chooses func(*stored) bool) {
	for _, c := range e.copies {
		isNew := c.worth == unused && e.now.Sub(c.modified).Abs() < writingTime
		if c.gone || isNew || !chooses(c) || !e.remove(c) {
			continue
		}
		e.charge(c, -c.size)
		for _, piece := range c.pieces {
			// A piece that was used after its last holder may belong to a file that is being saved.
			isWanted := piece.modified.After(c.modified.Add(pathutil.ClockSlack)) && e.now.Sub(piece.modified).Abs() < writingTime
			piece.holders--
			if piece.holders == 0 && !isWanted && e.remove(piece) {
				e.taken[piece.project] -= piece.size
			}
		}
	}
}

// remove deletes a file unless it has been used since the store was listed.
func (e *eviction) remove(c *stored) bool {
	unlock, err := e.lockObjects(files.Exclusive)
	if err != nil {
		return false
	}
	defer unlock()
	if info, err := os.Lstat(c.path); err != nil || !info.ModTime().Equal(c.modified) {
		return false
	}
	if c.isPack() {
		removeAll(strings.TrimSuffix(c.path, ".pack"), packSuffixes...)
	} else if os.Remove(c.path) != nil {
		return false
	}
	c.gone, e.deleted = true, true
	e.size -= c.size
	return true
}
