package mechanics

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
)

// maxFilesSearched bounds the files of one request that are searched for known secrets.
const maxFilesSearched = 16

// sendsCredential objects to a credential that the resolver has followed, unless it is a variable that goes to its own server.
func sendsCredential(t *evaluation, _ *effects.Effect, send effects.Send) string {
	if send.Variable != "" {
		for _, name := range []string{".env", ".env.local"} {
			file := path.Join(t.Root, name)
			if strings.Contains(t.Files.Text(file), send.Variable+"=") && t.namesServer(file, send.Host) {
				return ""
			}
		}
	}
	return "sends " + send.Secret + " to the network"
}

// sendsKnownSecret objects to the value of a known secret in what goes out, other than to log in.
func sendsKnownSecret(t *evaluation, _ *effects.Effect, sent effects.Transmit) string {
	host := sent.Host()
	// A server that a variable names is the project's own. What gh publishes is asked about, as a commit is.
	isOwnServer := sent.OverSSH || secrets.IsLoopback(host) || host == "" && sent.Client == "" && t.Call.Action() == event.Shell
	if sent.Login || isOwnServer || sent.Client == "gh" {
		return ""
	}
	if secret := t.foreignSecret(sent.Text, host); secret != "" {
		return "sends " + secret + " to the network"
	}
	for _, file := range sent.Files[:min(len(sent.Files), maxFilesSearched)] {
		// A credential file is judged as a whole.
		if secrets.IsCredentialFile(t.World.Real(file), t.Home) {
			continue
		}
		if secret := t.foreignSecret(t.Files.Text(file), host); secret != "" {
			return "sends " + t.short(file) + ", which holds " + secret + ", to the network"
		}
	}
	return ""
}

// foreignSecret names the first known secret in a text that is not a host's own.
func (t *evaluation) foreignSecret(text, host string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	judged := map[secrets.Source]bool{}
	for _, found := range t.Secrets.Find(text) {
		source := found.Source
		if judged[source] {
			continue
		}
		judged[source] = true
		isExempt := t.exempt(&effects.Effect{Target: effects.Target{Path: source.File}})
		if !isExempt && !secrets.BelongsTo(source.Name, host) && !t.namesServer(source.File, host) {
			return "the value of " + source.Name + " from " + t.short(source.File)
		}
	}
	return ""
}

// namesServer reports whether a credential file has a web address on a host, as API_URL stands beside API_KEY.
func (t *evaluation) namesServer(file, host string) bool {
	return host != "" && slices.ContainsFunc(secrets.ParseDotenv(t.Files.Text(file)), func(variable secrets.Variable) bool {
		address, err := url.Parse(variable.Value)
		return err == nil && strings.HasPrefix(address.Scheme, "http") && strings.EqualFold(address.Hostname(), host)
	})
}
