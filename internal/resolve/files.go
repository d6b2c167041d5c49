package resolve

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/secrets"
)

// Absolute resolves a name against the working folder. The result may hold holes.
func (sh *shell) Absolute(name string) string {
	first, _ := utf8.DecodeRuneInString(name)
	if h := sh.Lookup(first); first != '/' && (h == nil || h.Harmless && !h.Variable) {
		name = sh.dir + "/" + name
	}
	// ".." leaves the folder that a symlink leads to, not the one that holds the link.
	if before, after, found := strings.Cut(name+"/", "/../"); found && !sh.remote && holes.Known(before) && path.IsAbs(before) {
		name = sh.place.Files.Real(before) + "/../" + after
	}
	// Above a folder that is not known lies another, which cleaning the path would make the working folder.
	if top, rest, _ := strings.Cut(name, "/"); !holes.Known(top) && strings.HasPrefix(path.Clean(rest)+"/", "../") {
		mayBeEmpty := slices.ContainsFunc(sh.HolesIn(top), func(h *holes.Hole) bool { return h.Unset })
		above := holes.Hole{Label: sh.Display(top) + "/..", Unset: mayBeEmpty}
		return path.Clean(sh.NewHole(above) + path.Clean("/"+rest))
	}
	return sh.restoreGlob(path.Clean(name))
}

// unalias leads a path back through the links and moves that the command made.
func (sh *shell) unalias(name string, itself bool) string {
	for dir := name; len(sh.aliases) > 0 && len(dir) > 1; dir = path.Dir(dir) {
		if origin, ok := sh.aliases[dir]; ok && (itself || dir != name) {
			return path.Clean(origin + name[len(dir):])
		}
	}
	return name
}

// paths returns each absolute path that a name may stand for.
func (sh *shell) paths(name string) []string {
	if holes.Known(name) && holes.Known(sh.dir) {
		return []string{sh.Absolute(name)}
	}
	var all []string
	for _, dir := range sh.Variants(sh.dir) {
		in := *sh
		in.dir = dir
		for _, variant := range sh.Variants(name) {
			if variant != "" {
				all = append(all, in.Absolute(variant))
			}
		}
	}
	return all
}

// wholeTree is the extent of an effect that takes in all below its path.
var wholeTree = effects.Target{Recursive: true}

// EmitAt records an effect on each path that a name may stand for.
func (sh *shell) EmitAt(name string, what effects.What) { sh.EmitOn(name, effects.Target{}, what) }

// EmitOn is EmitAt for an effect that may reach below the path, as far as extent says.
func (sh *shell) EmitOn(name string, extent effects.Target, what effects.What) {
	if name == "" {
		return
	}
	_, deletes := what.(effects.Delete)
	// A trailing slash reaches through a symlink.
	through := strings.HasSuffix(name, "/") || strings.HasSuffix(name, "/.")
	for _, full := range sh.paths(name) {
		full = sh.unalias(full, through || !deletes || sh.files[full] == moved)
		if found := sh.HolesIn(full); len(found) > 0 && found[0].Listing != nil && found[0].Listing.IsAt(full) {
			sh.emitListed(found[0].Listing, full, what)
			continue
		}
		e := effects.Effect{What: what, Target: sh.targetAt(full)}
		e.Recursive, e.Filter = extent.Recursive, extent.Filter
		if through && deletes && !sh.remote && !e.Glob {
			e.Path = sh.place.Files.Real(e.Path)
		}
		sh.record(e)
		sh.deleteRemoteData(&e)
		if e.DeletesWholeTree() {
			sh.deleteMovedInto(e.Path)
		}
	}
}

// isGlob reports whether a known path is a pattern. Brackets in the name of a folder that exists make none.
func (sh *shell) isGlob(full string) bool {
	if pathutil.Inside(full, sh.place.Dir) {
		return pathutil.IsGlob(full[len(sh.place.Dir):]) && !sh.hasLiteralBrackets(full)
	}
	return pathutil.IsGlob(full) && !sh.hasLiteralBrackets(full)
}

