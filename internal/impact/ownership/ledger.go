// Package ownership tells the rules which files are a session's own work, and where the contents came from that it wrote.
package ownership

import (
	"io/fs"
	"slices"
	"time"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// maxBaseSize bounds a file that is read before an edit, to know later whether it was as committed.
const maxBaseSize = 1 << 20

// Owners says whose each version of a file is. The checkpoints keep that, with the picture of a project.
type Owners interface {
	// Created reports whether the session created a file, and nobody has changed it since.
	Created(name string) bool
	// OwnsWork reports whether all of a file's uncommitted changes are the session's.
	OwnsWork(file impact.File) bool
	// Duplicates returns those of some files whose content also lies in a file that is not doomed.
	Duplicates(names []string, doomed map[string]bool) map[string]bool
}

// Ledger is a read-only view of what a session has done to files.
type Ledger struct {
	World project.World
	// Owners is nil if the session is not known to own anything.
	Owners Owners
	// Marks say where the contents came from that the session wrote, by real path. The map is never changed, so it needs no lock.
	Marks map[string]*pb.FileMark
	// Started is when the session began. It is zero if that is not known.
	Started time.Time
}

// Created is as in Owners.
func (l *Ledger) Created(name string) bool { return l.Owners != nil && l.Owners.Created(name) }

// OwnsWork is as in Owners.
func (l *Ledger) OwnsWork(file impact.File) bool { return l.Owners != nil && l.Owners.OwnsWork(file) }

// wroteAll reports whether none of a file's content is from before the session, so that none of it is the project's own.
func (l *Ledger) wroteAll(name string) bool { return l.Current(name).GetCreated() }

// IsOriginal reports whether the content with some git id is what a file held before the session changed it.
func IsOriginal(mark *pb.FileMark, id string) bool {
	return slices.Contains(originalOf(mark), textutil.Digest(id))
}

// originalOf returns the first of a mark's bases, or none. The last is the session's own version.
func originalOf(mark *pb.FileMark) []uint64 {
	if bases := mark.GetBases(); len(bases) > 1 {
		return bases[:1]
	}
	return nil
}

// Current returns a file's mark if the file is as the session left it, and otherwise nil.
func (l *Ledger) Current(name string) *pb.FileMark {
	mark := l.Marks[name]
	if mark == nil {
		return nil
	}
	info, err := l.World.Lstat(name)
	if err != nil {
		return nil
	}
	if stampOf(info) == mark.GetStamp() {
		return mark
	}
	// A stash and a pop write the same content again.
	return markOfVersion(mark, l.contentID(name, info))
}

// markOfVersion returns the mark if the session left the file with some content, which is the last of its bases.
func markOfVersion(mark *pb.FileMark, id string) *pb.FileMark {
	if bases := mark.GetBases(); id != "" && len(bases) > 0 && bases[len(bases)-1] == textutil.Digest(id) {
		return mark
	}
	return nil
}

// contentID is git's id for a small file's content, and otherwise "".
func (l *Ledger) contentID(name string, info fs.FileInfo) string {
	if !info.Mode().IsRegular() || info.Size() > maxBaseSize {
		return ""
	}
	content, err := l.World.ReadFile(name, maxBaseSize)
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
	return append(slices.Clone(bases), textutil.Digest(id))
}

// stampOf uses only the inode of a folder, as its time changes with what is in it.
func stampOf(info fs.FileInfo) uint64 {
	if info.IsDir() {
		return pathutil.Inode(info)
	}
	return pathutil.Stamp(info)
}
