package mechanics

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/effects"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
)

// remoteSetting is a git remote that a call points at a destination. Its name is "" if that can't be told.
type remoteSetting struct {
	name string
	to   provenance.Destination
}

func remotesSetBy(all []effects.Effect) []remoteSetting {
	var settings []remoteSetting
	for _, e := range all {
		if run, ok := e.What.(effects.Run); ok && run.Program == "git" {
			settings = append(settings, remotesSetByGit(run.Args)...)
		} else if write, ok := e.What.(effects.Write); ok && isGitConfig(e.Path) {
			for to := range provenance.Scan(write.Content + "\n" + write.Program) {
				settings = append(settings, remoteSetting{to: to})
			}
		}
	}
	return settings[:min(len(settings), maxLookUps)]
}

func isGitConfig(name string) bool {
	return strings.HasSuffix(name, "/.git/config") || path.Base(name) == ".gitconfig"
}

func remotesSetByGit(args []string) []remoteSetting {
	if !slices.ContainsFunc(args, func(arg string) bool { return arg == "remote" || arg == "config" || arg == "clone" || arg == "-c" }) {
		return nil
	}
	var settings []remoteSetting
	var previous string
	for _, arg := range args {
		if key, value, isSetting := strings.Cut(arg, "="); isSetting {
			previous, arg = key, value
		}
		if to, ok := remoteDestination(strings.TrimPrefix(arg, "url.")); ok {
			settings = append(settings, remoteSetting{name: remoteName(previous), to: to})
		} else if !strings.HasPrefix(arg, "-") {
			previous = arg
		}
	}
	return settings
}

// remoteName reads the word before a remote's URL: its name, or a key such as remote.NAME.url.
func remoteName(word string) string {
	if key, isKey := strings.CutPrefix(word, "remote."); isKey {
		return strings.TrimSuffix(key, path.Ext(key))
	} else if word == "clone" {
		return "origin"
	}
	return word
}

// remoteDestination reports false for a remote's name, and for a path on this machine.
func remoteDestination(remote string) (provenance.Destination, bool) {
	host, _, found := strings.Cut(remote, ":")
	if !found || host == "file" || strings.ContainsAny(host, "/ ") {
		return provenance.Destination{}, false
	}
	return provenance.Parse(remote)
}

// listRemotes has a line "NAME URL (fetch)" and a line "NAME URL (push)" for each remote.
func listRemotes(ctx context.Context, world project.World, dir string) string {
	return git.In(world, dir).Ask(ctx, "remote", "--verbose")
}

// pushRemote is the name or URL that a push goes to.
func (t *evaluation) pushRemote(dir string, push effects.Push) string {
	if push.Remote != "" {
		return push.Remote
	}
	branch := "branch." + t.currentBranch(dir, push)
	for _, key := range []string{branch + ".pushRemote", "remote.pushDefault", branch + ".remote"} {
		if remote := t.git(dir).Config(t.ctx, key); remote != "" {
			return remote
		}
	}
	return "origin"
}

// pushDestinations are where a remote leads now, and where the call itself points it.
func (t *evaluation) pushDestinations(dir, remote string) []provenance.Destination {
	var found []provenance.Destination
	for _, setting := range remotesSetBy(t.Call.Effects) {
		if cmp.Or(setting.name, remote) == remote {
			found = append(found, setting.to)
		}
	}
	for _, url := range append(strings.Fields(t.git(dir).Ask(t.ctx, "remote", "get-url", "--push", "--all", "--", remote)), remote) {
		if to, ok := remoteDestination(url); ok {
			found = append(found, to)
		}
	}
	return found
}
