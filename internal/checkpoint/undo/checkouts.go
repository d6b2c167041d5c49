package undo

import (
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/text/textutil"
)

// checkoutActions start the reflog messages of the commands that bring in committed work. A commit or a reset is the call's own change.
var checkoutActions = textutil.Set("pull merge checkout rebase")

// headMove is one line of HEAD's reflog.
type headMove struct {
	from, to   string
	unix       int64
	isCheckout bool
}

// readReflog returns the latest moves, oldest first.
func (t *workTree) readReflog() []headMove {
	const maxMoves = 2000
	reflog, _ := t.repo.Reflog(t.ctx, "HEAD", maxMoves)
	var moves []headMove
	var previous string
	for _, entry := range slices.Backward(reflog) {
		action, _, _ := strings.Cut(entry.Message, " ")
		move := headMove{from: previous, to: entry.ID, unix: entry.Time.Unix(), isCheckout: checkoutActions[strings.TrimSuffix(action, ":")]}
		if move.from != move.to {
			moves = append(moves, move)
		}
		previous = move.to
	}
	return moves
}

// movesBy returns the last run of moves that took HEAD from where a call found it to where it left it, while the call ran.
func (t *workTree) movesBy(entry *checkpoint.Entry, head checkpoint.Head) []headMove {
	var ended int64
	for _, change := range entry.Changes {
		ended = max(ended, time.Unix(0, change.Seen).Unix())
	}
	moves, end := t.reflog(), 0
	for i, move := range slices.Backward(moves) {
		if move.unix > ended || move.unix < entry.Time.Unix()-1 {
			continue
		} else if end == 0 && move.to == head.Commit {
			end = i + 1
		}
		if end > 0 && move.from == head.Before {
			return moves[i:end]
		}
	}
	return nil
}

// checkoutsBy returns the moves of HEAD by which a call brought in committed work. Those in a row are joined.
func (t *workTree) checkoutsBy(entry *checkpoint.Entry, head checkpoint.Head) []headMove {
	moves := t.movesBy(entry, head)
	var checkouts []headMove
	for i, move := range moves {
		if move.isCheckout && i > 0 && moves[i-1].isCheckout {
			checkouts[len(checkouts)-1].to = move.to
		} else if move.isCheckout {
			checkouts = append(checkouts, move)
		}
	}
	return checkouts
}

// checkedOutBy returns the files that a call's pull, merge, rebase or checkout changed, and the folders above them.
func (p *planner) checkedOutBy(entry *checkpoint.Entry) map[string]bool {
	names := map[string]bool{}
	for _, head := range entry.Heads {
		if head.Before == "" {
			continue
		}
		tree := p.workTreeOf(string(head.Tree) + "/.git")
		if tree == nil {
			continue
		}
		for _, move := range tree.checkoutsBy(entry, head) {
			differences, _ := tree.repo.Diff(p.ctx, move.from, move.to)
			for _, difference := range differences {
				for name := difference.Name; name != "." && name != "/"; name = path.Dir(name) {
					names[tree.root+"/"+name] = true
				}
			}
		}
	}
	return names
}

// withoutCheckouts drops the changes by which git took a file from one commit to another. HEAD stays where it is,
// so to undo them would only make the work tree differ from it.
func (p *planner) withoutCheckouts(entry *checkpoint.Entry) []checkpoint.Change {
	checkedOut := p.checkedOutBy(entry)
	return slices.DeleteFunc(slices.Clone(entry.Changes), func(change checkpoint.Change) bool {
		name := string(change.Path)
		return checkedOut[name] && !change.Work && !change.Staged && !slices.Contains(p.Paths, name)
	})
}
