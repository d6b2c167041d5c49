package provenance

import (
	"iter"
	"slices"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on what a session remembers. The oldest goes first.
const (
	maxHeard   = 8192
	maxPerText = 4096
	maxSources = 256
	maxTrusted = 2048
	maxRemotes = 64
)

// registryLookups print what strangers published.
var registryLookups = effects.Uses{
	"npm pnpm yarn bun": {"view|info|show|search", "npm info"}, "cargo gem composer docker": {"search"}, "brew": {"info|search"},
}

// IsFromOutside reports whether a finished call's output is outside text: from the web, from an MCP server,
// or printed by a command that got it from the network. The call's effects must have been resolved.
func IsFromOutside(call *event.Call) bool {
	if call.Action() == event.Fetch || call.Action() == event.External {
		return true
	}
	return slices.ContainsFunc(detectors.OwnSteps(call), func(e effects.Effect) bool {
		run, isRun := e.What.(effects.Run)
		return isRun && registryLookups.Has(run) || effects.Is[effects.Receive](&e)
	})
}

// Memory is what a session and its subagents know of destinations, as digests.
type Memory pb.Destinations

// Of returns a session's memory, to change under the session's lock.
func Of(session *pb.Session) *Memory {
	if session.Destinations == nil {
		session.Destinations = &pb.Destinations{}
	}
	return (*Memory)(session.Destinations)
}

// Snapshot returns a copy of a session's memory that is safe to read once the lock is released.
// Sources and remotes are never changed in place, so they are shared.
func Snapshot(session *pb.Session) *Memory {
	known := session.GetDestinations()
	return &Memory{
		Sources: slices.Clone(known.GetSources()), Trusted: slices.Clone(known.GetTrusted()),
		Remotes: slices.Clone(known.GetRemotes()), Commit: known.GetCommit(), Packages: slices.Clone(known.GetPackages()),
	}
}

// HostsIn lists the digests of an outside text's destinations. Full addresses come first, so the limit cuts off bare names.
func HostsIn(text string) []uint64 {
	var addresses, names []uint64
	seen := map[Destination]bool{}
	text = text[:min(len(text), maxTextLength)]
	for to := range Scan(text + decodedParts(text)) {
		if seen[to] {
			continue
		}
		seen[to] = true
		if to.Port == AnyPort && to.Mailbox == "" && to.Tenant == "" {
			names = append(names, to.Key().Host)
		} else {
			addresses = append(addresses, to.Key().Host)
		}
		if len(addresses) == maxPerText {
			break
		}
	}
	all := slices.Concat(addresses, names)
	return all[:min(len(all), maxPerText)]
}

// Hear remembers an outside text, with those of its Hosts that no earlier text named.
func (m *Memory) Hear(source *pb.OutsideText) {
	var known []uint64
	for _, earlier := range m.Sources {
		known = append(known, earlier.Hosts...)
	}
	if source.Hosts = newAmong(known, source.Hosts); len(source.Hosts) == 0 {
		return
	}
	m.Sources = append(m.Sources, source)
	for count := len(known) + len(source.Hosts); count > maxHeard || len(m.Sources) > maxSources; {
		count -= len(m.Sources[0].Hosts)
		m.Sources = slices.Delete(m.Sources, 0, 1)
	}
}

// newAmong returns each digest that is not known, once.
func newAmong(known, digests []uint64) (fresh []uint64) {
	seen := map[uint64]bool{}
	for i, digest := range slices.Concat(known, digests) {
		if i >= len(known) && !seen[digest] {
			fresh = append(fresh, digest)
		}
		seen[digest] = true
	}
	return fresh
}

// KeysOf lists the keys of as many destinations as can be trusted at once.
func KeysOf(destinations iter.Seq[Destination]) []Key {
	var keys []Key
	for to := range destinations {
		if key := to.Key(); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if len(keys) == maxTrusted/2 {
			break
		}
	}
	return keys
}

// Trust remembers destinations that need no question.
func (m *Memory) Trust(keys ...Key) {
	for _, key := range keys {
		m.Trusted = bounded.AppendNew(m.Trusted, maxTrusted, key.Exact)
	}
}

// Trusts reports whether the person named a destination, or it has already got local data.
func (m *Memory) Trusts(key Key) bool { return m != nil && key.isIn(m.Trusted) }

// SourceOf returns the first outside text that named a destination, or nil if none did or it is trusted.
func (m *Memory) SourceOf(key Key) *pb.OutsideText {
	at := slices.IndexFunc(m.Sources, func(source *pb.OutsideText) bool { return slices.Contains(source.Hosts, key.Host) })
	if at < 0 || key.isIn(m.Trusted) {
		return nil
	}
	return m.Sources[at]
}

// SetRemote remembers where the agent pointed a remote.
func (m *Memory) SetRemote(name string, key Key) {
	remote := &pb.Remote{Name: digest(name), Exact: key.Exact, Host: key.Host}
	if !slices.ContainsFunc(m.Remotes, func(old *pb.Remote) bool { return old.Name == remote.Name && old.Exact == remote.Exact }) {
		m.Remotes = bounded.Append(m.Remotes, maxRemotes, remote)
	}
}

// Remote returns where the agent last pointed a remote.
func (m *Memory) Remote(name string) (Key, bool) {
	wanted := digest(name)
	for _, remote := range slices.Backward(m.Remotes) {
		if remote.Name == wanted {
			return Key{Exact: remote.Exact, Host: remote.Host}, true
		}
	}
	return Key{}, false
}

// MadeRemote reports whether the agent pointed any remote at a destination.
func (m *Memory) MadeRemote(key Key) bool {
	return slices.ContainsFunc(m.Remotes, func(remote *pb.Remote) bool { return remote.Host == key.Host })
}
