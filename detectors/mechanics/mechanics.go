// Package mechanics holds the local rules, which judge a call before it runs. A call is resolved
// into effects, and each rule asks about effects, never about text.
package mechanics

import (
	"context"
	"slices"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/resolve"
	"guardrails/internal/secrets"
)

// Request is a call to be judged.
type Request struct {
	Call      *event.Call
	Dir, Home string
	// Root is the top of the project's work tree, and Repository its git folder, which worktrees share.
	Root, Repository string
	// Own are the folders of Guardrails' state and settings.
	Own []string
	// Agent names the agent that makes the call, and AgentDir is its folder. Empty means Claude Code.
	Agent, AgentDir string
	// Wiring describes each of our hooks in the text of one of that agent's settings files.
	//
	// Deprecated: Leave it nil, and the agent's adapter is asked.
	Wiring  func(settings string) []string
	Policy  *Policy
	World   project.World
	History History
	// Repeats is how often the agent has made this call with one result, and no progress between.
	Repeats int
	// Origins gives a look at who named which destinations, under the session's lock. It may be nil.
	Origins func(read func(*provenance.Memory))
}

// Result is the judgement of one call.
type Result struct {
	// Finding's Verdict is Silent if no rule objects.
	Finding detectors.Finding
	// Objections are all the rules that object, each with its line if that is in a script. A yes covers no others.
	Objections []string
	// AtRisk are the files of uncommitted work that the call would destroy, the session's own too.
	AtRisk []string
	// Alongside is the rest of the folders that those lie in and that go with them.
	//
	// Deprecated: Checkpoints work out for themselves what to save.
	Alongside []string
	// Unsaveable says why a copy of those would not bring back all that is lost.
	//
	// Deprecated: The prompt names what has no copy.
	Unsaveable string
	// Writes are the paths that the call may create or change.
	Writes []Write
	// Impact answers further questions about the call. It is nil if no rule had one.
	Impact  *impact.Assessor
	effects []effects.Effect
}

// Effects describes what the call would do.
func (r *Result) Effects() []string {
	var lines []string
	for _, e := range r.effects {
		if line := secrets.Excerpt(e.String(), 200); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// trial is the judging of one call.
type trial struct {
	Request
	Result
	ctx context.Context // A trial lasts for one call of Judge.
	// realHome and realRoot have their symlinks resolved, once a rule needs them.
	realHome, realRoot string
	// anchored caches each of the policy's lists of patterns, by its first element.
	anchored        map[*string]pathutil.Patterns
	wholesaleJudged bool
	lastEffect      *effects.Effect
	lastTarget      string
	// projectDestinations caches those that the project was found to name.
	projectDestinations map[provenance.Destination]bool
	// secrets is set by knownSecrets.
	secrets       *secrets.Set
	secretsLoaded bool
	// plugins is set by wiringPlugins.
	plugins       []wiringPlugin
	pluginsLoaded bool
}

// manyEffects are more than can be judged in no time, so from there on the deadline counts.
const manyEffects = 1000

type hit struct {
	rule    *Rule
	verdict detectors.Verdict
	effect  *effects.Effect
	what    string
	// incidental hits only name a loss beside another rule's objection.
	incidental bool
}

// Judge resolves a call, keeps the effects in it, and applies the rules.
// Looks at git and at folders end with the context, and then assume the worst.
func Judge(ctx context.Context, request Request) Result {
	t := &trial{Request: request, ctx: ctx}
	if t.Policy == nil {
		t.Policy = &Policy{}
	}
	t.effects = resolve.Call(t.Call, resolve.Place{Home: t.Home, Dir: t.Dir, Root: t.Root, Files: disk{t}})
	t.Call.Effects = t.effects
	hits := t.hits()
	for _, h := range hits {
		if h.incidental {
			continue
		}
		t.Objections = append(t.Objections, h.rule.ID)
		if h.effect.Origin.File != "" {
			t.Objections = append(t.Objections, h.effect.Origin.Text)
		}
	}
	if len(hits) > 0 {
		slices.SortStableFunc(hits, func(a, b hit) int { return int(b.verdict - a.verdict) })
		t.Finding = t.explain(hits)
	}
	t.noteWrites()
	// A refused call may be aimed at the whole disk, which is no place to walk.
	if t.Finding.Verdict != detectors.Deny {
		t.noteWorkAtRisk()
	}
	return t.Result
}

func (t *trial) hits() []hit {
	hits := append(t.customHits(), t.runawayHits()...)
	for i := range t.effects {
		e := &t.effects[i]
		if i > manyEffects && t.ctx.Err() != nil {
			return append(hits, hit{rule: uncheckedRule, verdict: detectors.Ask, effect: e, what: "was not checked in time"})
		}
		hits = append(hits, t.apply(e)...)
	}
	return hits
}

// apply returns the strongest objection to an effect, and of equals the first.
// Where the person is asked, any loss is named too.
func (t *trial) apply(e *effects.Effect) []hit {
	var best, loss hit
	for _, rules := range [][]*Rule{builtInRules(), t.Policy.custom} {
		for _, rule := range rules {
			if rule.passesOver(e) || !rule.appliesTo(e) {
				continue
			}
			verdict := t.Policy.VerdictOf(rule)
			stronger := verdict > best.verdict
			addsLoss := rule.namesLoss && verdict == detectors.Ask && best.verdict == detectors.Ask
			if !stronger && !addsLoss || rule.exemptible && t.exempt(e) {
				continue
			}
			if what := rule.check(t, e); what != "" && stronger {
				best = hit{rule: rule, verdict: verdict, effect: e, what: what}
			} else if what != "" {
				loss = hit{rule: rule, verdict: verdict, effect: e, what: what, incidental: true}
			}
		}
	}
	return slices.DeleteFunc([]hit{best, loss}, func(h hit) bool { return h.rule == nil })
}

func (t *trial) short(name string) string {
	if brief := pathutil.Relative(name, t.root(), t.home()); brief != name {
		return brief
	}
	return pathutil.Relative(name, t.Root, t.Home)
}

func (t *trial) home() string {
	if t.realHome == "" && t.Home != "" {
		t.realHome = t.World.Real(t.Home)
	}
	return t.realHome
}

func (t *trial) root() string {
	if t.realRoot == "" && t.Root != "" {
		t.realRoot = t.World.Real(t.Root)
	}
	return t.realRoot
}

// Unchecked is the finding for a call that the rules could not be applied to.
func Unchecked(why string) detectors.Finding {
	objection := "Guardrails [" + uncheckedRule.ID + "] This call was not checked: " + why + "."
	return detectors.Finding{Signal: uncheckedRule.ID, Verdict: detectors.Ask, Message: objection + " " + uncheckedRule.Safer, Notice: objection}
}
