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

func macPrograms() []handler {
	return []handler{
		{names: "arch", does: arch},
		{names: "xcrun", does: xcrun},
		{names: "script", does: typescript, inOrder: true, options: "c,command= t= T= F"},
		{names: "launchctl", does: launchctl, inOrder: true},
		{names: "osascript", does: osascript, inOrder: true, options: "e= l= s="},
		{names: "diskutil", does: diskutil},
		{names: "hdiutil hdid", does: attachImage},
		{names: "asr", does: restoreImage},
		{names: "tmutil", does: tmutil},
		{names: "security", does: keychain, options: "s= a= l= c= Z= p="},
		{names: "ditto", does: ditto, options: "arch= bom= c"},
		{names: "trash", does: trash},
		{names: "plutil", does: plutil},
		{names: "plistbuddy", does: plistBuddy, options: "c="},
		{names: "defaults", does: defaults},
	}
}

// splitFlags parts the leading options from the command, where options are whole words after one dash or two.
func splitFlags(words []string, valued ...string) (flags, command []string) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		flag := strings.TrimLeft(words[0], "-")
		flags, words = append(flags, flag), words[1:]
		if slices.Contains(valued, flag) && len(words) > 0 {
			words = words[1:]
		}
	}
	return flags, words
}

func arch(c *call) string {
	_, command := splitFlags(c.words, "arch", "d", "e")
	if len(command) == 0 {
		return freshName(c)
	}
	return c.fork().Exec(command, c.stdin)
}

func xcrun(c *call) string {
	flags, command := splitFlags(c.words, "sdk", "toolchain")
	if len(command) == 0 {
		return c.opaque()
	} else if slices.Contains(flags, "f") || slices.Contains(flags, "find") {
		c.Operands = command
		return which(c)
	}
	return c.fork().Exec(command, c.stdin)
}

const linuxScriptOptions = "c,command="

// typescript is script, which takes its command after the log file on BSD, and in -c on Linux.
func typescript(c *call) string {
	if command := c.From(1); !c.Has("command") && len(command) > 0 && !strings.HasPrefix(command[0], "-") {
		return c.fork().Exec(command, c.stdin)
	}
	c.Arguments = programs.Parse(linuxScriptOptions, c.words, false)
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
		_, command := splitFlags(c.From(1), "l", "p", "o", "e")
		c.in("/").Exec(command, "")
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
func diskutil(c *call) string {
	words := c.Operands
	for len(words) > 0 && effects.MatchesWord("quiet|apfs|ap|corestorage|cs|appleraid|ar", strings.ToLower(words[0])) {
		words = words[1:]
	}
	if len(words) < 2 || strings.TrimSpace(c.LastOperand()) == ramDisk {
		return c.opaque()
	}
	const erasing = "*erase*|zerodisk|randomdisk|partitiondisk|splitpartition|mergepartitions|reformat|delete*|" +
		"create|createcontainer|createraid|destroyraid"
	switch verb := strings.ToLower(words[0]); {
	case verb == "deletesnapshot":
		c.Destroy(effects.Data, "deletes a snapshot of a disk")
	case effects.MatchesWord(erasing, verb) && !strings.EqualFold(words[1], "freespace"):
		c.overwriteDisk(words[1:])
	}
	return c.opaque()
}

// overwriteDisk records a write to the first of some words that names a device, or else to a disk that is not known.
func (c *call) overwriteDisk(words []string) {
	disks := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(path.Base(word), "disk") })
	c.Write("/dev/"+path.Base(cmp.Or(append(disks, "disk")...)), "", effects.Amend)
}

// restoreImage is asr, whose options have one dash or two.
func restoreImage(c *call) string {
	at := slices.IndexFunc(c.words, func(word string) bool { return word == "--target" || word == "-target" || word == "-t" })
	if at >= 0 && at+1 < len(c.words) && !effects.MatchesWord("*.dmg|*.sparseimage|*.sparsebundle", c.words[at+1]) {
		c.overwriteDisk(c.words[at+1 : at+2])
	}
	return c.opaque()
}

func tmutil(c *call) string {
	if effects.MatchesWord("delete|deletelocalsnapshots|thinlocalsnapshots", strings.ToLower(c.Operand(0))) && len(c.words) > 1 {
		c.Destroy(effects.Data, "deletes Time Machine backups")
	}
	return c.opaque()
}

// throwawayKeychains are the words in the names of keychains that are made for one build.
var throwawayKeychains = textutil.Set(`build ci signing temp tmp tmpdir test`)

func isThrowawayKeychain(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	return !slices.Contains(words, "login") && slices.ContainsFunc(words, func(word string) bool { return throwawayKeychains[word] })
}

// keychain is security.
func keychain(c *call) string {
	switch verb := c.Operand(0); {
	case c.Has("h"), len(c.Operands) == 2 && isThrowawayKeychain(c.Display(c.Operand(1))):
	case verb == "delete-keychain":
		c.Destroy(effects.Data, "deletes a keychain with all its passwords and keys")
	case effects.MatchesWord("delete-*-password|delete-identity|delete-certificate", verb):
		c.Destroy(effects.Data, "deletes an item from the keychain")
	}
	return c.opaque()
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

func trash(c *call) string {
	for _, name := range c.Operands {
		c.move(name, c.home+"/.Trash/"+path.Base(name))
	}
	return ""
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

func plistBuddy(c *call) string {
	if slices.ContainsFunc(c.Values("c"), func(command string) bool { return !effects.MatchesWord("print*|help", strings.ToLower(command)) }) {
		c.editPlist(c.LastOperand())
	}
	return c.opaque()
}

// defaults changes a file of the caller's choice when its domain is a path.
func defaults(c *call) string {
	if domain := c.Operand(1); path.IsAbs(domain) && effects.MatchesWord("write|delete|rename|import", c.Operand(0)) {
		c.editPlist(strings.TrimSuffix(domain, ".plist") + ".plist")
	}
	return c.opaque()
}
