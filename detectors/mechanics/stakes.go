package mechanics

import (
	"cmp"
	"slices"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
)

// Stakes are what the person says yes to, beyond a call's text: the findings, branch, statements, secrets and target.
type Stakes struct {
	// Values may hold secrets, so only a digest of them may be kept.
	Values []string
	// Unreadable says that something which chooses the target is not known, so that a repeat may have another.
	Unreadable bool
	// targets are the sentences that name them in a prompt.
	targets []string
}

func (s *Stakes) add(values ...string) { s.Values = append(s.Values, values...) }

func (s *Stakes) name(sentence string) {
	if !slices.Contains(s.targets, sentence) {
		s.targets = append(s.targets, sentence)
	}
}

// bind lets a check say what a yes to its objection covers. If it does not, that is the words of the objection.
func (t *evaluation) bind(values ...string) { t.bound = append(t.bound, values...) }

func (t *evaluation) stakesOf(hits []hit) Stakes {
	var stakes Stakes
	objected := map[*effects.Effect]bool{}
	for _, h := range hits {
		objected[h.effect] = true
		stakes.add(h.rule.ID, h.effect.Origin.Text)
		if h.stakes == nil {
			stakes.add(h.what)
		}
		stakes.add(slices.Sorted(slices.Values(h.stakes))...)
	}
	lastRun := &effects.Effect{}
	for i := range t.Call.Effects {
		e := &t.Call.Effects[i]
		if effects.Is[effects.Run](e) {
			lastRun = e
		}
		if objected[e] && t.ctx.Err() == nil {
			t.addTarget(&stakes, e, lastRun)
		}
	}
	stakes.Unreadable = stakes.Unreadable || t.ctx.Err() != nil
	return stakes
}

// addTarget adds where an effect takes place. start is the run of the program that has it.
func (t *evaluation) addTarget(stakes *Stakes, e, start *effects.Effect) {
	run, _ := start.What.(effects.Run)
	run.Dir = cmp.Or(run.Dir, t.Dir)
	for dir, push := range t.pushesAt(e.Origin) {
		t.addPush(stakes, dir, push)
	}
	switch what := e.What.(type) {
	case effects.DeleteBranch:
		t.addPush(stakes, e.Path, effects.Push{Remote: what.Remote, Refspecs: []string{what.Branch}})
	case effects.Rewrite:
		stakes.add(t.currentBranch(run.Dir, effects.Push{}))
	case effects.Publish:
		stakes.add(t.currentBranch(run.Dir, effects.Push{}))
		t.addSelected(stakes, run, programs.PackageSelectors)
		t.addSystem(stakes, start.Origin)
	case effects.Destroy:
		if what.Asset == effects.Data {
			t.addSelected(stakes, run, programs.DatabaseSelectors)
			t.addDatabase(stakes, run, e.Remote)
		}
		t.addSystem(stakes, start.Origin)
	case effects.Unchecked:
		// What was not read may differ the next time.
		stakes.Unreadable = true
		t.addSystem(stakes, start.Origin)
	case effects.Run, effects.Send, effects.Execute:
		if run.Program == "git" {
			stakes.add(t.currentBranch(run.Dir, effects.Push{}))
		} else {
			t.addSystem(stakes, start.Origin)
		}
	default:
		stakes.Unreadable = stakes.Unreadable || e.ChangesPath() && e.Unknown != ""
	}
}

func (t *evaluation) addPush(stakes *Stakes, dir string, push effects.Push) {
	remote := t.pushRemote(dir, push)
	stakes.add(remote, t.git(dir).Ask(t.ctx, "remote", "get-url", "--push", "--all", "--", remote))
	stakes.add(t.pushedBranches(dir, push)...)
}
