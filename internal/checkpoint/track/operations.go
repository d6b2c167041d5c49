package track

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
)

// saveOperations saves each merge, rebase or the like that has stopped in a call's work trees, as the call may abort it.
func (r *Recorder) saveOperations(ctx context.Context, c *call) (saved refSet) {
	for _, t := range c.trees {
		for _, repository := range t.picture.Repositories() {
			if repository.Tree != t.root && len(repository.Staged) == 0 {
				continue
			}
			stopped := impact.OperationAt(pathutil.OS{}, repository.GitDir)
			if stopped.Name == "" {
				continue
			}
			operation := checkpoint.Operation{Began: stopped.Began}
			for _, staged := range repository.Staged {
				if staged.ID != "" && staged.Mode != git.SubmoduleMode {
					operation.Staged = append(operation.Staged, staged.ID)
				}
			}
			slices.Sort(operation.Staged)
			saved = append(saved, checkpoint.RefChange{
				Tree: checkpoint.Name(repository.Tree), Name: checkpoint.OperationPrefix + stopped.Name, Commit: repository.Head,
				Pack: r.store.SaveOperation(ctx, repository.GitDir, operation, c.Project.Settings.File),
			})
		}
	}
	return saved
}

// abortedBy returns those of a call's stopped operations that are over, and were not concluded.
func (r *Recorder) abortedBy(ctx context.Context, c *call) refSet {
	return slices.DeleteFunc(slices.Clone(c.ExpectedRefs), func(ref checkpoint.RefChange) bool {
		if !ref.IsOperation() || impact.OperationIn(pathutil.OS{}, string(ref.Tree)).Name != "" {
			return true
		}
		repo := git.At(string(ref.Tree))
		head := repo.Head(ctx)
		if operation, err := r.store.ReadOperation(ref.Pack); err == nil {
			if operation.IsLoggedAsAborted(project.Find(string(ref.Tree)).GitDir()) {
				return false
			}
			// The call may have gone on to another branch.
			start, branch := operation.Rebased()
			branch = cmp.Or(branch, strings.TrimPrefix(operation.Text("HEAD"), "ref: "))
			if strings.HasPrefix(branch, "refs/") {
				head = cmp.Or(repo.Resolve(ctx, branch), head)
			}
			if start != "" {
				return head != start
			} else if merged, _, _ := strings.Cut(operation.Text("MERGE_HEAD"), "\n"); merged != "" {
				return repo.MergeBase(ctx, head, merged) == merged
			}
		}
		// To conclude it makes a commit, and to abort a series of picks goes back.
		return head != ref.Commit && repo.MergeBase(ctx, head, ref.Commit) != head
	})
}
