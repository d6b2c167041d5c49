package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
)

type planner struct {
	*Undoer
	Selection
	ctx context.Context // A planner lasts for one call of Plan.
	// chains have the session's changes to each path. staged has those to the index.
	chains, staged map[string]chain
	steps          map[string]*Step
	trees          map[string]*workTree
	// asLeft caches the answers of isAsLeft.
	asLeft map[checkpoint.Name]bool
	// reopenings are by work tree.
	reopenings map[string]*reopening
}

// Plan looks at the files as they are now, and changes nothing.
func (u *Undoer) Plan(ctx context.Context, selection Selection) (*Plan, error) {
	if len(selection.Entries) == 0 {
		return &Plan{Damaged: selection.Damaged}, nil
	}
	p := &planner{
		Undoer: u, Selection: selection, ctx: ctx,
		chains: map[string]chain{}, staged: map[string]chain{}, steps: map[string]*Step{}, trees: map[string]*workTree{},
		asLeft: map[checkpoint.Name]bool{}, reopenings: map[string]*reopening{},
	}
	p.planReopenings()
	p.collectChains()
	names, err := p.chosen()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if step := p.stepFor(name); step != nil {
			p.steps[name] = step
		}
	}
	p.completeDatabases()
	p.holdOpenFiles()
	p.holdGitSettings()
	indexSteps := p.addReopenings(p.addConflictSteps(p.stagedSteps()))
	keepUnitsWhole(append(p.sortedSteps(), indexSteps...))
	for _, step := range p.sortedSteps() {
		p.clearTheWay(step)
	}
	p.keepMovedWork()
	keepUnitsWhole(append(p.sortedSteps(), indexSteps...))
	p.addMissingFolders()
	p.keepFilledFolders()

	plan := &Plan{Entry: p.Entry, Damaged: p.Damaged, project: p.Entries[0].Project, force: p.Force, rewound: p.rewound()}
	plan.searched = cmp.Or(p.Entries[0].Root, plan.project)
	if len(p.Paths) == 0 {
		plan.Refs, plan.Moved = p.refSteps(), p.movedHeads()
	}
	var moves []*RefStep
	if p.Moment != nil {
		plan.Commits, moves = p.commitSteps()
		indexSteps = p.unstageSteps(indexSteps, moves)
	} else if plan.rewound != nil && len(p.Paths) == 0 {
		moves = p.movesToUndo()
	}
	if len(moves)+len(plan.Commits) > 0 {
		plan.Refs, plan.Moved = append(plan.Refs, moves...), nil
	}
	if plan.Steps = append(p.sortedSteps(), indexSteps...); plan.rewound != nil {
		plan.root = p.Entries[0].Root
	}
	for _, step := range plan.Steps {
		if tree := p.workTreeOf(step.Path); tree != nil && step.Staged {
			step.indexed = tree.index()[step.Path].ID
		}
	}
	plan.Steps = append(plan.Steps, p.uncoveredSteps()...)
	plan.settleOperations()
	plan.trees = slices.Sorted(maps.Keys(p.trees))
	// The answers of a git that was interrupted can't be trusted.
	return plan, ctx.Err()
}

func (p *planner) sortedSteps() []*Step {
	var steps []*Step
	for _, name := range slices.Sorted(maps.Keys(p.steps)) {
		steps = append(steps, p.steps[name])
	}
	return steps
}

// uncoveredSteps name the folders of which only a part was copied before a call.
func (p *planner) uncoveredSteps() (steps []*Step) {
	const reason = "too large to copy in full, so what was overwritten there may not be back"
	for _, entry := range p.undone() {
		for _, folder := range entry.Uncovered {
			isNamed := slices.ContainsFunc(steps, func(step *Step) bool { return step.Path == string(folder) })
			if p.isWanted(string(folder)) && !isNamed {
				steps = append(steps, &Step{Path: string(folder), Action: NoCopy, Reason: reason})
			}
		}
	}
	return steps
}

