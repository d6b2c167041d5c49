package code

import (
	"maps"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

var (
	requestMethods = textutil.Set(`get post put patch delete head request Request urlopen urlretrieve fetch file_get_contents axios got ky`)
	httpModules    = textutil.Set(`requests httpx urllib urllib3 aiohttp axios got ky fetch node-fetch undici superagent`)
)

// networkCall follows an HTTP request.
func (r *reading) networkCall(c libraryCall) *object {
	if !requestMethods[c.method] {
		return nil
	}
	url := c.at(0, "url")
	if url.kind == recordObject || c.method == "request" && url.isExact() && !effects.IsWebAddress(url.text) {
		url = c.at(1, "url")
	}
	module, _, _ := strings.Cut(c.name, ".")
	isClient := httpModules[module] && !strings.Contains(c.name, "(_)")
	hasURL := url.kind != noneObject && (url.name == "" || c.method != "urlopen")
	if !effects.IsWebAddress(url.text) && (!isClient || !hasURL) {
		return nil
	}
	var parts requestParts
	for _, value := range c.values {
		if value != url {
			r.gather(&parts, "", value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.keywords)) {
		r.gather(&parts, name, c.keywords[name])
	}
	return &object{text: r.Fetch(url.text, parts.login, parts.body)}
}

// requestParts is what a request carries, as lines of name=value.
type requestParts struct {
	login, body string
	// within are the values around the current one, by which a cycle is known.
	within []*object
}

// gather adds a value and its members, under the dotted name that leads to it.
func (r *reading) gather(parts *requestParts, name string, value *object) {
	if r.Step(); slices.Contains(parts.within, value) {
		return
	}
	parts.within = append(parts.within, value)
	defer func() { parts.within = parts.within[:len(parts.within)-1] }()
	for _, item := range value.items {
		r.gather(parts, name, item)
	}
	for _, key := range slices.Sorted(maps.Keys(value.fields)) {
		r.gather(parts, strings.TrimPrefix(name+"."+key, "."), value.fields[key])
	}
	option, field, _ := strings.Cut(name, ".")
	switch line := lastName(name) + "=" + value.text + "\n"; {
	case value.text == "", option == "url", option == "method", option == "timeout":
	case option == "auth", option == "cookies", option == "cert", option == "headers" && (field == "" || effects.IsAuthHeader(field)):
		parts.login = r.join(parts.login, line)
	default:
		parts.body = r.join(parts.body, line)
	}
}

// serialized is a value as JSON would have it: unlike textOf, with its literal members.
func (r *reading) serialized(value *object) string {
	if value.kind != listObject && value.kind != recordObject {
		return value.text
	}
	var parts requestParts
	r.gather(&parts, "body", value)
	return r.join(r.unknown, parts.body)
}
