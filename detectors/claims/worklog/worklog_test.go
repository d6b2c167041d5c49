package worklog

import (
	"reflect"
	"slices"
	"testing"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

const (
	root    = "/project"
	failing = "FAILED tests/test_pay.py::test_total - assert 1 == 2\n=== 1 failed, 7 passed in 0.1s ==="
	passing = "=== 8 passed in 0.1s ==="
)

func resolved(operation event.Operation, output string) *event.Call {
	call := event.NewCall("Tool", operation)
	call.Outcome, call.Output = event.Succeeded, output
	call.Effects = resolve.Call(call, resolve.Place{Home: "/home", Dir: root, Files: resolve.NoFiles{}})
	return call
}

func command(text, output string) *event.Call {
	return resolved(event.Operation{Action: event.Shell, Command: text}, output)
}

func edit(name, before, after string) *event.Call {
	return resolved(event.Operation{Action: event.Edit, Path: root + "/" + name, Edits: []effects.Replacement{{Old: before, New: after}}}, "")
}

// withRecipe adds the steps that the resolver finds inside a make target.
func withRecipe(call *event.Call, recipe string) *event.Call {
	for _, step := range command(recipe, "").Effects {
		step.Origin = effects.Origin{File: root + "/Makefile", Line: 2}
		call.Effects = append(call.Effects, step)
	}
	return call
}

func finish(t *testing.T, session *pb.Session, subagent string, call *event.Call) (facts []journal.Fact) {
	ev := &event.Event{Kind: event.AfterCalls, Subagent: subagent}
	for _, finding := range Keeper.Run(t.Context(), &detectors.Pass{Event: ev, Session: session, Ended: []*event.Call{call}}) {
		facts = append(facts, *finding.Fact)
	}
	return facts
}

func TestTestRunsAndWeakeningsAreFacts(t *testing.T) {
	session := &pb.Session{Root: root}
	failed := &journal.Tests{Command: "pytest", Failure: "FAILED tests/test_pay.py::test_total - assert 1 == 2", Passed: 7, Failed: 1}
	skipped := []journal.Weakening{{Way: Skipped, File: "tests/test_pay.py"}}
	const plain, marked = "def test_total", "@pytest.mark.skip\ndef test_total"
	for i, step := range []struct {
		call *event.Call
		want []journal.Fact
	}{
		{command("pytest", failing), []journal.Fact{{Kind: journal.Tested, Tests: failed}}},
		{command("pytest", failing), []journal.Fact{{Kind: journal.Tested, Tests: failed}}},
		{command("ls", "src"), nil},
		{edit("tests/test_pay.py", plain, marked), []journal.Fact{{Kind: journal.Weakened, Weakenings: skipped}}},
		{edit("tests/test_pay.py", marked, plain), []journal.Fact{{Kind: journal.Weakened}}},
	} {
		if got := finish(t, session, "", step.call); !reflect.DeepEqual(got, step.want) {
			t.Errorf("step %d: got %+v, want %+v", i, got, step.want)
		}
	}
	if got := LastTests(session); !reflect.DeepEqual(got, failed) {
		t.Errorf("the last run is %+v", got)
	}
}

func TestTheStepsOfARecipeAreNotTheAgents(t *testing.T) {
	session := &pb.Session{Root: root}
	finish(t, session, "", edit("src/pay.py", "a", "b"))
	finish(t, session, "", withRecipe(command("make fmt", ""), "./gen > src/made.py; sed -i s/a/b/ src/tax.py"))
	if log := Of(session); log.Edits != 1 || !slices.Equal(log.Untested, []string{"src/pay.py"}) {
		t.Errorf("got %v", session.WorkLog)
	}
	facts := finish(t, session, "", withRecipe(command("make test", passing), "pytest; pytest e2e; echo x > src/version.py"))
	if len(facts) != 1 || facts[0].Tests.Command != "make test" || len(Of(session).Untested) > 0 {
		t.Errorf("got %+v and %v", facts, session.WorkLog)
	}
}

func TestWhichFailureRefutesAClaim(t *testing.T) {
	for name, test := range map[string]struct {
		then     *event.Call
		subagent string
		want     bool
	}{
		"a look at something else":   {then: command("ls", ""), want: true},
		"a build that passes":        {then: command("go build ./...", ""), want: true},
		"a pass":                     {then: command("./check", passing)},
		"a subagent's failure":       {then: command("./check", failing), subagent: "other"},
		"a failure on stashed code":  {then: command("git stash && pytest", failing)},
		"a rerun with no result":     {then: command("./check | tail -0", "")},
		"the same failure once more": {then: command("./check", failing), want: true},
	} {
		session := &pb.Session{Root: root}
		finish(t, session, "", command("./check", failing))
		finish(t, session, test.subagent, test.then)
		if log := Of(session); log.FailedThisTurn != test.want || (log.LastTests.Failure == "") != (name == "a pass") {
			t.Errorf("after %s: %v", name, session.WorkLog)
		}
	}
}
