package ownership

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"time"

	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on what a session remembers of its files. What it forgets counts as the project's own content.
const (
	maxMarks        = 2000
	maxMarksPerCall = 500
)

// Marks are the states in which a session left some files, by real path.
type Marks = map[string]*pb.FileMark

// MarksAfter looks at what a finished call wrote, given the writes that were expected of it.
func (l *Ledger) MarksAfter(ctx context.Context, call *event.Call, writes []*pb.PendingWrite, now time.Time) Marks {
	if call.Outcome == event.NotRun || call.Action() != event.Shell && call.Outcome.IsFailure() {
		return nil
	}
	if len(writes) == 0 {
		writes = l.reportedWrites(call)
	}
	m := marker{Ledger: l, now: now, found: Marks{}}
	for _, write := range writes {
		m.markWritten(ctx, write)
	}
	return m.found
}

// marker collects the marks of one call.
type marker struct {
	*Ledger
	now   time.Time
	found Marks
}

// markWritten also marks all that was created in a folder which the call made.
func (m marker) markWritten(ctx context.Context, write *pb.PendingWrite) {
	info, err := m.World.Lstat(write.GetPath())
	if err != nil {
		return
	}
	m.mark(write.GetPath(), info, write)
	if !info.IsDir() || !write.GetCreated() {
		return
	}
	// A file that is missed here has no mark.
	_ = pathutil.Walk(ctx, m.World, write.GetPath(), pathutil.NoLimit, func(name string, entry fs.DirEntry) bool {
		if len(m.found) >= maxMarksPerCall {
			return false
		}
		// A file that is gone, or was moved here, is not the call's.
		info, err := entry.Info()
		if err != nil || pathutil.BornBefore(name, time.Unix(0, write.GetUnixNano())) {
			return false
		}
		if isStorable(name) && m.found[name] == nil {
			m.mark(name, info, &pb.PendingWrite{Created: true})
		}
		return !impact.IsGenerated(entry.Name()) && entry.Name() != ".git"
	})
}

func (m marker) mark(name string, info fs.FileInfo, write *pb.PendingWrite) {
	mark := &pb.FileMark{
		Stamp: stampOf(info), Created: write.GetCreated() && !write.GetForeign(), Downloaded: write.GetDownloaded(),
		Bases: write.GetBases(), UnixNano: m.now.UnixNano(),
	}
	if info.Mode().IsRegular() {
		mark.Credential, mark.Packed = write.GetCredential(), write.GetPacked()
	}
	// Only files that the call named are read, as a new folder may hold hundreds.
	if name == write.GetPath() && !write.GetForeign() {
		if id := m.contentID(name, info); id != "" {
			mark.Bases = withBase(write.GetBases(), id)
		}
	}
	m.found[name] = mark
}

// Merge returns a new map with both sets of marks, less the oldest if there are too many.
func Merge(old, added Marks) Marks {
	all := make(Marks, len(old)+len(added))
	maps.Copy(all, old)
	maps.Copy(all, added)
	if len(all) <= maxMarks {
		return all
	}
	oldestFirst := slices.SortedFunc(maps.Keys(all), func(a, b string) int {
		return cmp.Compare(all[a].GetUnixNano(), all[b].GetUnixNano())
	})
	for _, name := range oldestFirst[:len(all)-maxMarks*9/10] {
		delete(all, name)
	}
	return all
}
