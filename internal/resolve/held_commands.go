package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
)

// remoteHolders are the options and keys whose command runs on the other host.
var remoteHolders = []string{"rsync-path", "remotecommand"}

// runHeldCommands follows the commands that a call holds in its options and variables. Their output goes to the program.
func (c *call) runHeldCommands() {
	for _, h := range c.entry.Holds {
		if !effects.Matches(c.words, strings.Fields(h.Use)) {
			continue
		}
		for name := range strings.FieldsSeq(h.Variables) {
			c.runHeld(h, name, strings.Join(c.ValuesOf(name), " "))
		}
		given := programs.Parse(h.Commands+" "+h.Settings+" "+h.Others, c.words, false)
		// What git config stores is run by the next call of git, where it can't be seen.
		if last := len(given.Operands) - 1; c.name == "git" && h.Keys != "" && last >= 2 && slices.Contains(given.Operands[:last-1], "config") {
			c.runSetting(h, given.Operands[last-1]+"="+given.Operands[last])
		}
		for _, o := range given.Options {
			if _, isCommand := programs.ReadOptions(h.Commands)[o.Name]; isCommand {
				c.runHeld(h, o.Name, o.Value)
			} else if _, isSetting := programs.ReadOptions(h.Settings)[o.Name]; isSetting {
				c.runSetting(h, o.Value)
			}
		}
	}
}

// runSetting takes KEY=VALUE or, as ssh also does, KEY VALUE.
func (c *call) runSetting(h programs.Holder, setting string) {
	setting = strings.TrimSpace(setting)
	end := strings.IndexAny(setting, "= \t")
	if end < 0 {
		return
	}
	if key := strings.ToLower(setting[:end]); effects.MatchesWord(h.Keys, key) {
		c.runHeld(h, key, strings.TrimLeft(setting[end:], "= \t"))
	}
}

func (c *call) runHeld(h programs.Holder, place, command string) {
	// A credential helper of git starts with !, and a filter of less with |.
	command = strings.TrimLeft(command, "!|")
	if command == "" {
		return
	}
	child := c.fork()
	if slices.Contains(remoteHolders, place) {
		child = c.elsewhere(remoteHome)
	}
	// The command may be this program again, which must not start it once more.
	for name := range strings.FieldsSeq(h.Variables) {
		child.vars.put(name, nil)
	}
	input := ""
	if place == "to-command" {
		input = c.stdin
	}
	child.Script(command, input)
}
