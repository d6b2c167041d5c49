// Package timeline shows a project's past as the person remembers it. It is a view of the journal and the checkpoints,
// and stores nothing of its own.
package timeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
	"guardrails/store/report"
)

// Kind says what a row stands for. The words are part of the JSON output.
type Kind string

// The kinds.
const (
	Prompt Kind = "prompt"
	Commit Kind = "commit"
	Tests  Kind = "tests"
	Loss   Kind = "loss"
	End    Kind = "end"
	// Rewind is also the undo of one.
	Rewind Kind = "rewind"
)

// Row is one moment. Its text has secrets masked.
type Row struct {
	// ID is the start of a commit's, and the checkpoint's for a loss or a rewind.
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	Kind    Kind      `json:"kind"`
	Text    string    `json:"text"`
	// Worktree is the folder that the session worked in.
	Worktree string `json:"worktree"`
	// Files are those that a prompt's turn or a rewind changed, or that were lost.
	Files  []File         `json:"files,omitzero"`
	Commit string         `json:"commit,omitzero"`
	Tests  *journal.Tests `json:"tests,omitzero"`
}

// Query selects rows.
type Query struct {
	// State is the state folder, and Home the user's, with its symlinks resolved.
	State, Home string
	Since       time.Time
	// Project includes its other worktrees. The zero value stands for all.
	Project project.Project
	// Session is the start of an id, or empty.
	Session string
}

// Read returns the rows, oldest first. The error may name damaged checkpoints, in which case the rows are still good.
func Read(ctx context.Context, query Query) ([]*Row, error) {
	b, err := readFacts(ctx, query)
	if err != nil {
		return nil, err
	}
	err = b.addCheckpoints(ctx)
	b.sort()
	return b.rows, cmp.Or(ctx.Err(), err)
}

// Moments is a quick Read that opens no checkpoint. It has no files and no rewinds, and all sessions that began above the project.
func Moments(ctx context.Context, query Query) ([]*Row, error) {
	b, err := readFacts(ctx, query)
	return b.rows, err
}

func readFacts(ctx context.Context, query Query) (*builder, error) {
	b := &builder{Query: query, projects: map[string]bool{query.Project.Name: true}, visitors: map[string]bool{}, seen: map[string]bool{}}
	if _, err := journal.In(query.State).Read(ctx, query.Since, b.addFact); err != nil {
		return b, fmt.Errorf("the record of activity can't be read: %w", err)
	}
	b.sort()
	b.followCommits(ctx)
	return b, nil
}

// followCommits gives the commits that were rebased or amended as they are now. Of several that became one, the last does.
func (b *builder) followCommits(ctx context.Context) {
	rows, commits := map[string][]*Row{}, map[string][]report.Commit{}
	for _, row := range slices.Backward(b.rows) {
		if tree := row.Worktree; row.Kind == Commit {
			rows[tree], commits[tree] = append(rows[tree], row), append(commits[tree], report.Commit{ID: row.Commit, Message: row.Text})
		}
	}
	for tree, rows := range rows {
		project.Find(tree).LearnSecrets(ctx, b.Home)
		fates, err := report.Follow(ctx, git.At(tree), "HEAD", rows[len(rows)-1].Time, commits[tree])
		for i, fate := range fates {
			if id := fmt.Sprintf("%.8s", fate.ID); err == nil && id != "" && !b.seen[id] {
				b.seen[id] = true
				rows[i].ID, rows[i].Commit, rows[i].Text = id, fate.ID, fate.Message
			}
		}
	}
}

// SessionOf completes the start of a session's id, given the rows that match it. An empty one stays so.
func SessionOf(rows []*Row, start string) (string, error) {
	sessions := map[string]bool{}
	for _, row := range rows {
		sessions[row.Session] = true
	}
	switch {
	case start == "" || sessions[start]:
		return start, nil
	case len(sessions) == 0:
		return "", fmt.Errorf("no session whose id starts with %q was seen in that time and place", start)
	case len(sessions) > 1:
		return "", fmt.Errorf("%d sessions have an id that starts with %q; give more of it", len(sessions), start)
	}
	return rows[0].Session, nil
}

