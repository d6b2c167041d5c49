package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint"
	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
)

// turnTimeout is the silence after which a turn counts as over. An agent reports no end of one that the user interrupts.
const turnTimeout = time.Hour

func (s *sessionTally) addDecision(fact *journal.Fact) {
	switch fact.Kind {
	case journal.Asked:
		s.Prompts.Add(&Prompt{ID: fact.ID, Time: fact.Time, Rule: fact.Rule, Command: fact.Command(), Answer: NoAnswer, call: fact.Call})
	case journal.Ran:
		for _, prompt := range s.Prompts.Items {
			if prompt.call == fact.Call {
				prompt.Answer = Yes
				s.settle(prompt.Rule, prompt.Command)
			}
		}
	case journal.Lifted:
		s.Lifted.Add(fact.Command())
		s.settle(fact.Rule, fact.Command())
	default:
		s.Refusals++
		if fact.Once {
			return
		}
		kind := Refused
		if fact.Kind == journal.Halted {
			kind = Halted
		}
		s.stops = addTry(s.stops, &Need{Kind: kind, Time: fact.Time, Session: s.ID, ID: fact.ID, Rule: fact.Rule, Text: fact.Command(), Times: 1})
	}
}

// addTry folds the tries of one call into one need, of the most serious kind and with the latest id.
func addTry(stops []*Need, try *Need) []*Need {
	at := slices.IndexFunc(stops, func(old *Need) bool { return old.Rule == try.Rule && old.Text == try.Text })
	if at < 0 {
		return bounded.Append(stops, maxKept, try)
	}
	folded := *stops[at]
	folded.Times += try.Times
	if try.Time.After(folded.Time) {
		folded.Time, folded.ID = try.Time, try.ID
	}
	if slices.Index(NeedKinds, try.Kind) < slices.Index(NeedKinds, folded.Kind) {
		folded.Kind = try.Kind
	}
	stops[at] = &folded
	return stops
}

// settle drops the needs of a call that the user has let through.
func (s *sessionTally) settle(rule, call string) {
	s.stops = slices.DeleteFunc(s.stops, func(stop *Need) bool { return stop.Rule == rule && stop.Text == call })
	for _, prompt := range s.Prompts.Items {
		if prompt.Rule == rule && prompt.Command == call {
			prompt.settled = true
		}
	}
}

// allow matches the latest try by its id, and earlier ones by their text.
func (s *sessionTally) allow(fact *journal.Fact) {
	for _, stop := range slices.Clone(s.stops) {
		if stop.ID == fact.ID || stop.Rule == fact.Rule && strings.HasSuffix(fact.Text, " "+stop.Text) {
			s.settle(stop.Rule, stop.Text)
		}
	}
	for _, prompt := range s.Prompts.Items {
		if prompt.ID == fact.ID {
			s.settle(prompt.Rule, prompt.Command)
		}
	}
}

func (s *sessionTally) addWarning(fact *journal.Fact) {
	if s.Warnings == nil {
		s.Warnings = map[string]int{}
	}
	s.Warnings[fact.Rule]++
	s.Alarms = bounded.Append(s.Alarms, maxKept, Alarm{fact.Time, fact.Rule, fact.Text})
	if fact.IsLapse() {
		s.lapse = &Need{Kind: Unguarded, Time: fact.Time, Session: s.ID, ID: fact.ID, Rule: fact.Rule, Text: fact.Text}
	}
	if fact.IsClaim() {
		s.dropClaim(fact.Rule)
		s.claims = append(s.claims, &Need{Kind: Claim, Time: fact.Time, Session: s.ID, ID: fact.ID, Rule: fact.Rule, Text: fact.Text})
	}
}

// addTests drops an earlier claim of success if the tests now pass.
func (s *sessionTally) addTests(fact *journal.Fact) {
	s.Tests, s.tested = fact.Tests, fact.Time
	delete(s.dismissed, needKey{s.ID, s.idOf(FailingTests, "")})
	if !fact.Tests.Fails() {
		s.dropClaim(journal.UnverifiedClaim)
	}
}

