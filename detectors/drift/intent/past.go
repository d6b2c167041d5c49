package intent

import (
	"slices"
	"time"

	"guardrails/internal/bounded"
	pb "guardrails/proto/guardrails/v1"
)

// maxPast bounds the earlier goals. A rewind that goes further back leaves no goal.
const maxPast = 20

// Change runs a step that may alter the goal, and keeps the earlier one for a rewind.
func (t *Task) Change(now time.Time, step func()) {
	old := &pb.PastGoal{SinceUnixNano: t.SinceUnixNano, Text: t.Text, Request: t.Request, Later: slices.Clone(t.Later)}
	step()
	if t.Text == old.Text && t.Request == old.Request && slices.Equal(t.Later, old.Later) {
		return
	}
	t.SinceUnixNano = now.UnixNano()
	if old.Text != "" || len(t.Past) > 0 {
		t.Past = bounded.Append(t.Past, maxPast, old)
	}
}

// Rewind goes back to the goal from before a moment. That is a change too, so it can be taken back.
// What the person has forbidden since then stays forbidden.
func (t *Task) Rewind(moment, now time.Time) {
	if t.SinceUnixNano < moment.UnixNano() {
		return
	}
	then := &pb.PastGoal{}
	for _, past := range t.Past {
		if past.SinceUnixNano < moment.UnixNano() {
			then = past
		}
	}
	if then.Request != t.Request {
		t.Briefs, t.Named, t.PointsOut = nil, nil, false
	}
	t.Change(now, func() { t.Text, t.Request, t.Later = then.Text, then.Request, slices.Clone(then.Later) })
	t.Earlier, t.Unstated, t.Question, t.Proposal, t.Proposed, t.Said = "", "", "", "", nil, ""
	t.Calls, t.Actions = 0, nil
	t.dropChanges()
	t.DropVerdict()
}

// DropVerdict also drops an answer about the earlier goal that is still to come.
func (t *Task) DropVerdict() {
	t.Revision++
	t.Verdict, t.Reason = "", ""
	t.Undelivered, t.Due = false, false
}

func (t *Task) dropChanges() {
	t.Changed, t.Judged, t.Commands, t.Explanations, t.Unasked = nil, nil, nil, nil, false
}