// LastGreen returns the last passing test run in a worktree, or in any for "". It is nil if there is none.
func LastGreen(rows []*Row, worktree string) *Row {
	for _, row := range slices.Backward(rows) {
		if row.Kind == Tests && !row.Tests.Fails() && (worktree == "" || row.Worktree == journal.AsStored(worktree)) {
			return row
		}
	}
	return nil
}

type builder struct {
	Query
	rows []*Row
	// projects are those whose checkpoints are read.
	projects map[string]bool
	// visitors are the sessions that began in a folder above the project. Each is true once it is seen to have worked in it.
	visitors map[string]bool
	// seen has the ids of the rows, as one commit or loss may be recorded twice.
	seen map[string]bool
}

func (b *builder) sort() {
	slices.SortStableFunc(b.rows, func(a, b *Row) int { return a.Time.Compare(b.Time) })
}

func (b *builder) addFact(fact *journal.Fact) {
	row := rowOf(fact)
	if row == nil || !strings.HasPrefix(fact.Session, b.Session) || b.seen[row.ID] {
		return
	}
	if b.Project.Name != "" && fact.Project != journal.AsStored(b.Project.Name) {
		if !pathutil.Inside(b.Project.Root, row.Worktree) {
			return
		}
		b.projects[fact.Project], b.visitors[fact.Session] = true, false
	}
	b.seen[row.ID] = true
	b.rows = append(b.rows, row)
}

// rowOf returns nil for a fact that has no row.
func rowOf(fact *journal.Fact) *Row {
	row := &Row{Time: fact.Time, Session: fact.Session, Text: fact.Text, Worktree: cmp.Or(fact.Worktree, fact.Project)}
	switch {
	case fact.Kind == journal.Prompted:
		// An earlier release recorded only the goal.
		row.Kind, row.Text = Prompt, cmp.Or(fact.Prompt, fact.Text)
	case fact.Kind == journal.Committed:
		row.Kind, row.ID, row.Commit = Commit, fmt.Sprintf("%.8s", fact.ID), fact.ID
	case fact.Kind == journal.Tested && fact.Tests != nil:
		row.Kind, row.Text, row.Tests = Tests, describeTests(fact.Tests), fact.Tests
	case fact.Kind == journal.Lost:
		row.Kind, row.ID = Loss, fact.ID
	case fact.Kind == journal.Ended:
		row.Kind, row.Text = End, "the session ended"
	case fact.Kind == journal.Died:
		row.Kind, row.Text = End, "the session died in mid-turn"
	case fact.Error != "":
		row.Kind, row.Text = End, "the turn ended on an API error: "+fact.Error
	case fact.Question != "":
		row.Kind, row.Text = End, "the turn ended on a question: "+fact.Question
	default:
		return nil
	}
	digest := textutil.Digest(string(fact.Kind), fact.Session, strconv.FormatInt(fact.Time.UnixNano(), 10))
	row.ID = cmp.Or(row.ID, fmt.Sprintf("%08x", uint32(digest)))
	return row
}

func describeTests(tests *journal.Tests) string {
	switch {
	case tests.Failed > 0:
		return fmt.Sprintf("%s: %d failed", tests.Command, tests.Failed)
	case tests.Fails():
		return tests.Command + ": failed"
	case tests.Passed > 0:
		return fmt.Sprintf("%s: %d passed", tests.Command, tests.Passed)
	}
	return tests.Command + ": passed"
}

func rewindRow(entry *checkpoint.Entry) *Row {
	return &Row{
		ID: entry.ID, Time: entry.Time.UTC(), Session: entry.Rewound.Session, Kind: Rewind, Text: entry.Command,
		Worktree: string(cmp.Or(entry.Root, entry.Project)),
	}
}
