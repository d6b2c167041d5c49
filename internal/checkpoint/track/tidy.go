package track

import (
	"iter"
	"time"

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
		r.store.Tidy(now, limits, r.presentCopies(now.Add(-limits.Age)))
	})
	if !r.isDaemon {
		<-done
	}
}

// presentCopies yields those of the pictures, and then those that an open call has not yet given to itself or to the person.
func (r *Recorder) presentCopies(usedSince time.Time) iter.Seq[checkpoint.PresentCopy] {
	return func(yield func(checkpoint.PresentCopy) bool) {
		for present := range scan.Present(r.store, usedSince) {
			if !yield(present) {
				return
			}
		}
		for _, entry := range r.store.OpenEntries() {
			for _, version := range heldVersions(entry) {
				if !yield(checkpoint.PresentCopy{Project: string(entry.Project), Version: version}) {
					return
				}
			}
		}
	}
}

func heldVersions(open *checkpoint.Entry) []checkpoint.Version {
	var c call
	if json.Unmarshal(open.Resume, &c, resumeFormat) != nil {
		return nil
	}
	var versions []checkpoint.Version
	for _, t := range c.Trails {
		for _, s := range t.steps() {
			versions = append(versions, s.Before.Version)
			for _, log := range s.Logs {
				versions = append(versions, log.Before.Version)
			}
		}
	}
	return versions
}