func (sh *shell) hasLiteralBrackets(full string) bool {
	if sh.remote || strings.ContainsAny(full, "*?") {
		return false
	}
	bracket := strings.LastIndexByte(full, '[')
	rest, _, _ := strings.Cut(full[bracket:], "/")
	return sh.place.Files.Exists(full[:bracket] + rest)
}

// targetAt is the target at a path that may have holes.
func (sh *shell) targetAt(full string) effects.Target {
	unknowns := sh.HolesIn(full)
	if len(unknowns) == 0 {
		return effects.Target{Path: full, Glob: sh.isGlob(full)}
	}
	// A fresh name matches no file that is there now.
	filled := func(unknown string) string {
		return sh.Fill(full, func(h *holes.Hole) string {
			if h.Harmless {
				return effects.FreshName
			}
			return unknown
		})
	}
	e := effects.Target{Path: filled("*")}
	if !path.IsAbs(full) {
		_, rest, _ := strings.Cut(e.Path, "/")
		e.Path = path.Join(effects.Elsewhere, rest)
	}
	e.Glob = sh.isGlob(e.Path)
	if at := slices.IndexFunc(unknowns, func(h *holes.Hole) bool { return !h.Harmless }); at >= 0 {
		e.Unknown, e.AtWorst = unknowns[at].Label, path.Clean("/"+filled(""))
	}
	// What a program prints is seldom empty, so only an unset variable makes "$X/lib" the system's.
	if first := unknowns[0]; !first.Unset && !path.IsAbs(full) && strings.Trim(e.AtWorst, "/*.") != "" {
		e.AtWorst = ""
	}
	return e
}

// moved is the content of a path that something was moved to. Its alias says what.
const moved = "\x00moved"

// Read returns what a file holds.
func (sh *shell) Read(name string) string { return outputOfEach(sh.paths(name), sh.readPath) }

func (sh *shell) readPath(full string) string {
	if content, ok := sh.files[full]; ok && content != moved && !sh.remote && !secrets.IsCredentialFile(full, sh.home) {
		return content
	}
	if isSocket(full) {
		return sh.NewHole(holes.Hole{Label: full, Taint: holes.Taint{Source: holes.Socket}})
	}
	if h := sh.Only(full); h != nil && h.Listing != nil && !h.Listing.Bare {
		return sh.readListed(h.Listing)
	}
	e := effects.Effect{What: effects.Read{}, Target: sh.targetAt(sh.unalias(full, true))}
	sh.record(e)
	contents := holes.Hole{Label: "the contents of " + e.Path, File: e.Path, Remote: sh.remote, Taint: sh.TaintOf(sh.files[full])}
	if secret := sh.credentialAt(e.Path, e.Unknown == ""); secret != "" {
		contents.Secret, contents.Form, contents.Path = sh.short(secret), holes.WholeFile, secret
	} else if e.Unknown == "" && contents.Secret == "" {
		sh.taintCopy(&contents)
	}
	// An unknown part of the path may span folders.
	return sh.NewHole(contents) + sh.readCopies(e.Path, e.Unknown != "" && strings.Contains(e.Path, "/guardrails/"))
}

// ReadTree returns what a file, or a folder with all in it, holds.
func (sh *shell) ReadTree(name string) string {
	content := sh.Read(name)
	for _, full := range sh.paths(name) {
		full = strings.TrimSuffix(sh.unalias(full, true), "/*")
		if holes.Known(full) && !sh.remote && !secrets.IsCredentialFolder(full, sh.home) {
			full = sh.place.Files.Real(full)
		}
		// A search of the whole home, or of more, is for something else.
		if !pathutil.Inside(sh.home, full) {
			content += sh.readCopies(sh.targetAt(full).Path, true)
		}
		if secrets.IsCredentialFolder(full, sh.home) && !sh.isPlainGlob(full+"/*") {
			content += sh.NewHole(holes.Hole{Label: full, Taint: holes.Taint{Secret: sh.short(full), Form: holes.WholeFile}})
		}
		for file, written := range sh.files {
			if sh.Step(); !strings.HasPrefix(file, full+"/") {
				continue
			}
			if written == moved {
				written = sh.readPath(file)
			}
			if sh.TaintOf(written).Secret != "" {
				content += written
			}
		}
	}
	return content
}

