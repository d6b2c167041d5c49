package hallucination

import (
	"slices"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const (
	// maxIssued bounds the calls whose reply or start is remembered.
	maxIssued = 32
	// maxReplyLength is the most calls that are taken for one reply only because its end has not been reported.
	maxReplyLength = 12
)

// replies works out which calls an agent issued together. The model had seen none of their results, so none is a retry of another.
type replies pb.Replies

func repliesOf(agent *pb.Agent) *replies {
	if agent.Replies == nil {
		agent.Replies = &pb.Replies{}
	}
	return (*replies)(agent.Replies)
}

// begin takes in an event, before any of its finished calls.
func (r *replies) begin(ev *event.Event) {
	for _, reading := range ev.Readings {
		if reading.Issued != "" {
			issued := &pb.IssuedCall{Call: textutil.Digest(reading.Issued), Reply: textutil.Digest(reading.Reply)}
			r.Issued = bounded.Append(r.Issued, maxIssued, issued)
		}
	}
	if ev.Kind == event.Prompt {
		r.Started, r.Overlapping, r.Open = nil, nil, 0
	} else if ev.Kind == event.BeforeCall && ev.Calls[0].ID != "" {
		r.Started = bounded.Append(r.Started, maxIssued, textutil.Digest(ev.Calls[0].ID))
	}
}

// finish notes a call's end, and gives its record the reply that issued it.
func (r *replies) finish(pass *detectors.Pass, call *event.Call, seen *pb.Call) {
	id := textutil.Digest(call.ID)
	seen.Reply = seen.Number
	if earlier := pass.Agent.GetWindow(); len(earlier) > 0 && r.sharesReplyWithLast(pass, call) {
		seen.Reply = earlier[len(earlier)-1].Reply
	}
	r.Started = slices.DeleteFunc(r.Started, func(started uint64) bool { return started == id })
	r.Last, r.Overlapping = id, slices.Clone(r.Started)
	r.Open++
}

// end takes in an event, after its finished calls.
func (r *replies) end(pass *detectors.Pass) {
	if !pass.Event.WholeReply {
		return
	}
	r.Open = 0
	if len(pass.Ended) < len(pass.Event.Calls) {
		pass.Session.ReplyEndsReported = true
	}
}

// sharesReplyWithLast goes from the strongest evidence to the weakest.
func (r *replies) sharesReplyWithLast(pass *detectors.Pass, call *event.Call) bool {
	id := textutil.Digest(call.ID)
	if pass.Event.WholeReply {
		isLast := func(other event.Call) bool { return other.ID != "" && textutil.Digest(other.ID) == r.Last }
		return call != pass.Ended[0] || slices.ContainsFunc(pass.Event.Calls, isLast)
	}
	if reply, lastReply := r.messageOf(id), r.messageOf(r.Last); reply != 0 && lastReply != 0 {
		return reply == lastReply
	}
	return slices.Contains(r.Overlapping, id) || pass.Session.ReplyEndsReported && r.Open > 0 && r.Open < maxReplyLength
}

// messageOf is zero for a call that the transcript has not shown yet.
func (r *replies) messageOf(call uint64) uint64 {
	if at := slices.IndexFunc(r.Issued, func(issued *pb.IssuedCall) bool { return issued.Call == call }); at >= 0 {
		return r.Issued[at].Reply
	}
	return 0
}

// countReplies is how many replies some calls, which are in order, came from.
func countReplies(calls []*pb.Call) int {
	return len(slices.CompactFunc(slices.Clone(calls), func(a, b *pb.Call) bool { return a.Reply == b.Reply }))
}
