package track

import (
	"github.com/go-json-experiment/json"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
)

// tidy keeps the store within its limits.
func (r *Recorder) tidy(limits checkpoint.Limits) {
	now := r.Now()
	if !r.store.NeedsTidying(now, limits) || r.isTidying.Swap(true) {
		return
	}
	done := r.background(func() {
		defer r.isTidying.Store(false)
		r.store.Tidy(now, limits, func(keep func(checkpoint.PresentCopy)) {
			scan.Present(r.store, now.Add(-limits.Age), keep)
			for _, entry := range r.store.OpenEntries() {
				keepUndivided(entry, keep)
			}
		})
	})
	if !r.isDaemon {
		<-done
	}
}

// keepUndivided passes on the versions that an open call has not yet given to itself or to the person.
func keepUndivided(open *checkpoint.Entry, keep func(checkpoint.PresentCopy)) {
	var c call
	if json.Unmarshal(open.Resume, &c, resumeFormat) != nil {
		return
	}
	for _, t := range c.Trails {
		for _, s := range t.steps() {
			for _, change := range append(s.Logs, s.Change) {
				keep(checkpoint.PresentCopy{Project: string(open.Project), Version: change.Before.Version})
			}
		}
	}
}
