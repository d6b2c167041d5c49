package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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
	"guardrails/store/migrate"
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
	// fingerprint identifies the exact call with its stakes, for grants.
	fingerprint string
	// oneRun says that a yes does not cover a repeat, as the call's target can't be read.
	oneRun bool
	ruling pb.Ruling
	// finding is the objection of the rules and the detectors together. It is Silent if the call passed.
	finding detectors.Finding
	// summary is the call in short, with secrets masked.
	summary string
	// runaway says that the call has been refused too often, and halts that this refusal ends the agent's turn.
	runaway, halts bool
	// once says that the refusal is only a reminder, so the call may be made again.
	once bool
	// noUndo says that what the call destroys lies outside files.
	noUndo bool
	// warnings are for the breaches of instructions that it can't be refused once for.
	warnings []detectors.Finding
}

func (d *decision) stops() bool { return d.ruling == asked || d.ruling == denied }

// decide turns the objections of the rules and the detectors into what happens to the call.
func (e *Engine) decide(ctx context.Context, s *scope, judged *judgedCall, objections []detectors.Finding) *decision {
	// Join the objections, and identify the call by its stakes.
	d := &decision{oneRun: judged.Stakes.Unreadable, noUndo: judged.NoUndo}
	stakes := slices.Clone(judged.Stakes.Values)
	for _, objection := range objections {
		stakes = append(stakes, objection.Signal)
	}
	if judged.hasObjection() {
		objections = slices.Insert(objections, 0, judged.Finding)
	}
	var folder string
	if len(objections) > 0 {
		d.finding, folder = strongest(objections), e.folderOfCall(s)
	}
	d.fingerprint = fingerprint(&s.Event.Calls[0], folder, stakes)
	d.id = e.decisionID(s.Event, d.fingerprint, judged.AtRisk)
	if len(objections) > 0 || s.journal != nil || s.checkpoints != nil {
		d.summary = s.Event.Calls[0].Summary(s.Project.Root, 200)
	}

	// A pause or a grant lifts them. If nobody can be asked, an ask becomes a refusal.
	can := agents.Of(s.Event).Can
	switch {
	case len(objections) == 0:
		d.ruling = passed
	case s.paused, ctx.Err() == nil && s.useGrant(d, judged, folder):
		d.ruling = lifted
	case d.finding.Verdict == detectors.Ask && !bool(s.Config.Unattended) && !s.Event.NoPrompt && can.Ask:
		d.ruling = asked
	default:
		d.ruling = denied
	}

	// A call that is repeated without end is refused, and ends the turn.
	isRunaway := slices.ContainsFunc(judged.Objections, func(o mechanics.Objection) bool { return o.Rule == mechanics.Runaway })
	if d.stops() && isRunaway && s.countRefusal(d) >= repeats.MaxRefusals {
		d.ruling, d.runaway, d.halts = denied, true, can.EndTurn
	}
	if d.ruling == denied && d.finding.Verdict == detectors.Ask {
		d.finding.Verdict = detectors.Deny
		d.finding.Message += whyNobodyIsAsked(bool(s.Config.Unattended))
	}

	// A call that might still run is refused once if it is the first to break an instruction file.
	if !s.paused && (d.ruling == passed || d.ruling == asked) {
		var first []mechanics.Reminder
		if first, d.warnings = e.firstBreaches(s, judged, d.summary); len(first) > 0 {
			d.ruling, d.finding, d.once, d.noUndo = denied, mechanics.RefuseOnce(first), true, false
		}
	}
	return d
}

// folderOfCall keeps a yes to `rm -r build` in one folder from covering another. It is the same in all of a project's worktrees.
func (e *Engine) folderOfCall(s *scope) string {
	if s.Event.Calls[0].Action() != event.Shell {
		return ""
	}
	return strings.TrimPrefix(e.World.Real(s.Event.Dir), s.Project.Root)
}

// fingerprint is stored in grants, so a change of its result needs a migration.
func fingerprint(call *event.Call, folder string, stakes []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%x %q %q", call.Input, folder, stakes))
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
func (s *scope) useGrant(d *decision, judged *judgedCall, folder string) bool {
	if s.Event.Unreadable != "" {
		return false
	}
	wasApproved := false
	s.session.locked(func(state *pb.Session) { wasApproved = slices.Contains(state.GetApproved(), d.fingerprint) })
	if wasApproved && d.finding.Verdict == detectors.Ask {
		return true
	}
	if s.grants == nil {
		return false
	}
	call := &s.Event.Calls[0]
	use := func(fingerprint string) bool { return s.grants.Use(fingerprint, s.Project.Name, call.ID, s.Event.Time) }
	return use(d.fingerprint) || slices.ContainsFunc(migrate.OldFingerprints(call, folder, judged.Objections), use)
}

// countRefusal notes that a runaway was stopped, and returns how many of its stops are known to be refusals.
// A headless agent refuses an ask by itself, which shows only when the call comes again without having run.
func (s *scope) countRefusal(d *decision) (refusals int) {
	s.session.locked(func(state *pb.Session) { refusals = repeats.Refuse(touchAgent(state, s.Request), s.Event.Calls[0].ID) })
	if d.ruling == asked {
		refusals--
	}
	return refusals
}