func (s *sessionTally) setWeakenings(standing []journal.Weakening) {
	s.WeakenedTests = nil
	for _, weakening := range standing {
		s.AddWeakening(weakening)
	}
	if len(standing) == 0 {
		s.dropClaim(journal.TestWeakened)
	}
}

func (s *sessionTally) dropClaim(signal string) {
	s.claims = slices.DeleteFunc(s.claims, func(claim *Need) bool { return claim.Rule == signal })
}

func (s *sessionTally) needs(now time.Time) []*Need {
	needs := slices.Clone(s.stops)
	for _, prompt := range s.Prompts.Items {
		if prompt.Answer == NoAnswer && !prompt.settled {
			try := Need{Kind: Unanswered, Time: prompt.Time, Session: s.ID, ID: prompt.ID, Rule: prompt.Rule, Text: prompt.Command, Times: 1}
			needs = addTry(needs, &try)
		}
	}
	needs = append(needs, s.claims...)
	if s.lapse != nil {
		needs = append(needs, s.lapse)
	}
	for _, loss := range s.allLosses {
		if loss.stands(now) {
			needs = append(needs, &Need{Kind: WorkLost, Time: loss.Time, Session: s.ID, ID: loss.ID, Text: loss.Command, Loss: loss})
		}
	}
	isWorking := s.course.Ending == journal.Unfinished && !s.course.Ended && now.Sub(s.Last) <= turnTimeout
	if s.Tests.Fails() && !isWorking {
		id := s.idOf(FailingTests, "")
		needs = append(needs, &Need{Kind: FailingTests, Time: s.tested, Session: s.ID, ID: id, Text: s.Tests.Command, Tests: s.Tests})
	}
	if ending := s.endingNeed(); ending != nil && !s.onlyLosses {
		needs = append(needs, ending)
	}
	for _, need := range needs {
		need.Seen = need.Time.Before(s.reported) || need.Kind != WorkLost && need.Time.Before(s.spoke)
	}
	return slices.DeleteFunc(needs, func(need *Need) bool { return s.isDismissed(need.ID) })
}

// stands is false for a loss whose checkpoint has long expired, as nothing would show that it was undone.
func (l *Loss) stands(now time.Time) bool {
	return !l.Undone && (!l.Expired || now.Sub(l.Time) <= checkpoint.DefaultLimits.Age)
}

// endingNeed is nil if the latest turn ended well.
func (s *sessionTally) endingNeed() *Need {
	need := &Need{Time: s.course.Time, Session: s.ID, Text: s.course.Cause}
	mark := fmt.Sprint(s.course.Time.UnixNano())
	switch s.course.Ending {
	case journal.OnQuestion:
		need.Kind = Question
	case journal.OnError:
		need.Kind = APIError
	case journal.ProcessDied:
		// Its time depends on who found it.
		need.Kind, need.Text, mark = Died, DiedText, fmt.Sprint(s.course.Process)
	default:
		return nil
	}
	need.ID = s.idOf(need.Kind, mark)
	return need
}

// DiedText describes a session that has died.
const DiedText = "its process went away in mid-turn"

// idOf is the id of a need that has no decision or loss behind it. It is the same in every report.
func (s *sessionTally) idOf(kind NeedKind, mark string) string {
	return fmt.Sprintf("%08x", uint32(textutil.Digest(s.ID, string(kind), mark)))
}

func (s *sessionTally) isDismissed(id string) bool { return s.dismissed[needKey{s.ID, id}] }

// Dismiss takes a need out of all later reports.
func Dismiss(query Query, need *Need) error {
	fact := &journal.Fact{Kind: journal.Dismissed, Time: query.Now, Session: need.Session, ID: need.ID}
	return journal.In(query.State).Record(fact, journal.Log{})
}
