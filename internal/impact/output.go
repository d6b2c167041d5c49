package impact

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

var (
	generatedExtensions = textutil.Set(`.pyc .pyo .o .class .beam .tsbuildinfo .egg-info .swp`)

	// scratchNames and scratchExtensions are usually output too, but people also keep things under them.
	scratchNames      = textutil.Set(`out tmp .tmp temp logs`)
	scratchExtensions = textutil.Set(`.log .tmp .out .prof .orig .rej .pid`)
	// ignoredScratchNames are that only where git is told to ignore them.
	ignoredScratchNames = textutil.Set(`bin lib pkg public site release debug gen env reports artifacts output`)
	// manifests lie beside a build's output.
	manifests = strings.Fields(`.git package.json Cargo.toml go.mod pyproject.toml setup.py pom.xml build.gradle build.gradle.kts
		mix.exs Makefile CMakeLists.txt`)
)

// Worth says how much it matters to lose a file.
type Worth int

// From least to most.
const (
	// Rebuilt files come back from a build or an install, so they are not saved.
	Rebuilt Worth = iota
	// Recoverable files are committed, or probably output. They are saved, but not asked about.
	Recoverable
	// Work exists nowhere else.
	Work
)

// HasBuildName reports whether a path ends in the usual name of a build's folder.
func HasBuildName(name string) bool { return folders.Is(path.Base(name), folders.GeneratedIfIgnored) }

// IsGenerated reports whether any part of a path is a tool's output or cache by its whole name.
func IsGenerated(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if folders.Is(part, folders.Generated) || strings.HasSuffix(part, ".egg-info") {
			return true
		}
	}
	return generatedExtensions[path.Ext(name)]
}

// IsBuildName reports whether a folder is a build's if git ignores it.
func IsBuildName(base string) bool {
	return folders.Is(base, folders.GeneratedIfIgnored) || strings.HasPrefix(base, "cmake-build-")
}

// LooksLikeOutput reports whether any part of a path has a name that output usually has.
func LooksLikeOutput(name string) bool {
	return hasOutputExtension(name) || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return IsBuildName(part) || scratchNames[part]
	})
}

func hasOutputExtension(name string) bool {
	extension := path.Ext(name)
	inner := path.Ext(strings.TrimSuffix(name, extension))
	return scratchExtensions[extension] || inner == ".gen" || inner == ".generated"
}

// IsBesideManifest reports whether a path lies where a build would write.
func IsBesideManifest(disk pathutil.FS, name string) bool {
	return slices.ContainsFunc(manifests, func(manifest string) bool { return pathutil.Exists(disk, path.Join(path.Dir(name), manifest)) })
}

// Place is the user's home and the project's root, with their symlinks resolved.
type Place struct{ Home, Root string }

// IsDisposable reports whether a real path lies in temp or in a cache. The project and the home may
// themselves lie in such a place, so only what is below the nearer of them counts.
func (p Place) IsDisposable(name string) bool {
	switch {
	case pathutil.Inside(name, p.Root) && !pathutil.Inside(p.Home, p.Root) && !slices.Contains(folders.Temp, p.Root):
		return IsGenerated(name[len(p.Root):])
	case pathutil.Inside(name, p.Home):
		below := name[len(p.Home):]
		return IsGenerated(below) || pathutil.InsideAny(strings.TrimPrefix(below, "/"), folders.HomeCaches)
	}
	return pathutil.InsideAny(name, folders.Temp) || pathutil.InsideAny(name, folders.SystemCaches) || IsGenerated(name)
}

// worthOf judges a file or folder that git doesn't track by its own name.
// A folder called build or cache may also be new source, so it must be ignored, or lie where builds write.
func (a *Assessor) worthOf(name string, isDir, ignored bool) Worth {
	base := path.Base(name)
	switch {
	case name == a.Root:
		return Work
	case IsGenerated(base), isDir && ignored && IsBuildName(base), isDir && a.isToolFolder(name), IsVenvLibrary(base) && a.isInVenv(name):
		return Rebuilt
	case venvParts[base] && a.isInVenv(name):
		return Recoverable
	case hasOutputExtension(base), ignored && (IsBuildName(base) || scratchNames[base] || ignoredScratchNames[base]):
		return Recoverable
	case (IsBuildName(base) || scratchNames[base]) && a.isWhereBuildsWrite(name):
		return Recoverable
	}
	return Work
}

func (a *Assessor) isWhereBuildsWrite(name string) bool {
	return name == a.Home+"/tmp" || path.Dir(name) == a.Root || IsBesideManifest(a.world, name)
}

// worthOfFolders is the least worth of a folder and those above it, up to top. The project or the home
// may lie in a folder with an output's name, so the search ends at them.
func (a *Assessor) worthOfFolders(dir, top string, ignored bool) Worth {
	worth := Work
	for ; len(dir) >= len(top) && dir != "/" && dir != a.Root && dir != a.Home; dir = path.Dir(dir) {
		worth = min(worth, a.worthOf(dir, true, ignored))
	}
	return worth
}
