package report

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/pathutil"
	"guardrails/store/journal"
)

const (
	// maxNamed bounds the files that are counted for a session whose checkpoints are gone.
	maxNamed = 200
	// maxKept bounds a session's different stopped calls, and its losses.
	maxKept = 100
)

// tally collects a report from the facts.
type tally struct {
	Query
	sessions map[string]*sessionTally
	controls List[Control]
	gaps     journal.Gaps
	damaged  int
	// credited has the commits, stashes and pushes that a session has been given, as worktrees share their refs.
	credited map[[2]string]bool
}

type sessionTally struct {
	Session
	// spoke is when the user last sent a prompt, and reported when they last read this session's report.
	spoke, reported time.Time
	// working says that a turn is under way.
	working bool
	// tested is when the last result of the tests was seen.
	tested time.Time
	// stops and claims are those that still stand.
	stops, claims []*Need
	// lapse is the first time that the hooks were switched off, or nil.
	lapse *Need
}

func readFacts(ctx context.Context, query Query) (all *tally, err error) {
	if oldest := query.Now.Add(-journal.Age); query.Since.Before(oldest) {
		query.Since = oldest
	}
	query.Project = journal.AsStored(query.Project)
	all = &tally{Query: query, sessions: map[string]*sessionTally{}, credited: map[[2]string]bool{}}
	all.gaps, err = journal.In(query.State).Read(ctx, query.Since, all.add)
	return all, err
}

func (q *Query) matches(project, session string) bool {
	inProject := q.Project == "" || project == q.Project || filepath.Base(project) == q.Project
	return inProject && strings.HasPrefix(session, q.Session)
}

func (t *tally) session(id string, when time.Time) *sessionTally {
	session := t.sessions[id]
	if session == nil {
		session = &sessionTally{Session: Session{ID: id, First: when, Last: when}}
		t.sessions[id] = session
	}
	if when.Before(session.First) {
		session.First = when
	} else if when.After(session.Last) {
		session.Last = when
	}
	return session
}

func (t *tally) add(fact *journal.Fact) {
	switch fact.Kind {
	case journal.Allow, journal.Revoke, journal.Pause, journal.Resume:
		t.addControl(fact)
		return
	case journal.Reported:
		if session := t.sessions[fact.Session]; session != nil {
			session.reported = fact.Time
		}
		return
	case journal.Committed, journal.Stashed, journal.Pushed:
		key := [2]string{fact.ID, fact.Text}
		if fact.ID != "" && t.credited[key] {
			return
		}
		t.credited[key] = true
	default:
	}
	if t.matches(fact.Project, fact.Session) {
		t.session(fact.Session, fact.Time).add(fact)
	}
}

// addControl lists a pause under every project. Its session may be the start of an id, or empty for all.
func (t *tally) addControl(fact *journal.Fact) {
	session := fact.Session
	if strings.HasPrefix(t.Session, session) {
		session = t.Session
	}
	if !t.matches(cmp.Or(fact.Project, t.Project), session) {
		return
	}
	control := Control{Kind: fact.Kind, Time: fact.Time, Text: fact.Text}
	if fact.Kind == journal.Allow || fact.Kind == journal.Revoke {
		control.ID = fact.ID
	}
	t.controls.Add(control)
	if session := t.sessions[fact.Session]; session != nil && fact.Kind == journal.Allow {
		session.allow(fact)
	}
}

func (s *sessionTally) add(fact *journal.Fact) {
	s.Agent, s.Branch = cmp.Or(fact.Agent, s.Agent), cmp.Or(fact.Branch, s.Branch)
	// A subagent may work in a worktree of its own, so take the session's from a fact that has a branch.
	if s.Project == "" || fact.Branch != "" {
		s.Project, s.Worktree = fact.Project, cmp.Or(fact.Worktree, fact.Project)
	}
	switch fact.Kind {
	case journal.Started, journal.Prompted, journal.Woken, journal.Stopped, journal.Ended:
		s.addCourse(fact)
	case journal.Asked, journal.Refused, journal.Halted, journal.Lifted, journal.Ran:
		s.addDecision(fact)
	case journal.Warned:
		s.addWarning(fact)
	case journal.Changed:
		s.addChanged(fact)
	case journal.Lost:
		s.addLoss(fact)
	case journal.Tested:
		s.addTests(fact)
	case journal.Weakened:
		s.setWeakenings(fact.Weakenings)
	case journal.Committed:
		s.Commits.Add(Commit{fact.ID, fact.Text})
	case journal.Stashed:
		s.Stashes = bounded.Append(s.Stashes, MaxListed, Commit{fact.ID, fact.Text})
	case journal.Pushed:
		s.Pushes.Add(Push{Target: fact.Text, Forced: fact.Forced, Failed: fact.Failed})
	case journal.SkippedHooks:
		s.SkippedHooks.Add(fact.Text)
	default:
	}
}

func (s *sessionTally) addCourse(fact *journal.Fact) {
	s.Goal, s.Ended = cmp.Or(fact.Text, s.Goal), fact.Kind == journal.Ended
	if fact.Kind != journal.Started {
		s.working = fact.Kind == journal.Prompted || fact.Kind == journal.Woken
	}
	if fact.Tests != nil {
		s.Tests, s.tested = fact.Tests, fact.Time
	}
	if fact.Kind != journal.Prompted {
		return
	}
	s.spoke = fact.Time
	for _, prompt := range s.Prompts.Items {
		if prompt.Answer == NoAnswer {
			prompt.Answer = No
		}
	}
}

func (s *sessionTally) addChanged(fact *journal.Fact) {
	root := journal.Path(cmp.Or(fact.Worktree, fact.Project))
	for _, name := range fact.Paths {
		if len(s.NamedFiles) < maxNamed && !slices.Contains(s.NamedFiles, name) {
			s.NamedFiles = append(s.NamedFiles, name)
		}
		if !pathutil.Inside(name, root) && !slices.Contains(s.Outside.Items, name) {
			s.Outside.Add(name)
		}
	}
}

// addLoss joins the facts of one call, as a later scan may find more.
func (s *sessionTally) addLoss(fact *journal.Fact) {
	loss := s.Loss(fact.ID)
	if loss == nil {
		loss = &Loss{ID: fact.ID, Time: fact.Time, Command: fact.Text}
		s.allLosses = bounded.Append(s.allLosses, maxKept, loss)
		s.Losses.Add(loss)
	}
	loss.Files, loss.Unsaved = loss.Files+fact.Files, loss.Unsaved+fact.Unsaved
	if len(loss.Paths) < journal.MaxPaths {
		loss.Paths = append(loss.Paths, fact.Paths...)
	}
	if len(loss.Refs) < journal.MaxPaths {
		loss.Refs = append(loss.Refs, fact.Refs...)
	}
}
