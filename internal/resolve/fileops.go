package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
)

func remove(c *call) {
	if c.Has("help", "version") {
		return
	}
	for _, name := range c.Operands {
		extent := effects.Target{Recursive: c.Has("recursive")}
		// Without -r, rm leaves a folder alone.
		if !extent.Recursive && strings.HasSuffix(name, "/") {
			continue
		}
		// `rm dir/*` empties a folder of its files, which is as much a sweep as -r.
		if !extent.Recursive && (path.Base(name) == "*" || !holes.Known(name) && path.Base(c.Absolute(name)) == "*") {
			extent = effects.Target{Recursive: true, Filter: &effects.Filter{Shallow: true}}
		}
		c.EmitOn(name, extent, effects.Delete{})
	}
}

func removeTree(c *call) {
	for _, name := range c.Operands {
		c.EmitOn(name, wholeTree, effects.Delete{})
	}
}

func overwrite(c *call) {
	for _, name := range c.Operands {
		// To blank each file that was found is as much a sweep as to delete it.
		if h := c.Only(name); c.name == "shred" || h != nil && h.Listing != nil {
			c.EmitAt(name, effects.Delete{})
		}
		c.Write(name, "", effects.Overwrite)
	}
}

func create(c *call) {
	for _, name := range c.Operands {
		c.made(name)
		if c.Has("mode") {
			c.EmitAt(name, effects.Permit{Mode: c.Value("mode")})
		}
	}
}

// made records a file or folder that is created if it is missing, and otherwise left as it is.
func (sh *shell) made(name string) {
	sh.EmitAt(name, effects.Write{How: effects.Create})
	for _, full := range sh.paths(name) {
		if _, written := sh.files[full]; !written && !sh.remote && !sh.place.Files.Exists(full) {
			sh.files[full] = ""
		}
	}
}

