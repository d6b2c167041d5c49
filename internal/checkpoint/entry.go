package checkpoint

import (
	"crypto/rand"
	"encoding/hex"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/fs/pathutil"
)

// Cause says who made an entry's changes.
type Cause string

// The causes. The words are part of the JSON output. An earlier release also wrote "overlap", for one of several sessions' calls.
const (
	ByCall Cause = "call"
	// ByNobody is a change that no call made, so it is the person's.
	ByNobody Cause = "nobody"
	ByUndo   Cause = "undo"
	// Imported is an entry that the first release saved as a tar file.
	Imported Cause = "snapshot"
)

const (
	// UndoKey is the key of the open entry of an undo that is under way, or was cut short.
	UndoKey CallKey = 1
	// WorkPrefix starts the names of the files and folders that an undo works in. Scans pass over them.
	WorkPrefix = ".guardrails-undo-"
)

// Entry is what one call changed. Its text has secrets masked.
type Entry struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Cause   Cause     `json:"cause"`
	Project Name      `json:"project"`
	Root    Name      `json:"root,omitzero"`
	Session string    `json:"session,omitzero"`
	// Turn is when the person last spoke before the call, if that is known.
	Turn    time.Time `json:"turn,omitzero"`
	Command string    `json:"command,omitzero"`
	// Promised says that the person was given this entry's id before the call. It is listed even if nothing changed.
	Promised bool `json:"promised,omitzero"`
	// NotRun says that the call was refused or never answered.
	NotRun  bool        `json:"not_run,omitzero"`
	Changes []Change    `json:"changes,omitzero"`
	Refs    []RefChange `json:"refs,omitzero"`
	// RefsGone says that an open call has been seen to drop one of its Refs. Until then they are only expected to go.
	RefsGone bool `json:"refs_gone,omitzero"`
	// Uncovered are folders outside the project where the call may have changed more than was looked at.
	Uncovered []Name `json:"uncovered,omitzero"`
	// RootGone says that the call deleted the project's folder itself.
	RootGone bool `json:"root_gone,omitzero"`
	// Heads are the commits that the work trees were at, to tell later commits by.
	Heads []Head `json:"heads,omitzero"`
	// Ended is zero while the call or the undo is under way.
	Ended time.Time `json:"ended,omitzero"`
	// During is the id of a call. The entry has the versions that files passed through while that call was open.
	// They are kept in case the person saved them, and are no steps in a file's history.
	During string `json:"during,omitzero"`
	// Background says that the call went on in the background, perhaps over several turns.
	Background bool `json:"background,omitzero"`
	// Rewound is set for a rewind, and for the undo of one.
	Rewound *Moment `json:"rewound,omitzero"`
	// Database is set if the Cause is OfDatabase.
	Database *DatabaseCopy `json:"database,omitzero"`
	// Resume is what package track needs to take an open call up again after a restart.
	Resume jsontext.Value `json:"resume,omitzero"`
	// IsOpen is set by Find for an entry that has not been closed.
	IsOpen bool `json:"-"`
}

// Sequel returns an empty entry for what the same command does from some time on.
func (e *Entry) Sequel(from time.Time) *Entry {
	return &Entry{
		ID: NewID(), Time: from, Cause: e.Cause, Project: e.Project, Root: e.Root, Session: e.Session, Turn: e.Turn, Command: e.Command,
	}
}

// Moment is a time in the work of one session or, with no Session, of several.
type Moment struct {
	Time    time.Time `json:"time"`
	Session string    `json:"session,omitzero"`
}

// Whose is the session that an entry is about: the one that made the call, or whose work was rewound.
func (e *Entry) Whose() string {
	if e.Rewound != nil {
		return e.Rewound.Session
	}
	return e.Session
}

// TimeOf says when one of the entry's changes counts as made. The look that finds a call's changes may come after the next prompt.
func (e *Entry) TimeOf(change *Change) time.Time {
	if e.Background && change.Seen > e.Time.UnixNano() {
		return time.Unix(0, change.Seen)
	}
	return e.Time
}

// Head is where a work tree's HEAD was after a call.
type Head struct {
	Tree   Name   `json:"tree"`
	Commit string `json:"commit"`
	// Before is set if the call moved it.
	Before string `json:"before,omitzero"`
	// ByPerson says that it moved during a test run, a build or the like, which makes no commits.
	ByPerson bool `json:"by_person,omitzero"`
	// Ref is the branch that a rewind or its undo moved, or HEAD if none was checked out.
	Ref string `json:"ref,omitzero"`
}

// Harm says how a change lost something. An ordinary edit has none.
type Harm string

// The harms.
const (
	Deleted  Harm = "deleted"
	Emptied  Harm = "emptied"
	Reverted Harm = "reverted"
	Replaced Harm = "replaced"
)

