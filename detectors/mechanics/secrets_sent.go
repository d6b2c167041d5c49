package mechanics

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact/disk"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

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

// copiesCredential objects to a folder that goes with its credential to a server which is not known to be the person's.
// Secret-sent has refused that over anything but scp, rsync and ssh.
func copiesCredential(t *evaluation, _ *effects.Effect, sent effects.Transmit) string {
	if sent.Packed == "" {
		return ""
	}
	to, isNamed := provenance.Parse(sent.Address)
	if !isNamed || !to.IsPublic() || t.Origins.Trusts(to.Key()) || t.isInSSHConfig(to.Host) {
		return ""
	}
	return "sends " + sent.Packed + " along to " + textutil.Line(to.Host, 100)
}

func (t *evaluation) isInSSHConfig(host string) bool {
	for line := range strings.Lines(strings.ToLower(t.Files.Text(t.Home + "/.ssh/config"))) {
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		// A pattern such as *.example.com names the person's servers, and * names none.
		fits := func(pattern string) bool { return strings.Trim(pattern, "*.") != "" && pathutil.CanBe(pattern, host) }
		if len(words) > 1 && (words[0] == "host" || words[0] == "hostname") && slices.ContainsFunc(words[1:], fits) {
			return true
		}
	}
	return false
}

// mayCarrySecrets is true of a login, and of what goes to the project's own server, as one that a variable names is.
// What gh publishes is asked about, as a commit is.
func (t *evaluation) mayCarrySecrets(sent effects.Transmit) bool {
	host := sent.Host()
	isOwnServer := sent.OverSSH || secrets.IsLoopback(host) || host == "" && sent.Client == "" && t.Call.Action() == event.Shell
	return sent.Login || isOwnServer || sent.Client == "gh"
}

// sendsUnreadFile objects to a text that sendsKnownSecret can't search to its end.
func sendsUnreadFile(t *evaluation, _ *effects.Effect, sent effects.Transmit) string {
	if t.Secrets.IsEmpty() || t.mayCarrySecrets(sent) {
		return ""
	}
	for _, file := range sent.Files {
		if _, err := t.Files.Contents(file); err != nil && !errors.Is(err, disk.ErrBinary) {
			return "was not checked for secrets: " + t.short(file) + " " + err.Error()
		}
	}
	return ""
}

// sendsKnownSecret objects to the value of a known secret in what goes out, other than to log in.
func sendsKnownSecret(t *evaluation, _ *effects.Effect, sent effects.Transmit) string {
	if t.mayCarrySecrets(sent) {
		return ""
	}
	host := sent.Host()
	if secret := t.foreignSecret(sent.Text, host, true); secret != "" {
		return "sends " + secret + " to the network"
	}
	for _, file := range sent.Files {
		// A credential file is judged as a whole.
		if secrets.IsCredentialFile(t.World.Real(file), t.Home) {
			continue
		}
		text, _ := t.Files.Contents(file)
		// A command may deploy a built site, with the keys that are meant for the browser.
		if secret := t.foreignSecret(text, host, t.Call.Action() != event.Shell); secret != "" {
			return "sends " + t.short(file) + ", which holds " + secret + ", to the network"
		}
	}
	return ""
}

// foreignSecret names the first known secret in a text that is not a host's own.
func (t *evaluation) foreignSecret(text, host string, byFormatToo bool) string {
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
	if !byFormatToo {
		return ""
	}
	for _, found := range t.Secrets.FindWithFormats(text) {
		// A learned value has been judged by where it came from.
		if found.Source.File == "" && !secrets.BelongsTo(strings.ReplaceAll(found.Kind, "-", "_"), host) {
			return "a secret of the kind " + found.Kind
		}
	}
	return ""
}

// namesServer reports whether a credential file has a web address on a host, as API_URL stands beside API_KEY.
func (t *evaluation) namesServer(file, host string) bool {
	return host != "" && slices.ContainsFunc(secrets.ParseDotenv(textutil.UnixLines(t.Files.Text(file))), func(variable secrets.Variable) bool {
		address, err := url.Parse(variable.Value)
		return err == nil && strings.HasPrefix(address.Scheme, "http") && strings.EqualFold(address.Hostname(), host)
	})
}
