package track

import (
	"cmp"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
)

// upkeep is what the Recorder knows of the store's size and health. It is under the Recorder's lock.
type upkeep struct {
	// size was measured when the store had had addedThen bytes written to it.
	size, addedThen int64
	pruned          time.Time
	pruning         bool
	// fault is why the latest write failed.
	fault  error
	failed time.Time
}

// pruneEvery is for the limit on age. That on size is checked after each write.
const pruneEvery = 6 * time.Hour

func (r *Recorder) sizeNow() int64 { return r.upkeep.size + r.store.Added() - r.upkeep.addedThen }

func (r *Recorder) pruneIfDue(limits checkpoint.Limits) {
	const worthAWalk = 8 << 20
	if r.lifetime == nil {
		if r.store.Added() > worthAWalk && len(r.store.Prune(time.Now(), limits, nil).Evicted) > 0 {
			_ = r.store.MarkPurged()
		}
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	grown := r.store.Added() > r.upkeep.addedThen
	due := grown && r.sizeNow() > limits.Store || time.Since(r.upkeep.pruned) > pruneEvery
	if due && !r.upkeep.pruning {
		r.upkeep.pruning = true
		go r.prune(limits)
	}
}

func (r *Recorder) prune(limits checkpoint.Limits) {
	added, inUse := r.store.Added(), map[string]checkpoint.Rank{}
	for _, t := range r.allTrees() {
		t.listCopies(inUse)
	}
	pruned := r.store.Prune(time.Now(), limits, inUse)
	if len(pruned.Evicted) > 0 {
		for _, t := range r.allTrees() {
			t.noteEvicted(pruned.Evicted)
		}
	}
	r.mu.Lock()
	r.upkeep.size, r.upkeep.addedThen = pruned.Size, added
	r.upkeep.pruned, r.upkeep.pruning = time.Now(), false
	r.mu.Unlock()
	r.pruneIfDue(limits)
}

// noteWrite takes the outcome of a write to the store.
func (r *Recorder) noteWrite(err error) {
	// A disk that is nearly full takes some writes and not others. One warning covers them all.
	const quietTime = 10 * time.Minute
	r.mu.Lock()
	isNews := err != nil && r.upkeep.fault == nil && r.Now().Sub(r.upkeep.failed) > quietTime
	if err != nil {
		r.upkeep.failed = r.Now()
	}
	r.upkeep.fault = err
	r.mu.Unlock()
	// A process that handles one event could not keep from warning at each.
	if isNews && r.lifetime != nil {
		r.OnLoss(Notice{Fault: err})
	}
}

// Status describes the store, and what is not covered.
type Status struct {
	Size  int64
	Fault error
	Gaps  []Gap
}

// Gap is some files of one project that have no copy, for one reason.
type Gap struct {
	Root, Reason string
	// Examples are the first few of Count paths.
	Examples []string
	Count    int
}

// Status does not look at the disk.
func (r *Recorder) Status() Status {
	r.mu.Lock()
	status := Status{Size: r.sizeNow(), Fault: r.upkeep.fault}
	r.mu.Unlock()
	for _, t := range r.allTrees() {
		status.Gaps = append(status.Gaps, t.gaps()...)
	}
	slices.SortFunc(status.Gaps, func(a, b Gap) int { return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Reason, b.Reason)) })
	return status
}
