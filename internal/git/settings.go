package git

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

// safeSettings switch off the programs that have one setting each.
var safeSettings = []string{"core.fsmonitor=false", "core.hooksPath=/dev/null", "log.showSignature=false", "protocol.allow=never"}

// startsNoProgram lists the subcommands that, as we use them, run no filter, hook or alias. They need no look at the config.
var startsNoProgram = textutil.Set(`--git-dir=. bundle cat-file check-attr check-ignore config diff-tree for-each-ref grep index-pack log
	ls-files ls-tree merge-base merge-file pack-objects remote rev-list rev-parse symbolic-ref unpack-objects version`)

// compareOptions keep the subcommands that compare files out of submodules, which have a config of their own.
var compareOptions = map[string][]string{
	"status":     {"--ignore-submodules=all"},
	"diff":       {"--ignore-submodules=all", "--no-ext-diff", "--no-textconv"},
	"diff-index": {"--ignore-submodules=all"},
	"diff-files": {"--ignore-submodules=all"},
}

// standardLFS has what `git lfs install --local` writes. It names the person's git-lfs, and no program of the repository's.
var standardLFS = map[string]string{
	"filter.lfs.clean": "git-lfs clean -- %f", "filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true",
}

// setting is one line of git's config.
type setting struct {
	name, value string
	// ofUser is false for a repository's or a worktree's.
	ofUser bool
}

// programSettings lists the settings under which a config can name any number of programs.
func programSettings(ctx context.Context, dir string) ([]setting, error) {
	out, err := Output(ctx, dir, "config", "--show-scope", "--includes", "-z", "--get-regexp", `^(filter|hook|alias|lfs\.extension)\.`)
	if err != nil && !foundNothing(err) {
		return nil, err
	}
	var settings []setting
	for pair := range slices.Chunk(Records(out), 2) {
		name, value, _ := strings.Cut(pair[len(pair)-1], "\n")
		settings = append(settings, setting{name, value, pair[0] == "system" || pair[0] == "global"})
	}
	return settings, nil
}

// foundNothing reports whether git ended with the status that says so, and not with a failure.
func foundNothing(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// overrides returns the settings that switch off all hooks, and the repository's own filters and aliases.
// The user's filters stay as the user set them. It also reports whether git-lfs may run.
func overrides(settings []setting) (all []string, runsLFS bool, err error) {
	// Git-lfs runs these itself, and can't be told not to.
	hasExtension := slices.ContainsFunc(settings, func(s setting) bool { return !s.ofUser && strings.HasPrefix(s.name, "lfs.") })
	ofUser, changed := map[string]string{}, map[string]string{}
	for _, s := range settings {
		isLFS := strings.HasPrefix(s.name, "filter.lfs.")
		runsLFS = runsLFS || isLFS && !hasExtension
		switch {
		case strings.HasPrefix(s.name, "hook."):
			if hook, ok := strings.CutSuffix(s.name, ".command"); ok {
				changed[hook+".enabled"] = "false"
			}
		case strings.HasPrefix(s.name, "lfs."):
		case isLFS && hasExtension:
			changed[s.name] = ""
		case s.ofUser:
			ofUser[s.name] = s.value
		case isLFS && s.value != "" && standardLFS[s.name] == s.value && hasLFS():
		default:
			changed[s.name] = ofUser[s.name]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if strings.Contains(name, "=") {
			return nil, false, errors.New("the repository's config names a program that can't be switched off")
		}
		all = append(all, name+"="+changed[name])
	}
	return all, runsLFS, nil
}

func hasLFS() bool {
	_, err := exec.LookPath("git-lfs")
	return err == nil
}
