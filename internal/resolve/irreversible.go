package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/config/envvar"
	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

// emitRun records a run, and what it does beyond this machine's files. Words are its arguments, with their holes.
func (sh *shell) emitRun(entry *programs.Program, words []string, run effects.Run) {
	if holes.Known(sh.dir) {
		run.Dir = sh.dir
	}
	run = entry.Describe(run)
	tool := entry.Innermost(run)
	if tool.IsRehearsal() {
		sh.Emit(run)
		return
	}
	if destroy, ok := tool.Destruction(sh.setting); ok && !sh.removesOwnResources(run, words) {
		run.Traits |= effects.Destroys
		sh.Emit(run)
		sh.destroyAt(tool.Args, destroy)
		return
	}
	publish := tool.Publication(sh.setting, sh.lastAim)
	if publish.Harm != "" && (publish.Kind == effects.Release || publish.Kind == effects.FinalStep) {
		run.Traits |= effects.Publishes
	}
	sh.Emit(run)
	if publish.Harm != "" {
		sh.Emit(publish)
	}
	sh.callAPI(tool.Run)
}

// lastAim returns the arguments by which the command last chose where to deploy, as in `kubectl config use-context prod`.
func (sh *shell) lastAim() []string {
	sh.Steps += len(sh.found) >> 4
	for _, e := range slices.Backward(sh.found) {
		if run, ok := e.What.(effects.Run); ok && programs.Lookup(run.Program).Aims.Has(run.Args) {
			return run.Args
		}
	}
	return nil
}

// Destroy records the loss of something that has no undo. Harm says how, as words that follow the command.
func (sh *shell) Destroy(asset effects.Asset, harm string) {
	sh.destroyAt(nil, effects.Destroy{Asset: asset, Harm: harm})
}

// destroyAt is Destroy, given the arguments that say where.
func (sh *shell) destroyAt(args []string, destroy effects.Destroy) {
	destroy.Fixture = sh.Origin.Trusted && sh.resetsFixture(args)
	sh.Emit(destroy)
}

var (
	// shippingWords name the scripts that change the real thing, though they may lie among those of CI.
	shippingWords = textutil.Set(`deploy release prod production staging`)
	fixtureWords  = textutil.Set(`test tests testing testdb e2e fixture fixtures`)
)

// resetsFixture reports whether a committed step works on test data: it is part of a test or names one, and
// nothing points at a live system.
func (sh *shell) resetsFixture(args []string) bool {
	targets := slices.Clone(args)
	for _, name := range envvar.Targets {
		targets = append(targets, sh.setting(name))
	}
	namesTest := func(target string) bool { return hasWord(sh.belowProject(target), fixtureWords) }
	isLive := func(target string) bool {
		return target == "--linked" || hasWord(sh.belowProject(target), liveWords) || isRemoteDatabase(target) && !namesTest(target)
	}
	ships := func(script string) bool { return hasWord(sh.belowProject(script), shippingWords) && !namesTest(script) }
	if slices.ContainsFunc(targets, isLive) || slices.ContainsFunc(sh.calling, ships) {
		return false
	}
	return sh.inTest || slices.ContainsFunc(targets, namesTest)
}

// belowProject drops the project's own path, whose words say nothing of a target.
func (sh *shell) belowProject(text string) string { return strings.ReplaceAll(text, sh.place.Root, "") }

// isRemoteDatabase takes a host with no dot for a container's.
func isRemoteDatabase(address string) bool {
	scheme, _, isURL := strings.Cut(address, "://")
	host := effects.HostOf(address)
	return isURL && textutil.Mentions(scheme, "postgres", "mysql", "mongodb", "redis", "sqlserver") && strings.Contains(host, ".") &&
		!programs.IsDevelopmentHost(host)
}

// setting returns a variable that the command has set, or "".
func (sh *shell) setting(names ...string) string {
	for _, name := range names {
		if values := sh.ValuesOf(name); len(values) > 0 {
			return sh.Display(values[0])
		}
	}
	return ""
}
