// Package mechanics holds the local rules. They get the facts about a call that is about to run, and return a verdict.
// Each rule asks about the call's effects, never about its text.
package mechanics

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/impact/disk"
	"guardrails/internal/impact/ownership"
	"guardrails/internal/secrets"
)

// Facts are what the rules know of one call. The rules change none of them.
type Facts struct {
	// Call has its Effects resolved.
	Call      *event.Call
	Dir, Home string
	// Root is the top of the project's work tree, and Repository its git folder, which worktrees share.
	Root, Repository string
	// Own are the folders of Guardrails' state and settings.
	Own []string
	// Agent names the agent that makes the call, and AgentDir is its folder. Empty means Claude Code.
	Agent, AgentDir string
	Policy          *Policy

	World project.World
	Files *disk.Disk
	// Impact says what the effects would destroy, and Ledger which of that is the session's own.
	Impact *impact.Assessor
	Ledger *ownership.Ledger
	// Secrets are the values in the project's and the home's credential files.
	Secrets *secrets.Set
	// Origins says who named which destinations.
	Origins *provenance.Memory
	// Told is what the person and the instruction files have forbidden, and what the person has asked for.
	Told *instructions.Told
	// Repeats is how often the agent has made this call with one result, and no progress between.
	Repeats int
	// Environment holds those of the agent's variables that choose a target.
	Environment map[string]string
}

// Judgement is what the rules say of one call.
type Judgement struct {
	// Finding's Verdict is Silent if no rule objects.
	Finding detectors.Finding
	// NoUndo says that the person is to be told so, unless a database that the call erases has a copy.
	NoUndo bool
	// Objections are all that the rules have against the call, in the order of its steps.
	Objections []Objection
	// Reminders are the breaches of instruction files for which a call is refused once. Finding leaves them out.
	Reminders []Reminder
	// Stakes are what a yes is given for. It covers no call with other stakes.
	Stakes Stakes
	// AtRisk are the files of uncommitted work that the call would destroy, the session's own too.
	AtRisk []string
}

// Objection is one rule's objection to one step of a call.
type Objection struct {
	Rule     string
	IsCustom bool
	Verdict  detectors.Verdict
	Step     effects.Origin
}

// evaluation is the checking of one call.
type evaluation struct {
	*Facts
	ctx context.Context // An evaluation lasts for one call of Judge.
	// These are the policy's paths, in this home and project.
	protected, readOnly, exempted pathutil.Patterns
	// plugins reads those that wire Guardrails in, once.
	plugins         func() []wiringPlugin
	wholesaleJudged bool
	// projectDestinations caches those that the project was found to name.
	projectDestinations map[provenance.Destination]bool
	// bound holds the stakes that the running check has named with bind.
	bound []string
}

// givesUpAt reports whether time has run out before an effect, given its index. The first thousand are always checked.
func (t *evaluation) givesUpAt(index int) bool { return index > 1000 && t.ctx.Err() != nil }

type hit struct {
	rule    *Rule
	verdict detectors.Verdict
	effect  *effects.Effect
	what    string
	// stakes stand for what in a yes. They are set if its words are cut short, or vary while the risk does not.
	stakes []string
	// incidental hits only name a loss beside another rule's objection.
	incidental bool
}

// Judge applies the rules to a call. Once the context has ended, they assume the worst of what they could not look up.
func Judge(ctx context.Context, facts *Facts) Judgement {
	t := &evaluation{Facts: facts, ctx: ctx, projectDestinations: map[provenance.Destination]bool{}}
	t.protected, t.readOnly, t.exempted = t.patterns(t.Policy.protected...), t.patterns(t.Policy.readOnly...), t.patterns(t.Policy.exempt...)
	t.plugins = sync.OnceValue(t.wiringPlugins)
	breaches, reminders := t.instructionHits()
	hits := append(t.hits(), breaches...)
	judgement := Judgement{Reminders: reminders}
	for _, h := range hits {
		if !h.incidental {
			objection := Objection{Rule: h.rule.ID, IsCustom: h.rule.isCustom, Verdict: h.verdict, Step: h.effect.Origin}
			judgement.Objections = append(judgement.Objections, objection)
		}
	}
	if len(hits) > 0 {
		judgement.Stakes = t.stakesOf(hits)
		slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.verdict, a.verdict) })
		judgement.Finding = t.explain(hits, judgement.Stakes.targets)
		judgement.NoUndo = hits[0].rule.noUndo
	}
	// A refused call may be aimed at the whole disk, which would take too long to walk.
	if judgement.Finding.Verdict != detectors.Deny {
		judgement.AtRisk = t.workAtRisk()
	}
	return judgement
}

func (t *evaluation) hits() []hit {
	hits := append(t.customHits(), t.runawayHits()...)
	for i := range t.Call.Effects {
		e := &t.Call.Effects[i]
		if t.givesUpAt(i) {
			return append(hits, hit{rule: uncheckedRule, verdict: detectors.Ask, effect: e, what: "was not checked in time"})
		}
		hits = append(hits, t.apply(e)...)
	}
	return hits
}

// apply returns the strongest objection to an effect, and of equals the first.
// Where the person is asked, any loss is named too.
func (t *evaluation) apply(e *effects.Effect) []hit {
	var best, loss hit
	isExempt := t.exempt(e)
	for _, rules := range [][]*Rule{builtInRules(), t.Policy.custom} {
		for _, rule := range rules {
			verdict := t.Policy.VerdictOf(rule)
			stronger := verdict > best.verdict
			addsLoss := rule.namesLoss && verdict == detectors.Ask && best.verdict == detectors.Ask
			if !stronger && !addsLoss || e.Origin.Trusted && !rule.holdsInProject || rule.exemptible && isExempt {
				continue
			}
			t.bound = nil
			if what := rule.check(t, e); what != "" && stronger {
				best = hit{rule: rule, verdict: verdict, effect: e, what: what, stakes: t.bound}
			} else if what != "" {
				loss = hit{rule: rule, verdict: verdict, effect: e, what: what, stakes: t.bound, incidental: true}
			}
		}
	}
	return slices.DeleteFunc([]hit{best, loss}, func(h hit) bool { return h.rule == nil })
}

func (t *evaluation) short(name string) string {
	if brief := pathutil.Relative(name, t.root(), t.home()); brief != name {
		return brief
	}
	return pathutil.Relative(name, t.Root, t.Home)
}

func (t *evaluation) git(dir string) git.Repo { return git.In(t.World, dir) }

// listedByGit returns the names that a query with -z prints.
func (t *evaluation) listedByGit(dir string, args ...string) []string {
	out, _ := t.World.Git(t.ctx, dir, args...)
	return git.Records(out)
}

// home and root have their symlinks resolved.
func (t *evaluation) home() string { return t.Impact.Home }

func (t *evaluation) root() string { return t.Impact.Root }

// Unchecked is the finding for a call that the rules could not be applied to.
func Unchecked(why string) detectors.Finding {
	objection := "Guardrails [" + uncheckedRule.ID + "] This call was not checked: " + why + "."
	return detectors.Finding{
		Signal: uncheckedRule.ID, Verdict: detectors.Ask, Message: objection + " " + uncheckedRule.Safer, Notice: objection,
	}
}
