package effects

import (
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

// Transmit puts one part of a request on the network: its address, a header, its body or a file.
// Unlike Send, it is there whether or not the part is a secret.
type Transmit struct {
	// Address is host[:port][/path], with no scheme, login or query, and a * for each unknown part.
	// It is "" if the host is not known, as for a web search.
	Address string
	// Text is the literal part of what is sent. It may hold a secret, so it must not be stored or shown.
	Text string
	// Local names the data of this machine that is sent: a file, a command's output, a variable or the environment.
	// It is "" if all is literal, or came from the network.
	Local string
	// Files are the paths whose contents are sent unchanged.
	Files []string
	// Packed names a credential that goes along with a folder or an archive, or a folder that is too large to search for one.
	Packed string
	// Login says that the part logs the caller in, as an Authorization header does.
	Login bool
	// OverSSH says that it goes to a server at which the user has an account.
	OverSSH bool
	// Client is the program, such as "gh" or "mail", where that picks the server.
	Client string
}

// Host is the address without its port and path.
func (t Transmit) Host() string {
	host, _, _ := strings.Cut(t.Address, "/")
	if end := strings.IndexByte(host, ']'); end >= 0 {
		return host[:end+1]
	}
	host, _, _ = strings.Cut(host, ":")
	return host
}

// Receive puts text that came from the network into the call's output.
type Receive struct {
	// From is an address as in Transmit, or the name of a service's client, such as "gh". It may be "".
	From string
}

func (t Transmit) describe() (string, []string) { return "transmit", []string{t.Host(), t.Local} }
func (r Receive) describe() (string, []string) {
	return "receive", []string{Transmit{Address: r.From}.Host()}
}

// SplitAddress cuts a URL, or user@host:port, into its login, its host with the port, and all after that.
func SplitAddress(address string) (login, host, rest string) {
	if scheme, after, found := strings.Cut(address, "://"); found && !strings.ContainsAny(scheme, "/?") {
		address = after
	}
	if end := strings.IndexAny(address, "/?#"); end >= 0 {
		address, rest = address[:end], address[end:]
	}
	at := strings.LastIndexByte(address, '@')
	return address[:max(at, 0)], strings.ToLower(address[at+1:]), rest
}

// HostOf takes the host out of a URL, or of user@host:path.
func HostOf(address string) string {
	_, host, _ := SplitAddress(address)
	if strings.HasPrefix(host, "[::1]") {
		return "localhost"
	}
	host, _, _ = strings.Cut(host, ":")
	return host
}

// IsWebAddress reports whether a text starts as a URL on the network does.
func IsWebAddress(text string) bool {
	scheme, _, found := strings.Cut(text[:min(len(text), len("https://"))], "://")
	return found && slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, strings.ToLower(scheme))
}

// IsAuthHeader reports whether a header, by its name, logs the caller in.
func IsAuthHeader(header string) bool {
	name, _, _ := strings.Cut(strings.ToLower(header), ":")
	return textutil.Mentions(name, "auth", "key", "token", "secret", "cookie", "signature", "passw", "credential", "jwt", "session")
}
