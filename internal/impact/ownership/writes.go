package ownership

import (
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

// maxWrites bounds the paths that are followed for one call.
const maxWrites = 64

// ExpectedWrites works out, before a call, where the content of each file that it writes comes from.
func (l *Ledger) ExpectedWrites(call *event.Call) []*pb.PendingWrite {
	var writes []*pb.PendingWrite
	for i := range call.Effects {
		e := &call.Effects[i]
		write, isWrite := e.What.(effects.Write)
		if !isWrite || e.Remote || e.Origin.Trusted || len(writes) >= maxWrites || !isStorable(e.Path) {
			continue
		}
		if e.Unknown != "" || e.Glob && write.Moved {
			continue
		}
		if pending := l.expect(impact.Target(l.World, e), write); pending != nil {
			writes = append(writes, pending)
		}
	}
	return writes
}

// expect returns nil for a path that is not followed.
func (l *Ledger) expect(name string, write effects.Write) *pb.PendingWrite {
	info, err := l.World.Lstat(name)
	if err == nil && info.IsDir() || !isStorable(name) {
		return nil
	}
	pending := &pb.PendingWrite{
		Path: name, UnixNano: time.Now().UnixNano(), Created: err != nil || l.wroteAll(name),
		Downloaded: write.Downloaded || write.Partial() && l.Marks[name].GetDownloaded(),
	}
	if isStorable(write.Holds.File) {
		pending.Credential, pending.Packed = write.Holds.File, write.Holds.Packed
	}
	if write.From != "" {
		source := l.World.Real(write.From)
		pending.Downloaded = pending.GetDownloaded() || l.Marks[source].GetDownloaded()
		pending.Foreign = write.Moved && !l.wroteAll(source)
	}
	if pending.GetCreated() || pending.GetForeign() {
		return pending
	}
	if mark := l.Current(name); mark != nil {
		pending.Bases = originalOf(mark)
	} else {
		pending.Bases = withBase(nil, l.contentID(name, info))
	}
	return pending
}

// reportedWrites is what can be told of a call whose start was not seen.
func (l *Ledger) reportedWrites(call *event.Call) []*pb.PendingWrite {
	var writes []*pb.PendingWrite
	for _, e := range call.Effects {
		write, isWrite := e.What.(effects.Write)
		if !isWrite || e.Remote || call.Action() == event.Shell && !write.Downloaded {
			continue
		}
		if name := l.World.Real(e.Path); isStorable(name) {
			writes = append(writes, &pb.PendingWrite{Path: name, Created: call.Created, Downloaded: write.Downloaded})
		}
	}
	return writes
}

// isStorable reports whether a path is valid text with no secret in it, and no device.
func isStorable(name string) bool {
	// A folder may share its name with some project's password, and its files must still be marked.
	isClean := len(secrets.Find(name)) == 0 && strings.HasSuffix(secrets.MaskKnown(name), path.Base(name))
	return isClean && utf8.ValidString(name) && !strings.HasPrefix(name, "/dev/")
}
