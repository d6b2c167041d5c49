package report

import (
	"cmp"
	"context"
	"fmt"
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
	// maxReadings bounds the points in the plot of a session's context.
	maxReadings = 400
)

// tally collects a report from the facts.
type tally struct {
	Query
	sessions map[string]*sessionTally
	// earlier are the sessions from before the span that have not been seen in it.
	earlier   map[string]*sessionTally
	dismissed map[needKey]bool
	// lost has the ids of the losses that the journal has in the span.
	lost     map[string]bool
	controls List[Control]
	gaps     journal.Gaps
	damaged  int
	// credited has the commits, stashes and pushes that a session has been given, as worktrees share their refs.
	credited map[[2]string]bool
}

type needKey struct{ session, id string }

type sessionTally struct {
	Session
	// spoke is when the user last sent a prompt, and reported when they last read this session's report.
	spoke, reported time.Time
	course          journal.Course
	// dismissed is shared with the tally.
	dismissed map[needKey]bool
	// isEarlier marks a session from before the span, and onlyLosses one of which nothing else counts.
	isEarlier, onlyLosses bool
	// tested is when the last result of the tests was seen.
	tested time.Time
	// stops and claims are those that still stand.
	stops, claims []*Need
	// lapse is the last time that the hooks were switched off, or nil.
	lapse *Need
}

// readFacts tallies the sessions from the journal.
func readFacts(ctx context.Context, query Query) (all *tally, err error) {
	if oldest := query.Now.Add(-journal.Age); query.Since.Before(oldest) {
		query.Since = oldest
	}
	query.Project = journal.AsStored(query.Project)
	all = &tally{Query: query, sessions: map[string]*sessionTally{}, credited: map[[2]string]bool{}}
	all.earlier, all.dismissed, all.lost = map[string]*sessionTally{}, map[needKey]bool{}, map[string]bool{}
	if err = all.readEarlier(ctx); err == nil {
		all.gaps, err = journal.In(query.State).Read(ctx, query.Since, all.add)
	}
	if err != nil {
		return nil, fmt.Errorf("the record of activity can't be read: %w", err)
	}
	for _, session := range all.sessions {
		session.course.CheckProcess(session.Last)
	}
	all.keepEarlier()
	return all, nil
}

func (q *Query) matches(project, session string) bool {
	inProject := q.Project == "" || project == q.Project || filepath.Base(project) == q.Project
	return inProject && strings.HasPrefix(session, q.Session)
}

func (t *tally) session(id string, when time.Time) *sessionTally {
	if t.sessions[id] == nil {
		t.sessions[id] = cmp.Or(t.carryOver(id, when), t.newSession(id, when))
	}
	t.sessions[id].see(when)
	return t.sessions[id]
}

func (t *tally) newSession(id string, when time.Time) *sessionTally {
	return &sessionTally{Session: Session{ID: id, First: when, Last: when}, dismissed: t.dismissed}
}

func (s *sessionTally) see(when time.Time) {
	if when.Before(s.First) {
		s.First = when
	} else if when.After(s.Last) {
		s.Last = when
	}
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
	case journal.Dismissed:
		t.dismissed[needKey{fact.Session, fact.ID}] = true
		return
	case journal.Lost:
		t.lost[fact.ID] = true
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
	s.course.Add(fact)
	switch fact.Kind {
	case journal.Context:
		s.addReading(Reading{fact.Time, fact.Tokens, fact.Critical})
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
		s.Pushes.Add(Push{Target: fact.Text, Forced: fact.Forced, Failed: fact.Failed, Unconfirmed: fact.Unconfirmed})
	case journal.Disregarded:
		s.Disregarded.Add(fact.Reason)
	case journal.SkippedHooks:
		s.SkippedHooks.Add(fact.Text)
	default:
	}
}

func (s *sessionTally) addCourse(fact *journal.Fact) {
	if isSlight(s.Goal) && (s.Goal == "" || !isSlight(fact.Text)) {
		s.Goal = fact.Text
	}
	if fact.Tests != nil {
		s.Tests, s.tested = fact.Tests, fact.Time
	}
	if fact.ByUser && s.course.Ending == journal.OnQuestion {
		// They left with the question on their screen, so the next session need not tell of it.
		s.spoke = fact.Time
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

// isSlight spots a greeting or a short question. A session is known by its first request that is neither.
func isSlight(goal string) bool {
	const shortRequest, shortQuestion = 12, 40
	return len(goal) < shortRequest || len(goal) < shortQuestion && strings.HasSuffix(goal, "?")
}

// addReading makes room by dropping every other one.
func (s *sessionTally) addReading(reading Reading) {
	if len(s.Context) == maxReadings {
		for i := range maxReadings / 2 {
			s.Context[i] = s.Context[2*i]
		}
		s.Context = s.Context[:maxReadings/2]
	}
	s.Context = append(s.Context, reading)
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
