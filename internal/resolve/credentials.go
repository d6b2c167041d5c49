package resolve

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/secrets"
)

// credentialAt names the credential that a path is, leads to or matches.
func (sh *shell) credentialAt(name string, lookOnDisk bool) string {
	if secrets.IsCredentialFile(name, sh.home) && !sh.isPlainGlob(name) {
		return name
	} else if sh.remote || !lookOnDisk {
		return ""
	}
	matches := []string{name}
	if pathutil.IsGlob(name) && !strings.Contains(name, "**") {
		matches = sh.place.Files.Glob(name)
	}
	for _, match := range matches {
		real := sh.place.Files.Real(match)
		isCredential := secrets.IsCredentialFile(real, sh.home) || secrets.IsCredentialFile(match, sh.home)
		if (real != name || match != name) && isCredential || secrets.IsLoginFile(real, sh.place.Files.Text) {
			return real
		}
	}
	return ""
}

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

// carriedBy names the credential that a file with some content would hold.
func (sh *shell) carriedBy(content string) effects.Credential {
	if t := sh.TaintOf(content); t.Form == holes.PackedFile || t.Form == holes.WholeFile {
		return effects.Credential{File: sh.Display(cmp.Or(t.Path, t.Secret)), Packed: t.Form == holes.PackedFile}
	} else if h := sh.Only(content); h != nil && h.Moved && holes.Known(h.File) {
		return sh.credentialIn(h.File)
	}
	return effects.Credential{}
}

// credentialIn names the credential that a file on the disk is, or is a copy of.
func (sh *shell) credentialIn(full string) effects.Credential {
	if file := sh.credentialAt(full, true); file != "" {
		return effects.Credential{File: file}
	}
	return sh.copyIn(full)
}

// copyIn names the credential that a file still holds from an earlier call.
func (sh *shell) copyIn(full string) effects.Credential {
	if _, rewritten := sh.files[full]; rewritten || sh.remote {
		return effects.Credential{}
	}
	return sh.place.Files.CopyOf(full)
}

// taintCopy marks the contents of a file into which an earlier call has put a credential.
func (sh *shell) taintCopy(contents *holes.Hole) {
	held := sh.copyIn(contents.File)
	if held.File == "" {
		return
	}
	contents.Secret, contents.Form, contents.Path = sh.short(held.File)+" (in "+sh.short(contents.File)+")", holes.WholeFile, held.File
	if held.Packed {
		contents.Form = holes.PackedFile
	}
}

// copiedOut reveals a credential of the home that is put where no rule would know it for one.
func (sh *shell) copiedOut(source, target, content string) {
	from, to := sh.Absolute(source), sh.Absolute(target)
	isPrivate := func(name string) bool {
		return strings.HasPrefix(name, sh.home+"/.") || strings.HasPrefix(name, sh.home+"/Library/")
	}
	if !isPrivate(from) || path.Dir(from) == path.Dir(to) || strings.HasPrefix(from, sh.place.Root+"/") {
		return
	}
	if t := sh.TaintOf(content); t.Form == holes.WholeFile && !isPrivate(to) {
		sh.Emit(effects.Reveal{Secret: sh.Display(t.Secret + " by copying it to " + sh.short(to))})
	}
}

// packed stands for a credential that goes along with a folder. It is "" if there is none.
func (sh *shell) packed(folder string, excluded []string) string {
	files, complete := sh.credentialsBelow(folder, excluded)
	if len(files) == 0 && complete {
		return ""
	} else if len(files) == 0 {
		return sh.NewHole(holes.Hole{Label: folder, Taint: holes.Taint{Unsearched: sh.Display(folder)}})
	}
	return sh.NewHole(holes.Hole{Label: files[0], Taint: holes.Taint{Secret: sh.short(files[0]), Form: holes.PackedFile, Path: files[0]}})
}

// credentialsBelow lists the files with a secret that lie in a folder by now, but for the excluded ones.
func (sh *shell) credentialsBelow(folder string, excluded []string) (files []string, complete bool) {
	full := sh.unalias(sh.Absolute(folder), true)
	if sh.remote || !holes.Known(full) || slices.Contains(excluded, everything) {
		return nil, true
	}
	tops := []string{full}
	if sh.isGlob(full) {
		tops = sh.place.Files.Glob(full)
	}
	complete = true
	for _, top := range tops {
		found, searched := sh.place.Files.Credentials(top)
		complete = complete && searched
		found = slices.DeleteFunc(found, func(file string) bool { return !sh.holdsSecret(file) })
		for _, file := range slices.Concat(found, slices.Sorted(maps.Keys(sh.copiedCredentials))) {
			relative, isBelow := strings.CutPrefix(file, top+"/")
			if sh.Step(); isBelow && !matchesPart(excluded, path.Base(top)+"/"+relative) && !sh.isGone(file) {
				files = append(files, file)
			}
		}
	}
	return files, complete
}

// holdsSecret passes over a .env file of plain settings, and a certificate that is named like a key.
func (sh *shell) holdsSecret(file string) bool {
	switch extension := path.Ext(file); {
	case !secrets.IsCredentialFile(file, sh.home):
		return true
	case secrets.IsDotenv(file):
		text, err := sh.place.Files.Contents(file)
		return err != nil || hasSecretLine(parseEnvLines(holes.Plain(text)))
	case extension == ".pem" || extension == ".key":
		text := sh.TextOfFile(file)
		return strings.Contains(text, "PRIVATE KEY") || !strings.ContainsAny(strings.TrimSpace(text), " \n") && secrets.IsSecret("KEY", text)
	}
	return true
}

// isGone reports whether the command has deleted a file, or moved it away.
func (sh *shell) isGone(file string) bool {
	return sh.hasDone(func(e effects.Effect) bool {
		if e.Remote || !effects.Is[effects.Delete](&e) && !effects.Is[effects.Move](&e) {
			return false
		}
		matched, _ := path.Match(e.Path, file)
		return matched || pathutil.Inside(file, e.Path) && e.Filter.Admits(e.Path, file)
	})
}

// copyCredentials notes where the credentials in a folder get to when it is copied.
func (sh *shell) copyCredentials(source, target string, excluded []string) {
	from, to := sh.Absolute(source), sh.Absolute(target)
	files, _ := sh.credentialsBelow(source, excluded)
	for _, file := range files {
		if relative, ok := strings.CutPrefix(file, from+"/"); ok && holes.Known(to) {
			sh.copiedCredentials[to+"/"+relative] = true
		}
	}
}

// matchesPart reports whether a glob fits some of the names in a relative path, as an exclusion does. A * takes slashes too.
func matchesPart(globs []string, relative string) bool {
	const separator = "\x00"
	names := strings.Split(relative, "/")
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.Trim(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "**/"), "/")
		for first := range names {
			for last := first; last < len(names); last++ {
				if matched, _ := path.Match(strings.ReplaceAll(glob, "/", separator), strings.Join(names[first:last+1], separator)); matched {
					return true
				}
			}
		}
		return !holes.Known(glob)
	})
}
