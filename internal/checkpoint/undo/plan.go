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
	"guardrails/internal/text/textutil"
)

// Action is what an undo does with a path or a ref.
type Action string

// The actions.
const (
	Restore Action = "restored"
	Remove  Action = "removed"
	// Unchanged is already as it was.
	Unchanged Action = "unchanged"
	// Newer has been changed by someone else since, and is left alone.
	Newer Action = "newer"
	// Skip is left alone for another reason.
	Skip Action = "skipped"
	// NoCopy can't be brought back, and with Error the attempt failed.
	NoCopy Action = "no copy"
	Error  Action = "failed"
)

// Step is one path of a Plan.
type Step struct {
	Path   string
	Action Action
	// Reason explains an action that changes nothing, or one that does more than was asked for.
	Reason string
	// Target is what is put there. With Staged it goes into git's index.
	Target checkpoint.Version
	Staged bool
	unit   checkpoint.Name
	// indexed is what a Staged step replaces.
	indexed checkpoint.Version
}

// RefStep is one branch or stash of a Plan.
type RefStep struct {
	checkpoint.RefChange
	Action Action
	Reason string
}

// Plan is what an undo would do.
type Plan struct {
	// Steps are in the order of their paths, so a folder comes before what is in it.
	Steps []*Step
	Refs  []*RefStep
	// Moved are the HEADs that the calls moved, which an undo leaves where they are.
	Moved   []checkpoint.Head
	project checkpoint.Name
	// trees are the work trees that hold the paths.
	trees []string
}

// historyItem is one change, with the entry that it is in.
type historyItem struct {
	*checkpoint.Change
	entry *checkpoint.Entry
}

type planner struct {
	*Undoer
	Selection
	ctx context.Context // A planner lasts for one call of Plan.
	// chains have the session's changes to each path, oldest first. staged has those to the index.
	chains, staged map[string][]historyItem
	// changes has those of each entry that an undo may take back.
	changes map[*checkpoint.Entry][]checkpoint.Change
	steps   map[string]*Step
	trees   map[string]*workTree
}

// Plan looks at the files as they are now, and changes nothing.
func (u *Undoer) Plan(ctx context.Context, selection Selection) (*Plan, error) {
	p := &planner{
		Undoer: u, Selection: selection, ctx: ctx,
		chains: map[string][]historyItem{}, staged: map[string][]historyItem{}, steps: map[string]*Step{}, trees: map[string]*workTree{},
		changes: map[*checkpoint.Entry][]checkpoint.Change{},
	}
	p.collectHistory()
	names, err := p.chosen()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if step := p.stepFor(name); step != nil {
			p.steps[name] = step
		}
	}
	p.keepUnitsWhole()
	for _, name := range names {
		p.clearTheWay(p.steps[name])
	}
	p.addMissingFolders()
	p.keepFilledFolders()
	plan := &Plan{project: selection.Entries[0].Project}
	for _, name := range slices.Sorted(maps.Keys(p.steps)) {
		plan.Steps = append(plan.Steps, p.steps[name])
		p.workTreeOf(name)
	}
	plan.trees = slices.Sorted(maps.Keys(p.trees))
	plan.Steps = append(plan.Steps, p.stagedSteps()...)
	if len(p.Paths) == 0 {
		plan.Refs, plan.Moved = p.refSteps(), p.movedHeads()
	}
	return plan, nil
}

func (p *planner) collectHistory() {
	for _, entry := range p.Entries {
		p.changes[entry] = p.withoutCheckouts(entry)
		for i := range p.changes[entry] {
			change, chains := &p.changes[entry][i], p.chains
			if change.Staged {
				chains = p.staged
			}
			// A change that two sessions may have made is nobody's, unless it is the very one that was asked for.
			if !change.Shared || entry == p.Entry {
				chains[string(change.Path)] = append(chains[string(change.Path)], historyItem{change, entry})
			}
		}
	}
	for _, chain := range p.chains {
		slices.SortStableFunc(chain, func(a, b historyItem) int { return cmp.Compare(a.Seen, b.Seen) })
	}
	undos, _ := p.store.Entries(func(entry *checkpoint.Entry) bool {
		return entry.Cause == checkpoint.ByUndo && entry.Time.After(p.Entries[0].Time)
	})
	for _, entry := range slices.Backward(undos) {
		for i := range entry.Changes {
			p.insertUndo(historyItem{&entry.Changes[i], entry})
		}
	}
}

