package disk

import (
	"path"
	"sync"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/secrets"
)

const (
	// maxFoldersSearched bounds the look for .env files below one folder.
	maxFoldersSearched = 1000
	// clockTick is the coarsest time that a file system keeps. A folder that changed within it may change again unseen.
	clockTick = 2 * time.Second
)

// folderListing is what the look for .env files needs of one folder, as it was when last modified.
type folderListing struct {
	modified         time.Time
	dotenvs, folders []string
}

var folderListings = bounded.NewCache[string, *folderListing](2 * maxFoldersSearched)

// Dotenvs lists the .env files below a folder, the nearest first.
func (d *Disk) Dotenvs(dir string, depth int) []string {
	dir = path.Clean(dir)
	if watched, ok := watchedTrees.Get(dir); ok && watched() != nil {
		return watched().dotenvs(d, dir, depth)
	}
	folders := 0
	files := d.findDotenvs(dir, depth, func(folder string) *folderListing {
		folders++
		listing, _ := d.listingOf(folder)
		return listing
	})
	if folders > manyFolders {
		watchedTrees.Add(dir, sync.OnceValue(newWatchedTree))
	}
	return files
}

func (d *Disk) findDotenvs(dir string, depth int, list func(folder string) *folderListing) (files []string) {
	level, left := []string{dir}, maxFoldersSearched
	for ; depth >= 0 && d.ctx.Err() == nil; depth-- {
		var next []string
		level = level[:min(len(level), left)]
		left -= len(level)
		for _, folder := range level {
			listing := list(folder)
			files = append(files, listing.dotenvs...)
			next = append(next, listing.folders...)
		}
		level = next
	}
	return files
}

// listingOf reads a folder only if it has changed. With an error, the listing has what could be read.
func (d *Disk) listingOf(folder string) (*folderListing, error) {
	// The final dot follows a link.
	info, err := d.world.Lstat(folder + "/.")
	if err != nil {
		return &folderListing{}, err
	}
	if known, ok := folderListings.Get(folder); ok && known.modified.Equal(info.ModTime()) {
		return known, nil
	}
	listing := &folderListing{modified: info.ModTime()}
	entries, err := d.world.ReadDir(folder)
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if entry.IsDir() && mayHoldCredentials(entry.Name()) {
			listing.folders = append(listing.folders, name)
		} else if entry.Type().IsRegular() && secrets.IsDotenv(name) && secrets.IsCredentialFile(name, d.given.Home) {
			listing.dotenvs = append(listing.dotenvs, name)
		}
	}
	if err == nil && time.Since(listing.modified) > clockTick {
		folderListings.Add(folder, listing)
	}
	return listing, err
}
