package timeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/text/textutil"
)

// Who says who made a version. The words are part of the JSON output.
type Who string

// The makers.
const (
	Agent  Who = "agent"
	Person Who = "you"
	Undo   Who = "undo"
	// Unknown made what was there when the history began, and what a file passed through while a call was open.
	Unknown Who = "unknown"
)

// OnDisk is the id of a file as it is now, if no checkpoint has that version.
const OnDisk = "now"

// Author says when a file was changed, and by whom.
type Author struct {
	Time    time.Time `json:"time"`
	Who     Who       `json:"who"`
	Session string    `json:"session,omitzero"`
	Command string    `json:"command,omitzero"`
}

// Version is one content that a file has had.
type Version struct {
	// ID is that of the checkpoint which made it, if there is one.
	ID     string `json:"id"`
	Author `json:",inline"`
	Size   int64 `json:"size"`
	// Gap says why there is no copy.
	Gap checkpoint.Gap `json:"gap,omitzero"`
	// Deleted is set if the file was deleted next.
	Deleted *Author            `json:"deleted,omitzero"`
	Content checkpoint.Version `json:"-"`
}

type step struct {
	checkpoint.Change
	entry *checkpoint.Entry
}

// Versions lists those of a file, newest first. The error may name damaged checkpoints, in which case the list is still good.
func Versions(ctx context.Context, state, name string) ([]*Version, error) {
	store := checkpoint.In(state)
	var steps []step
	var damaged error
	for entry, err := range store.Find(checkpoint.Query{OldestFirst: true}) {
		if damaged = errors.Join(damaged, err); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			continue
		}
		for _, change := range entry.Changes {
			if string(change.Path) == name && !change.Staged {
				steps = append(steps, step{change, entry})
			}
		}
		entry.Changes = nil
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.Seen, b.Seen) })
	var h history
	for _, s := range steps {
		h.addStep(s)
	}
	contents := store.Reader(ctx)
	defer contents.Close()
	for _, version := range slices.Concat(h.versions, h.interim) {
		version.Gap = contents.Gap(version.Content)
	}
	if now, info, err := checkpoint.Glance(name); err == nil && !checkpoint.Holds(name, h.current) {
		when := time.Now()
		if info != nil {
			when = info.ModTime()
		}
		h.add(OnDisk, now, Author{Time: when, Who: h.unseenAuthor()})
	}
	all := slices.Concat(h.interim, h.versions)
	slices.SortStableFunc(all, func(a, b *Version) int { return a.Time.Compare(b.Time) })
	slices.Reverse(all)
	return all, damaged
}

// history collects a file's versions, oldest first.
type history struct {
	versions, interim []*Version
	// current is what the path held at the latest time.
	current checkpoint.Version
	latest  time.Time
}

// unseenAuthor made a change that no checkpoint has. No call was open then.
func (h *history) unseenAuthor() Who {
	if h.latest.IsZero() {
		return Unknown
	}
	return Person
}

func (h *history) addStep(s step) {
	entry, seen := s.entry, time.Unix(0, max(s.Seen, s.entry.Time.UnixNano()))
	beforeID := fmt.Sprintf("%08x", uint32(textutil.Digest(entry.ID)))
	if entry.During != "" {
		author := Author{Time: time.Unix(0, s.Seen).UTC(), Who: Unknown, Command: entry.Command}
		h.interim = append(h.interim, &Version{ID: beforeID, Author: author, Size: s.Before.Size, Content: s.Before})
		return
	}
	h.add(beforeID, s.Before, Author{Time: entry.Time, Who: h.unseenAuthor()})
	author := Author{Time: seen, Who: Agent, Session: entry.Session, Command: entry.Command}
	switch entry.Cause {
	case checkpoint.ByNobody:
		author = Author{Time: seen, Who: Person}
	case checkpoint.ByUndo:
		author.Who = Undo
	default:
	}
	if s.After != nil {
		h.add(entry.ID, *s.After, author)
	}
}

func (h *history) add(id string, content checkpoint.Version, author Author) {
	if content.Same(h.current) {
		return
	}
	// The order of the changes is known better than their times.
	if author.Time.After(h.latest) {
		h.latest = author.Time
	}
	author.Time = h.latest.UTC()
	if content.IsFile() {
		h.versions = append(h.versions, &Version{ID: id, Author: author, Size: content.Size, Content: content})
	} else if h.current.IsFile() {
		h.versions[len(h.versions)-1].Deleted = &author
	}
	h.current = content
}
