package programs

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
)

// Formatter says which files a formatter, or a linter that fixes, rewrites: those at or below its operands.
type Formatter struct {
	// When are the uses that write.
	When Uses
	// Verbs is the number of operands that are a subcommand.
	Verbs int
	// Names are the globs of the files that it handles. With none it handles any.
	Names string
	// Tree says that, with no path, it takes all below the working folder.
	Tree bool
}

// Installer says which files a package manager changes.
type Installer struct {
	// Adds are the uses that change the manifest and the lock file. Syncs change the lock file at most.
	Adds, Syncs Uses
	// Manifests and Locks are globs of base names.
	Manifests, Locks string
}

func (t Tool) changes() effects.Changes {
	rewrites, installs := t.Entry.Rewrites, t.Entry.Installs
	if rewrites == nil && installs == nil || t.Dir == "" || t.IsRehearsal() {
		return effects.Changes{}
	}
	if rewrites != nil && rewrites.When.Has(t.Args) {
		return effects.Changes{Paths: t.rewrittenPaths(), Names: strings.Fields(rewrites.Names)}
	}
	if installs == nil || t.Fits("-g|--global") {
		return effects.Changes{}
	}
	var names []string
	if installs.Adds.Has(t.Args) {
		names = strings.Fields(installs.Manifests + " " + installs.Locks)
	} else if installs.Syncs.Has(t.Args) {
		names = strings.Fields(installs.Locks)
	}
	if len(names) == 0 {
		return effects.Changes{}
	}
	return effects.Changes{Paths: []string{t.Dir}, Names: names, Upwards: true}
}

// rewrittenPaths errs towards too few: the value of an option that the entry lacks is taken for a path, in place of the tree.
func (t Tool) rewrittenPaths() []string {
	operands := Parse(t.Entry.Options, t.Args, false).Operands
	operands = operands[min(t.Entry.Rewrites.Verbs, len(operands)):]
	// Which files xargs or a substitution hands it is not known, but their kind is.
	isUnknown := func(operand string) bool { return slices.Contains(t.Unknown, operand) }
	if len(operands) == 0 && t.Entry.Rewrites.Tree || t.Entry.Rewrites.Names != "" && slices.ContainsFunc(operands, isUnknown) {
		return []string{t.Dir}
	}
	for i, operand := range operands {
		// Go names a tree of packages as dir/...
		operands[i] = pathutil.Absolute(t.Dir, strings.TrimSuffix(operand, "/..."))
	}
	return operands
}
