package undo

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// reopening brings back a merge, a rebase or the like that a call aborted. Git's files and the work tree's are one unit.
type reopening struct {
	*RefStep
	entry *checkpoint.Entry
	// steps are for the files in the git folder.
	steps []*Step
}

// planReopenings comes before the files are planned. A session's undo leaves out an operation that the session began.
func (p *planner) planReopenings() {
	for _, entry := range p.undone() {
		for _, ref := range entry.Refs {
			if !ref.IsOperation() || ref.Created || len(p.Paths) > 0 {
				continue
			}
			tree := p.workTreeAt(string(ref.Tree))
			if tree == nil || p.reopenings[tree.root] != nil {
				continue
			}
			r := &reopening{RefStep: &RefStep{RefChange: ref, Action: Restore, Reason: "you can go on with it"}, entry: entry}
			operation, err := p.store.ReadOperation(ref.Pack)
			if err == nil && entry != p.Entry && operation.Began.Add(pathutil.ClockSlack).After(p.Entries[0].Time) {
				continue
			} else if err == nil {
				err = p.planReopening(r, tree, operation)
			}
			if err != nil {
				r.hold(NoCopy, err.Error())
			}
			p.reopenings[tree.root] = r
		}
	}
}

func (p *planner) planReopening(r *reopening, tree *workTree, operation *checkpoint.Operation) error {
	gitDir, head := project.Find(tree.root).GitDir(), tree.repo.Head(p.ctx)
	pointer, _ := files.Read(gitDir+"/HEAD", maxShownLength)
	isAsSaved := head == r.Commit && strings.TrimSpace(string(pointer)) == operation.Text("HEAD")
	// A rebase works on a detached HEAD, so to put that back moves no branch.
	start, branch := operation.Rebased()
	isAtStart := head == start && operation.Text("HEAD") == r.Commit && tree.checkedOut() == strings.TrimPrefix(branch, "detached ")
	switch {
	case isAsSaved && checkpoint.OperationPrefix+tree.operation.Name == r.Name:
		r.hold(Unchanged, "")
	case tree.operation.Name != "":
		r.hold(Blocked, "a git "+tree.operation.Name+" is under way")
	case !isAtStart && (!isAsSaved || start != ""):
		r.hold(Blocked, "HEAD has moved; it had stopped at "+r.Commit)
	case !p.Force && slices.ContainsFunc(slices.Collect(maps.Keys(tree.status())), tree.hasStaged):
		r.hold(Newer, "something has been staged since")
	case !tree.hasObjectsOf(operation, r.Commit):
		return errors.New("git has pruned some of it")
	default:
		return p.addGitFiles(r, gitDir, operation)
	}
	return nil
}

func (t *workTree) hasObjectsOf(operation *checkpoint.Operation, head string) bool {
	t.measure(operation.Staged...)
	commits := []string{head}
	for name := range operation.Files {
		if strings.HasSuffix(string(name), "_HEAD") {
			commits = append(commits, strings.Fields(operation.Text(name))...)
		}
	}
	return !slices.ContainsFunc(operation.Staged, func(id string) bool { return t.sizes[id] < 0 }) &&
		!slices.ContainsFunc(commits, func(id string) bool { return t.repo.Resolve(t.ctx, id+"^{commit}") == "" })
}

func (p *planner) addGitFiles(r *reopening, gitDir string, operation *checkpoint.Operation) error {
	gitDir = project.Machine{}.Real(gitDir)
	index, err := glance(gitDir + "/index")
	for name, content := range operation.Files {
		path := filepath.Join(gitDir, string(name))
		version, saveErr := p.store.SaveText(path, "", string(content))
		version.Mode, err = cmp.Or(index.Mode, 0o644), cmp.Or(err, saveErr)
		if !holds(path, version) {
			r.steps = append(r.steps, newStep(path, version))
		}
	}
	return err
}

// reopens reports whether a path is one that an aborting call changed, and that goes back with its operation.
func (p *planner) reopens(name string, entry *checkpoint.Entry) bool {
	if len(p.reopenings) == 0 || p.workTreeOf(name) == nil {
		return false
	}
	r := p.reopenings[p.workTreeOf(name).root]
	return r != nil && r.entry == entry && !r.Action.isHeld()
}

// cameWithAbort tells what git put back, and so tracks, from whatever else an aborting call created.
func (p *planner) cameWithAbort(creation link) bool {
	name := string(creation.Path)
	if !p.reopens(name, creation.entry) {
		return false
	}
	index := p.workTreeOf(name).index()
	return index[name].ID != "" || creation.After != nil && creation.After.Kind == checkpoint.Folder &&
		slices.ContainsFunc(slices.Collect(maps.Keys(index)), func(tracked string) bool { return pathutil.Inside(tracked, name) })
}

// addReopenings joins each operation's files to the plan. Its index replaces the steps for single entries.
func (p *planner) addReopenings(indexSteps []*Step) []*Step {
	for root, r := range p.reopenings {
		if r.Action != Restore {
			continue
		}
		for _, change := range r.entry.Changes {
			if step := p.steps[string(change.Path)]; step != nil && step.unit == "" && p.reopens(step.Path, r.entry) {
				step.unit = checkpoint.Name(root)
			}
		}
		for _, step := range r.steps {
			step.unit, step.ofOperation, p.steps[step.Path] = checkpoint.Name(root), r.RefStep, step
		}
		indexSteps = slices.DeleteFunc(indexSteps, func(step *Step) bool { return p.reopens(step.Path, r.entry) })
	}
	return indexSteps
}

// settleOperations says of each operation what became of its files.
func (p *Plan) settleOperations() {
	for _, step := range p.Steps {
		if ref := step.ofOperation; ref != nil && step.Action.isHeld() {
			ref.hold(step.Action, step.Reason)
		}
	}
}

// isReopening reports whether a change is part of an undo that reopened an operation. Its own undo takes that back whole.
func (l link) isReopening() bool {
	return l.entry.Cause == checkpoint.ByUndo && l.Unit != "" && slices.ContainsFunc(l.entry.Refs, func(ref checkpoint.RefChange) bool {
		return ref.Tree == l.Unit && ref.IsOperation()
	})
}

// isReopenedIndex reports whether such a change is to the index, which even git status writes again,
// and the operation is still open with nothing new staged.
func (p *planner) isReopenedIndex(l link) bool {
	if !l.isReopening() || string(l.Path) != (project.Machine{}).Real(project.Find(string(l.Unit)).GitDir())+"/index" {
		return false
	}
	tree := p.workTreeAt(string(l.Unit))
	return tree != nil && slices.ContainsFunc(l.entry.Refs, func(ref checkpoint.RefChange) bool {
		if ref.Tree != l.Unit || ref.Name != checkpoint.OperationPrefix+tree.operation.Name {
			return false
		}
		operation, readErr := p.store.ReadOperation(ref.Pack)
		staged, err := tree.repo.Staged(p.ctx, "HEAD")
		return cmp.Or(readErr, err) == nil && !slices.ContainsFunc(staged, func(file git.Difference) bool {
			return file.NewID != "" && !slices.Contains(operation.Staged, file.NewID)
		})
	})
}

// refreshIndexes tells git of the new times of a reopened operation's files. Otherwise it refuses to abort it.
func (p *Plan) refreshIndexes(ctx context.Context) {
	for _, ref := range p.Refs {
		if ref.IsOperation() && ref.Action == Restore {
			_, _ = git.Output(ctx, string(ref.Tree), "update-index", "-q", "--unmerged", "--refresh")
		}
	}
}
