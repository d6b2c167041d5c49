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
// Calls and replies are named by the digests of their ids.
type replies struct {
	// Joined has the numbers of the calls that were issued together with the call that ended before them.
	Joined []uint64 `json:"joined"`
	// Issued is what the transcript says.
	Issued []issuedCall `json:"issued"`
	// Started has the calls that have begun and not ended, and Overlapping those of them that had begun when Last ended.
	Started     []uint64 `json:"started"`
	Overlapping []uint64 `json:"overlapping"`
	Last        uint64   `json:"last"`
	// Open counts the calls since the last reported end of a reply.
	Open int `json:"open"`
}

type issuedCall struct {
	Call  uint64 `json:"call"`
	Reply uint64 `json:"reply"`
}

func repliesOf(pass *detectors.Pass) *replies {
	return detectors.RecallForAgent[replies](pass, "replies")
}

// endsAreReported says that this session's hooks report the end of each reply, as well as each call.
func endsAreReported(pass *detectors.Pass) *bool { return detectors.Recall[bool](pass, "reply-ends") }

// begin takes in an event, before any of its finished calls.
func (r *replies) begin(ev *event.Event) {
	for _, reading := range ev.Readings {
		if reading.Issued != "" {
			r.Issued = bounded.Append(r.Issued, maxIssued, issuedCall{textutil.Digest(reading.Issued), textutil.Digest(reading.Reply)})
		}
	}
	if ev.Kind == event.Prompt {
		r.Started, r.Overlapping, r.Open = nil, nil, 0
	} else if ev.Kind == event.BeforeCall && ev.Calls[0].ID != "" {
		r.Started = bounded.Append(r.Started, maxIssued, textutil.Digest(ev.Calls[0].ID))
	}
}

// finish notes a call's end.
func (r *replies) finish(pass *detectors.Pass, call *event.Call, number uint64) {
	id := textutil.Digest(call.ID)
	if r.sharesReplyWithLast(pass, call) {
		r.Joined = bounded.Append(r.Joined, max(pass.Settings.WindowSize, maxIssued), number)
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
	if len(pass.Fresh) < len(pass.Event.Calls) {
		*endsAreReported(pass) = true
	}
}

// sharesReplyWithLast goes from the strongest evidence to the weakest.
func (r *replies) sharesReplyWithLast(pass *detectors.Pass, call *event.Call) bool {
	id := textutil.Digest(call.ID)
	if pass.Event.WholeReply {
		isLast := func(other event.Call) bool { return other.ID != "" && textutil.Digest(other.ID) == r.Last }
		return call != pass.Fresh[0] || slices.ContainsFunc(pass.Event.Calls, isLast)
	}
	if reply, lastReply := r.messageOf(id), r.messageOf(r.Last); reply != 0 && lastReply != 0 {
		return reply == lastReply
	}
	return slices.Contains(r.Overlapping, id) || *endsAreReported(pass) && r.Open > 0 && r.Open < maxReplyLength
}

// messageOf is zero for a call that the transcript has not shown yet.
func (r *replies) messageOf(call uint64) uint64 {
	if at := slices.IndexFunc(r.Issued, func(issued issuedCall) bool { return issued.Call == call }); at >= 0 {
		return r.Issued[at].Reply
	}
	return 0
}

// of names a call's reply, by the number of its first call.
func (r *replies) of(call *pb.Call) uint64 {
	number := call.GetNumber()
	for _, joined := range slices.Backward(r.Joined) {
		if joined == number {
			number--
		}
	}
	return number
}

// count is how many replies some calls, which are in order, came from.
func (r *replies) count(calls []*pb.Call) int {
	return len(slices.CompactFunc(slices.Clone(calls), func(a, b *pb.Call) bool { return r.of(a) == r.of(b) }))
}
