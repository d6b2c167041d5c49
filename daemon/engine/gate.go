package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/internal/agent/agents"
	"guardrails/internal/bounded"
	"guardrails/internal/checkpoint"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// The log's verdicts for a call that a rule would have stopped.
const (
	verdictAllowed = "allowed"
	verdictPaused  = "paused"
)

// gate turns the judgement of a call into what happens to it.
type gate struct {
	*handling
	judged *mechanics.Result
	// stop is the verdict of the rules and the detectors together.
	stop detectors.Finding
}

// ruling is what happens to a call.
type ruling int

const (
	// passes is a call that nothing objects to.
	passes ruling = iota
	// lifted is one that runs over an objection, because of a pause, a grant or an earlier yes.
	lifted
	asks
	denies
)

func (r ruling) stops() bool { return r == asks || r == denies }

// settle decides on the call, saves what it would change, logs the decision, and returns what the agent is told.
func (g gate) settle(ctx context.Context) []detectors.Finding {
	call, finding := &g.Event.Calls[0], g.stop
	if finding.Verdict == detectors.Silent && g.Record == nil && g.Checkpoints == nil && len(g.judged.Writes) == 0 {
		return nil
	}
	fingerprint := g.fingerprint()
	entry := g.entry(g.decisionID(fingerprint), finding.Verdict.String(), finding.Signal)
	entry.Summary = call.Summary(g.Project.Root, 200)
	decided := g.decide(ctx, fingerprint)
	var notices []detectors.Finding
	if g.isRefusedTooOften(decided) {
		decided, entry.Halted = denies, agents.Of(g.Event).Can.EndTurn
		if entry.Halted {
			finding.Halt = haltReason(entry.Summary, entry.ID)
		} else {
			notices = append(notices, pleaseInterrupt)
		}
	}
	switch {
	case decided == lifted && g.paused:
		entry.Verdict = verdictPaused
	case decided == lifted:
		entry.Verdict = verdictAllowed
	case decided == denies && finding.Verdict == detectors.Ask:
		finding.Verdict, entry.Verdict = detectors.Deny, detectors.Deny.String()
		finding.Message += g.whyNobodyIsAsked()
	}
	var undo string
	if decided != denies {
		undo = g.saveWork(ctx, entry, decided)
	}
	if decided != passes {
		entry.Reason = finding.Message
	}
	if decided.stops() && g.Event.Unreadable == "" {
		entry.Fingerprint = fingerprint
		g.addWaysOut(&finding, undo, entry.ID)
	}
	if decided != passes || len(g.judged.Writes) > 0 {
		g.remember(fingerprint, decided, findingOf(entry))
	}
	if g.isFirstReport(entry.ID + entry.Verdict) {
		g.record(g.Request, entry)
	}
	switch {
	case decided.stops():
		return append([]detectors.Finding{finding}, notices...)
	case decided == lifted && !g.paused && undo != "" && !g.repeated:
		return []detectors.Finding{{Verdict: detectors.Warn, Notice: "allowed." + undo}}
	}
	return nil
}

// decide applies pauses and grants to the verdict. If nobody can be asked, an ask becomes a denial.
func (g gate) decide(ctx context.Context, fingerprint string) ruling {
	switch {
	case g.stop.Verdict == detectors.Silent:
		return passes
	case g.paused, ctx.Err() == nil && g.isGranted(fingerprint):
		return lifted
	case g.stop.Verdict == detectors.Ask && !bool(g.Config.Unattended) && !g.Event.NoPrompt && agents.Of(g.Event).Can.Ask:
		return asks
	}
	return denies
}

// isFirstReport keeps a decision from being logged twice. Hooks that are wired at two levels report each call twice.
func (g gate) isFirstReport(decision string) bool {
	first := !g.repeated
	if g.stop.Verdict != detectors.Silent {
		g.session.Update(func(state *pb.Session) { first = firstSight(state, textutil.Digest("logged", decision)) })
	}
	return first
}

// remember keeps in the session what is needed when the call ends: the paths that it may write, and any objection to it.
func (g gate) remember(fingerprint string, decided ruling, last *pb.Finding) {
	g.session.Update(func(state *pb.Session) {
		if !g.repeated && decided != denies {
			mechanics.Expect(state, g.judged.Writes)
		}
		if decided == passes {
			return
		} else if decided.stops() {
			state.LastFinding = last
		}
		agent, id := admit(state, g.Request), g.Event.Calls[0].ID
		agent.Stopped = slices.DeleteFunc(agent.GetStopped(), func(old *pb.StoppedCall) bool { return old.GetId() == id })
		agent.Stopped = bounded.Append(agent.GetStopped(), maxStopped, &pb.StoppedCall{
			Id: id, Fingerprint: fingerprint, Rule: g.stop.Signal, Asked: decided == asks, Approved: decided == lifted,
		})
	})
}

// fingerprint identifies the exact call, for grants. It includes a command's folder, so that a yes to rm -r build in one does not cover another.
func (g gate) fingerprint() string {
	call, dir := &g.Event.Calls[0], ""
	if call.Action() == event.Shell && g.stop.Verdict != detectors.Silent {
		dir = strings.TrimPrefix(g.World.Real(g.Event.Dir), g.Project.Root)
	}
	sum := sha256.Sum256(slices.Concat(call.Input[:], []byte(dir), []byte(strings.Join(g.judged.Objections, "\n"))))
	return hex.EncodeToString(sum[:16])
}

// decisionID is the same for two reports of one call, whether the daemon or a one-shot run gets them.
func (g gate) decisionID(fingerprint string) string {
	callID := g.Event.Calls[0].ID
	if callID == "" {
		return checkpoint.NewID()
	}
	parts := []string{g.Event.Session, callID, fingerprint}
	// The id is also the one for undo. If a file at risk has changed, the call needs new copies, and so a new id.
	for _, name := range g.judged.AtRisk {
		if info, err := g.World.Lstat(name); err == nil {
			parts = append(parts, strconv.FormatUint(pathutil.Stamp(info), 36))
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:4])
}

func (g gate) isGranted(fingerprint string) bool {
	if g.Event.Unreadable != "" {
		return false
	}
	approved := false
	g.session.locked(func(state *pb.Session) { approved = slices.Contains(state.GetApproved(), fingerprint) })
	return approved && g.stop.Verdict == detectors.Ask ||
		g.Grants != nil && g.Grants.Use(fingerprint, g.Project.Name, g.Event.Calls[0].ID, g.Event.Time)
}
