package cli

import (
	"slices"

	"guardrails/internal/checkpoint/undo"
)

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