// insertUndo counts an earlier undo as the session's own change, if it took the path from one of the session's versions to another.
func (p *planner) insertUndo(undo historyItem) {
	chain := p.chains[string(undo.Path)]
	at, _ := slices.BinarySearchFunc(chain, undo.Seen, func(l historyItem, seen int64) int { return cmp.Compare(l.Seen, seen) })
	if at == 0 || undo.Staged || undo.After == nil || !follows(chain[at-1], undo) {
		return
	}
	if slices.ContainsFunc(chain[:at], func(l historyItem) bool { return l.Before.Same(*undo.After) }) {
		p.chains[string(undo.Path)] = slices.Insert(chain, at, undo)
	}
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
		all = append(all, p.changes[entry]...)
	}
	for _, wanted := range p.Paths {
		if !slices.ContainsFunc(all, func(change checkpoint.Change) bool { return pathutil.Inside(string(change.Path), wanted) }) {
			return nil, fmt.Errorf("%s is not among the files that were changed; --dry-run lists them", wanted)
		}
	}
	units := map[checkpoint.Name]bool{}
	for _, change := range all {
		units[change.Unit] = units[change.Unit] || change.Unit != "" && p.isWanted(string(change.Path))
	}
	names := map[string]bool{}
	for _, change := range all {
		name := string(change.Path)
		holdsWanted := change.Before.Kind == checkpoint.Folder && slices.ContainsFunc(p.Paths, func(wanted string) bool { return pathutil.Inside(wanted, name) })
		if !change.Staged && (p.isWanted(name) || units[change.Unit] || holdsWanted) {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// stepFor returns nil for a path that needs no mention.
func (p *planner) stepFor(name string) *Step {
	chain := p.chains[name]
	if len(chain) == 0 {
		return &Step{Path: name, Action: Newer, Reason: "another session changed it at the same time"}
	}
	if p.Entry != nil {
		chain = chain[max(slices.IndexFunc(chain, func(l historyItem) bool { return l.entry == p.Entry }), 0):]
	}
	// The session's undo stops at a change that is not its own.
	first := len(chain) - 1
	for first > 0 && (p.Force || follows(chain[first-1], chain[first])) {
		first--
	}
	interrupted := first > 0 && p.Entry != nil
	if interrupted {
		first = 0
	}
	step := &Step{Path: name, Action: Restore, Target: chain[first].Before, unit: chain[first].Unit}
	isThere := checkpoint.Holds(name, step.Target)
	if step.Target.Kind == checkpoint.Absent {
		if isThere || !p.removes(chain[first]) {
			return nil
		}
		step.Action = Remove
	}
	switch {
	case isThere && step.Target.Kind == checkpoint.Folder:
		return nil
	case isThere:
		step.Action = Unchanged
	case p.reader(p.ctx).Gap(step.Target) != "":
		step.Action, step.Reason = NoCopy, p.reader(p.ctx).Gap(step.Target).Reason()
	case chain[first].Database && !p.restoresDatabase(chain[first].Unit):
		step.Action, step.Reason = Skip, "a database that was only written to; name it to restore it"
	case p.Force:
	case p.projectHasMoved(chain[first]):
		step.Action, step.Reason = Newer, "the project's folder has been renamed or removed"
	case pathutil.Exists(pathutil.OS{}, name) && p.holdsOnlyCopy(chain[first:]):
		step.Action, step.Reason = Skip, "it was moved here from a file which has no copy"
	case p.Entry != nil && !pathutil.Exists(pathutil.OS{}, name):
		// It was asked for by its id, and nothing is in its way.
		if p.removedByGit(chain[first]) {
			step.Action, step.Reason = Newer, "removed or renamed in git since, or on another branch"
		}
	case interrupted:
		step.Action = Newer
	default:
		if reason, theirs := p.changedSince(name, chain[len(chain)-1]); theirs {
			step.Action, step.Reason = Newer, reason
		}
	}
	if p.Entry != nil && step.changes() {
		step.Reason = describeLater(chain[1:])
	}
	return step
}

// describeLater names the session's later changes to a path, which go when an earlier one is undone.
func describeLater(later []historyItem) string {
	var commands []string
	for _, item := range later {
		if item.entry.Cause == checkpoint.ByUndo {
			// That undo has taken back those before it.
			commands = nil
		} else {
			commands = append(commands, "`"+textutil.Line(item.entry.Command, 40)+"`")
		}
	}
	if len(commands) == 0 {
		return ""
	}
	return "also takes back " + textutil.Count(len(commands), "later change") + ": " + textutil.Some(slices.Compact(commands), 3)
}

// follows reports whether one change took up where another left off.
func follows(earlier, later historyItem) bool {
	if earlier.After != nil {
		return earlier.After.Same(later.Before)
	}
	// The earlier call's end was not seen.
	switch {
	case earlier.Before.Same(later.Before), later.Before.Kind == checkpoint.Absent:
		return true
	case earlier.Expected != "":
		return earlier.Expected == later.Before.ID
	}
	return earlier.Harm != checkpoint.Deleted
}

// removes reports whether the undo of a creation removes the file.
func (p *planner) removes(creation historyItem) bool {
	isCompanion := creation.Database && creation.Unit != creation.Path
	if main := p.chains[string(creation.Unit)]; isCompanion && len(main) > 0 {
		// A log that is newer than its database would corrupt it.
		return main[0].Before.Kind != checkpoint.Absent || p.removes(main[0])
	}
	return p.Clean && creation.Named || creation.entry.Cause == checkpoint.ByUndo
}

// restoresDatabase is false for one that a program only wrote to, as the program may be running still.
func (p *planner) restoresDatabase(database checkpoint.Name) bool {
	return slices.Contains(p.Paths, string(database)) || slices.ContainsFunc(p.undone(), func(entry *checkpoint.Entry) bool {
		return entry.Cause == checkpoint.ByUndo || slices.ContainsFunc(entry.Changes, func(change checkpoint.Change) bool {
			destroyed := change.Path == database && change.Harm != ""
			return change.Unit == database && (change.Named || destroyed)
		})
	})
}

// keepUnitsWhole leaves all of a database or a .git folder alone if any part of it is.
func (p *planner) keepUnitsWhole() {
	held := map[checkpoint.Name]*Step{}
	for _, step := range p.steps {
		if step.unit != "" && (step.Action == Newer || step.Action == NoCopy) {
			held[step.unit] = step
		}
	}
	for _, step := range p.steps {
		if other := held[step.unit]; other != nil && step.changes() {
			step.Action, step.Reason = other.Action, "it belongs with "+path.Base(other.Path)
		}
	}
}

func (s *Step) changes() bool { return s != nil && (s.Action == Restore || s.Action == Remove) }

// IsDetail reports whether a step goes without saying: a folder that comes back, or a file in a .git folder that does.
func (s *Step) IsDetail() bool {
	if s.Action == Error {
		return false
	} else if path.Base(string(s.unit)) == ".git" {
		return s.Path != string(s.unit)
	}
	return s.Target.Kind == checkpoint.Folder && s.Action == Restore
}

// Shortfall is an error that counts what did not come back, or nil.
func (p *Plan) Shortfall() error {
	counts := map[Action]int{}
	for _, step := range p.Steps {
		if !step.IsDetail() {
			counts[step.Action]++
		}
	}
	for _, ref := range p.Refs {
		counts[ref.Action]++
	}
	if lost := counts[NoCopy] + counts[Error]; lost > 0 {
		return fmt.Errorf("%s could not be brought back", textutil.Count(lost, "file"))
	} else if counts[Newer] > 0 {
		return fmt.Errorf("left %s alone that changed since; --force overwrites them", textutil.Count(counts[Newer], "file"))
	}
	return nil
}
