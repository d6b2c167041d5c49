package undo

import (
	"maps"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
)

// operationOver names the merge, rebase or the like that is under way, if taking back a change would undo a part of it.
// Git would still count the operation as open, and its commit would silently drop the other side's work.
func (p *planner) operationOver(name string, origin link) string {
	tree := p.workTreeOf(name)
	if tree == nil || tree.operation.Name == "" || origin.entry.Time.After(tree.operation.Began) || origin.isReopening() {
		return ""
	}
	if tree.hasStaged(name) || tree.rebased()[name] {
		return tree.operation.Name
	}
	return ""
}

// readRebased lists the files that a rebase has changed on its way.
func (t *workTree) readRebased() map[string]bool {
	names := map[string]bool{}
	if t.operation.MovesHead {
		differences, _ := t.repo.Diff(t.ctx, "ORIG_HEAD", "HEAD")
		for _, difference := range differences {
			names[t.root+"/"+difference.Name] = true
		}
	}
	return names
}

// addConflictSteps takes back the index's share of a conflict that git has no --abort for, as after git stash pop.
// The files and the index are one unit.
func (p *planner) addConflictSteps(indexSteps []*Step) []*Step {
	for _, root := range slices.Sorted(maps.Keys(p.trees)) {
		tree := p.trees[root]
		cause := p.causeOfConflict(tree)
		if cause == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(tree.status())) {
			status, changes := tree.status()[name], p.chains[name].from(cause)
			ours := status.HeadID
			if status.State != git.Conflicted {
				// The command staged what it could merge. It needs the file to be as in the index before.
				if len(changes) == 0 || changes[0].After == nil || changes[0].After.ID != status.IndexID || !tree.hasStaged(name) {
					continue
				}
				ours = changes[0].Before.ID
			}
			unit := checkpoint.Name(root)
			if file := p.steps[name]; file != nil && file.unit == "" {
				file.unit = unit
			}
			if !slices.ContainsFunc(indexSteps, func(step *Step) bool { return step.Path == name }) {
				indexSteps = append(indexSteps, p.conflictStep(tree, name, ours, unit))
			}
		}
	}
	return indexSteps
}

func (p *planner) conflictStep(tree *workTree, name, id string, unit checkpoint.Name) *Step {
	step := &Step{Path: name, Action: Remove, Staged: true, unit: unit}
	if id != "" {
		step.Action, step.Target = Restore, tree.blob(id, tree.index()[name].Mode)
	}
	// No entry can hold the three sides of a conflict. If this undo is taken back, only the file gets them again.
	step.found = step.Target
	if !tree.index()[name].Conflicted {
		step.found = tree.indexedVersion(name)
	}
	if step.Target.ID != id {
		step.hold(Blocked, "part of a conflict; git reset --merge takes it back")
	}
	return step
}

// causeOfConflict returns the entry that put conflict markers into a file which is still in conflict, if the plan undoes it.
func (p *planner) causeOfConflict(tree *workTree) *checkpoint.Entry {
	if tree.operation.Name != "" || len(p.Paths) > 0 {
		return nil
	}
	for name, status := range tree.status() {
		if step := p.steps[name]; status.State != git.Conflicted || step == nil || !step.changes() && step.Action != Unchanged {
			continue
		}
		for _, l := range p.chains[name].from(p.Entry) {
			if l.After == nil || l.Before.ID != status.HeadID {
				continue
			}
			if text, _ := p.contents.Text(*l.After, maxShownLength); strings.Contains(text, "\n>>>>>>> ") {
				return l.entry
			}
		}
	}
	return nil
}
