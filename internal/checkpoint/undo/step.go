package undo

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"guardrails/internal/checkpoint"
)

// Action is what an undo does with a path or a ref. The words are part of the JSON output.
type Action string

// The actions.
const (
	Restore Action = "restored"
	Remove  Action = "removed"
	// Partial goes back only as far as someone else's change, or without some of its metadata.
	Partial Action = "partly"
	// Unchanged is already as it was.
	Unchanged Action = "unchanged"
	// Skip is left alone on purpose.
	Skip Action = "skipped"
	// Keep is a commit that stays.
	Keep Action = "kept"
	// Newer has been changed by someone else since, and is left alone.
	Newer Action = "newer"
	// Blocked can't be changed safely now. Its reason says why.
	Blocked Action = "blocked"
	// NoCopy can't be brought back, and with Error the attempt failed.
	NoCopy Action = "no copy"
	Error  Action = "failed"
)

// Changes reports whether the action writes or removes something.
func (a Action) Changes() bool { return a == Restore || a == Remove || a == Partial }

// isHeld reports whether the action leaves alone what should have gone back.
func (a Action) isHeld() bool { return a == Newer || a == Blocked || a == NoCopy || a == Error }

// Step is one path of a Plan.
type Step struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Reason explains an action that changes nothing, or one that does more or less than was asked for.
	Reason string `json:"reason,omitzero"`
	// Target is what is put there. With Staged it goes into git's index.
	Target checkpoint.Version `json:"-"`
	Staged bool               `json:"staged,omitzero"`
	// Probable says that the change is only probably a call's: it happened while one ran.
	Probable bool `json:"probable,omitzero"`

	// found is what the planner saw there. Nothing else is ever replaced.
	found checkpoint.Version
	// backTo is as in checkpoint.Change. It is zero for a step that only makes way for others, or tidies the index.
	backTo int64
	// indexed is the id that the planner saw in git's index, for a Staged step.
	indexed string
	// unit names the files that go back together or not at all: a database, a .git folder, or those of a conflict.
	unit     checkpoint.Name
	database bool
	// ofOperation is set for a file in the git folder that reopens a merge or the like.
	ofOperation *RefStep
	// inPlace says that the file has the target's content, and only gets its mode and metadata.
	inPlace bool
	// resetsMetadata says that the calls changed the owner or extended attributes, so none of the present ones are kept.
	resetsMetadata bool
	// lacks names the metadata that could not be restored.
	lacks []string
	// needsLink says that another name of the file comes back too, or still has the call's content. Other links are no loss.
	needsLink bool
}

// actionFor is the action that puts a version at a path.
func actionFor(target checkpoint.Version) Action {
	if target.Kind == checkpoint.Absent {
		return Remove
	}
	return Restore
}

func (s *Step) changes() bool { return s != nil && s.Action.Changes() }

// writes reports whether the step puts something at its path.
func (s *Step) writes() bool { return s.changes() && s.Target.Kind != checkpoint.Absent }

func (s *Step) hold(action Action, reason string) { s.Action, s.Reason = action, reason }

// IsDetail reports whether a step goes without saying: a folder that comes back, or a file in a .git folder that does.
func (s *Step) IsDetail() bool {
	if s.ofOperation != nil {
		return true
	} else if s.Action == Error || len(s.lacks) > 0 && path.Base(string(s.unit)) != ".git" {
		return false
	} else if path.Base(string(s.unit)) == ".git" {
		return s.Path != string(s.unit)
	}
	return s.Target.Kind == checkpoint.Folder && s.changes()
}

// Database returns the database that the path is part of, or "".
func (s *Step) Database() string {
	if !s.database {
		return ""
	}
	return string(s.unit)
}

// keepUnitsWhole leaves all of a unit alone if any part of it is.
func keepUnitsWhole(steps []*Step) {
	held := map[checkpoint.Name]*Step{}
	for _, step := range steps {
		if step.unit != "" && step.Action.isHeld() && held[step.unit] == nil {
			held[step.unit] = step
		}
	}
	for _, step := range steps {
		if other := held[step.unit]; other != nil && step.changes() {
			step.hold(other.Action, strings.TrimSuffix("it belongs with "+path.Base(other.Path)+": "+other.Reason, ": "))
		}
	}
}

// RefStep is one branch, tag, stash or aborted operation of a Plan.
type RefStep struct {
	checkpoint.RefChange
	Action Action
	Reason string
	// from is set if the branch exists, and is moved from that commit. keptAs is a new branch that keeps it.
	from, keptAs string
	// replaces is what a tag points at that the calls moved.
	replaces string
}

// newStep notes what is at a path. That must happen before the path is judged, so that a later save is noticed.
func newStep(name string, target checkpoint.Version) *Step {
	step := &Step{Path: name, Action: actionFor(target), Target: target}
	var err error
	if step.found, err = glance(name); err != nil {
		step.fail(err)
	}
	return step
}

var errChanged = errors.New("changed while the undo ran")

// fail marks a step as failed, with the cause alone as its reason.
func (s *Step) fail(err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, errChanged), errors.Is(err, fs.ErrExist):
		s.hold(Newer, errChanged.Error())
	case errors.Is(err, context.Canceled):
		s.hold(Error, "interrupted; undo again to go on")
	default:
		s.hold(Error, err.Error())
	}
}

func (s *RefStep) hold(action Action, reason string) { s.Action, s.Reason = action, reason }
