package undo

import (
	"slices"

	"guardrails/internal/checkpoint"
)

// holdsOnlyCopy reports whether one of a path's changes moved a file there whose original can't be brought back.
func (p *planner) holdsOnlyCopy(history []historyItem) bool {
	return slices.ContainsFunc(history, func(arrival historyItem) bool {
		if !arrival.MovedHere && (arrival.After == nil || arrival.After.Gap == "") {
			return false
		}
		sources := sourcesOf(arrival)
		if len(sources) == 0 {
			// It came from a place that is never copied.
			return arrival.MovedHere
		}
		return slices.ContainsFunc(sources, func(source *checkpoint.Change) bool {
			earlier := slices.DeleteFunc(slices.Clone(p.chains[string(source.Path)]), func(item historyItem) bool {
				return !item.entry.Time.Before(arrival.entry.Time)
			})
			return p.reader(p.ctx).Gap(source.Before) != "" || p.holdsOnlyCopy(earlier)
		})
	})
}

// sourcesOf returns the changes of the same call that a file may have been moved from.
func sourcesOf(arrival historyItem) []*checkpoint.Change {
	var vanished []*checkpoint.Change
	arrivals := 0
	for i := range arrival.entry.Changes {
		change := &arrival.entry.Changes[i]
		if change.MovedHere {
			arrivals++
		}
		switch {
		case change.Path == arrival.Path, change.Staged, change.Before.Kind != checkpoint.File:
		case arrival.After != nil && change.Before.Same(*arrival.After):
			return []*checkpoint.Change{change}
		case change.After == nil || change.After.Kind == checkpoint.Absent:
			vanished = append(vanished, change)
		}
	}
	// The call may have changed the file after it moved it.
	if arrival.MovedHere && len(vanished) >= arrivals {
		return vanished
	}
	return nil
}
