package config

import (
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// Webhook is where messages for a person who is away go, or "" for nowhere. All of it but the host is a secret.
// It is a URL, whose scheme may start with a Service and a plus.
type Webhook string

func (v Variable) isWebhook() bool { return v.field.Type == reflect.TypeFor[Webhook]() }

// Service is the form that a Webhook takes its messages in.
type Service string

// The services.
const (
	Ntfy      Service = "ntfy"
	Slack     Service = "slack"
	Discord   Service = "discord"
	PlainJSON Service = "json"
)

// EnvDecode takes an http or https URL, or "off".
func (w *Webhook) EnvDecode(text string) error {
	*w = ""
	if text == "" || strings.EqualFold(text, Off) {
		return nil
	}
	_, address := Webhook(text).Split()
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("it must be a URL that starts with https:// or http://")
	}
	*w = Webhook(text)
	return nil
}

// Split returns the service, which is told by the URL's form unless it is named, and the URL.
func (w Webhook) Split() (Service, string) {
	prefix, rest, _ := strings.Cut(string(w), "+")
	if named := Service(strings.ToLower(prefix)); slices.Contains([]Service{Ntfy, Slack, Discord, PlainJSON}, named) {
		return named, rest
	}
	service := PlainJSON
	parsed, err := url.Parse(strings.ToLower(string(w)))
	switch {
	case err != nil:
	case strings.HasPrefix(parsed.Host, "hooks.slack"), strings.HasPrefix(parsed.Path, "/services/t"), strings.HasSuffix(parsed.Path, "/slack"):
		service = Slack
	case strings.HasPrefix(parsed.Path, "/api/") && strings.Contains(parsed.Path, "/webhooks/"):
		service = Discord
	case strings.Contains(parsed.Host, "ntfy"), strings.HasPrefix(parsed.Path, "/ntfy"):
		service = Ntfy
	}
	return service, string(w)
}

// Title names the service and the host, and nothing that is secret.
func (w Webhook) Title() string {
	service, address := w.Split()
	parsed, err := url.Parse(address)
	if err != nil {
		return string(service)
	}
	return parsed.Host + " (" + string(service) + ")"
}
