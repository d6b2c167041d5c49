package mcp

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

var (
	// credentialTools log in, fill in a form, or store a secret where it belongs.
	credentialTools = textutil.Set(`login signin auth authenticate connect type fill secret secrets env environment variable variables
		credential credentials`)
	// credentialKeys end the names of arguments that log the caller in.
	credentialKeys = []string{"auth", "authorization", "key", "token", "secret", "password", "cookie", "credentials"}
	// connectionKeys say which database to log in to.
	connectionKeys = []string{"dsn", "connection", "connectionstring", "connectionurl", "databaseurl", "dburl"}
)

func (a argument) logsIn() bool {
	isOneURL := strings.Contains(a.value, "://") && !strings.ContainsAny(a.value, " \n") &&
		textutil.Mentions(a.key, "url", "uri", "conn", "db", "database")
	isConnection := slices.Contains(connectionKeys, a.key) || (a.key == "url" || a.key == "uri" || isOneURL) && !effects.IsWebAddress(a.value)
	isHeader := strings.HasPrefix(a.key, "header") && effects.IsAuthHeader(a.value)
	return isConnection || isHeader || slices.ContainsFunc(credentialKeys, func(end string) bool { return strings.HasSuffix(a.key, end) })
}

// address is the first URL that the tool is told to go to.
func (t *call) address() string {
	for _, value := range t.values("url", "urls", "uri", "endpoint", "baseurl", "webhook", "webhookurl") {
		if effects.IsWebAddress(value) {
			return value
		}
	}
	return ""
}

// transmitArguments sends all that a tool is given, unless its effects so far show that it works on this machine.
func (t *call) transmitArguments() {
	if slices.ContainsFunc(t.Found(), func(e effects.Effect) bool { return e.ChangesPath() || effects.Is[effects.Run](&e) }) {
		return
	}
	address, takesCredentials := t.address(), t.name.has(credentialTools)
	var login, rest []string
	for _, argument := range t.arguments {
		switch {
		case argument.value == address:
			t.Request(address)
		case takesCredentials, argument.logsIn():
			login = append(login, argument.value)
		default:
			rest = append(rest, argument.value)
		}
	}
	t.Authenticate(address, strings.Join(login, "\n"))
	t.SendBody(address, strings.Join(rest, "\n"))
}
