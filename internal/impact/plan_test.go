package impact_test

import (
	"maps"
	"testing"

	"guardrails/internal/impact"
)

func TestPlanListsWhatACallNames(t *testing.T) {
	type steps = map[string]impact.Step
	w := newWorkspace(t, "echo mine >>src/a; mkdir ~/site; echo 1 >~/site/page; echo A=1 >.env")
	for command, want := range map[string]steps{
		"cat src/a":                  {},
		"rm src/a missing":           {"src/a": impact.Deletes, "missing": impact.Mentions},
		"rm -r src":                  {"src": impact.Deletes, "src/a": impact.Deletes, "src/b": impact.Deletes},
		"echo x >src/a":              {"src/a": impact.Overwrites},
		"echo x >src/a; rm src/a":    {"src/a": impact.Deletes},
		"echo x >new/file":           {"new": impact.Creates, "new/file": impact.Overwrites},
		"mv src/a src/b":             {"src/a": impact.Moves, "src/b": impact.Overwrites},
		"git checkout .":             {"src/a": impact.Reverts},
		"some-tool src/b .env":       {"src/b": impact.Mentions},
		"tar xf pages.tar -C ~/site": {"~/site/page": impact.Mentions},
	} {
		assessor, _ := w.assess(command)
		got := steps{}
		for _, file := range assessor.Plan(t.Context()).Files {
			got[w.short(file.Path)] = file.Step
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: %v, want %v", command, got, want)
		}
	}
}

func TestPlanPutsWorkFirstAndKeepsAStagedVersion(t *testing.T) {
	w := newWorkspace(t, "echo staged >src/b; git add -A; echo unstaged >src/b")
	assessor, _ := w.assess("rm src/a; git reset --hard")
	plan := assessor.Plan(t.Context())
	if first := plan.Files[0]; w.short(first.Path) != "src/b" || first.Worth != impact.Work || first.Staged == "" {
		t.Errorf("%+v", plan.Files)
	}
}

func TestPlanSaysWhenACallMayChangeMore(t *testing.T) {
	w := newWorkspace(t, "")
	for command, want := range map[string]bool{"make": true, "rm -r src": true, "echo x >src/a": false, "git status": false} {
		assessor, _ := w.assess(command)
		if got := assessor.Plan(t.Context()).Opaque; got != want {
			t.Errorf("%s: opaque is %v", command, got)
		}
	}
}

func TestTheHomeIsNeverListed(t *testing.T) {
	w := newWorkspace(t, "")
	for _, command := range []string{"rm -rf ~", "rm -rf ~/*"} {
		assessor, _ := w.assess(command)
		if plan := assessor.Plan(t.Context()); !plan.Incomplete || len(plan.Files) > 0 {
			t.Errorf("%s: %+v", command, plan)
		}
	}
}
