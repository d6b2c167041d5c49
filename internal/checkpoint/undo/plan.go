package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

type planner struct {
	*Undoer
	Selection
	ctx      context.Context // A planner lasts for one call of Plan.
	contents *checkpoint.Reader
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
		Undoer: u, Selection: selection, ctx: ctx, contents: u.reader(ctx),
		chains: map[string]chain{}, staged: map[string]chain{}, steps: map[string]*Step{}, trees: map[string]*workTree{},
		asLeft: map[checkpoint.Name]bool{}, reopenings: map[string]*reopening{},
	}
	for _, entry := range selection.Entries {
		project.Project{Name: string(entry.Project), Root: string(entry.Root)}.LearnSecrets(ctx, "")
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
	// The answers of a git that was interrupted can't be trusted.
	return p.assemble(indexSteps), ctx.Err()
}

// assemble joins the steps for files and for the index with those for refs and commits.
func (p *planner) assemble(indexSteps []*Step) *Plan {
	first := p.Entries[0]
	plan := &Plan{
		Entry: p.Entry, Damaged: p.Damaged,
		project: first.Project, searched: cmp.Or(first.Root, first.Project), force: p.Force, rewound: p.rewound(),
	}
	if plan.rewound != nil {
		plan.root = first.Root
	}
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
	plan.Steps = append(p.sortedSteps(), indexSteps...)
	for _, step := range plan.Steps {
		// This also adds each path's work tree to trees.
		if tree := p.workTreeOf(step.Path); tree != nil && step.Staged {
			step.indexed = tree.index()[step.Path].ID
		}
	}
	plan.Steps = append(plan.Steps, p.uncoveredSteps()...)
	plan.settleOperations()
	plan.trees = slices.Sorted(maps.Keys(p.trees))
	return plan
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
	const reason = "not copied in full, so what was overwritten there may not be back"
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

// Plan is what an undo would do. After Apply, it is what the undo did.
type Plan struct {
	// Entry is the one that is undone, or nil for a session.
	Entry *checkpoint.Entry
	// Steps are in the order of their paths, so a folder comes before what is in it. Those for the index come last.
	Steps []*Step
	Refs  []*RefStep
	// Moved are the HEADs that the calls moved, which an undo leaves where they are.
	Moved []checkpoint.Head
	// Commits are those that the sessions of a rewind have made.
	Commits []*Commit
	// Damaged are the records that could not be read. Their changes are not in the plan.
	Damaged []error

	project, root checkpoint.Name
	// searched is the folder in which a restored file's other hard links are looked for.
	searched checkpoint.Name
	rewound  *checkpoint.Moment
	// trees are the work trees that hold the paths.
	trees []string
	force bool
}

// ChangesAnything reports whether there is something for Apply to do.
func (p *Plan) ChangesAnything() bool {
	changesRef := slices.ContainsFunc(p.Refs, func(ref *RefStep) bool { return ref.Action.Changes() })
	return changesRef || slices.ContainsFunc(p.Steps, (*Step).changes)
}

// Obstacle says why the undo of an entry would now leave some of its lost work as it is, or returns "".
func (u *Undoer) Obstacle(ctx context.Context, entry *checkpoint.Entry) string {
	plan, err := u.Plan(ctx, u.selectEntry(entry))
	if err != nil {
		return err.Error()
	}
	lost := map[string]bool{}
	for _, change := range entry.Changes {
		lost[string(change.Path)] = lost[string(change.Path)] || change.LostWork()
	}
	for _, step := range plan.Steps {
		if lost[step.Path] && step.Action == Newer {
			return cmp.Or(step.Reason, "it has changed since") + "; --force overrides that"
		} else if lost[step.Path] && step.Action.isHeld() {
			return step.Reason
		}
	}
	for _, ref := range plan.Refs {
		if ref.Lost && ref.Action.isHeld() {
			return ref.Reason
		}
	}
	return ""
}

// Shortfall is an error that counts what is not back as it was, or nil.
func (p *Plan) Shortfall() error {
	counts, lacking := map[Action]int{}, 0
	// A database counts as one file.
	counted := map[[2]string]bool{}
	for _, step := range p.Steps {
		key := [2]string{cmp.Or(step.Database(), step.Path), string(step.Action)}
		switch {
		case step.IsDetail() || counted[key]:
			continue
		case step.Action == Partial && len(step.lacks) > 0:
			lacking++
		default:
			counts[step.Action]++
		}
		counted[key] = true
	}
	refs := slices.DeleteFunc(slices.Clone(p.Refs), func(ref *RefStep) bool { return !ref.Action.isHeld() })
	commits := slices.DeleteFunc(slices.Clone(p.Commits), func(commit *Commit) bool { return !commit.Action.isHeld() })
	var parts []string
	note := func(count int, noun, format string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf(format, textutil.Count(count, noun)))
		}
	}
	note(len(p.Damaged), "record", "%s could not be read, so some changes may not be undone")
	note(counts[NoCopy]+counts[Error], "file", "%s could not be brought back")
	note(counts[Blocked], "file", "%s can't be changed safely now")
	note(len(refs), "ref", "%s could not be put back")
	note(len(commits), "commit", "%s could not be taken back")
	note(counts[Partial], "file", "%s went only part of the way back (--force goes all the way)")
	note(lacking, "file", "%s came back without some metadata")
	note(counts[Newer], "file", "left %s alone that changed since (--force overwrites them)")
	if len(parts) == 0 {
		return nil
	}
	return errors.New(strings.Join(parts, "; "))
}