// readMatching returns what the files below a folder that match a glob hold.
func (sh *shell) readMatching(dir, glob string) string {
	if name := sh.Absolute(dir + "/" + path.Base(glob)); secrets.IsCredentialFile(name, sh.home) && !strings.HasPrefix(glob, "!") {
		return sh.readPath(name)
	}
	return ""
}

// TextOfFile is what a file of this machine holds now.
func (sh *shell) TextOfFile(full string) string {
	if sh.remote || !holes.Known(full) {
		return ""
	}
	return holes.Plain(sh.place.Files.Text(full))
}

// ContentsOf is TextOfFile for a file that must not pass unread.
func (sh *shell) ContentsOf(full string) string {
	if sh.remote || !holes.Known(full) {
		return ""
	}
	text, err := sh.place.Files.Contents(full)
	if err != nil {
		sh.Emit(effects.Unchecked{Limit: sh.short(full) + " " + err.Error()})
	}
	return holes.Plain(text)
}

func (sh *shell) short(name string) string { return pathutil.Relative(name, sh.place.Dir, sh.home) }

func isSocket(name string) bool {
	return strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/")
}

func amendIf(keepsContent bool) effects.WriteMode {
	if keepsContent {
		return effects.Amend
	}
	return effects.Overwrite
}

// Write puts content into a file.
func (sh *shell) Write(name, content string, how effects.WriteMode) {
	switch name {
	case "", "/dev/null":
		return
	case terminal, "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2":
		sh.Show(content)
		return
	}
	if isSocket(name) {
		sh.Send(path.Base(path.Dir(name))+":"+path.Base(name), content)
		return
	} else if sink, ok := sh.sinks[name]; ok {
		sh.Show(sh.subshell(sink, content))
		return
	}
	effect := effects.Write{How: how, Content: sh.Display(content), Exact: content != "" && holes.Known(content), Holds: sh.carriedBy(content)}
	if h := sh.Only(content); h != nil {
		effect.From, effect.Moved = h.File, h.Moved
		effect.Program = h.Program
		effect.Downloaded = h.Source >= holes.Network
	}
	sh.EmitAt(name, effect)
	for _, full := range sh.paths(name) {
		kept, written := sh.files[full]
		if !effect.Partial() {
			kept = ""
		} else if !written {
			kept = sh.NewHole(holes.Hole{Label: "the contents of " + full, File: full}) + "\n"
		}
		if !sh.remote {
			sh.files[full] = sh.Appended(full, kept, content)
		}
	}
}

// isNew reports whether a path lies in a folder that the command itself creates, outside the project.
func (sh *shell) isNew(full string) bool {
	return sh.written(full) && !sh.place.Files.Exists(full) && !pathutil.Inside(full, sh.place.Root) && sh.unalias(full, true) == full
}

// written reports whether the command has put something at a path, or at a folder above it.
func (sh *shell) written(full string) bool {
	for dir := full; len(dir) > 1; dir = path.Dir(dir) {
		if _, made := sh.files[dir]; made {
			return true
		}
	}
	return false
}

// filesAt lists the files on the disk that a glob matches. Any other path stands for itself.
func (sh *shell) filesAt(pattern string) []string {
	if pathutil.IsGlob(pattern) && !sh.place.Files.Exists(pattern) {
		return sh.place.Files.Glob(pattern)
	}
	return []string{pattern}
}
