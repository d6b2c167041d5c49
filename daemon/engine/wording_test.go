package engine_test

import (
	"strings"
	"testing"

	"guardrails/e2e/harness"
)

func TestAPromptIsForThePersonAndTheAdviceForTheModel(t *testing.T) {
	s := newProject(t)
	reply := s.before(s.call("Bash", harness.Input{Command: "git push --force"})).Specific
	if !strings.Contains(reply.Reason, "There is no undo") || strings.Contains(reply.Reason, "the person") || strings.Contains(reply.Reason, "force-with-lease") {
		t.Errorf("the prompt is %q", reply.Reason)
	}
	if !strings.Contains(reply.Context, "force-with-lease") || !strings.Contains(reply.Context, "guardrailsctl allow") {
		t.Errorf("the model is told %q", reply.Context)
	}
	afterNo := s.send(harness.Payload{Event: "UserPromptSubmit", Prompt: "Not like that"}).Specific.Context
	if !strings.Contains(afterNo, "was not approved") || !strings.Contains(afterNo, "force-with-lease") {
		t.Errorf("after a No, the model is told %q", afterNo)
	}
	if again := s.send(harness.Payload{Event: "UserPromptSubmit", Prompt: "Go on"}).Specific.Context; again != "" {
		t.Errorf("it is told again: %q", again)
	}
}

func TestNoAdviceFollowsAYes(t *testing.T) {
	s := newProject(t)
	call := s.call("Bash", harness.Input{Command: "git push --force"})
	s.before(call)
	s.succeed(call, "")
	if told := s.send(harness.Payload{Event: "UserPromptSubmit", Prompt: "Go on"}).Specific.Context; told != "" {
		t.Errorf("the model is told %q", told)
	}
}

func TestAPromptSaysThatADatabaseWithNoCopyHasNoUndo(t *testing.T) {
	s := newProject(t)
	prompt := s.before(s.call("Bash", harness.Input{Command: "dropdb app"})).Specific.Reason
	if !strings.HasSuffix(prompt, " There is no undo. To keep copies of a local database, run guardrailsctl db add.") {
		t.Errorf("the prompt is %q", prompt)
	}
}
