package scan

import (
	"iter"
	"path"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
)

// The methods in this file need the picture's lock.

func (p *Picture) covers(name string) bool {
	if !p.Walk || name == p.Root || !pathutil.Inside(name, p.Root) || p.IsLeftOut(name) {
		return false
	}
	for at := name; at != p.Root; at = path.Dir(at) {
		n := p.node(at)
		switch {
		case n != nil && (n.Skipped || n.OfGit):
			return false
		case n != nil && !n.loose && !n.IsAbsent():
			return true
		case isNeverScanned(path.Base(at)), impact.IsGenerated(path.Base(at)) && !p.isTracked(at):
			return false
		}
	}
	return true
}

func (p *Picture) isTracked(name string) bool {
	n, f := p.node(name), p.folders[name]
	return n != nil && n.Committed != "" && !n.loose || f != nil && f.tracked
}

func (p *Picture) node(name string) *node {
	dir, base := split(name)
	if f := p.folders[dir]; f != nil {
		return f.nodes[base]
	}
	return nil
}

// split is quicker than path.Dir and path.Base, as the name is clean. The folder of /a is "".
func split(name string) (dir, base string) {
	at := strings.LastIndexByte(name, '/')
	return name[:max(at, 0)], name[at+1:]
}

func (p *Picture) folder(dir string) *folder {
	f := p.folders[dir]
	if f == nil {
		f = &folder{nodes: map[string]*node{}}
		p.folders[strings.Clone(dir)] = f
	}
	return f
}

// set replaces a node, and keeps all that is derived from the nodes. A nil node removes it.
func (p *Picture) set(name string, n *node) {
	dir, base := split(name)
	f := p.folder(dir)
	if old := f.nodes[base]; old != nil {
		p.nodes, p.copied = p.nodes-1, p.copied-old.cost()
		delete(p.gaps, name)
	}
	p.unsaved[name] = true
	mark(p.spare, name, n != nil && (n.loose || n.IsAbsent() && n.Committed == ""))
	mark(p.modified, name, n != nil && n.Committed != "" && !n.InGit && !n.loose)
	mark(p.gitSettings, name, n != nil && n.OfGit && !n.IsAbsent())
	if n == nil {
		delete(f.nodes, base)
		delete(p.unwatched, name)
		delete(p.folderGaps, name)
		if len(f.nodes) == 0 && !f.tracked {
			delete(p.folders, dir)
		}
		return
	}
	// The base would otherwise keep the whole path, or all of git's output, in memory.
	f.nodes[strings.Clone(base)] = n
	p.nodes, p.copied = p.nodes+1, p.copied+n.cost()
	if n.Version.Gap != "" && !n.loose {
		p.gaps[name] = n.Version.Gap.Reason()
	}
	for ; n.Committed != "" && !n.loose && len(dir) >= len(p.Root) && dir != "" && !p.folder(dir).tracked; dir, _ = split(dir) {
		p.folder(dir).tracked = true
	}
}

func mark(set map[string]bool, name string, isMember bool) {
	if isMember {
		set[name] = true
	} else {
		delete(set, name)
	}
}

// update replaces a node by a changed copy, so that a reader needs the lock only to find a node.
func (p *Picture) update(name string, change func(*node)) {
	var n node
	if old := p.node(name); old != nil {
		n = *old
	}
	change(&n)
	p.set(name, &n)
}

// cost counts a block for each copy, so that the limit on bytes also bounds their number.
func (n *node) cost() int64 {
	const block = 4096
	if n == nil || n.loose || !n.Version.InStore() {
		return 0
	}
	return max(n.Version.Size, block)
}

// all yields each node. The loop may replace or remove the one that it is given, but not add any.
func (p *Picture) all() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		for dir, f := range p.folders {
			for base, n := range f.nodes {
				if !yield(dir+"/"+base, n) {
					return
				}
			}
		}
	}
}

// below lists the paths below a folder at which something was seen.
func (p *Picture) below(dir string) []string {
	var names []string
	for pending := []string{dir}; len(pending) > 0; pending = pending[1:] {
		f := p.folders[pending[0]]
		if f == nil {
			continue
		}
		for base, n := range f.nodes {
			name := pending[0] + "/" + base
			if !n.IsAbsent() {
				names = append(names, name)
			}
			if n.Version.Kind == checkpoint.Folder {
				pending = append(pending, name)
			}
		}
	}
	return names
}

// lookAgain has the next scan read a path that has a node.
func (p *Picture) lookAgain(name string) {
	if !p.node(name).recheck {
		p.update(name, func(n *node) { n.recheck = true })
	}
	if dir, _ := split(name); pathutil.Inside(dir, p.Root) && !p.node(name).loose || p.node(name).OfGit {
		p.pending[dir] = true
	}
}
