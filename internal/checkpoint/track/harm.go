package track

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

// classifyChange completes a change that a scan found: what harm it did, and whose work that was.
func (r *Recorder) classifyChange(t *tree, c *call, s sighting) checkpoint.Change {
	change := s.change
	change.Own, change.Scratch = c.owns(&s.before), c.owns(&s.before) && s.before.scratch
	if !change.Staged {
		change.Harm = r.harmOf(c, &change, s.after.committed)
	}
	t.mu.Lock()
	// While a prompt may still be open, the change may be the person's.
	mayBePersons := c.prompted && c.ended.IsZero()
	t.mu.Unlock()
	if !change.Staged && !mayBePersons {
		t.passOwnership(c, string(change.Path), s.before)
	}
	return change
}

func (c *call) owns(n *node) bool { return c.session != "" && n.owner == textutil.Digest(c.session) }

// passOwnership marks a file that a call has changed as its session's, if nobody else's work was in it.
func (t *tree) passOwnership(c *call, name string, before node) {
	created := before.version.Kind == checkpoint.Absent && before.committed == ""
	// A file that was moved here is as old as it was.
	owned := c.session != "" && before.known && (!before.isWork() || c.owns(&before)) && (!created || !pathutil.BornBefore(name, c.started))
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.node(name)
	if now == nil {
		return
	}
	scratch := created || before.scratch
	// Work that comes back, from a stash or under another name, has the owner that it had.
	if former, ok := t.formerWork.Peek(now.version.ID); ok && now.isWork() {
		owned, scratch = c.owns(former), former.scratch
	}
	t.update(name, func(n *node) {
		n.owner, n.scratch = 0, false
		if owned {
			n.owner, n.scratch = textutil.Digest(c.session), scratch
		}
	})
}

// harmOf says how a change lost something. committed is the id of the path's content in HEAD afterwards.
func (r *Recorder) harmOf(c *call, change *checkpoint.Change, committed string) checkpoint.Harm {
	before, after := change.Before, *change.After
	followsHead := after.ID == committed && (committed != "" || after.Kind == checkpoint.Absent)
	switch {
	case before.Kind == checkpoint.Absent, before.Kind == checkpoint.Folder, before.Same(after):
		return ""
	case before.Kind == checkpoint.File && !change.Work && followsHead:
		// Git took it from one commit to another.
		return ""
	case after.Kind == checkpoint.Absent:
		return checkpoint.Deleted
	case after.Kind != before.Kind, before.Kind == checkpoint.Link:
		return checkpoint.Replaced
	case before.Size == 0, before.ID != "" && before.ID == after.ID:
		return ""
	case after.Size == 0:
		return checkpoint.Emptied
	case change.Database && r.wasReset(c, change):
		return checkpoint.Replaced
	case change.Database:
		return ""
	case change.Work && followsHead:
		return checkpoint.Reverted
	case before.Gap == checkpoint.TooLarge && after.Size < before.Size, r.hasLittleInCommon(before, after):
		return checkpoint.Replaced
	}
	return ""
}

// hasLittleInCommon compares the words of two versions, so that a formatter's work is no replacement.
func (r *Recorder) hasLittleInCommon(before, after checkpoint.Version) bool {
	const maxComparedLength = 256 << 10
	var old, now bytes.Buffer
	readable := before.InStore() && after.InStore() && max(before.Size, after.Size) <= maxComparedLength
	if !readable || r.store.Copy(&old, before) != nil || r.store.Copy(&now, after) != nil {
		return after.Size < before.Size/4
	}
	isSeparator := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	left := map[string]int{}
	for word := range strings.FieldsFuncSeq(now.String(), isSeparator) {
		left[word]++
	}
	total, remaining := 0, 0
	for word := range strings.FieldsFuncSeq(old.String(), isSeparator) {
		total++
		if left[word] > 0 {
			left[word]--
			remaining++
		}
	}
	return remaining*3 < total
}

// compressedExtensions are those that a compressor adds to a file's name when it replaces the file.
var compressedExtensions = textutil.Set(".gz .bz2 .xz .zst .lz4 .lzma .lz .br .Z")

// clearHarmOfMoves clears the harm of a deletion whose content turned up under another name, as it was or compressed or unpacked.
func clearHarmOfMoves(changes []checkpoint.Change) {
	written := map[string]bool{}
	arrived := map[string]int{}
	key := func(v checkpoint.Version) string { return v.ID + string(v.Target) + strconv.FormatUint(v.Stamp, 36) }
	for _, change := range changes {
		if change.After != nil && change.After.Kind != checkpoint.Absent && !change.Staged && !change.Before.Same(*change.After) {
			arrived[key(*change.After)]++
			written[string(change.Path)] = change.After.Size > 0
		}
	}
	for i := range changes {
		change := &changes[i]
		switch {
		case change.Harm != checkpoint.Deleted:
		case arrived[key(change.Before)] > 0:
			arrived[key(change.Before)]--
			change.Harm = ""
		case hasOtherForm(string(change.Path), written):
			change.Harm = ""
		}
	}
}

// hasOtherForm reports whether a file's compressed or unpacked form is among some paths.
func hasOtherForm(name string, paths map[string]bool) bool {
	for extension := range compressedExtensions {
		if unpacked, ok := strings.CutSuffix(name, extension); paths[name+extension] || ok && paths[unpacked] {
			return true
		}
	}
	return false
}
