package hallucination

import (
	"strings"
	"testing"

	"guardrails/detectors"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	pb "guardrails/proto/guardrails/v1"
)

func TestPhantomsAreSeenWhenAParallelCallEndsBeforeTheLook(t *testing.T) {
	session := &pb.Session{Root: t.TempDir(), Main: &pb.Agent{}}
	var passes []*detectors.Pass
	for i, outcome := range []event.Outcome{event.MissingPath, event.MissingPath, event.MissingPath, event.Succeeded} {
		call := event.NewCall("Read", event.Operation{Action: event.Read, Path: "/project/missing.go"})
		call.Outcome, call.Input = outcome, [32]byte{byte(i)}
		pass := &detectors.Pass{
			Event: &event.Event{Kind: event.AfterCalls}, Settings: &detectors.Settings{WindowSize: 12, FailureThreshold: 0.5},
			Session: session, Agent: session.Main, Ended: []*event.Call{call}, World: project.Machine{},
		}
		pass.Locked = func(change func(*detectors.Pass)) { change(pass) }
		Calls.Run(t.Context(), pass)
		passes = append(passes, pass)
	}
	if findings := Phantoms.Run(t.Context(), passes[3]); findings != nil {
		t.Errorf("the call that succeeded got %+v", findings)
	}
	if findings := Phantoms.Run(t.Context(), passes[2]); len(findings) != 1 || !strings.Contains(findings[0].Message, "3 of the last 4") {
		t.Errorf("the third failure got %+v", findings)
	}
}
