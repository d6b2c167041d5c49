package engine

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"guardrails/detectors"
	"guardrails/internal/agent/agents"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on what one session remembers of its calls.
const (
	maxCallRecords   = 256
	maxFinishedCalls = 256
	maxApproved      = 256
	// maxKeptText bounds the text of a call whose effects wait in memory for its end.
	maxKeptText = 256 << 10
)

// openedCall is what the session knows of a call that is about to run.
type openedCall struct {
	// record may be used only under the session's lock.
	record *pb.CallRecord
	// repeated says that the call was announced before, as when the hooks are wired at two levels.
	repeated bool
}

// endedCall is a call that no earlier event reported as finished.
type endedCall struct {
	*event.Call
	// started is zero if this session's record has no start for it.
	started time.Time
	// writes are those that were expected of it.
	writes []*pb.PendingWrite
}

// effectsKey includes the input, as another hook may rewrite a call after we have judged it.
type effectsKey struct {
	session string
	call    uint64
	input   [32]byte
}

// openCall finds or makes the record of a call that is about to run.
func (s *Session) openCall(request *Request) (opened openedCall) {
	s.Update(func(state *pb.Session) {
		touchAgent(state, request)
		s.expectNoEcho()
		opened.record = findOrAddRecord(state, request.Event, &request.Event.Calls[0])
		opened.repeated = opened.record.GetStartedUnixNano() != 0
		if !opened.repeated {
			opened.record.StartedUnixNano = time.Now().UnixNano()
		}
	})
	return opened
}

// noteDecision keeps a call's objection, effects and writes for closeCalls. It reports whether the decision is new for the call.
func (s *Session) noteDecision(ev *event.Event, opened openedCall, decided *decision, writes []*pb.PendingWrite) (isNew bool) {
	call, record := &ev.Calls[0], opened.record
	s.Update(func(state *pb.Session) {
		isNew = !opened.repeated
		if decided.ruling != denied && !record.GetEnded() {
			record.Writes = writes
			s.keepEffects(record, call)
		}
		if decided.ruling == passed {
			return
		}
		earlier := record.GetObjection()
		isNew = earlier.GetDecision() != decided.id || earlier.GetRuling() != decided.ruling
		record.Objection = &pb.Objection{Decision: decided.id, Rule: decided.finding.Signal, Ruling: decided.ruling}
		if !decided.oneRun {
			record.Objection.Fingerprint = decided.fingerprint
		}
		if decided.ruling == asked && ev.Unreadable == "" {
			takeAdvice(state)
			record.Objection.Advice = decided.finding.Message
		}
	})
	return isNew
}

// keepEffects holds them in memory only, as they have the content of files, and secrets.
func (s *Session) keepEffects(record *pb.CallRecord, call *event.Call) {
	size := 0
	for _, operation := range call.Operations {
		size += len(operation.Command) + len(operation.Text)
		for _, edit := range operation.Edits {
			size += len(edit.Old) + len(edit.New)
		}
	}
	if size <= maxKeptText {
		s.all.effects.Add(effectsKey{s.id, record.GetKey(), call.Input}, call.Effects)
	}
}

// closeCalls closes the records of the calls that an event reports, and returns those that had not been reported before.
func (s *Session) closeCalls(request *Request) (ended []endedCall) {
	ev := request.Event
	s.Update(func(state *pb.Session) {
		touchAgent(state, request)
		s.expectNoEcho()
		for i := range ev.Calls {
			call := &ev.Calls[i]
			record := findOrAddRecord(state, ev, call)
			settleObjection(state, record.GetObjection(), call)
			if !record.GetEnded() {
				state.Calls++
				ended = append(ended, s.closeRecord(record, call))
			}
		}
	})
	return ended
}

// closeTurn closes the open asks at the edge of a turn. If the person has just declined one, it returns the safer way for the model.
func (s *Session) closeTurn(request *Request) (advice []detectors.Finding) {
	s.Update(func(state *pb.Session) {
		touchAgent(state, request)
		s.noteTurn(request.Event)
		advice = closePrompts(state, request.Event)
	})
	return advice
}

