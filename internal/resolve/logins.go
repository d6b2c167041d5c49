package resolve

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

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
