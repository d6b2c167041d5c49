package cli

import "guardrails/internal/checkpoint/undo"

// undoResult is the JSON of what an undo did, or would do.
type undoResult struct {
	DryRun bool         `json:"dry_run"`
	Files  []undoneFile `json:"files"`
	Refs   []undoneRef  `json:"refs"`
	// Commits are those of a rewind's sessions.
	Commits []undoneCommit `json:"commits,omitzero"`
	// Undo is the id that takes this undo back.
	Undo string `json:"undo,omitzero"`
	// Damaged says what is wrong with the records that could not be read.
	Damaged []string `json:"damaged,omitzero"`
}

type undoneFile struct {
	Path   string      `json:"path"`
	Action undo.Action `json:"action"`
	Reason string      `json:"reason,omitzero"`
	Staged bool        `json:"staged,omitzero"`
	// Probable says that the change was only probably a call's.
	Probable bool `json:"probable,omitzero"`
}

type undoneRef struct {
	Name   string      `json:"name"`
	Commit string      `json:"commit"`
	Action undo.Action `json:"action"`
	Reason string      `json:"reason,omitzero"`
}

type undoneCommit struct {
	Commit  string      `json:"commit"`
	Message string      `json:"message"`
	Action  undo.Action `json:"action"`
	Reason  string      `json:"reason,omitzero"`
}

func (o outcome) asJSON() undoResult {
	result := undoResult{DryRun: o.dryRun}
	for _, step := range o.Steps {
		if !step.IsDetail() {
			result.Files = append(result.Files, undoneFile{step.Path, step.Action, step.Reason, step.Staged, step.Probable})
		}
	}
	for _, ref := range o.Refs {
		result.Refs = append(result.Refs, undoneRef{ref.Name, ref.Commit, ref.Action, ref.Reason})
	}
	for _, commit := range o.Commits {
		result.Commits = append(result.Commits, undoneCommit{commit.ID, commit.Message, commit.Action, commit.Reason})
	}
	for _, err := range o.Damaged {
		result.Damaged = append(result.Damaged, err.Error())
	}
	if o.record != nil {
		result.Undo = o.record.ID
	}
	return result
}
