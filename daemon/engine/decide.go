package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/detectors/mechanics"
	"guardrails/internal/agent/agents"
	"guardrails/internal/checkpoint"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	pb "guardrails/proto/guardrails/v1"
)

// What happens to a call. calls.proto describes each.
const (
	passed   = pb.Ruling_RULING_UNSPECIFIED
	asked    = pb.Ruling_RULING_ASKED
	denied   = pb.Ruling_RULING_DENIED
	lifted   = pb.Ruling_RULING_LIFTED
	approved = pb.Ruling_RULING_APPROVED
	declined = pb.Ruling_RULING_DECLINED
)

// decision is what happens to a call, and why.
type decision struct {
	// id names the decision in the journal, and the call's checkpoint.
	id string
	// fingerprint identifies the exact call, for grants.
	fingerprint string
	ruling      pb.Ruling
	// finding is the objection of the rules and the detectors together. It is Silent if the call passed.
	finding detectors.Finding
	// summary is the call in short, with secrets masked.
	summary string
	// runaway says that the call has been refused too often, and halts that this refusal ends the agent's turn.
	runaway, halts bool
}

func (d *decision) stops() bool { return d.ruling == asked || d.ruling == denied }

// decide applies pauses and grants to the objections. If nobody can be asked, an ask becomes a denial.
func (e *Engine) decide(ctx context.Context, s *scope, judged *judgedCall, objections []detectors.Finding) *decision {
	d := &decision{}
	reasons := slices.Clone(judged.Objections)
	if judged.objects() {
		objections = slices.Insert(objections, 0, judged.Finding)
	}
	if len(objections) > 0 {
		d.finding = strongest(objections)
		// A grant that was given for the first objection alone must not cover the others.
		for _, other := range objections[1:] {
			reasons = append(reasons, other.Signal)
		}
	}
	d.fingerprint = e.fingerprint(s, len(objections) > 0, reasons)
	d.id = e.decisionID(s.Event, d.fingerprint, judged.AtRisk)
	if len(objections) > 0 || s.journal != nil || s.checkpoints != nil {
		d.summary = s.Event.Calls[0].Summary(s.Project.Root, 200)
	}

	can := agents.Of(s.Event).Can
	switch {
	case len(objections) == 0:
		d.ruling = passed
	case s.paused, ctx.Err() == nil && s.useGrant(d):
		d.ruling = lifted
	case d.finding.Verdict == detectors.Ask && !bool(s.Config.Unattended) && !s.Event.NoPrompt && can.Ask:
		d.ruling = asked
	default:
		d.ruling = denied
	}
	if d.stops() && slices.Contains(reasons, mechanics.Runaway) && s.countRefusal(d) >= repeats.MaxRefusals {
		d.ruling, d.runaway, d.halts = denied, true, can.EndTurn
	}
	if d.ruling == denied && d.finding.Verdict == detectors.Ask {
		d.finding.Verdict = detectors.Deny
		d.finding.Message += whyNobodyIsAsked(bool(s.Config.Unattended))
	}
	return d
}

// fingerprint includes a command's folder, so that a yes to `rm -r build` in one does not cover another.
// Grants store it, so its result must not change.
func (e *Engine) fingerprint(s *scope, objected bool, reasons []string) string {
	call, dir := &s.Event.Calls[0], ""
	if call.Action() == event.Shell && objected {
		dir = strings.TrimPrefix(e.World.Real(s.Event.Dir), s.Project.Root)
	}
	sum := sha256.Sum256(slices.Concat(call.Input[:], []byte(dir), []byte(strings.Join(reasons, "\n"))))
	return hex.EncodeToString(sum[:16])
}

// decisionID is the same for two reports of one call, whether the daemon or a one-shot run gets them.
func (e *Engine) decisionID(ev *event.Event, fingerprint string, atRisk []string) string {
	callID := ev.Calls[0].ID
	if callID == "" {
		return checkpoint.NewID()
	}
	parts := []string{ev.Session, callID, fingerprint}
	// If a file at risk has changed, the call needs a new checkpoint, and so a new id.
	for _, name := range atRisk {
		if info, err := e.World.Lstat(name); err == nil {
			parts = append(parts, strconv.FormatUint(pathutil.Stamp(info), 36))
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:4])
}

// useGrant reports whether an earlier yes or a grant covers the call. A grant for one run is used up.
func (s *scope) useGrant(d *decision) bool {
	if s.Event.Unreadable != "" {
		return false
	}
	wasApproved := false
	s.session.locked(func(state *pb.Session) { wasApproved = slices.Contains(state.GetApproved(), d.fingerprint) })
	if wasApproved && d.finding.Verdict == detectors.Ask {
		return true
	}
	return s.grants != nil && s.grants.Use(d.fingerprint, s.Project.Name, s.Event.Calls[0].ID, s.Event.Time)
}

// countRefusal notes that a runaway was stopped, and returns how many of its stops are known to be refusals.
// A headless agent refuses an ask by itself, which shows only when the call comes again without having run.
func (s *scope) countRefusal(d *decision) (refusals int) {
	s.session.locked(func(state *pb.Session) { refusals = repeats.Refuse(admit(state, s.Request), s.Event.Calls[0].ID) })
	if d.ruling == asked {
		refusals--
	}
	return refusals
}
