package track

import (
	"maps"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
)

// step is a change with the facts that say whose it is.
type step struct {
	scan.Change `json:",inline"`
	// Seen is by the Recorder's clock.
	Seen time.Time `json:"seen"`
	// FromIndex says that the file now holds what git's index does.
	FromIndex bool `json:"from_index,omitzero"`
	// Shared says that a call of another session is as likely to have made it.
	Shared bool `json:"shared,omitzero"`

	// The rest is filled in by harm.go.
	isAssessed bool
	harm       checkpoint.Harm
	// isExcused says that what it seems to have lost lies in a commit, a stash or another file.
	isExcused bool
	// isIgnored says that git ignores the path, and it is no secret or database. isOutput says that it has the name of output.
	isIgnored, isOutput bool
	// isDocument is as in scan.IsDocument.
	isDocument bool
	// These are for one of git's settings, which is judged by its lines. divertsHooks is as in checkpoint.GitSetting.
	harmToSetting checkpoint.Harm
	divertsHooks  bool
}

// then joins a step to the one after it.
func (s *step) then(next *step) *step {
	joined := &step{Change: next.Change, Seen: next.Seen, FromIndex: next.FromIndex, Shared: s.Shared || next.Shared}
	joined.Before, joined.Logs = s.Before, slices.Clone(next.Logs)
	for i := range min(len(s.Logs), len(joined.Logs)) {
		joined.Logs[i].Before = s.Logs[i].Before
	}
	return joined
}

func (s *step) isOfGit() bool { return s.Before.OfGit || s.After.OfGit }

// isLeftOut reports whether the path is never copied, and so is in no entry.
func (s *step) isLeftOut() bool {
	return s.Before.Skipped || s.After.Skipped || s.Before.Version.Gap == scan.Excluded || s.After.Version.Gap == scan.Excluded
}

// wipes reports whether a step leaves what a delete or a discard does.
func (s *step) wipes(named *target) bool {
	after := &s.After
	isReverted := after.InGit || s.FromIndex || named != nil && after.Version.ID != "" && slices.Contains(named.InGit, after.Version.ID)
	return after.IsAbsent() || isReverted
}

// destroys reports whether a step did harm that no edit does. A few words that are typed anew are an edit.
func (s *step) destroys() bool {
	const fewWords = 200
	if s.harm == checkpoint.Replaced && s.Before.Version.Kind == checkpoint.File && s.After.Version.Kind == checkpoint.File {
		isSubstantial := s.Before.Version.Size > fewWords || isPrecious(string(s.Path))
		return !s.isExcused && (s.Before.IsWork() && isSubstantial || s.Before.OfGit)
	}
	return s.harm != "" && !s.isExcused
}

// keepsTables reports whether a step left a database with the same tables, whatever their rows.
func (s *step) keepsTables() bool {
	before, after := s.Before.Database, s.After.Database
	return before == nil || after == nil || maps.EqualFunc(before.Rows, after.Rows, func(_, _ int64) bool { return true })
}

// trail is what became of a path while a call was open. If it was seen to hold something in between, Early leads to that.
type trail struct {
	Early *step `json:"early,omitzero"`
	Late  *step `json:"late"`
	// joined caches whole.
	joined *step
}

func (t *trail) add(s *step) {
	t.joined = nil
	switch {
	case s.Before.Version.Kind != checkpoint.File || s.Before.Version.Size == 0:
		// A program that writes a file often empties or removes it first.
		t.Late = t.Late.then(s)
	case t.Early == nil:
		t.Early, t.Late = t.Late, s
	default:
		t.Early, t.Late = t.Early.then(t.Late), s
	}
}

// whole is the step from the trail's start to its end.
func (t *trail) whole() *step {
	if t.Early == nil {
		return t.Late
	} else if t.joined == nil {
		t.joined = t.Early.then(t.Late)
	}
	return t.joined
}

// steps lists those that divide may return.
func (t *trail) steps() []*step {
	if t.Early == nil {
		return []*step{t.Late}
	}
	return []*step{t.whole(), t.Early, t.Late}
}

func (t *trail) hasInterim() bool { return t != nil && t.Early != nil }
