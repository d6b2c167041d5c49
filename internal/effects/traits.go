package effects

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/internal/fs/pathutil"
)

// Traits is a set of things that are known of a run. They come from the program's entry in internal/resolve/programs.
type Traits uint32

// The traits.
const (
	// Utility programs work on files or processes, and run none of the project's code themselves.
	Utility Traits = 1 << iota
	// Transparent runs change no file but those that the call's other effects name.
	Transparent
	// ReadsOnly runs change no file. They are also Transparent.
	ReadsOnly
	// Inspects marks a program that looks at the paths that it is given, as cat and ls do.
	Inspects
	// Searches marks a program that prints nothing when it finds nothing.
	Searches
	// Launches marks a program that starts others. Those that can be seen are runs of their own, later in the call.
	Launches
	Tests
	Builds
	Lints
	// Formats marks a formatter, even one that only checks. Run.Changes has the files that it rewrites.
	Formats
	// Installs marks a run that adds, removes or updates packages. Run.Changes has its manifest and lock files.
	Installs
	// Unpacks marks a run that writes the files that an archive or a patch names.
	Unpacks
	Sleeps
	// Polls marks a look at something that changes by itself, such as a CI job.
	Polls
	// PrunesHistory marks a run after which git may no longer have an object that it has now.
	PrunesHistory
	// Destroys and Publishes mark a run that a Destroy or a Publish effect follows.
	Destroys
	Publishes
	// Deploys marks a run that puts an app on a server, in production or not.
	Deploys
	// RunsHooks marks a run that may start the project's own hooks, as git commit does.
	RunsHooks
)

// Quiet are the traits of the runs that go on while the person works. They make no commit, and edit no source file but their Changes.
const Quiet = Tests | Builds | Lints | Formats | Installs | Sleeps | Polls

// Has reports whether the set has any of some others.
func (t Traits) Has(others Traits) bool { return t&others != 0 }

// Is reports whether the run has any of some traits.
func (r Run) Is(traits Traits) bool { return r.Traits.Has(traits) }

// Changes are the files that a formatter or a package manager is known to change. The zero value covers none.
type Changes struct {
	// Paths are absolute files, folders or globs. Their symlinks are not resolved.
	Paths []string
	// Names are globs, of which a file's base name must match one. With none, any name does.
	Names []string
	// Upwards adds the files that lie in the folders above Paths, as the lock file of a workspace does.
	Upwards bool
}

// Covers reports whether a file is one of them.
func (c Changes) Covers(file string) bool {
	hasName := func(glob string) bool { return MatchesWord(glob, path.Base(file)) }
	if len(c.Names) > 0 && !slices.ContainsFunc(c.Names, hasName) {
		return false
	}
	return slices.ContainsFunc(c.Paths, func(root string) bool {
		return pathutil.Inside(file, root) || c.Upwards && pathutil.Inside(root, path.Dir(file)) || matchesGlob(root, file)
	})
}

func matchesGlob(glob, file string) bool {
	return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
}
