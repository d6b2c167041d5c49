package disk

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"sync"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/dirwatch"
)

const (
	// manyFolders take long enough to stat that a second search of them is worth a watch.
	manyFolders = 16
	// maxWatchedTrees is small, as each folder counts against the user's limit on watches.
	maxWatchedTrees = 4
)

// watchedTree remembers each folder of a large tree for as long as the kernel reports no change in it.
type watchedTree struct {
	mu      sync.Mutex
	watcher *dirwatch.Tree
	// top is the folder in which the listings were made.
	top       fs.FileInfo
	unchanged map[string]*folderListing
	// unwatchable spares a network disk a second request for each folder.
	unwatchable bool
}

// watchedTrees makes each tree's watcher only at its second search, as a user may have few of them.
var watchedTrees = bounded.NewCache[string, func() *watchedTree](maxWatchedTrees)

// newWatchedTree returns nil on a system that can't watch.
func newWatchedTree() *watchedTree {
	watcher, err := dirwatch.NewTree()
	if err != nil {
		return nil
	}
	t := &watchedTree{watcher: watcher, unchanged: map[string]*folderListing{}}
	// Closing takes the kernel several milliseconds, which no hook should wait for.
	runtime.AddCleanup(t, (*dirwatch.Tree).Close, watcher)
	return t
}

func (t *watchedTree) dotenvs(d *Disk, dir string, depth int) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes := t.watcher.Take()
	for folder := range changes.Folders {
		delete(t.unchanged, path.Clean(folder))
	}
	// The path may lead to another folder by now, which no watch would report.
	top, _ := d.world.Lstat(dir + "/.")
	if changes.Missed || len(changes.Replaced) > 0 || !os.SameFile(top, t.top) {
		t.top = top
		clear(t.unchanged)
	}
	return d.findDotenvs(dir, depth, func(folder string) *folderListing {
		if listing := t.unchanged[folder]; listing != nil {
			return listing
		}
		if !t.unwatchable && t.watcher.Add(folder+"/.") != nil {
			t.unwatchable = true
			go t.watcher.Close()
		}
		listing, err := d.listingOf(folder)
		if err == nil && !t.unwatchable {
			t.unchanged[folder] = listing
		}
		return listing
	})
}