// undone returns the entries whose changes are taken back.
func (p *planner) undone() []*checkpoint.Entry {
	if p.Entry != nil {
		return p.Entries[:1]
	}
	return p.Entries
}

func (p *planner) isWanted(name string) bool {
	return len(p.Paths) == 0 || pathutil.InsideAny(name, p.Paths)
}

// chosen lists the paths to undo: those that were asked for, the rest of their units, and the folders above them.
func (p *planner) chosen() ([]string, error) {
	var all []checkpoint.Change
	for _, entry := range p.undone() {
		all = append(all, entry.Changes...)
	}
	for _, wanted := range p.Paths {
		if !slices.ContainsFunc(all, func(change checkpoint.Change) bool { return pathutil.Inside(string(change.Path), wanted) }) {
			return nil, fmt.Errorf("%s is not among the files that were changed; --dry-run lists them", wanted)
		}
	}
	units := map[checkpoint.Name]bool{}
	for _, change := range all {
		if change.Unit != "" && p.isWanted(string(change.Path)) {
			units[change.Unit] = true
		}
	}
	names := map[string]bool{}
	for _, change := range all {
		name := string(change.Path)
		holdsWanted := slices.ContainsFunc(p.Paths, func(wanted string) bool { return pathutil.Inside(wanted, name) })
		if !change.Staged && (p.isWanted(name) || units[change.Unit] || holdsWanted && change.Before.Kind == checkpoint.Folder) {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// newStep notes what is at a path. That must happen before the path is judged, so that a later save is noticed.
func newStep(name string, target checkpoint.Version) *Step {
	step := &Step{Path: name, Action: actionFor(target), Target: target}
	var err error
	if step.found, err = glance(name); err != nil {
		step.fail(err)
	}
	return step
}

// toTakeBack returns the changes to a path that the undo is about.
func (p *planner) toTakeBack(name string) chain {
	changes := p.chains[name].from(p.Entry)
	if len(changes) == 0 || !changes[0].Database || p.ownsDatabase(changes[0].Unit) {
		return changes
	}
	// What a running program wrote before a call touched its database is kept.
	first := p.firstDeliberate(changes[0].Unit)
	return slices.DeleteFunc(slices.Clone(changes), func(l link) bool { return first != nil && l.entry.Time.Before(first.Time) })
}

// stepFor returns nil for a path that needs no mention.
func (p *planner) stepFor(name string) *Step {
	whole := p.toTakeBack(name)
	if len(whole) == 0 {
		return nil
	}
	step := newStep(name, checkpoint.Version{})
	if step.Action == Error {
		return step
	}
	first, last := whole.metadataChanges()
	if (p.Moment != nil || whole[0].GitSetting && !p.Force) && whole.needsMerge(name) {
		if merged, err := p.merge(step, whole); err == nil {
			whole = chain{merged}
		} else if !p.Force {
			step.Target = whole[0].Before
			step.hold(Newer, err.Error())
			return step
		}
	}
	// A session's undo goes back only to the latest change by someone else. The undo of one call stops there.
	run := whole
	if !p.Force && p.Entry == nil && whole[0].Unit == "" {
		run = whole.lastUnbrokenRun()
	}
	origin := run[0]
	step.Action, step.Target, step.unit, step.database = actionFor(origin.Before), origin.Before, origin.Unit, origin.Database
	step.backTo = origin.Seen
	step.Probable = slices.ContainsFunc(run, link.isProbable)
	earliest := whole[0]
	stopsShort := !earliest.Before.Same(step.Target) && (earliest.Before.Kind != checkpoint.Absent || p.removes(earliest))
	isThere, lacksMetadata := holds(name, step.Target), false
	if first != nil && first.Kind == step.Target.Kind {
		step.Target.Metadata, step.resetsMetadata = first.Metadata, p.Force || step.found.SameMetadata(*last)
		lacksMetadata = !step.found.SameMetadata(step.Target)
	}
	step.inPlace = step.canStay(isThere)
	switch {
	case isThere && lacksMetadata && !step.resetsMetadata:
		step.hold(Newer, "someone else has changed its owner or extended attributes")
	case isThere && !lacksMetadata || step.Action == Remove && !p.removes(origin):
		if stopsShort {
			step.hold(Newer, changedInBetween)
		} else if step.Action == Remove || step.Target.Kind == checkpoint.Folder {
			return nil
		} else {
			step.hold(Unchanged, "")
		}
		return step
	case !p.mayChange(step, run):
	case stopsShort:
		step.Action, step.Reason = Partial, changedInBetween
	case p.Entry != nil:
		step.Reason = describeLater(run[1:])
	}
	return step
}

const changedInBetween = "someone else changed it between two of the session's changes"

// mayChange reports whether it is safe to take back a run of changes. If not, it says why in the step.
func (p *planner) mayChange(step *Step, run chain) bool {
	origin, occupied := run[0], step.found.Kind != checkpoint.Absent
	isOnlyWritten := origin.Database && p.firstDeliberate(origin.Unit) == nil && !p.ownsDatabase(origin.Unit)
	if isOnlyWritten && !slices.Contains(p.Paths, string(origin.Unit)) {
		step.hold(Skip, "a database that was only written to; name it in an undo to restore it")
		return false
	}
	gap := p.reader(p.ctx).Gap(step.Target)
	operation := p.operationOver(step.Path, origin)
	switch {
	case gap != "" && !step.inPlace:
		step.hold(NoCopy, gap.Reason())
	case operation != "" && (!p.Force || !slices.Contains(p.Paths, step.Path)):
		step.hold(Blocked, fmt.Sprintf("part of a git %s that is under way; git %[1]s --abort takes it back", operation))
	case p.Force, step.isIdleLog(), p.isReopenedIndex(origin):
	case p.isOneSessions() && slices.ContainsFunc(run, func(l link) bool { return l.Shared && l.entry != p.Entry }):
		step.hold(Newer, "another session changed it at the same time")
	case p.projectHasMoved(origin):
		step.hold(Newer, "the project's folder has been renamed or removed")
	case occupied && p.holdsOnlyCopy(run) && !p.knowsAllIn(step):
		step.keepAsOnlyCopy("it was moved here from a file which has no copy")
	case p.Entry != nil && !occupied:
		// It was asked for by its id, and nothing is in its way.
		if p.removedByGit(origin) {
			step.hold(Newer, "removed or renamed in git since, or on another branch")
		}
	case !run.isUnbroken():
		step.hold(Newer, "")
	default:
		if reason, theirs := p.changedSince(step.Path, run[len(run)-1]); theirs {
			step.hold(Newer, reason)
		}
	}
	return step.changes()
}

func (p *planner) isOneSessions() bool { return p.Moment == nil || p.Moment.Session != "" }

// removes reports whether the undo of a creation removes the file.
func (p *planner) removes(creation link) bool {
	isLog := creation.Database && creation.Unit != creation.Path
	if main := p.toTakeBack(string(creation.Unit)); isLog && len(main) > 0 {
		// A log that is newer than its database would corrupt it.
		return main[0].Before.Kind != checkpoint.Absent || p.removes(main[0])
	}
	return p.Clean || creation.entry.Cause == checkpoint.ByUndo || p.cameWithAbort(creation)
}

// glance is what is at a path. Below a symlink or a file there is nothing, wherever the path leads.
func glance(name string) (checkpoint.Version, error) {
	if firstNonFolder(path.Dir(name)) != "" {
		return checkpoint.Version{}, nil
	}
	version, _, err := checkpoint.Glance(name)
	return version, err
}

// holds reports whether a path has a version, in the same way.
func holds(name string, version checkpoint.Version) bool {
	if firstNonFolder(path.Dir(name)) != "" {
		return version.Kind == checkpoint.Absent
	}
	return checkpoint.Holds(name, version)
}
