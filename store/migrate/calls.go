package migrate

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// maxSeen is how many of the old digests become records.
const maxSeen = 128

// oldQuestion is the latest prompt.
type oldQuestion struct{ CallID, Message string }

// oldNumbering has the latest runs of an agent that gives its calls no ids.
type oldNumbering struct {
	Latest []struct {
		Input              string
		Run, Before, After uint64
	}
}

// migrateCalls joins the five places in which a session kept its calls into one record for each.
func migrateCalls(session *pb.Session, old *pb.OldSession, oldAgents map[string]*pb.OldAgent) error {
	recordOf := func(key uint64) *pb.CallRecord {
		for _, record := range session.GetCallRecords() {
			if record.GetKey() == key {
				return record
			}
		}
		record := &pb.CallRecord{Key: key, StartedUnixNano: session.GetLastSeenUnixNano()}
		session.CallRecords = append(session.CallRecords, record)
		return record
	}
	// A finished call's digest is its key. The other digests can't be told from those, and match no call.
	seen := old.GetSeen()
	for _, digest := range seen[max(len(seen)-maxSeen, 0):] {
		recordOf(digest).Ended = true
	}
	var err error
	for _, write := range old.GetWrites() {
		oldWrite := &pb.OldWrite{}
		err = errors.Join(err, takeOldFields(write, oldWrite))
		record := recordOf(textutil.Digest(oldWrite.GetCall()))
		record.Writes = append(record.Writes, write)
	}
	for _, subagent := range slices.Sorted(maps.Keys(oldAgents)) {
		for _, stopped := range oldAgents[subagent].GetStopped() {
			record := recordOf(textutil.Digest(stopped.GetId()))
			record.Subagent = subagent
			record.Objection = &pb.Objection{Rule: stopped.GetRule(), Fingerprint: stopped.GetFingerprint(), Ruling: rulingOf(stopped)}
		}
	}

	var question oldQuestion
	var numbering oldNumbering
	err = errors.Join(err, decode(old, "question", &question), decode(old, "call-ids", &numbering))
	if question.Message != "" {
		if objection := recordOf(textutil.Digest(question.CallID)).GetObjection(); objection != nil {
			objection.Advice = question.Message
		}
	}
	for _, run := range numbering.Latest {
		input, inputErr := strconv.ParseUint(run.Input, 16, 64)
		err = errors.Join(err, inputErr)
		record := recordOf(textutil.Digest(run.Input + "-" + strconv.FormatUint(run.Run, 10)))
		record.Match = &pb.CallMatch{Input: input, Run: run.Run, StartEvent: run.Before, EndEvent: run.After}
	}
	return err
}

func rulingOf(stopped *pb.StoppedCall) pb.Ruling {
	switch {
	case stopped.GetApproved():
		return pb.Ruling_RULING_APPROVED
	case stopped.GetAsked():
		return pb.Ruling_RULING_ASKED
	}
	return pb.Ruling_RULING_DENIED
}
