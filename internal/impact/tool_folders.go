package impact

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

// The files by which a folder says that a tool fills it.
const (
	// VenvMarker lies at the top of a Python virtual environment.
	VenvMarker  = "pyvenv.cfg"
	cacheMarker = "CACHEDIR.TAG"
	cmakeMarker = "CMakeCache.txt"
)

// venvParts are what venv, virtualenv, uv and pip put at the top of an environment.
var venvParts = textutil.Set("pyvenv.cfg bin Scripts lib lib64 Lib include Include share etc man .gitignore .lock CACHEDIR.TAG")

// IsToolFolder reports whether a folder with some entries holds only a tool's output.
// People also make a virtual environment, or run CMake, right in the folder of their sources.
func IsToolFolder(entries []string) bool {
	switch {
	case slices.Contains(entries, VenvMarker):
		return !slices.ContainsFunc(entries, func(base string) bool { return !venvParts[base] && !IsGenerated(base) })
	case slices.Contains(entries, cmakeMarker):
		return !slices.Contains(entries, "CMakeLists.txt")
	}
	return slices.Contains(entries, cacheMarker)
}

// IsVenvLibrary reports whether an entry beside a VenvMarker holds the installed packages.
func IsVenvLibrary(base string) bool { return strings.EqualFold(base, "lib") || base == "lib64" }

func (a *Assessor) isToolFolder(dir string) bool {
	isThere := func(marker string) bool { return pathutil.Exists(a.world, dir+"/"+marker) }
	if !slices.ContainsFunc([]string{VenvMarker, cacheMarker, cmakeMarker}, isThere) {
		return false
	}
	entries, _ := a.world.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return IsToolFolder(names)
}

func (a *Assessor) isInVenv(name string) bool {
	return pathutil.Exists(a.world, path.Dir(name)+"/"+VenvMarker)
}