// closeRecord gives the call the effects that were kept for it. It gets none if its text was too long or was rewritten,
// if too many calls were open, or if the daemon missed its start.
func (s *Session) closeRecord(record *pb.CallRecord, call *event.Call) endedCall {
	ended := endedCall{Call: call, writes: record.GetWrites()}
	if started := record.GetStartedUnixNano(); started != 0 {
		ended.started = time.Unix(0, started)
	}
	record.Ended, record.Writes = true, nil
	key := effectsKey{s.id, record.GetKey(), call.Input}
	call.Effects, _ = s.all.effects.Peek(key)
	s.all.effects.Remove(key)
	return ended
}

// settleObjection learns the person's answer from a call's end: if it ran after a prompt, they said yes.
// It sets the call's Approved if a yes or a grant let it through, and its Outcome if the objection kept it from running.
func settleObjection(state *pb.Session, objection *pb.Objection, call *event.Call) {
	if objection == nil {
		return
	}
	objection.Advice = ""
	if objection.GetRuling() == asked {
		objection.Ruling = declined
		if surelyRan(call) {
			objection.Ruling = approved
		}
		if surelyRan(call) && objection.GetFingerprint() != "" {
			state.Approved = bounded.Append(state.GetApproved(), maxApproved, objection.GetFingerprint())
		}
	}
	if objection.GetRuling() == approved || objection.GetRuling() == lifted {
		call.Approved = objection.GetRule()
	} else if !call.Ran {
		call.Outcome = event.NotRun
	}
}

func surelyRan(call *event.Call) bool { return call.Ran && call.Outcome != event.NotRun }

// closePrompts ends an agent's open prompts when its turn ends, as no event reports a call that the person declined.
// A No also drops what the hook told the model, so that is said again with the person's next message.
func closePrompts(state *pb.Session, ev *event.Event) []detectors.Finding {
	if ev.Kind != event.Prompt && ev.Kind != event.Stop && ev.Kind != event.Failure {
		return nil
	}
	for _, record := range state.GetCallRecords() {
		if record.GetSubagent() == ev.Subagent && record.GetObjection().GetRuling() == asked {
			record.Objection.Ruling = declined
		}
	}
	if ev.Kind != event.Prompt || !ev.FromPerson {
		return nil
	}
	return adviceAfterNo(takeAdvice(state))
}

// takeAdvice removes and returns the advice of the latest prompt, if its call was never reported.
func takeAdvice(state *pb.Session) (advice string) {
	for _, record := range state.GetCallRecords() {
		if objection := record.GetObjection(); objection.GetAdvice() != "" {
			advice, objection.Advice = objection.GetAdvice(), ""
		}
	}
	return advice
}

// findOrAddRecord finds a call's record, or adds one. For an agent that gives no ids, it also makes up the call's id.
func findOrAddRecord(state *pb.Session, ev *event.Event, call *event.Call) *pb.CallRecord {
	if call.ID != "" {
		key := textutil.Digest(call.ID)
		if record := findRecord(state, key); record != nil {
			return record
		}
		return addRecord(state, &pb.CallRecord{Key: key, Subagent: ev.Subagent})
	}
	record := matchByInput(state, ev, binary.BigEndian.Uint64(call.Input[:]))
	id := fmt.Sprintf("%016x-%d", record.GetMatch().GetInput(), record.GetMatch().GetRun())
	record.Key = textutil.Digest(id)
	if !agents.Of(ev).Can.CallIDs {
		call.ID = id
	}
	return record
}

func findRecord(state *pb.Session, key uint64) *pb.CallRecord {
	for _, record := range slices.Backward(state.GetCallRecords()) {
		if record.GetKey() == key {
			return record
		}
	}
	return nil
}

