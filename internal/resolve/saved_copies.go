package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/secrets"
)

// Copies is what the resolver may ask about the copies that are kept for undo.
type Copies interface {
	// Sources lists the files that the copies at a path or a glob, or also below it, were made from. "" is one that can't be told.
	Sources(pattern string, below bool) []string
	// HoldLogin reports whether a copy of a file such as token.json has a secret in it.
	HoldLogin(file string) bool
	// Changed lists the files that were changed by the calls whose id and session start with some texts. The id may be "last".
	Changed(id, session string) []string
}

// readCopies returns what the saved copies at a path hold. It is "" for any other path.
func (sh *shell) readCopies(name string, below bool) string {
	if sh.place.Copies == nil || sh.remote {
		return ""
	}
	// As in $XDG_STATE_HOME/guardrails, where the variable's value is not known.
	if rest, ok := strings.CutPrefix(name, effects.Elsewhere+"/guardrails"); ok {
		name = sh.place.State + rest
	}
	return outputOfEach(sh.place.Copies.Sources(name, below), func(source string) string {
		if source == "" {
			return sh.NewHole(holes.Hole{Label: name, Taint: holes.Taint{Secret: "the copies kept for undo", Form: holes.WholeFile}})
		}
		return sh.readVersion(holes.Plain(source))
	})
}

// readVersion reads an earlier version of a file. Unlike readPath, it can't go by what the file holds now.
func (sh *shell) readVersion(full string) string {
	sh.record(effects.Effect{What: effects.Read{}, Target: effects.Target{Path: full}})
	if !secrets.IsCredentialFile(full, sh.home) && !sh.place.Copies.HoldLogin(full) {
		return ""
	}
	taint := holes.Taint{Secret: "a saved copy of " + sh.short(full), Form: holes.WholeFile, Path: full}
	return sh.NewHole(holes.Hole{Label: full, Taint: taint})
}

// ownCommand is guardrailsctl, some of whose commands print saved copies.
func ownCommand(c *call) string {
	out := c.opaque()
	if c.place.Copies == nil || c.remote || c.Has("help") {
		return out
	}
	switch c.Operand(0) {
	case "show":
		for _, full := range c.paths(c.Operand(2)) {
			out += c.readVersion(c.place.Files.Real(c.targetAt(full).Path))
		}
	case "diff":
		out += outputOfEach(c.filesInDiff(), c.readVersion)
	case "report":
		// The page masks credentials, but shows the changes to any other file.
		if c.Has("html") {
			for _, full := range c.place.Copies.Changed("", knownOrAny(c.Value("session"))) {
				c.readVersion(full)
			}
		}
	}
	return out
}

func (c *call) filesInDiff() []string {
	id, names := knownOrAny(c.Operand(1)), c.From(2)
	if c.Has("session") {
		id, names = "", c.From(1)
	} else if id == "last" && (c.Has("project", "since") || !pathutil.Inside(c.dir, c.place.Root)) {
		id = ""
	}
	return slices.DeleteFunc(c.place.Copies.Changed(id, knownOrAny(c.Value("session"))), func(file string) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
			full := c.Absolute(name)
			return !holes.Known(full) || pathutil.CanHold(c.place.Files.Real(full), file)
		})
	})
}

// knownOrAny gives "", with which every id starts, for one that is not known.
func knownOrAny(id string) string {
	if holes.Known(id) {
		return id
	}
	return ""
}
