package report

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
)

// DefaultSpan is how far back a report looks unless it is told.
const DefaultSpan = 12 * time.Hour

// unseenNeeds returns the needs from a mark's time on that the user has not seen, and the gaps in which more may lie.
func unseenNeeds(ctx context.Context, query Query, mark time.Time) ([]*Need, journal.Gaps, error) {
	query.Since = mark
	all, err := readFacts(ctx, query)
	if err != nil {
		return nil, journal.Gaps{}, err
	}
	all.checkLosses(ctx)
	var needs []*Need
	for _, session := range all.sessions {
		needs = append(needs, session.needs(query.Now)...)
	}
	return slices.DeleteFunc(needs, func(need *Need) bool { return need.Seen || need.Time.Before(mark) }), all.gaps, nil
}

func oldest(needs []*Need) time.Time {
	return slices.MinFunc(needs, func(a, b *Need) int { return a.Time.Compare(b.Time) }).Time
}

// TakeNotice returns one line on what is waiting for the user in a project, or "". It returns it only once.
func TakeNotice(ctx context.Context, state, project string, now time.Time) string {
	record := journal.In(state)
	mark := record.WaitingSince(project)
	if mark.IsZero() {
		return ""
	}
	needs, gaps, err := unseenNeeds(ctx, Query{State: state, Now: now, Project: project}, mark)
	switch {
	case err != nil || !record.MarkTold(project):
	case len(needs) > 0:
		return "waiting for you in this project: " + Summary(needs) + ". See: " + Command(oldest(needs), now)
	case gaps.BadLines > 0:
		return "something may be waiting for you in this project, as part of the history is missing. See: " + Command(mark, now)
	}
	return ""
}

// addEarlier looks before the report's span for unseen needs that it does not list, and for damage that may hide one.
func (r *Report) addEarlier(ctx context.Context, query Query) error {
	mark := journal.In(query.State).UnreadSince(query.Project)
	if mark.IsZero() || !mark.Before(query.Since) {
		return nil
	}
	needs, gaps, err := unseenNeeds(ctx, query, mark)
	r.BadLines = max(r.BadLines, gaps.BadLines)
	needs = slices.DeleteFunc(needs, func(need *Need) bool {
		return slices.ContainsFunc(r.Needs, func(other *Need) bool { return other.ID == need.ID && other.Session == need.Session })
	})
	if len(needs) > 0 && oldest(needs).Before(query.Since) {
		r.Earlier = oldest(needs)
	}
	return err
}

// MarkRead notes that the user has read a report, so that the next session says nothing of it.
func MarkRead(query Query, report *Report) error {
	record := journal.In(query.State)
	if !report.Earlier.IsZero() && query.Session == "" {
		// Keep the marks: without them, no later report would find the earlier needs.
		return nil
	} else if query.Project == "" && query.Session == "" {
		record.ClearAllWaiting()
		return nil
	} else if query.Session == "" {
		record.ClearWaiting(query.Project)
	}
	for _, session := range report.Sessions {
		if query.Session == "" {
			record.ClearWaiting(session.Project)
		} else if session.Needs > 0 {
			read := journal.Fact{Kind: journal.Reported, Time: query.Now, Session: session.ID}
			if err := record.Record(&read, journal.Log{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Command is the command that reports all from some time on, even if it is run a little later.
func Command(from, now time.Time) string {
	span := now.Sub(from) + time.Hour
	if span <= DefaultSpan {
		return "guardrailsctl report"
	}
	return fmt.Sprintf("guardrailsctl report --since %.0fd", math.Ceil(span.Hours()/24))
}

var needNouns = map[NeedKind][2]string{
	WorkLost:     {"loss of work", "losses of work"},
	Unguarded:    {"session with its hooks switched off", "sessions with their hooks switched off"},
	Died:         {"session that died", "sessions that died"},
	APIError:     {"API error", "API errors"},
	Question:     {"question", "questions"},
	Halted:       {"halted session", "halted sessions"},
	Refused:      {"refusal", "refusals"},
	Unanswered:   {"unanswered prompt", "unanswered prompts"},
	FailingTests: {"session with failing tests", "sessions with failing tests"},
	Claim:        {"unbacked claim", "unbacked claims"},
}

// Summary counts some needs by their kind, in words.
func Summary(needs []*Need) string {
	counts := map[NeedKind]int64{}
	for _, need := range needs {
		counts[need.Kind]++
	}
	var parts []string
	for _, kind := range NeedKinds {
		if count := counts[kind]; count > 0 {
			parts = append(parts, textutil.Thousands(count)+" "+needNouns[kind][min(count-1, 1)])
		}
	}
	return strings.Join(parts, ", ")
}