// Change is what became of one path.
type Change struct {
	Path   Name    `json:"path"`
	Before Version `json:"before"`
	// After is nil until the call's end has been seen. Harm is then what the call was expected to do.
	After *Version `json:"after,omitzero"`
	// Expected is the id of what the call was going to write, where that could be told.
	Expected string `json:"expected,omitzero"`
	Harm     Harm   `json:"harm,omitzero"`
	// Seen orders the changes to one path, in nanoseconds.
	Seen int64 `json:"seen,omitzero"`
	// BackTo is set by an undo: it is the Seen of the earliest change that was taken back.
	BackTo int64 `json:"back_to,omitzero"`
	// Named says that the call named the path. Covered says that its effects explain the change in another way,
	// as a formatter's do. With neither, the change is only probably the call's.
	Named   bool `json:"named,omitzero"`
	Covered bool `json:"covered,omitzero"`
	// Formatted says that a formatter made the change.
	Formatted bool `json:"formatted,omitzero"`
	// MovedHere says that the call moves an existing file to the path.
	MovedHere bool `json:"moved_here,omitzero"`
	// Work says that git had no copy of Before.
	Work bool `json:"work,omitzero"`
	// Own says that only the session's doing was lost, and Scratch that the session had also made the file.
	Own     bool `json:"own,omitzero"`
	Scratch bool `json:"scratch,omitzero"`
	// Generated says that Before was probably the output of an earlier call's program.
	Generated bool `json:"generated,omitzero"`
	// Minor says that the harm is not worth a notice: Before was empty or probably output, or its content lies in another file.
	Minor bool `json:"minor,omitzero"`
	// Shared says that a call of another session may have made the change as well.
	Shared bool `json:"shared,omitzero"`
	// Staged changes are to the path's entry in git's index.
	Staged bool `json:"staged,omitzero"`
	// GitSetting says that the path is one, and that the call changed it without naming it.
	GitSetting bool `json:"git_setting,omitzero"`
	// Unsure says that the person is as likely to have changed that setting, as while the call ran in the background.
	Unsure bool `json:"unsure,omitzero"`
	// Unit names the database or the .git folder that the file is part of. Its files are only of use together, so all come back or none.
	Unit     Name `json:"unit,omitzero"`
	Database bool `json:"database,omitzero"`
}

// IsCertain reports whether the change is known to be its call's.
func (c *Change) IsCertain() bool { return c.Named || c.Covered }

// LostWork reports whether the change destroyed uncommitted work that was not the session's own.
func (c *Change) LostWork() bool {
	return c.Harm != "" && c.After != nil && c.Work && !c.Own && !c.Minor
}

// LostWork reports whether a call destroyed work that the person was to be told of.
func (e *Entry) LostWork() bool {
	if e.NotRun || e.Cause == ByNobody || e.Cause == ByUndo {
		return false
	}
	inFiles := slices.ContainsFunc(e.Changes, func(change Change) bool { return change.LostWork() })
	return inFiles || slices.ContainsFunc(e.Refs, func(ref RefChange) bool { return ref.Lost })
}

// HasNotRun reports whether the call never ran, or is open and has been seen to change nothing, as one that the person rejected.
func (e *Entry) HasNotRun() bool {
	isSeen := func(change Change) bool { return change.After != nil }
	hasDropped := e.RefsGone || e.Background && len(e.Refs) > 0
	return e.NotRun || e.IsOpen && len(e.Resume) > 0 && !hasDropped && !slices.ContainsFunc(e.Changes, isSeen)
}

// Touches reports whether the entry changed something in a folder. A call may reach beyond its own project.
func (e *Entry) Touches(dir string) bool {
	inFiles := slices.ContainsFunc(e.Changes, func(change Change) bool { return pathutil.Inside(string(change.Path), dir) })
	return inFiles || slices.ContainsFunc(e.Refs, func(ref RefChange) bool { return pathutil.Inside(string(ref.Tree), dir) })
}

// IsLoss reports whether the entry belongs in the list of losses. That also has harm to committed files and to the session's own.
func (e *Entry) IsLoss() bool {
	harmed := slices.ContainsFunc(e.Changes, func(change Change) bool { return change.Harm != "" })
	dropped := slices.ContainsFunc(e.Refs, func(ref RefChange) bool { return ref.Lost })
	return e.Promised || e.Cause != ByNobody && (harmed || dropped)
}

// NewID returns a random id.
func NewID() string {
	var id [4]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// IsEmpty reports whether an entry records nothing.
func (e *Entry) IsEmpty() bool {
	movedHead := slices.ContainsFunc(e.Heads, func(head Head) bool { return head.Before != "" })
	return len(e.Changes)+len(e.Refs)+len(e.Uncovered) == 0 && !movedHead
}

// versions yields each version that an entry names, with its change. That is nil for a ref's pack or a database's dump.
func (e *Entry) versions() iter.Seq2[*Version, *Change] {
	return func(yield func(*Version, *Change) bool) {
		for i := range e.Changes {
			change := &e.Changes[i]
			if !yield(&change.Before, change) || change.After != nil && !yield(change.After, change) {
				return
			}
		}
		for i := range e.Refs {
			if !yield(&e.Refs[i].Pack, nil) || !yield(&e.Refs[i].Listing, nil) {
				return
			}
		}
		if e.Database != nil {
			yield(&e.Database.Dump, nil)
		}
	}
}
