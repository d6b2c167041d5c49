package resolve

import (
	"path"
	"slices"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/secrets"
)

// isPlainGlob reports whether a glob in the project is seen to match only ordinary files, in a folder
// such as .docker or .aws, whose namesake in the home holds credentials.
func (sh *shell) isPlainGlob(glob string) bool {
	dir, pattern := path.Split(glob)
	inProject := sh.place.Root != "" && pathutil.Inside(dir, sh.place.Root) && !pathutil.Inside(sh.home, sh.place.Root)
	if sh.remote || !inProject || !holes.Known(glob) || !pathutil.IsGlob(pattern) || secrets.IsCredentialFile("/"+pattern, sh.home) ||
		len(sh.files) > 0 {
		return false
	}
	matches := sh.place.Files.Glob(glob)
	below := slices.Concat(sh.place.Files.Glob(glob+"/*"), sh.place.Files.Glob(dir+".env*"))
	isCredential := func(name string) bool { return secrets.IsCredentialFile(name, sh.home) }
	return len(matches) > 0 && !slices.ContainsFunc(slices.Concat(matches, below), isCredential)
}

// namesHere is what `for name in *` gives. Away from the user's files it is a glob only in the working folder,
// so that "$target/$name", as in an installer, is not taken for every file of the target.
func (sh *shell) namesHere() string {
	dirs := sh.Variants(sh.dir)
	isOurs := func(dir string) bool { return pathutil.Inside(dir, sh.home) || pathutil.Inside(dir, sh.place.Root) }
	if sh.remote || slices.ContainsFunc(dirs, isOurs) {
		return "*"
	}
	return sh.NewHole(holes.Hole{Label: "*", Harmless: true, GlobIn: append(dirs, sh.dir)})
}

// restoreGlob puts the * back where a name from namesHere stands in its own folder.
func (sh *shell) restoreGlob(full string) string {
	for rest := full; rest != ""; {
		before, h, after := sh.CutAtHole(rest)
		start := full[:len(full)-len(rest)+len(before)]
		if h != nil && h.GlobIn != nil && slices.Contains(h.GlobIn, path.Dir(start+"*")) {
			return start + "*" + after
		}
		rest = after
	}
	return full
}
