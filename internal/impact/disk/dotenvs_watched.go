package disk

import (
	"io/fs"
	"os"
	"sync"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/dirwatch"
	"guardrails/internal/secrets"
)

const (
	// manyFolders take long enough to stat that a second search of them is worth a watch.
	manyFolders = 16
	// maxWatchedTrees is small, as each folder counts against the user's limit on watches.
	maxWatchedTrees = 4
)

// watcher is a World whose folders are this machine's.
type watcher interface {
	Watch() (*dirwatch.Watch, error)
}

type searchedTree struct {
	dir   string
	depth int
}

// watchedTree remembers the .env files of a large tree for as long as the kernel reports no change that could affect them.
type watchedTree struct {
	searchedTree
	mu          sync.Mutex
	watch       *dirwatch.Watch
	unwatchable bool
	// top is the folder in which the files were found. It is nil until a search has seen and watched every folder.
	top   fs.FileInfo
	files []string
}

var watchedTrees = sync.OnceValue(func() *bounded.Cache[searchedTree, *watchedTree] {
	return bounded.NewCache[searchedTree, *watchedTree](maxWatchedTrees)
})

func (t *watchedTree) dotenvs(d *Disk, world watcher) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watch == nil && !t.unwatchable {
		var err error
		t.watch, err = world.Watch()
		t.unwatchable = err != nil
	}
	// The path may lead to another folder by now, which no watch would report.
	top, err := d.world.Lstat(t.dir + "/.")
	if t.unwatchable || err != nil {
		files, _ := d.findDotenvs(t.searchedTree, func(string) {})
		return files
	}
	if !t.watch.Changed(mayAffectDotenvs) && os.SameFile(top, t.top) {
		return t.files
	}
	files, complete := d.findDotenvs(t.searchedTree, func(folder string) {
		t.unwatchable = t.unwatchable || t.watch.Add(folder) != nil
	})
	t.top, t.files = top, files
	if !complete {
		t.top = nil
	}
	if t.unwatchable {
		t.watch = nil
	}
	return files
}

func mayAffectDotenvs(name string, isDir bool) bool { return isDir || secrets.IsDotenv(name) }
