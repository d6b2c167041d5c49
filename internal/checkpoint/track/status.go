package track

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// noteWrite takes the outcome of a write to the store.
func (r *Recorder) noteWrite(err error) {
	// A disk that is nearly full takes some writes and not others. One warning covers them all.
	const quietTime = 10 * time.Minute
	r.mu.Lock()
	isNews := err != nil && r.fault == nil && r.Now().Sub(r.failed) > quietTime
	if err != nil {
		r.failed = r.Now()
	}
	r.fault = err
	r.mu.Unlock()
	// A process that handles one event could not keep from warning at each.
	if isNews && r.isDaemon {
		r.OnLoss(Notice{Fault: err})
	}
}

// Status describes the store, and what is not covered.
type Status struct {
	Size  int64
	Fault error
	Gaps  []Gap
	// Impaired are the repositories in which git fails.
	Impaired []Impaired
}

// Gap is some files of one project that have no copy, for one reason.
type Gap struct {
	Root, Reason string
	// Examples are the first few of Count paths.
	Examples []string
	Count    int
}

// Impaired is a work tree in which git fails. Its files are all copied, but its stashes and branches can't be.
type Impaired struct{ Root, Reason string }

// Status does not look at the projects.
func (r *Recorder) Status() Status {
	const examples = 3
	status := Status{Size: r.store.Usage()}
	r.mu.Lock()
	status.Fault = r.fault
	r.mu.Unlock()
	for _, t := range r.allTrees() {
		if !isClosed(t.loaded) {
			continue
		}
		for reason, names := range t.picture.Gaps() {
			slices.Sort(names)
			status.Gaps = append(status.Gaps, Gap{Root: t.root, Reason: reason, Examples: names[:min(len(names), examples)], Count: len(names)})
		}
		for _, repository := range t.picture.Repositories() {
			if repository.Fault != "" && repository.IsReliable {
				status.Impaired = append(status.Impaired, Impaired{repository.Tree, repository.Fault})
			}
		}
	}
	sort.Slice(status.Gaps, func(i, j int) bool {
		a, b := status.Gaps[i], status.Gaps[j]
		return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Reason, b.Reason)) < 0
	})
	sort.Slice(status.Impaired, func(i, j int) bool { return status.Impaired[i].Root < status.Impaired[j].Root })
	return status
}
