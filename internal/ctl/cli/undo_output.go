package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

func remarks(staged bool, reason string) string {
	var text string
	if staged {
		text = " (in the index)"
	}
	if reason != "" {
		text += " (" + clean(reason) + ")"
	}
	return text
}

// outcome is a plan, and whether it was carried out.
type outcome struct {
	*undo.Plan
	// heading says what is taken back. It may be empty.
	heading          string
	dryRun, isRewind bool
	// record takes the undo back. It is nil if nothing was changed.
	record *checkpoint.Entry
	// databases are the copies that a db restore would need to go with it.
	databases []*checkpoint.Entry
}

var futureTense = map[undo.Action]undo.Action{undo.Restore: "restore", undo.Remove: "remove", undo.Keep: "keep"}

// shownSteps leaves out the details, and the logs of a database that share its fate.
func shownSteps(plan *undo.Plan) []*undo.Step {
	databases := map[string]undo.Action{}
	return slices.DeleteFunc(slices.Clone(plan.Steps), func(step *undo.Step) bool {
		if step.Path == step.Database() {
			databases[step.Path] = step.Action
			return false
		}
		action, isLog := databases[step.Database()]
		return step.IsDetail() || isLog && (step.Action == action || step.Action == undo.Unchanged || action.Changes())
	})
}

// printSteps says what became of each path, or what would.
func (a *app) printSteps(o outcome) {
	if o.heading != "" {
		a.printf("%s\n", textutil.Printable(o.heading))
	}
	row := func(action undo.Action, name, remark string) {
		if o.dryRun {
			action = cmp.Or(futureTense[action], action)
		}
		a.printf("%-10s %s%s\n", action, name, remark)
	}
	steps := shownSteps(o.Plan)
	var probable []*undo.Step
	for _, step := range steps {
		if step.Probable && step.Action.Changes() {
			probable = append(probable, step)
		} else {
			row(step.Action, a.short(step.Path), remarks(step.Staged, step.Reason))
		}
	}
	for _, commit := range o.Commits {
		row(commit.Action, clean(fmt.Sprintf("commit %.8s %s", commit.ID, commit.Message)), remarks(false, commit.Reason))
	}
	for _, ref := range o.Refs {
		row(ref.Action, clean(ref.Title()), remarks(false, ref.Reason))
	}
	if len(probable) > 0 {
		a.printf("Changed while a call ran, so probably by it:\n")
	}
	for _, step := range probable {
		row(step.Action, a.short(step.Path), remarks(step.Staged, step.Reason))
	}
	for _, err := range o.Damaged {
		row("damaged", clean(err.Error()), "")
	}
	for _, head := range o.Moved {
		a.printf("No commit or branch was moved. In %s, HEAD was at %.12s before.\n", a.short(string(head.Tree)), clean(head.Before))
	}
}

func (a *app) printOutcome(o outcome) {
	a.printSteps(o)
	switch isEmpty := len(shownSteps(o.Plan))+len(o.Refs)+len(o.Damaged) == 0 && o.record == nil; {
	case isEmpty && o.isRewind:
		a.printf("No file has to change.\n")
	case isEmpty:
		a.printf("Nothing was deleted or overwritten. --clean removes the files that were created.\n")
	case o.dryRun:
		a.printf("Nothing was changed. Without --dry-run, this is what would be done.\n")
	case o.record != nil && o.record.IsLoss() && !o.isRewind:
		a.printf("What was overwritten is in checkpoint %s. To take this back: guardrailsctl undo %[1]s\n", o.record.ID)
	case o.record != nil:
		a.printf("To take this back: guardrailsctl undo %s\n", o.record.ID)
	}
}

func (a *app) printDiff(ctx context.Context, undoer *undo.Undoer, plan *undo.Plan) {
	_, in := a.here()
	in.LearnSecrets(ctx, a.dirs.Home)
	shown := false
	for _, step := range plan.Steps {
		if step.IsDetail() || step.Action == undo.Unchanged {
			continue
		}
		shown = true
		label := clean(pathutil.Relative(step.Path, in.Root, a.dirs.Home)) + remarks(step.Staged, "")
		if !step.Action.Changes() {
			a.printf("%s is left alone: %s%s\n", label, step.Action, remarks(false, step.Reason))
		} else if step.Reason != "" {
			a.printf("%s%s\n", label, remarks(false, step.Reason))
		}
		if step.Action != undo.NoCopy && step.Action != undo.Error {
			a.printf("%s", textutil.Printable(undoer.Diff(ctx, step, label, a.dirs.Home)))
		}
	}
	for _, ref := range plan.Refs {
		if ref.Action == undo.Restore {
			shown = true
			a.printf("%s comes back, at %.12s.\n", clean(ref.Title()), ref.Commit)
		} else if ref.Action != undo.Unchanged {
			shown = true
			a.printf("%s is left alone: %s%s\n", clean(ref.Title()), ref.Action, remarks(false, ref.Reason))
		}
	}
	if !shown {
		a.printf("An undo would change nothing.\n")
	}
}

// undoResult is the JSON of what an undo did, or would do.
type undoResult struct {
	DryRun bool         `json:"dry_run"`
	Files  []*undo.Step `json:"files"`
	Refs   []undoneRef  `json:"refs"`
	// Commits are those of a rewind's sessions.
	Commits []*undo.Commit `json:"commits,omitzero"`
	// Undo is the id that takes this undo back.
	Undo string `json:"undo,omitzero"`
	// Damaged says what is wrong with the records that could not be read.
	Damaged []string `json:"damaged,omitzero"`
}

type undoneRef struct {
	Name   string      `json:"name"`
	Commit string      `json:"commit"`
	Action undo.Action `json:"action"`
	Reason string      `json:"reason,omitzero"`
}

func (o outcome) asJSON() undoResult {
	result := undoResult{DryRun: o.dryRun, Files: slices.DeleteFunc(slices.Clone(o.Steps), (*undo.Step).IsDetail), Commits: o.Commits}
	for _, ref := range o.Refs {
		result.Refs = append(result.Refs, undoneRef{ref.Name, ref.Commit, ref.Action, ref.Reason})
	}
	for _, err := range o.Damaged {
		result.Damaged = append(result.Damaged, err.Error())
	}
	if o.record != nil {
		result.Undo = o.record.ID
	}
	return result
}
