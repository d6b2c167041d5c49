package undo

import (
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/text/textutil"
)

var (
	// checkoutActions start the reflog messages of the commands that bring in committed work.
	// A commit or a reset is the call's own change.
	checkoutActions = textutil.Set("pull merge checkout rebase")
	commitActions   = textutil.Set("commit cherry-pick revert am")
	// conclusions are in the reflog messages of the commands that end a merge or a rebase which had stopped.
	conclusions = []string{"(merge)", "(cherry-pick)", "(continue)", "(abort)"}
)

// headMove is one line of HEAD's reflog.
type headMove struct {
	from, to string
	// subject is that of the commit which the move made, if it made one.
	subject    string
	unix       int64
	isCheckout bool
	// concludes says that earlier calls had already put the commit's changes into the files.
	concludes bool
}

// readReflog returns the latest moves, oldest first.
func (t *workTree) readReflog() []headMove {
	const maxMoves = 2000
	reflog, _ := t.repo.Reflog(t.ctx, "HEAD", maxMoves)
	var moves []headMove
	var previous string
	for _, entry := range slices.Backward(reflog) {
		action, subject, _ := strings.Cut(entry.Message, ": ")
		command, _, _ := strings.Cut(action, " ")
		move := headMove{from: previous, to: entry.ID, unix: entry.Time.Unix(), concludes: textutil.Mentions(action, conclusions...)}
		move.isCheckout = move.concludes || checkoutActions[command]
		if commitActions[command] {
			move.subject = subject
		}
		if move.from != move.to {
			moves = append(moves, move)
		}
		previous = move.to
	}
	return moves
}

// endOf is when a call was last seen to change something.
func endOf(entry *checkpoint.Entry) time.Time {
	end := entry.Time.UnixNano()
	if !entry.Ended.IsZero() {
		end = entry.Ended.UnixNano()
	}
	for _, change := range entry.Changes {
		end = max(end, change.Seen)
	}
	return time.Unix(0, end)
}

// movesBy returns the last run of moves that took HEAD from where a call found it to where it left it, while the call ran.
func (t *workTree) movesBy(entry *checkpoint.Entry, head checkpoint.Head) []headMove {
	moves, end, ended := t.reflog(), 0, endOf(entry).Unix()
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
	// The files of a rebase that is still under way stay in the plan, which names them as blocked.
	if t.operation.MovesHead && endOf(entry).After(t.operation.Began) {
		return nil
	}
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

// dropCheckouts removes the changes by which a pull, a merge, a rebase or a checkout took a file from one commit to another.
// HEAD stays where it is, so to undo them would only make the work tree differ from it.
func (p *planner) dropCheckouts() {
	dropped := map[*checkpoint.Change]bool{}
	for _, entry := range p.Entries {
		for _, head := range entry.Heads {
			if head.Before == "" || p.reopens(string(head.Tree)+"/.git", entry) {
				continue
			}
			tree := p.workTreeAt(string(head.Tree))
			if tree == nil {
				continue
			}
			for _, move := range tree.checkoutsBy(entry, head) {
				for name := range tree.changedBy(move) {
					for _, l := range p.chains[name].partOf(entry, move) {
						dropped[l.Change] = !l.LostWork() && !slices.Contains(p.Paths, name)
					}
				}
			}
		}
	}
	for name, changes := range p.chains {
		isDropped := func(l link) bool { return dropped[l.Change] }
		// If someone has since aborted a rebase, the file is back where its whole chain began.
		if len(changes) == 1 || !slices.ContainsFunc(changes, isDropped) || !holds(name, changes[0].Before) {
			p.chains[name] = slices.DeleteFunc(changes, isDropped)
		}
	}
}

// changedBy returns the files that differ across a move of HEAD, and the folders above them.
func (t *workTree) changedBy(move headMove) map[string]bool {
	names := map[string]bool{}
	differences, _ := t.repo.Diff(t.ctx, move.from, move.to)
	for _, difference := range differences {
		for name := difference.Name; name != "." && name != "/"; name = path.Dir(name) {
			names[t.root+"/"+name] = true
		}
	}
	return names
}

// partOf returns the changes that make up an entry's move of HEAD. They start where the file was last as committed.
// For a merge that had stopped, that is an earlier call, and the edits that resolved its conflicts follow.
func (c chain) partOf(entry *checkpoint.Entry, move headMove) chain {
	end := len(c)
	for end > 0 && c[end-1].entry.Time.After(entry.Time) {
		end--
	}
	for i, l := range slices.Backward(c[:end]) {
		if l.entry != entry && !move.concludes {
			break
		} else if !l.Work {
			return c[i:end]
		}
	}
	return nil
}
