package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

func arch(c *call) string {
	if len(c.Operands) == 0 {
		return freshName(c)
	}
	return c.fork().Exec(c.Operands, c.stdin)
}

func xcrun(c *call) string {
	if len(c.Operands) == 0 {
		return c.opaque()
	} else if c.Has("find") {
		return which(c)
	}
	return c.fork().Exec(c.Operands, c.stdin)
}

// typescript is script, which takes its command after the log file on BSD, and in -c on Linux.
func typescript(c *call) string {
	if command := c.From(1); !c.Has("command") && len(command) > 0 && !strings.HasPrefix(command[0], "-") {
		return c.fork().Exec(command, c.stdin)
	}
	c.Arguments = programs.Parse("c,command=", c.words, false)
	return commandOption(c)
}

func launchctl(c *call) string {
	switch c.Operand(0) {
	case "bootout":
		// A domain with no service after it is a whole login session.
		if domain := strings.TrimSuffix(c.Operand(1), "/"); len(c.Operands) == 2 && strings.Count(domain, "/") == 1 &&
			effects.MatchesWord("gui/*|user/*", domain) {
			c.kill(&effects.Kill{}, "")
		}
	case "asuser", "bsexec":
		return c.fork().Exec(c.From(2), c.stdin)
	case "submit":
		c.in("/").Exec(programs.Parse("l= p= o= e=", c.From(1), true).Operands, "")
	}
	return c.opaque()
}

// ramDisk stands for the device of a new disk in memory, which has nothing to lose.
const ramDisk = "/dev/ram"

func attachImage(c *call) string {
	if strings.Contains(strings.Join(c.words, " "), "ram://") {
		return ramDisk + "\n"
	}
	return c.opaque()
}

// diskutil takes verbs in any case, and a disk with or without /dev, by its mount point or by its UUID.
func diskutil(c *call) {
	words := c.Operands
	for len(words) > 0 && effects.MatchesWord("quiet|apfs|ap|corestorage|cs|appleraid|ar", strings.ToLower(words[0])) {
		words = words[1:]
	}
	if len(words) < 2 || strings.TrimSpace(c.LastOperand()) == ramDisk {
		return
	}
	const erasing = "*erase*|zerodisk|randomdisk|partitiondisk|splitpartition|mergepartitions|reformat|delete*|" +
		"create|createcontainer|createraid|destroyraid"
	switch verb := strings.ToLower(words[0]); {
	case verb == "deletesnapshot":
		c.Destroy(effects.Data, "deletes a snapshot of a disk")
	case effects.MatchesWord(erasing, verb) && !strings.EqualFold(words[1], "freespace"):
		c.overwriteDisk(words[1:])
	}
}

// overwriteDisk records a write to the first of some words that names a device, or else to a disk that is not known.
func (c *call) overwriteDisk(words []string) {
	disks := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(path.Base(word), "disk") })
	c.Write("/dev/"+path.Base(cmp.Or(append(disks, "disk")...)), "", effects.Amend)
}

// restoreImage is asr.
func restoreImage(c *call) {
	if target := c.Value("target"); target != "" && !effects.MatchesWord("*.dmg|*.sparseimage|*.sparsebundle", target) {
		c.overwriteDisk([]string{target})
	}
}

func tmutil(c *call) {
	if effects.MatchesWord("delete|deletelocalsnapshots|thinlocalsnapshots", strings.ToLower(c.Operand(0))) && len(c.words) > 1 {
		c.Destroy(effects.Data, "deletes Time Machine backups")
	}
}

// throwawayKeychains are the words in the names of keychains that are made for one build.
var throwawayKeychains = textutil.Set(`build ci signing temp tmp tmpdir test`)

func isThrowawayKeychain(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	return !slices.Contains(words, "login") && slices.ContainsFunc(words, func(word string) bool { return throwawayKeychains[word] })
}

// keychain is security.
func keychain(c *call) {
	switch verb := c.Operand(0); {
	case c.Has("h"), len(c.Operands) == 2 && isThrowawayKeychain(c.Display(c.Operand(1))):
	case verb == "delete-keychain":
		c.Destroy(effects.Data, "deletes a keychain with all its passwords and keys")
	case effects.MatchesWord("delete-*-password|delete-identity|delete-certificate", verb):
		c.Destroy(effects.Data, "deletes an item from the keychain")
	}
}

// ditto copies what is in its sources into its last operand, or with -c packs them.
func ditto(c *call) string {
	if len(c.Operands) < 2 {
		return ""
	}
	sources, target := c.Operands[:len(c.Operands)-1], c.LastOperand()
	if c.Has("c") {
		return c.pack(c.shell, target, sources, nil)
	}
	for _, source := range sources {
		content := c.ReadTree(source)
		c.Write(target, content, amendIf(c.isFolder(target)))
		c.copiedOut(source, target, content)
	}
	return ""
}

func trash(c *call) {
	for _, name := range c.Operands {
		c.move(name, c.home+"/.Trash/"+path.Base(name))
	}
}

// editPlist records a change to a property list, of which only the command's words can be seen.
func (c *call) editPlist(name string) {
	c.Write(name, c.Transformed(strings.Join(c.words, " ")), effects.Amend)
}

func plutil(c *call) string {
	if effects.Matches(c.words, []string{"-insert|-replace|-remove"}) && !slices.Contains(c.words, "-o") {
		c.editPlist(c.LastOperand())
	} else if slices.Contains(c.words, "-p") {
		return c.output(c.inputs(c.Operands))
	}
	return c.opaque()
}

func plistBuddy(c *call) {
	if slices.ContainsFunc(c.Values("c"), func(command string) bool { return !effects.MatchesWord("print*|help", strings.ToLower(command)) }) {
		c.editPlist(c.LastOperand())
	}
}

// defaults changes a file of the caller's choice when its domain is a path.
func defaults(c *call) {
	if domain := c.Operand(1); path.IsAbs(domain) && effects.MatchesWord("write|delete|rename|import", c.Operand(0)) {
		c.editPlist(strings.TrimSuffix(domain, ".plist") + ".plist")
	}
}