// placements pairs each source of cp, mv or ln with the path that it gets.
func (c *call) placements() (sources, targets []string) {
	sources, target := c.Operands, c.Value("target-directory")
	if target == "" {
		if len(sources) < 2 {
			return nil, nil
		}
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	intoFolder := !c.Has("no-target-directory") && (c.Has("target-directory") || len(sources) > 1 || c.isFolder(target))
	for _, source := range sources {
		if intoFolder {
			targets = append(targets, target+"/"+path.Base(source))
		} else {
			targets = append(targets, target)
		}
	}
	return sources, targets
}

func (sh *shell) isFolder(name string) bool {
	full := sh.Absolute(name)
	content, made := sh.files[full]
	return strings.HasSuffix(name, "/") || made && content == "" || holes.Known(full) && sh.place.Files.Exists(full+"/.")
}

func copyFiles(c *call) {
	sources, targets := c.placements()
	for i, source := range sources {
		content := c.readOperand(source)
		if c.Has("recursive") {
			content = c.ReadTree(source)
			c.copyCredentials(source, targets[i], nil)
		}
		c.Write(targets[i], content, amendIf(c.Has("no-clobber")))
		c.copiedOut(source, targets[i], content)
		if c.Has("mode") {
			c.EmitAt(targets[i], effects.Permit{Mode: c.Value("mode")})
		}
	}
}

func move(c *call) {
	sources, targets := c.placements()
	for i, source := range sources {
		c.move(source, targets[i])
	}
}

func (sh *shell) move(source, target string) {
	from, to := sh.Absolute(source), sh.Absolute(target)
	if target == "/dev/null" || path.Dir(to) == "/dev/null" {
		sh.EmitOn(source, wholeTree, effects.Delete{})
		return
	}
	sh.EmitAt(strings.TrimRight(source, "/"), effects.Move{To: sh.Display(to)})
	content, written := sh.files[from]
	if !written || content == moved {
		content = sh.NewHole(holes.Hole{Label: "the contents of " + sh.Display(from), File: from, Moved: true})
	}
	sh.Write(target, content, effects.Overwrite)
	if h := sh.Only(content); h != nil && h.Moved {
		sh.files[to] = moved
		sh.aliases[to] = sh.unalias(from, true)
	}
}

// deleteMovedInto extends the delete of a folder to what the command has moved into it.
// It gives up once anything there is moved again or read, as a read may be a copy that takes the files to safety.
func (sh *shell) deleteMovedInto(folder string) {
	if movedAny := len(sh.aliases) > 0; !movedAny {
		return
	}
	sh.Steps += len(sh.found)
	var sources []effects.Target
	for _, e := range sh.found {
		move, isMove := e.What.(effects.Move)
		holdsIt := func(source effects.Target) bool { return pathutil.CanHold(source.Path, e.Path) }
		isInFolder := pathutil.CanHold(folder, e.Path) || slices.ContainsFunc(sources, holdsIt)
		if isInFolder && (isMove || effects.Is[effects.Read](&e)) {
			sources = nil
		} else if isMove && pathutil.CanHold(folder, move.To) {
			sources = append(sources, e.Target)
		}
	}
	for _, source := range sources {
		source.Recursive = true
		sh.record(effects.Effect{What: effects.Delete{}, Target: source})
	}
}

func link(c *call) {
	sources, targets := c.placements()
	for i, source := range sources {
		to := c.Absolute(targets[i])
		c.EmitAt(targets[i], effects.Write{Content: "a link to " + c.Display(source), Holds: c.linkedCredential(source)})
		if c.Has("symbolic") && !path.IsAbs(source) {
			source = path.Dir(to) + "/" + source
		}
		c.aliases[to] = c.unalias(c.Absolute(source), true)
	}
}

// linkedCredential covers a hard link, which nothing on the disk leads back from.
func (c *call) linkedCredential(source string) effects.Credential {
	if full := c.Absolute(source); holes.Known(full) && !c.Has("symbolic") {
		return c.credentialIn(full)
	}
	return effects.Credential{}
}

func dd(c *call) string {
	content, target := c.stdin, ""
	for _, operand := range c.Operands {
		if name, ok := strings.CutPrefix(operand, "if="); ok {
			content = c.Read(name)
		} else if name, ok := strings.CutPrefix(operand, "of="); ok {
			target = name
		}
	}
	return c.outputTo(target, content)
}

func chmod(c *call) {
	// A mode such as -w looks like an option, so the words are read here.
	var extent effects.Target
	var operands []string
	for _, word := range c.words {
		switch {
		case strings.HasPrefix(word, "--"):
			extent.Recursive = extent.Recursive || strings.HasPrefix(word, "--rec")
		case len(word) > 1 && word[0] == '-' && strings.Trim(word[1:], "RvfchHLP") == "":
			extent.Recursive = extent.Recursive || strings.Contains(word, "R")
		default:
			operands = append(operands, word)
		}
	}
	if len(operands) == 0 {
		return
	}
	if len(operands) > 1 && strings.HasPrefix(operands[0], "+a") {
		operands = slices.Concat([]string{modeOfEntry(operands[1])}, operands[2:])
	}
	for _, mode := range c.Variants(operands[0]) {
		for _, name := range operands[1:] {
			c.EmitOn(name, extent, effects.Permit{Mode: c.Display(mode)})
		}
	}
}

// modeOfEntry reads an entry of a macOS access list, such as "everyone allow write", as a mode.
func modeOfEntry(entry string) string {
	if strings.Contains(entry, "everyone allow") && (strings.Contains(entry, "write") || strings.Contains(entry, "add_file")) {
		return "o+w"
	}
	return "u+r"
}

// setfacl reads the entries for everyone else, such as o::rwx, as a mode.
func setfacl(c *call) {
	for entry := range strings.SplitSeq(strings.Join(c.Values("modify"), ","), ",") {
		if who, rights, _ := strings.Cut(entry, ":"); who == "o" || who == "other" {
			for _, name := range c.Operands {
				mode := "o=" + strings.NewReplacer(":", "", "-", "").Replace(rights)
				c.EmitOn(name, effects.Target{Recursive: c.Has("recursive")}, effects.Permit{Mode: mode})
			}
		}
	}
}

func visudo(c *call) {
	if !c.Has("check", "version", "help") {
		c.Write(cmp.Or(c.Value("file"), c.Operand(0), "/etc/sudoers"), c.stdin, effects.Overwrite)
	}
}

func chown(c *call) {
	for _, name := range c.From(1) {
		c.EmitOn(name, effects.Target{Recursive: c.Has("recursive")}, effects.Permit{})
	}
}

func wipeDevices(c *call) string {
	if !c.entry.Wipes.Has(c.words) {
		return c.opaque()
	}
	devices := c.words
	if c.name == "ddrescue" {
		devices = []string{c.Operand(1)}
	}
	for _, word := range devices {
		if strings.Contains(word, "/") || !holes.Known(word) || c.dir == "/dev" {
			c.Write(word, "", effects.Amend)
		}
	}
	return ""
}

// writeImage copies a disk image to its last operand.
func writeImage(c *call) {
	if verb := c.Operand(0); verb == "copy" || verb == "convert" {
		c.Write(c.LastOperand(), "", effects.Amend)
	}
}
