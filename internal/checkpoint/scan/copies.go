package scan

import (
	"sort"
	"time"

	"guardrails/internal/checkpoint"
)

// The reading of copies is bounded: when a picture has been loaded, and later. Of the rest only the presence is checked.
const firstVerifyTime, laterVerifyTime = time.Second, 50 * time.Millisecond

// DoubtCopies has the next scan check that each present file still has its copy. The first scan of a process always does.
func (p *Picture) DoubtCopies() { p.isDoubted.Store(true) }

// checkCopies has those files copied whose copy is gone or damaged, or that now fit the limits. It reports whether there was cause to look.
func (p *Picture) checkCopies() bool {
	generation := p.Store.Generation()
	hasCause := !p.scanner.checked || generation != p.scanner.generation
	if !p.isDoubted.Swap(false) && !hasCause {
		return false
	}
	verifyUntil := time.Now().Add(laterVerifyTime)
	if !p.scanner.checked {
		verifyUntil = time.Now().Add(firstVerifyTime)
	}
	p.scanner.checked, p.scanner.generation = true, generation
	type copied struct {
		name    string
		version checkpoint.Version
	}
	var copies []copied
	p.mu.Lock()
	room := min(p.Limits.Project, p.Limits.Store) - p.copied
	for name, n := range p.all() {
		switch gap := n.Version.Gap; {
		case n.loose:
		case n.Version.InStore():
			copies = append(copies, copied{name, n.Version})
		case (gap == checkpoint.TooLarge || gap == checkpoint.ProjectFull) && n.Version.Size <= min(room, p.Limits.File):
			room -= n.Version.Size
			p.lookAgain(name)
		}
	}
	p.mu.Unlock()
	sort.Slice(copies, func(i, j int) bool { return copies[i].version.Size < copies[j].version.Size })
	inParallel(len(copies), func(i int) {
		id := copies[i].version.ID
		if isLate := time.Now().After(verifyUntil); isLate && p.Store.Has(id) || !isLate && p.Store.Sound(id) {
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if n := p.node(copies[i].name); n != nil && n.Version.ID == id {
			p.update(copies[i].name, func(n *node) { n.Version.Gap = checkpoint.StoreFull })
			p.lookAgain(copies[i].name)
		}
	})
	return hasCause
}
