package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/secrets"
)

// addressOf writes an address as effects.Transmit has it.
func (r *resolver) addressOf(address string) string {
	_, host, rest := effects.SplitAddress(address)
	if name := effects.HostOf(address); name == "" || r.only(name) != nil || strings.ContainsAny(name, " \n") {
		return ""
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return r.fill(host+strings.TrimSuffix(rest, "/"), func(*hole) string { return "*" })
}

// transmit records that data goes to each address that a value may stand for. The kind gives the flags.
func (sh *shell) transmit(address, data string, kind effects.Transmit) {
	if data == "" {
		return
	}
	var text strings.Builder
	sh.describeData(&kind, &text, data, map[*hole]bool{})
	kind.Text = text.String()
	for _, variant := range sh.variants(address) {
		kind.Address = sh.addressOf(variant)
		sh.emit(kind)
	}
}

// describeData sorts data into literal text and what comes from this machine.
func (sh *shell) describeData(sent *effects.Transmit, text *strings.Builder, data string, seen map[*hole]bool) {
	for data != "" {
		literal, h, rest := sh.cutAtHole(data)
		sh.charge(len(literal), text.Len())
		text.WriteString(literal)
		data = rest
		if h == nil || seen[h] {
			continue
		}
		seen[h] = true
		for _, choice := range h.choices {
			text.WriteByte('\n')
			sh.describeData(sent, text, choice, seen)
		}
		text.WriteString("\n" + h.text + h.encoded)
		if h.file != "" && !h.remote {
			sent.Files = append(sent.Files, sh.display(h.file))
		}
		sent.Local = cmp.Or(sent.Local, sh.localName(h))
	}
}

// localName says what data of this machine a hole stands for, if any.
func (sh *shell) localName(h *hole) string {
	switch {
	case h.choices != nil:
		return ""
	case h.secret != "":
		return sh.display(h.secret)
	case h.file != "":
		return sh.short(sh.display(h.file))
	case h.aboutMachine:
		return "facts about this machine"
	case h.source >= network, h.tame && h.listing == nil, h.text != "", h.encoded != "", h.label == untraced:
		return ""
	}
	return sh.display(h.label)
}

// send puts data on the network.
func (sh *shell) send(address, data string) {
	sh.transmit(address, data, effects.Transmit{})
	sh.leak(address, data)
}

// authenticate sends data that logs the caller in.
func (sh *shell) authenticate(address, data string) {
	sh.transmit(address, data, effects.Transmit{Login: true})
	sh.leakFiles(address, data)
}

// request sends a URL itself. Its login is no leak, and a variable that only names the server is no data.
func (sh *shell) request(url string) {
	login, host, rest := effects.SplitAddress(url)
	fields, rest := splitQuery(rest)
	sh.authenticate(url, login+fields)
	sh.leak(url, host+rest)
	if sh.only(effects.HostOf(url)) != nil {
		host = ""
	}
	sh.transmit(url, host+rest, effects.Transmit{})
}

// leak records the secrets in data that goes out. One secret is being used, not leaked, when it goes to this
// machine, to a host that a variable names, or to the service that it is named after.
func (sh *shell) leak(address, data string) {
	host := effects.HostOf(address)
	for _, h := range sh.holesIn(data) {
		if h.fromShell {
			sh.emit(effects.ReverseShell{})
		}
		used := h.form == oneSecret && (secrets.IsLoopback(host) || !known(host) && sh.taintOf(host).secret == "" || secrets.BelongsTo(h.secretVariable, host))
		if h.secret == "" || used {
			continue
		}
		send := effects.Send{Secret: sh.display(h.secret)}
		if h.form == oneSecret && known(host) {
			send.Variable, send.Host = h.secretVariable, host
		}
		sh.record(effects.Effect{What: send, Target: effects.Target{Path: h.path}})
	}
}

// leakFiles is leak for a place where one secret may go, but not a file of them.
func (sh *shell) leakFiles(address, data string) {
	if t := sh.taintOf(data); t.form == environment || t.form == packedFile || t.form == wholeFile && !sh.holdsOneKey(t.path) {
		sh.leak(address, data)
	}
}

// leakOverSSH is leak for the user's own server, to which a project is deployed with all that is in it.
func (sh *shell) leakOverSSH(address, data string) {
	if sh.taintOf(data).form != packedFile {
		sh.leak(address, data)
	}
}

// download is the text that comes back from an address.
func (sh *shell) download(url string) string {
	return sh.hole(hole{label: "the text at " + sh.display(url), taint: taint{source: network, sender: sh.addressOf(url)}})
}

// connection is the text that comes in on a socket.
func (sh *shell) connection(address string) string {
	return sh.hole(hole{label: "a connection", taint: taint{source: socket, sender: sh.addressOf(address)}})
}

// receive records where the network's text in a stream came from.
func (sh *shell) receive(stream string) {
	const maxSenders = 32
	var senders []string
	for _, h := range sh.holesIn(stream) {
		if h.source >= network && len(senders) < maxSenders && !slices.Contains(senders, h.sender) {
			senders = append(senders, h.sender)
			sh.emit(effects.Receive{From: h.sender})
		}
	}
}

// fetchTool is an agent's own tool for the web. Its target is a URL, a query, or a prompt with URLs in it.
func (sh *shell) fetchTool(target string) {
	words := strings.Fields(target)
	for _, word := range words {
		if isWebAddress(word) {
			sh.request(word)
		}
	}
	if len(words) != 1 || !isWebAddress(words[0]) {
		sh.send("", target)
	}
}

func isWebAddress(text string) bool {
	scheme, _, found := strings.Cut(text[:min(len(text), len("https://"))], "://")
	return found && slices.Contains([]string{"http", "https", "ws", "wss", "ftp"}, strings.ToLower(scheme))
}
