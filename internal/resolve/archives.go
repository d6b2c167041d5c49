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
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

func tar(c *call) string {
	// The first word is options even with no dash.
	if len(c.words) > 0 && !strings.HasPrefix(c.words[0], "-") {
		options := []string{"-" + strings.ReplaceAll(c.words[0], "f", "")}
		if strings.Contains(c.words[0], "f") {
			options = append(options, "-f")
		}
		c.Arguments = programs.Parse(c.options, append(options, c.words[1:]...), false)
	}
	if c.Has("extract") && c.Has("to-stdout") {
		return c.output(c.inputs(c.Values("file")))
	} else if !c.Has("create") {
		return c.opaque()
	}
	packer := c.in(c.Value("directory"))
	for _, name := range c.Operands {
		if c.Has("remove-files") {
			packer.EmitAt(name, effects.Move{To: c.Display(c.Value("file"))})
		}
	}
	return c.pack(packer, c.Value("file"), c.Operands, c.exclusions())
}

// everything is the exclusion that stands for those that can't be told. It keeps a careful command from being stopped.
const everything = "*"

// exclusions are the globs that tar or rsync is told to leave out.
func (c *call) exclusions() []string {
	globs := c.Values("exclude")
	if c.Has("exclude-vcs-ignores", "exclude-ignore", "no-recursion", "filter", "files-from") {
		globs = append(globs, everything)
	}
	for _, name := range c.Values("exclude-from") {
		globs = append(globs, strings.Fields(cmp.Or(c.TextOfFile(c.Absolute(name)), everything))...)
	}
	return globs
}

// zip takes all the words after -x as globs, up to the next option.
func zip(c *call) string {
	var names, excluded []string
	list := &names
	for i, word := range c.words {
		switch {
		case word == "-x" || word == "--exclude":
			list = &excluded
		case strings.HasPrefix(word, "-x") || strings.HasPrefix(word, "--exclude="):
			excluded = append(excluded, strings.TrimPrefix(strings.TrimPrefix(word, "--exclude="), "-x"))
		case len(word) > 1 && word[0] == '-':
			list = &names
		case i == 0 || c.words[i-1] != "-P":
			*list = append(*list, word)
		}
	}
	if len(names) == 0 {
		return c.opaque()
	}
	if !c.Has("r", "recurse-paths") || c.Has("i", "include") || textutil.Mentions(strings.Join(excluded, ""), "@") {
		excluded = append(excluded, everything)
	}
	archive := names[0]
	if !isStdin(archive) && path.Ext(archive) == "" && holes.Known(archive) {
		archive += ".zip"
	}
	return c.pack(c.shell, archive, names[1:], excluded)
}

func unzip(c *call) string {
	if c.Has("p", "c") {
		return c.output(c.Read(c.Operand(0)))
	}
	return c.opaque()
}

// sevenZip has switches such as -xr!.env, and with no names packs the working folder.
func sevenZip(c *call) string {
	var operands, excluded []string
	for _, word := range c.words {
		if _, glob, _ := strings.Cut(word, "!"); strings.HasPrefix(word, "-x") {
			excluded = append(excluded, cmp.Or(glob, everything))
		} else if !strings.HasPrefix(word, "-") {
			operands = append(operands, word)
		}
	}
	if len(operands) < 2 || operands[0] != "a" {
		return c.opaque()
	}
	if slices.Contains(c.words, "-so") {
		operands[1] = "-"
	}
	return c.pack(c.shell, operands[1], orDefault(operands[2:], "."), excluded)
}

func (c *call) pack(packer *shell, archive string, names, excluded []string) string {
	var content string
	for _, name := range names {
		tree := packer.ReadTree(name)
		if !isStdin(archive) {
			packer.copiedOut(name, c.Absolute(archive), tree)
		}
		content += tree + packer.packed(name, excluded)
	}
	return c.outputTo(archive, c.output(content))
}

var compressedEndings = map[string]string{
	"gzip": ".gz", "gunzip": ".gz", "pigz": ".gz", "bzip2": ".bz2", "bunzip2": ".bz2",
	"xz": ".xz", "unxz": ".xz", "zstd": ".zst", "unzstd": ".zst", "brotli": ".br",
}

// compress is gzip or one of its kin, which put each result beside its file.
func compress(c *call) string {
	expands := c.Has("decompress") || strings.Contains(c.name, "un")
	if len(c.Operands) == 0 && !c.Has("output") || c.Has("stdout") || c.Operand(0) == "-" {
		if expands {
			return c.Decoded(c.inputs(c.Operands), "")
		}
		return c.output(c.inputs(c.Operands))
	}
	for _, name := range c.Operands {
		result := name + cmp.Or(c.Value("suffix"), compressedEndings[c.name])
		if expands {
			result = strings.TrimSuffix(name, path.Ext(name))
		}
		content := c.Read(name)
		mayOverwrite, copiesSecret := c.Has("force"), c.TaintOf(content).Secret != ""
		if (mayOverwrite || copiesSecret) && !c.Has("list", "test") {
			c.Write(cmp.Or(c.Value("output"), result), c.output(content), effects.Overwrite)
		} else if expands && !c.Has("list", "test") && !c.remote {
			c.files[c.Absolute(cmp.Or(c.Value("output"), result))] = c.output(content)
		}
	}
	if len(c.Operands) == 0 {
		c.Write(c.Value("output"), c.output(c.stdin), effects.Overwrite)
	}
	return c.withheld("")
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
