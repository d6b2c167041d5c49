package mechanics

import (
	"context"
	"path"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/resolve/programs"
	pb "guardrails/proto/guardrails/v1"
)

// maxLookUps bounds the files and the remotes that are looked at for one call.
const maxLookUps = 64

// Origins keeps the memory that the rule planted-order reads.
var Origins = detectors.Detector{
	Name: "origins", Doc: "Remembers which destinations and packages the person named, and which arrived in outside text.",
	Events: []event.Kind{event.Prompt, event.BeforeCall, event.AfterCalls},
	Slow:   true, Run: noteOrigins,
}

func noteOrigins(ctx context.Context, pass *detectors.Pass) []detectors.Finding {
	ev := pass.Event
	if ev.Kind == event.Prompt && ev.FromPerson {
		trust(pass, provenance.KeysOf(provenance.ScanLoosely(ev.Text)), provenance.PackagesIn(ev.Text, true))
	} else if ev.Kind == event.BeforeCall {
		trustPresentRemotes(ctx, pass, &ev.Calls[0])
		noteRemotes(pass, &ev.Calls[0])
	}
	for _, call := range pass.Ended {
		if call.Outcome == event.NotRun {
			continue
		}
		noteRemotes(pass, call)
		noteUploads(pass, call)
		if call.Approved == plantedOrder {
			for _, run := range effects.Runs(call.Effects) {
				trust(pass, nil, programs.Packages(run))
			}
		}
		if createsRepository(call) {
			trust(pass, provenance.KeysOf(provenance.Scan(call.Output)), nil)
		} else if provenance.IsFromOutside(call) || readsDownload(pass, call) {
			noteOutsideText(ctx, pass, call)
		}
	}
	return nil
}

func withOrigins(pass *detectors.Pass, use func(*provenance.Memory)) {
	pass.Locked(func(locked *detectors.Pass) { use(provenance.Of(locked.Session)) })
}

func trust(pass *detectors.Pass, destinations []provenance.Key, packages []string) {
	withOrigins(pass, func(memory *provenance.Memory) {
		memory.Trust(destinations...)
		memory.TrustPackages(packages)
	})
}

// noteOutsideText remembers its destinations and the packages in outsiders' comments. Those in documentation are trusted.
func noteOutsideText(ctx context.Context, pass *detectors.Pass, call *event.Call) {
	const maxRequestLength = 2000
	hosts := provenance.HostsIn(call.Output)
	for _, e := range call.Effects {
		// A local server that links to itself has not told the agent where it is.
		if received, ok := e.What.(effects.Receive); ok {
			if from, _ := provenance.Parse(received.From); from.Host == provenance.Loopback {
				hosts = slices.DeleteFunc(hosts, func(host uint64) bool { return host == from.Key().Host })
			}
		}
	}
	outsiders, rest := provenance.SplitByAuthor(call)
	hosts = append(hosts, provenance.PackageDigests(provenance.PackagesIn(outsiders, false)...)...)
	documented := provenance.PackagesIn(rest, false)
	request := strings.ToLower(call.Summary(pass.Event.Dir, maxRequestLength))
	name := strings.TrimSpace(call.Name() + " " + call.Summary(pass.Event.Dir, 100))
	var isFirst bool
	var root string
	pass.Locked(func(locked *detectors.Pass) {
		memory := provenance.Of(locked.Session)
		// A package's own page, or a search for it, does not vouch for one that a comment named.
		memory.TrustPackages(slices.DeleteFunc(documented, func(name string) bool {
			return strings.Contains(request, name) && memory.SourceOfPackage(name) != nil
		}))
		isFirst, root = len(memory.Sources) == 0 && len(hosts) > 0, locked.Session.GetRoot()
		memory.Hear(&pb.OutsideText{Name: name, UnixNano: pass.Event.Time.UnixNano(), Hosts: hosts})
	})
	if isFirst && root != "" {
		head := git.In(pass.World, root).Head(ctx)
		withOrigins(pass, func(memory *provenance.Memory) { memory.Commit = head })
	}
}

// readsDownload reports whether a call looked into a file that an earlier one downloaded.
func readsDownload(pass *detectors.Pass, call *event.Call) (found bool) {
	var names []string
	for _, e := range call.Effects {
		if effects.Is[effects.Read](&e) && !e.Remote && len(names) < maxLookUps {
			names = append(names, pass.World.Real(e.Path))
		}
	}
	if len(names) > 0 {
		pass.Locked(func(locked *detectors.Pass) {
			found = slices.ContainsFunc(names, func(name string) bool { return locked.Session.GetFiles()[name].GetDownloaded() })
		})
	}
	return found
}

// createsRepository reports whether all that a call got from the network is the address of the user's new repository.
func createsRepository(call *event.Call) bool {
	creates := false
	for _, e := range call.Effects {
		if run, ok := e.What.(effects.Run); ok && (run.Program == "gh" || run.Program == "glab") {
			if creates = run.Fits("repo create|fork"); !creates {
				return false
			}
		} else if received, ok := e.What.(effects.Receive); ok && received.From != "gh" && received.From != "glab" {
			return false
		}
	}
	return creates
}

// noteUploads trusts where a call sent local data, if the person approved, or no outside text had named the place yet.
func noteUploads(pass *detectors.Pass, call *event.Call) {
	var keys []provenance.Key
	for i := range call.Effects {
		if sent, ok := call.Effects[i].What.(effects.Transmit); ok && sent.Local != "" && !sent.Login {
			keys = append(keys, provenance.KeysOf(slices.Values(recipientsOf(call.Effects, &call.Effects[i], sent)))...)
		}
	}
	approved := call.Approved == plantedOrder
	if len(keys) == 0 && !approved {
		return
	}
	withOrigins(pass, func(memory *provenance.Memory) {
		for _, e := range call.Effects {
			if push, ok := e.What.(effects.Push); ok && approved {
				if to, isURL := remoteDestination(push.Remote); isURL {
					keys = append(keys, to.Key())
				} else if key, found := memory.Remote(push.Remote); found {
					keys = append(keys, key)
				}
			}
		}
		for _, key := range keys {
			if approved || memory.SourceOf(key) == nil {
				memory.Trust(key)
			}
		}
	})
}

// trustPresentRemotes keeps a remote the project's own when the agent sets it again, as from HTTPS to SSH.
func trustPresentRemotes(ctx context.Context, pass *detectors.Pass, call *event.Call) {
	if len(remotesSetBy(call.Effects)) == 0 {
		return
	}
	present := provenance.KeysOf(provenance.Scan(listRemotes(ctx, pass.World, pass.Event.Dir)))
	withOrigins(pass, func(memory *provenance.Memory) { memory.Trust(slices.DeleteFunc(present, memory.MadeRemote)...) })
}

func noteRemotes(pass *detectors.Pass, call *event.Call) {
	settings := remotesSetBy(call.Effects)
	if len(settings) == 0 {
		return
	}
	withOrigins(pass, func(memory *provenance.Memory) {
		for _, setting := range settings {
			if memory.SourceOf(setting.to.Key()) != nil {
				memory.SetRemote(setting.name, setting.to.Key())
			}
		}
	})
}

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
