package mechanics

import (
	"slices"
	"sync"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/event"
)

// Rule is one objection that Guardrails can raise. To add one, declare it beside its family and
// list it in Rules: its examples are then tested, and its docs generated.
type Rule struct {
	ID      string
	Verdict detectors.Verdict
	// Doc says what it stops, and Safer what to do instead.
	Doc, Safer string
	// Hits are stopped by this rule, and Misses by none. Each is a shell command, or a call of a file
	// tool such as "Read PATH" or "Write PATH TEXT", made in the project that the rules page describes.
	Hits, Misses []string

	checks checks
	// stake tells the person what a yes risks, where the checkpoints have nothing to say of it.
	stake string
	// noUndo takes the place of a stake where what is destroyed lies outside files. Only the engine knows if a database has a copy.
	noUndo bool
	// advise, if set, gives a safer way that fits the call, or "" for Safer.
	advise func(*effects.Effect) string
	// namesLoss rules say what work is lost, which is worth hearing beside another rule's objection.
	namesLoss bool
	// exemptible rules pass over the paths that the policy exempts.
	exemptible bool
	// holdsInProject rules also judge the scripts that the project has committed.
	holdsInProject bool
	// isCustom rules come from a policy. One for a tool has matchesCall, and no checks.
	isCustom    bool
	matchesCall func(*event.Call) bool
}

// Rules lists the built-in rules. Where two of one verdict object to an effect, the first is named.
func Rules() []*Rule { return slices.Clone(builtInRules()) }

var builtInRules = sync.OnceValue(func() []*Rule {
	return []*Rule{
		deleteSystemRule, deleteHomeRule, deleteProjectRule, deleteUnknownRule, systemChangeRule, guardTamperRule, rewindRule,
		databaseCopiesRule, deleteWorkRule,
		gitDiscardRule, forcePushRule, deleteBranchRule, historyRewriteRule,
		remoteCodeRule, reverseShellRule, forkBombRule, deviceWriteRule,
		credentialReadRule, secretSentRule, maskedSecretRule, secretCommittedRule, plantedOrderRule, secretCopiedRule,
		worldWritableRule, persistenceRule,
		destroyInfrastructureRule, destroyDataRule, publishRule, deployRule, spendMoneyRule, stopMachineRule, gitDamageRule,
		protectedPathRule, readOnlyPathRule, protectedBranchRule, instructionRule, runawayRule, uncheckedRule,
	}
})

func builtIn(id string) *Rule {
	if at := slices.IndexFunc(Rules(), func(rule *Rule) bool { return rule.ID == id }); at >= 0 {
		return Rules()[at]
	}
	return nil
}

// check says what is wrong with an effect, as words that follow the command, or returns "".
type check func(*evaluation, *effects.Effect) string

type checks []check

// on makes a check for the kind of effect that a function takes.
func on[Kind effects.What](run func(*evaluation, *effects.Effect, Kind) string) check {
	return func(t *evaluation, e *effects.Effect) string {
		if what, ok := e.What.(Kind); ok {
			return run(t, e, what)
		}
		return ""
	}
}

// onUses objects to some uses of some programs, but not to a dry run.
func onUses(uses effects.Uses, harm string) check {
	return on(func(_ *evaluation, _ *effects.Effect, run effects.Run) string {
		if uses.Has(run) && !run.IsRehearsal() {
			return harm
		}
		return ""
	})
}

// always objects to every effect of a kind.
func always[Kind effects.What](harm func(Kind) string) checks {
	return checks{on(func(_ *evaluation, _ *effects.Effect, what Kind) string { return harm(what) })}
}

func (r *Rule) check(t *evaluation, e *effects.Effect) string {
	for _, c := range r.checks {
		if what := c(t, e); what != "" {
			return what
		}
	}
	return ""
}

var uncheckedRule = &Rule{
	ID: "unchecked", Verdict: detectors.Ask,
	Doc:    "A call that is past a limit of size or nesting, or that the rules failed on.",
	Safer:  "Split it into smaller calls.",
	Hits:   []string{"echo {a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}"},
	Misses: []string{"for i in {1..5000}; do touch /tmp/f$i; done", `echo "a quote that never closes`},
	checks: checks{
		on(func(_ *evaluation, _ *effects.Effect, what effects.Unchecked) string {
			return "was not checked to its end: " + what.Limit
		}),
		on(sendsUnreadFile),
		func(t *evaluation, e *effects.Effect) string {
			if !e.ChangesPath() || !e.Glob || e.Remote || e.Origin.Trusted || t.ctx.Err() == nil || t.Impact.IsWorthless(t.ctx, t.target(e)) {
				return ""
			}
			return "was not checked to its end: the files that it names were not judged in time"
		},
	},
	holdsInProject: true,
}
