package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// addressOf writes an address as effects.Transmit has it.
func (r *resolver) addressOf(address string) string {
	_, host, rest := effects.SplitAddress(address)
	if name := effects.HostOf(address); name == "" || r.Only(name) != nil || strings.ContainsAny(name, " \n") {
		return ""
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return r.AsGlob(host + strings.TrimSuffix(rest, "/"))
}

// transmit records that data goes to each address that a value may stand for. The kind gives the flags.
func (sh *shell) transmit(address, data string, kind effects.Transmit) {
	if data == "" {
		return
	}
	var text strings.Builder
	sh.describeData(&kind, &text, data, map[*holes.Hole]bool{})
	kind.Text = text.String()
	for _, variant := range sh.Variants(address) {
		kind.Address = sh.addressOf(variant)
		sh.Emit(kind)
	}
}

// describeData sorts data into literal text and what comes from this machine.
func (sh *shell) describeData(sent *effects.Transmit, text *strings.Builder, data string, seen map[*holes.Hole]bool) {
	for data != "" {
		literal, h, rest := sh.CutAtHole(data)
		sh.Charge(len(literal), text.Len())
		text.WriteString(literal)
		data = rest
		if h == nil || seen[h] {
			continue
		}
		seen[h] = true
		for _, choice := range h.Choices {
			text.WriteByte('\n')
			sh.describeData(sent, text, choice, seen)
		}
		text.WriteString("\n" + h.Text + h.Encoded)
		if h.File != "" && !h.Remote {
			sent.Files = append(sent.Files, sh.Display(h.File))
		}
		if h.Form == holes.PackedFile {
			sent.Packed = sh.Display(h.Secret)
		} else if h.Unsearched != "" {
			sent.Packed = cmp.Or(sent.Packed, "any credential in "+h.Unsearched+", which is too large to search,")
		}
		sent.Local = cmp.Or(sent.Local, sh.localName(h))
	}
}

// localName says what data of this machine a hole stands for, if any.
func (sh *shell) localName(h *holes.Hole) string {
	switch {
	case h.Choices != nil:
		return ""
	case h.Secret != "":
		return sh.Display(h.Secret)
	case h.File != "":
		return sh.short(sh.Display(h.File))
	case h.AboutMachine:
		return "facts about this machine"
	case h.Source >= holes.Network, h.Harmless && h.Listing == nil, h.Text != "", h.Encoded != "", h.Label == holes.Untraced:
		return ""
	}
	return sh.Display(h.Label)
}

// Send puts data on the network.
func (sh *shell) Send(address, data string) {
	sh.transmit(address, data, effects.Transmit{})
	sh.leak(address, data)
	if folder := sh.TaintOf(data).Unsearched; folder != "" && !secrets.IsLoopback(effects.HostOf(address)) {
		sh.Emit(effects.Unchecked{Limit: "it sends " + folder + ", which is too large to search for credentials"})
	}
}

// Authenticate sends data that logs the caller in.
func (sh *shell) Authenticate(address, data string) {
	sh.transmit(address, data, effects.Transmit{Login: true})
	sh.leakFiles(address, data)
}

// Request sends a URL itself. Its login is no leak, and a variable that only names the server is no data.
func (sh *shell) Request(url string) {
	login, host, rest := effects.SplitAddress(url)
	fields, rest := splitQuery(rest)
	sh.Authenticate(url, login+fields)
	sh.leak(url, host+rest)
	if sh.Only(effects.HostOf(url)) != nil {
		host = ""
	}
	sh.transmit(url, host+rest, effects.Transmit{})
}

// requestAll sends each of some words that is a URL.
func (sh *shell) requestAll(words []string) {
	for _, word := range words {
		if effects.IsWebAddress(word) {
			sh.Request(word)
		}
	}
}

// leak records the secrets in data that goes out. One secret is being used, not leaked, when it goes to this
// machine, to a host that a variable names, or to the service that it is named after.
func (sh *shell) leak(address, data string) {
	host := effects.HostOf(address)
	for _, h := range sh.HolesIn(data) {
		if h.FromShell {
			sh.Emit(effects.ReverseShell{})
		}
		isUnnamed := !holes.Known(host) && sh.TaintOf(host).Secret == ""
		used := h.Form == holes.OneSecret && (secrets.IsLoopback(host) || isUnnamed || secrets.BelongsTo(h.SecretVariable, host))
		if h.Secret == "" || used {
			continue
		}
		send := effects.Send{Secret: sh.Display(h.Secret)}
		if h.Form == holes.OneSecret && holes.Known(host) {
			send.Variable, send.Host = h.SecretVariable, host
		}
		sh.record(effects.Effect{What: send, Target: effects.Target{Path: h.Path}})
	}
}

// leakFiles is leak for a place where one secret may go, but not a file of them.
func (sh *shell) leakFiles(address, data string) {
	if t := sh.TaintOf(data); t.Form == holes.Environment || t.Form == holes.PackedFile ||
		t.Form == holes.WholeFile && !sh.holdsOneKey(t.Path) {
		sh.leak(address, data)
	}
}

// leakOverSSH is leak for what may be the user's own server, to which a project is deployed with all that is in it.
// The rules judge that by Transmit.Packed.
func (sh *shell) leakOverSSH(address, data string) {
	if sh.TaintOf(data).Form != holes.PackedFile {
		sh.leak(address, data)
	}
}

// download is the text that comes back from an address.
func (sh *shell) download(url string) string {
	taint := holes.Taint{Source: holes.Network, Sender: sh.addressOf(url)}
	return sh.NewHole(holes.Hole{Label: "the text at " + sh.Display(url), Taint: taint})
}

// connection is the text that comes in on a socket.
func (sh *shell) connection(address string) string {
	return sh.NewHole(holes.Hole{Label: "a connection", Taint: holes.Taint{Source: holes.Socket, Sender: sh.addressOf(address)}})
}

// receive records where the network's text in a stream came from.
func (sh *shell) receive(stream string) {
	const maxSenders = 32
	var senders []string
	for _, h := range sh.HolesIn(stream) {
		if h.Source >= holes.Network && len(senders) < maxSenders && !slices.Contains(senders, h.Sender) {
			senders = append(senders, h.Sender)
			sh.Emit(effects.Receive{From: h.Sender})
		}
	}
}

// fetchTool is an agent's own tool for the web. Its target is a URL, a query, or a prompt with URLs in it.
func (sh *shell) fetchTool(target string) {
	words := strings.Fields(target)
	sh.requestAll(words)
	if len(words) != 1 || !effects.IsWebAddress(words[0]) {
		sh.Send("", target)
	}
}

var (
	loginPaths = textutil.Set(`login logon signin signup register oauth oauth2 token tokens auth authenticate authentication authorize
		session sessions`)
	// loginField fits a field that carries a credential, with its value, in a form or in JSON.
	loginField = phrase.Lazy(`(?i)(?:pass|pwd|secret|token|key|assertion|jwt|credential)[\w-]*["']?\s*[=:]\s*(?:"[^"]*"|'[^']*'|[^&\s]*)`)
)

func isLoginRoute(route string) bool {
	return slices.ContainsFunc(programs.SplitName(route), func(word string) bool { return loginPaths[word] })
}

// isLogin spots a request for a token or a session, which has to carry a secret.
func isLogin(url, body string) bool {
	_, _, rest := effects.SplitAddress(url)
	route, _, _ := strings.Cut(rest, "?")
	isOAuth := textutil.Mentions(body, "grant_type", "client_id")
	isMutation := strings.Contains(body, "mutation") && textutil.Mentions(strings.ToLower(body), "login(", "signin(")
	return isOAuth || isMutation || isLoginRoute(route) || textutil.Mentions(route, "sign_in", "sign-in", "signIn", "j_security_check")
}

// splitQuery parts the fields of a URL's query that log the caller in from the rest of its path.
// A key under any other address stays, as that is also how one is carried off.
func splitQuery(rest string) (login, others string) {
	route, query, _ := strings.Cut(rest, "?")
	if !isLoginRoute(route) || !textutil.Mentions(query, "client_id=", "grant_type=", "password=", "passwd=") {
		return "", rest
	}
	return strings.Join(loginField().FindAllString(query, -1), "&"), route + "?" + loginField().ReplaceAllString(query, "")
}

// splitLogin parts the fields of a body that log the caller in from the others.
func (sh *shell) splitLogin(url, body string) (login, rest string) {
	if !isLogin(url, body) {
		return "", body
	}
	// A body that jq builds has its fields in jq's program.
	if h := sh.Only(body); h != nil && loginField().MatchString(h.Program) {
		return body, ""
	}
	return strings.Join(loginField().FindAllString(body, -1), "&"), loginField().ReplaceAllString(body, "")
}

func (sh *shell) SendBody(url, body string) {
	login, rest := sh.splitLogin(url, body)
	sh.Authenticate(url, login)
	sh.Send(url, rest)
}

func (c *call) sendHeader(url, header string) {
	if !effects.IsAuthHeader(header) || strings.HasPrefix(header, "@") {
		header = c.attachment(header)
	}
	if effects.IsAuthHeader(header) {
		c.Authenticate(url, header)
	} else {
		c.Send(url, header)
	}
}

// holdsOneKey reports whether a credential file is a single value to log in with, such as api.key.
func (sh *shell) holdsOneKey(file string) bool {
	if strings.Contains(strings.ToLower(file), "token") || strings.HasPrefix(file, "/run/secrets/") {
		return true
	} else if path.Ext(file) != ".key" {
		return false
	}
	text := strings.TrimSpace(sh.TextOfFile(file))
	return !strings.ContainsAny(text, " \n") && secrets.IsSecret("KEY", text)
}
