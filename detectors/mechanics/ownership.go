package mechanics

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on what a session remembers of its files. What it forgets is asked about like anyone else's.
const (
	maxMarks        = 2000
	maxMarksPerCall = 500
	maxWrites       = 64
	maxBases        = 64
	// maxBaseSize bounds a file that is read before an edit, to know later whether it was as committed.
	maxBaseSize = 1 << 20
)

// History is what a session has done to files.
type History interface {
	// Mark is nil for a file that the session has not written.
	Mark(realPath string) *pb.FileMark
	Started() time.Time
}

// Write is a path that a call may create or change.
type Write = *pb.PendingWrite

func (t *trial) mark(name string) *pb.FileMark {
	if t.History == nil {
		return nil
	}
	return t.History.Mark(name)
}

// owns reports whether the session created a file, and nobody has changed it since.
func (t *trial) owns(name string) bool { return t.currentMark(name).GetCreated() }

// Owns reports whether all the uncommitted work in a file is a session's, and whether the session created the file.
func Owns(history History, world project.World, file impact.File) (work, created bool) {
	t := &trial{Request: Request{History: history, World: world}}
	return t.ownsWork(file), t.owns(file.Path)
}

// ownsWork reports whether all that a file has beyond what git keeps is the session's doing.
func (t *trial) ownsWork(file impact.File) bool {
	mark := t.currentMark(file.Path)
	if file.Stashed != "" {
		mark = markOfVersion(t.mark(file.Path), file.Stashed)
	}
	return mark.GetCreated() || slices.ContainsFunc(file.InGit, func(id string) bool { return slices.Contains(mark.GetBases(), textutil.Digest(id)) })
}

// currentMark is nil unless a file is as the session left it.
func (t *trial) currentMark(name string) *pb.FileMark {
	mark := t.mark(name)
	if mark == nil {
		return nil
	}
	info, err := t.World.Lstat(name)
	if err != nil {
		return nil
	} else if stampOf(info) == mark.GetStamp() {
		return mark
	}
	// A stash and a pop write the same content anew.
	return markOfVersion(mark, contentID(t.World, name, info))
}

// markOfVersion returns a mark if the session left the file with some content. That is the last of its bases.
func markOfVersion(mark *pb.FileMark, id string) *pb.FileMark {
	if bases := mark.GetBases(); id != "" && len(bases) > 0 && bases[len(bases)-1] == textutil.Digest(id) {
		return mark
	}
	return nil
}

// contentID is git's id for a small file's content, and otherwise "".
func contentID(world project.World, name string, info fs.FileInfo) string {
	if !info.Mode().IsRegular() || info.Size() > maxBaseSize {
		return ""
	}
	content, err := world.ReadFile(name, maxBaseSize)
	if err != nil {
		return ""
	}
	return git.BlobID("", content)
}

// withBase returns some bases with a version as the last. If the version is unknown there are none.
func withBase(bases []uint64, id string) []uint64 {
	if id == "" {
		return nil
	}
	return bounded.Append(slices.DeleteFunc(slices.Clone(bases), func(base uint64) bool { return base == textutil.Digest(id) }), maxBases, textutil.Digest(id))
}

// stampOf a folder is its inode alone, as its time changes with what is in it.
func stampOf(info fs.FileInfo) uint64 {
	if info.IsDir() {
		return pathutil.Inode(info)
	}
	return pathutil.Stamp(info)
}

// noteWrites works out, before the call, whose each written file will be after it.
func (t *trial) noteWrites() {
	if t.History == nil {
		return
	}
	for i := range t.effects {
		e := &t.effects[i]
		write, ok := e.What.(effects.Write)
		if !ok || e.Remote || e.Origin.Trusted || len(t.Writes) >= maxWrites || !storable(e.Path) {
			continue
		}
		if e.Glob && write.Moved {
			t.noteMovedByGlob(e, write)
		} else if e.Unknown == "" {
			t.noteWrite(t.target(e), write)
		}
	}
}

func (t *trial) noteWrite(name string, write effects.Write) {
	info, err := t.World.Lstat(name)
	if err == nil && info.IsDir() || !storable(name) {
		return
	}
	pending := &pb.PendingWrite{
		Call: t.Call.ID, Path: name, UnixNano: time.Now().UnixNano(), Created: err != nil || t.owns(name),
		Downloaded: write.Downloaded || write.Partial() && t.mark(name).GetDownloaded(),
	}
	if storable(write.Holds.File) {
		pending.Credential, pending.Packed = write.Holds.File, write.Holds.Packed
	}
	if write.From != "" {
		source := t.World.Real(write.From)
		pending.Downloaded = pending.GetDownloaded() || t.mark(source).GetDownloaded()
		pending.Foreign = write.Moved && !t.owns(source)
	}
	if !pending.GetCreated() && !pending.GetForeign() {
		pending.Bases = withBase(t.currentMark(name).GetBases(), contentID(t.World, name, info))
	}
	t.Writes = append(t.Writes, pending)
}

// noteMovedByGlob keeps a folder from counting as the session's when files of others are moved into it.
func (t *trial) noteMovedByGlob(e *effects.Effect, write effects.Write) {
	sources := disk{t}.Glob(write.From)
	if len(sources) == 0 || slices.ContainsFunc(sources, func(source string) bool { return !t.owns(t.World.Real(source)) }) {
		t.Writes = append(t.Writes, &pb.PendingWrite{Call: t.Call.ID, Path: t.World.Real(path.Dir(e.Path)), Foreign: true})
	}
}

// storable paths are text, with no secret in them.
func storable(name string) bool {
	return strings.ToValidUTF8(name, "") == name && !strings.HasPrefix(name, "/dev/") && len(secrets.Find(name)) == 0
}

// Expect notes what a call that may now run would write.
func Expect(session *pb.Session, writes []Write) {
	for _, write := range writes {
		session.Writes = bounded.Append(session.GetWrites(), 4*maxWrites, write)
	}
}
