package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/drift/intent"
	"guardrails/internal/checkpoint"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

// maxUndoneNamed bounds the files that the model is told of by name.
const maxUndoneNamed = 40

// newUndos tells a model which files a rewind or an undo has changed since it was last told.
func (e *Engine) newUndos(s *scope) []detectors.Finding {
	ev := s.Event
	// At a Stop, a message would send the model back to work.
	if ev.Kind == event.Stop || s.checkpoints == nil || s.paused || s.Probe || e.Stateless {
		return nil
	}
	var told int64
	s.session.locked(func(state *pb.Session) { told = touchAgent(state, s.Request).GetUndosToldUnixNano() })
	undos, next := checkpoint.In(e.Dirs.State).UndosAfter(time.Unix(0, told))
	if told == 0 {
		// The agent is new, or a session that had been forgotten is resumed. Only a rewind of its own work is news to it.
		undos = slices.DeleteFunc(undos, func(entry *checkpoint.Entry) bool { return entry.Whose() != ev.Session || ev.Subagent != "" })
	}
	if next.UnixNano() != told || told == 0 {
		s.session.Update(func(state *pb.Session) { touchAgent(state, s.Request).UndosToldUnixNano = max(next.UnixNano(), 1) })
	}
	if message := describeUndos(undos, s.Project.Root, e.Dirs.Home); message != "" {
		return []detectors.Finding{{Verdict: detectors.Warn, Message: message}}
	}
	return nil
}

// FollowRewinds sets a session's goal back to what it was, if the person has rewound its work. If there was no undo, it costs one stat.
func (e *Engine) FollowRewinds(session *Session) {
	var seen int64
	session.locked(func(state *pb.Session) {
		seen = max(state.GetGoal().GetSinceUnixNano(), state.GetGoal().GetUndosSeenUnixNano())
	})
	if seen == 0 || e.Checkpoints == nil {
		return
	}
	undos, next := checkpoint.In(e.Dirs.State).UndosAfter(time.Unix(0, seen))
	if next.UnixNano() == seen {
		return
	}
	session.Update(func(state *pb.Session) {
		task := intent.Of(state)
		for _, entry := range undos {
			isOurs := entry.Rewound != nil && strings.HasPrefix(state.GetId(), entry.Rewound.Session) &&
				(entry.Rewound.Session != "" || string(entry.Project) == state.GetProject())
			if isOurs && entry.Ended.UnixNano() > task.UndosSeenUnixNano {
				task.Rewind(entry.Rewound.Time, entry.Time)
			}
		}
		task.UndosSeenUnixNano = max(task.UndosSeenUnixNano, next.UnixNano())
	})
}

// describeUndos is empty if they changed nothing of a project's.
func describeUndos(undos []*checkpoint.Entry, root, home string) string {
	isGone, command, branch := map[string]bool{}, "undo", ""
	for _, entry := range undos {
		if !entry.Touches(root) && string(cmp.Or(entry.Root, entry.Project)) != root {
			continue
		} else if entry.Rewound != nil {
			command = "rewind"
		}
		for _, change := range entry.Changes {
			name := string(change.Path)
			isFolder := change.Before.Kind == checkpoint.Folder || change.After == nil || change.After.Kind == checkpoint.Folder
			if !isFolder && !change.Staged && !strings.Contains(name, "/.git/") {
				isGone[name] = change.After.Kind == checkpoint.Absent
			}
		}
		for _, head := range entry.Heads {
			if head.Before != "" {
				branch = fmt.Sprintf("HEAD was moved to %.8s.\n", head.Commit)
			}
		}
	}
	if len(isGone) == 0 && branch == "" {
		return ""
	}
	var list strings.Builder
	for i, name := range slices.Sorted(maps.Keys(isGone)) {
		if i == maxUndoneNamed {
			fmt.Fprintf(&list, "  and %d more\n", len(isGone)-i)
			break
		}
		list.WriteString("  " + secrets.Excerpt(pathutil.Relative(name, root, home), 200))
		if isGone[name] {
			list.WriteString(" (removed)")
		}
		list.WriteString("\n")
	}
	return "FILES CHANGED: earlier work was taken back (" + command + ").\n" + list.String() + branch +
		"Don't work from memory: read a file again before you use it. Redo that work only if the person asks for it."
}
