package mechanics

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"time"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/resolve"
	pb "guardrails/proto/guardrails/v1"
)

// Ownership marks the files that a finished call wrote.
var Ownership = detectors.Detector{
	Name: "ownership", Doc: "Remembers which files are the session's own work.",
	Events: []event.Kind{event.AfterCalls}, Run: noteOwnership,
}

func noteOwnership(ctx context.Context, pass *detectors.Pass) []detectors.Finding {
	for _, call := range pass.Fresh {
		writes := takeWrites(pass.Session, call.ID)
		failedTool := call.Action() != event.Shell && call.Outcome.IsFailure()
		mayWrite := slices.ContainsFunc(resolve.Finished(pass, call), func(e effects.Effect) bool { return effects.Is[effects.Write](&e) })
		if call.Outcome == event.NotRun || failedTool || len(writes) == 0 && !mayWrite {
			continue
		}
		var ownStamps map[uint64]bool
		if slices.ContainsFunc(resolve.Finished(pass, call), func(e effects.Effect) bool { return effects.Is[effects.Move](&e) }) {
			ownStamps = stampsOfCreated(pass.Session)
		}
		pass.Unlocked(ctx, func(ctx context.Context) []detectors.Finding {
			if len(writes) == 0 {
				writes = unannounced(pass, call)
			}
			marks := marksFor(ctx, pass, writes)
			for name, moved := range marksForMoved(ctx, pass, writes, ownStamps) {
				moved.Credential, moved.Packed = marks[name].GetCredential(), marks[name].GetPacked()
				marks[name] = moved
			}
			pass.Locked(func(locked *detectors.Pass) { keepMarks(locked.Session, marks) })
			return nil
		})
	}
	return nil
}

// takeWrites removes and returns the writes that were expected of a call.
func takeWrites(session *pb.Session, callID string) []Write {
	var writes []Write
	session.Writes = slices.DeleteFunc(session.GetWrites(), func(write Write) bool {
		if write.GetCall() == callID {
			writes = append(writes, write)
		}
		return write.GetCall() == callID
	})
	return writes
}

// unannounced is what can be told of a call whose start this daemon did not see.
func unannounced(pass *detectors.Pass, call *event.Call) []Write {
	var writes []Write
	for _, e := range call.Effects {
		write, ok := e.What.(effects.Write)
		if !ok || e.Remote || call.Action() == event.Shell && !write.Downloaded {
			continue
		}
		if name := pass.World.Real(e.Path); storable(name) {
			writes = append(writes, &pb.PendingWrite{Path: name, Created: call.Created, Downloaded: write.Downloaded})
		}
	}
	return writes
}

// marksFor looks at what a call wrote. All that was born in a folder which the call made is the call's.
func marksFor(ctx context.Context, pass *detectors.Pass, writes []Write) map[string]*pb.FileMark {
	marks := map[string]*pb.FileMark{}
	mark := func(name string, info fs.FileInfo, write Write) {
		foreign := slices.ContainsFunc(writes, func(other Write) bool { return other.GetForeign() && pathutil.Inside(name, other.GetPath()) })
		marks[name] = &pb.FileMark{
			Stamp: stampOf(info), Created: write.GetCreated() && !foreign, Downloaded: write.GetDownloaded(),
			Bases: write.GetBases(), UnixNano: pass.Event.Time.UnixNano(),
		}
		if info.Mode().IsRegular() {
			marks[name].Credential, marks[name].Packed = write.GetCredential(), write.GetPacked()
		}
		// Only files that the call named are read, as a new folder may hold hundreds.
		if name == write.GetPath() && !foreign {
			if id := contentID(pass.World, name, info); id != "" {
				marks[name].Bases = withBase(write.GetBases(), id)
			}
		}
	}
	for _, write := range writes {
		info, err := pass.World.Lstat(write.GetPath())
		if err != nil {
			continue
		}
		mark(write.GetPath(), info, write)
		if !info.IsDir() || !write.GetCreated() {
			continue
		}
		// What is missed is only asked about.
		_ = pathutil.Walk(ctx, pass.World, write.GetPath(), func(name string, entry fs.DirEntry) (bool, error) {
			if len(marks) >= maxMarksPerCall {
				return false, fs.SkipAll
			}
			info, err := entry.Info()
			if err != nil || pathutil.BornBefore(name, time.Unix(0, write.GetUnixNano())) {
				return false, nil //nolint:nilerr // A file that is gone, or was moved here, is not the call's.
			}
			if storable(name) && marks[name] == nil {
				mark(name, info, &pb.PendingWrite{Created: true})
			}
			return !impact.IsGenerated(entry.Name()) && entry.Name() != ".git", nil
		})
	}
	return marks
}

func stampsOfCreated(session *pb.Session) map[uint64]bool {
	stamps := map[uint64]bool{}
	for _, mark := range session.GetFiles() {
		if mark.GetCreated() && !mark.GetDownloaded() {
			stamps[mark.GetStamp()] = true
		}
	}
	return stamps
}

// marksForMoved finds the session's own files in the folders that a call moved things to. A rename keeps a file's stamp.
func marksForMoved(ctx context.Context, pass *detectors.Pass, writes []Write, ownStamps map[uint64]bool) map[string]*pb.FileMark {
	marks := map[string]*pb.FileMark{}
	if len(ownStamps) == 0 {
		return marks
	}
	visited := 0
	for _, write := range writes {
		_ = pathutil.Walk(ctx, pass.World, write.GetPath(), func(name string, entry fs.DirEntry) (bool, error) {
			visited++
			if visited > maxMarks {
				return false, fs.SkipAll
			}
			if info, err := entry.Info(); err == nil && !info.IsDir() && ownStamps[stampOf(info)] && storable(name) {
				marks[name] = &pb.FileMark{Stamp: stampOf(info), Created: true, UnixNano: pass.Event.Time.UnixNano()}
			}
			return !impact.IsGenerated(entry.Name()) && entry.Name() != ".git", nil
		})
	}
	return marks
}

func keepMarks(session *pb.Session, marks map[string]*pb.FileMark) {
	if session.Files == nil {
		session.Files = map[string]*pb.FileMark{}
	}
	all := session.GetFiles()
	maps.Copy(all, marks)
	if len(all) <= maxMarks {
		return
	}
	oldestFirst := slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Compare(all[a].GetUnixNano(), all[b].GetUnixNano()) })
	for _, name := range oldestFirst[:len(all)-maxMarks*9/10] {
		delete(all, name)
	}
}