// matchByInput joins the end of a call that has no id to the latest open call with the same input.
func matchByInput(state *pb.Session, ev *event.Event, input uint64) *pb.CallRecord {
	isEnd := ev.Kind == event.AfterCalls
	var found *pb.CallRecord
	var lastRun uint64
	for _, record := range state.GetCallRecords() {
		match := record.GetMatch()
		lastRun = max(lastRun, match.GetRun())
		if match == nil || match.GetInput() != input {
			continue
		}
		reportedBy := match.GetStartEvent()
		if isEnd {
			reportedBy = match.GetEndEvent()
		}
		if ev.Digest != 0 && ev.Digest == reportedBy {
			return record
		}
		if isEnd && !record.GetEnded() {
			found = record
		}
	}
	if found != nil {
		found.Match.EndEvent = ev.Digest
		return found
	}
	match := &pb.CallMatch{Input: input, Run: lastRun + 1}
	if isEnd {
		match.EndEvent = ev.Digest
	} else {
		match.StartEvent = ev.Digest
	}
	return addRecord(state, &pb.CallRecord{Subagent: ev.Subagent, Match: match})
}

// finishedDigest is what a second report of a call's end has in common with the first. It is zero if there is no such thing.
func finishedDigest(record *pb.CallRecord) uint64 {
	match := record.GetMatch()
	if match == nil {
		return record.GetKey()
	} else if match.GetEndEvent() == 0 {
		return 0
	}
	return match.GetInput() ^ match.GetEndEvent()
}

// shrinkFinished keeps only a digest of each call that began, met no objection and ended. A record takes 16 times the memory.
func shrinkFinished(state *pb.Session) {
	state.CallRecords = slices.DeleteFunc(state.GetCallRecords(), func(record *pb.CallRecord) bool {
		isOrdinary := record.GetStartedUnixNano() != 0 && record.GetObjection() == nil && record.GetEnded()
		if digest := finishedDigest(record); isOrdinary && digest != 0 {
			state.FinishedCalls = bounded.Append(state.GetFinishedCalls(), maxFinishedCalls, digest)
		}
		return isOrdinary
	})
}

// addRecord adds a record, as ended if the session still has the digest of its call's end.
// It makes room by dropping an old record, if possible one that no call's end will need.
func addRecord(state *pb.Session, record *pb.CallRecord) *pb.CallRecord {
	shrinkFinished(state)
	if at := slices.Index(state.GetFinishedCalls(), finishedDigest(record)); at >= 0 {
		state.FinishedCalls = slices.Delete(state.GetFinishedCalls(), at, at+1)
		record.StartedUnixNano, record.Ended = state.GetLastSeenUnixNano(), true
	}
	records := state.GetCallRecords()
	if len(records) >= maxCallRecords {
		at := slices.IndexFunc(records[:maxCallRecords/4], func(old *pb.CallRecord) bool {
			return old.GetEnded() || old.GetObjection() == nil && len(old.GetWrites()) == 0
		})
		at = max(at, 0)
		records = slices.Delete(records, at, at+1)
	}
	records = append(records, record)
	state.CallRecords = records
	return record
}

// isAsking reports whether the call of a decision, or with "" any call, is waiting for the person's answer.
func isAsking(state *pb.Session, decision string) bool {
	return slices.ContainsFunc(state.GetCallRecords(), func(record *pb.CallRecord) bool {
		return record.GetObjection().GetRuling() == asked && (decision == "" || record.GetObjection().GetDecision() == decision)
	})
}

// Unreported counts the calls at the end of a transcript that no hook reported, given its newest readings.
func Unreported(state *pb.Session, readings []event.Reading) uint32 {
	count := state.GetUnreported()
	for _, reading := range readings {
		if reading.Finished == "" {
			continue
		}
		count++
		key := textutil.Digest(reading.Finished)
		if findRecord(state, key).GetStartedUnixNano() != 0 || slices.Contains(state.GetFinishedCalls(), key) {
			count = 0
		}
	}
	return count
}
