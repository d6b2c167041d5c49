// Package provenance remembers who named a network destination: the person, or text from outside.
package provenance

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

// Loopback is the host that stands for every name of this machine.
const Loopback = "localhost"

// AnyPort is the port of a host that was named with neither a scheme nor a port.
const AnyPort = "*"

// Destination is a place that data can be sent to.
type Destination struct {
	// Port is "" for the usual port of the web or of SSH.
	Host, Port string
	// Tenant tells apart the users of a shared host: an owner and repository, a webhook or a bucket.
	Tenant string
	// Mailbox is the part of a mail address before the @.
	Mailbox string
}

var (
	usualPorts     = textutil.Set(`80 443 22`)
	privateDomains = textutil.Set(`local localhost internal lan home arpa`)
	// forges hold repositories at /owner/name.
	forges = textutil.Set(`github.com gitlab.com bitbucket.org codeberg.org gitee.com git.sr.ht huggingface.co`)
	// forgePrefixes come before the owner in some of a forge's paths.
	forgePrefixes = textutil.Set(`repos repositories api v1 v4 2.0 projects datasets spaces models`)
	aliases       = map[string]string{
		"api.github.com": "github.com", "uploads.github.com": "github.com", "ssh.github.com": "github.com",
		"raw.githubusercontent.com": "github.com", "api.bitbucket.org": "bitbucket.org",
		"hf.co": "huggingface.co", "discordapp.com": "discord.com",
	}
	// tenantDepths say how many parts of a path name the tenant of other shared hosts.
	tenantDepths = map[string]int{
		"gist.github.com": 2, "dev.azure.com": 2, "ghcr.io": 1, "docker.io": 1, "quay.io": 1, "gcr.io": 1,
		"hooks.slack.com": 3, "discord.com": 3, "api.telegram.org": 1, "hooks.zapier.com": 4, "webhook.site": 1, "ntfy.sh": 1,
		"script.google.com": 3, "docs.google.com": 4, "s3.amazonaws.com": 1, "storage.googleapis.com": 1,
	}
)

// Parse reads a URL, an scp-style remote or host[:port][/path]. It reports false if that names no one destination.
func Parse(address string) (Destination, bool) {
	_, authority, rest := effects.SplitAddress(strings.ToLower(address))
	path := rest[:strings.IndexAny(rest+"?", "?#")]
	host, port := splitPort(authority)
	if port != "" && port != AnyPort && !textutil.IsNumber(port) {
		port, path = "", port+"/"+path
	}
	if usualPorts[port] {
		port = ""
	}
	to := Destination{Host: canonicalHost(host), Port: port}
	to.Tenant = tenantOf(to.Host, path)
	return to, to.Host != "" && (to.Tenant != "" || !forges[to.Host])
}

func splitPort(authority string) (host, port string) {
	if inner, isIPv6 := strings.CutPrefix(authority, "["); isIPv6 {
		host, port, _ = strings.Cut(inner, "]")
		return host, strings.TrimPrefix(port, ":")
	}
	host, port, _ = strings.Cut(authority, ":")
	return host, port
}

func canonicalHost(host string) string {
	// Data may be sent as the first labels of a name.
	if unknown := strings.LastIndexByte(host, '*'); unknown >= 0 {
		_, host, _ = strings.Cut(host[unknown:], ".")
	}
	host = strings.TrimPrefix(strings.Trim(host, "."), "www.")
	if ip, err := netip.ParseAddr(host); err == nil {
		if ip.IsLoopback() || ip.IsUnspecified() {
			return Loopback
		}
		return ip.Unmap().String()
	}
	if alias := aliases[host]; alias != "" {
		return alias
	}
	return host
}

func tenantOf(host, path string) string {
	depth := tenantDepths[host]
	if depth == 0 && !forges[host] {
		return ""
	}
	parts := strings.FieldsFunc(strings.ReplaceAll(path, "%2f", "/"), func(c rune) bool { return c == '/' })
	if depth > 0 {
		return strings.Join(parts[:min(depth, len(parts))], "/")
	}
	for len(parts) > 2 && forgePrefixes[parts[0]] {
		parts = parts[1:]
	}
	if len(parts) < 2 {
		return ""
	}
	return parts[0] + "/" + strings.TrimSuffix(parts[1], ".git")
}

// String leaves out a tenant that may be a webhook's secret.
func (d Destination) String() string {
	switch {
	case d.Mailbox != "":
		return d.Mailbox + "@" + d.Host
	case forges[d.Host]:
		return d.Host + "/" + d.Tenant
	case d.Port != "" && d.Port != AnyPort:
		return d.Host + ":" + d.Port
	}
	return d.Host
}

// IsPublic is false for this machine, a private network, and a bare name, which only the person's own set-up can resolve.
func (d Destination) IsPublic() bool {
	if ip, err := netip.ParseAddr(d.Host); err == nil {
		// Tailscale takes its addresses from the shared range.
		return !ip.IsPrivate() && !ip.IsLinkLocalUnicast() && !netip.MustParsePrefix("100.64.0.0/10").Contains(ip)
	}
	dot := strings.LastIndexByte(d.Host, '.')
	return d.Host != Loopback && dot >= 0 && !privateDomains[d.Host[dot+1:]]
}

// Key is a destination as it is stored.
type Key struct {
	// Exact is the digest of the address, and Host that of all its host's ports. Each loopback port is a host of its own.
	Exact, Host uint64
}

// Key returns the destination's digests.
func (d Destination) Key() Key {
	exact := digest(d.Host, d.Port, d.Tenant, d.Mailbox)
	if d.Host == Loopback {
		return Key{Exact: exact, Host: exact}
	}
	return Key{Exact: exact, Host: digest(d.Host, AnyPort, d.Tenant, d.Mailbox)}
}

func (k Key) isIn(digests []uint64) bool {
	return slices.Contains(digests, k.Exact) || slices.Contains(digests, k.Host)
}

// digest is cryptographic, so that a page can't choose a host that passes for one of the person's.
func digest(parts ...string) uint64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return binary.BigEndian.Uint64(sum[:])
}
