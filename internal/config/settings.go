// Package config resolves the settings and the policy for each request.
package config

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/config/envvar"
)

// Off is the value that switches a URL or the log off.
const Off = "off"

// DefaultModelURL may be anybody's web application, so it gets no prompt unless it is llama.cpp's server.
var DefaultModelURL = URL(Declared(envvar.ModelURL).Default)

const (
	// FallbackModelURL is the default of newer builds of llama-server.
	FallbackModelURL URL = "http://localhost:9931"
	// ViaClaude is the ModelURL when Claude Code is asked in place of a server. No variable decodes to it.
	ViaClaude URL = "Claude Code"
)

// Settings declare the variables that Guardrails reads. After a change, run make generate.
// The tag env is go-envconfig's. These are ours:
//
//	min, max  bound a number
//	only      names the one source that may set it; "config.env" is for a path or a Webhook
//	sentTo    marks a key, and names the URL that it goes to, which must be declared before it
//	generic   marks a name that could be any program's, so setting it in a shell is no tampering
//	repository  says what a repository may set: "any" value, one in a range such as "2..6" or "own..24", "on", "deny",
//	            a "longer" time or list, or a log "inside" the project. A range ends at the person's own value, if they have set one
type Settings struct {
	detectors.Settings

	Log        LogPath          `env:"GUARDRAILS_LOG" repository:"inside"`
	Unattended detectors.Switch `env:"GUARDRAILS_UNATTENDED, default=0" repository:"on"`
	// Budget is the shim's, which reads it from its own environment. It is here to be checked and shown.
	Budget detectors.Seconds `env:"GUARDRAILS_BUDGET, default=3" min:"1" max:"25" only:"environment" repository:"3..25"`

	NotifyURL Webhook `env:"GUARDRAILS_NOTIFY_URL" only:"config.env"`

	ModelURL     URL               `env:"INTENT_DRIFT_LLM_URL, default=http://localhost:8080"`
	ModelKey     string            `env:"INTENT_DRIFT_LLM_KEY, default=ucis-internal" sentTo:"INTENT_DRIFT_LLM_URL"`
	ModelName    string            `env:"INTENT_DRIFT_LLM_MODEL"`
	ModelTimeout detectors.Seconds `env:"INTENT_DRIFT_TIMEOUT, default=10" min:"0.05" max:"600" repository:"longer"`
	// ModelFallback is tried after ModelURL. It is set only when no variable chooses a model server.
	ModelFallback URL
	// ClaudeProgram and ClaudeDir are Claude Code and its config folder. They are set only with ViaClaude.
	ClaudeProgram string `env:"INTENT_DRIFT_CLAUDE" only:"config.env"`
	ClaudeDir     string `env:"INTENT_DRIFT_CLAUDE_DIR" only:"config.env"`

	ProseURL     URL               `env:"AXIOM_GUARD_URL"`
	ProseKey     string            `env:"AXIOM_GUARD_KEY" sentTo:"AXIOM_GUARD_URL"`
	ProseTimeout detectors.Seconds `env:"AXIOM_HOOK_TIMEOUT, default=2" min:"0.05" max:"25" repository:"longer"`
}

// URL is the address of a server, or "" for none.
type URL string

// EnvDecode takes an http or https URL, or "off".
func (u *URL) EnvDecode(text string) error {
	*u = ""
	if text == "" || strings.EqualFold(text, Off) {
		return nil
	}
	if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("it must start with http:// or https://, or be off")
	}
	*u = URL(strings.TrimRight(text, "/"))
	return nil
}

// LogPath is where the decision log goes: "" for the state folder, Off, or a path.
type LogPath string

// EnvDecode refuses what is unlikely to be meant as a log.
func (p *LogPath) EnvDecode(text string) error {
	switch {
	case text == "" || strings.EqualFold(text, Off):
		*p = LogPath(strings.ToLower(text))
	case !strings.HasSuffix(text, ".jsonl"):
		return errors.New("it must end in .jsonl, or be off")
	case !filepath.IsAbs(text) && !filepath.IsLocal(text):
		return errors.New("a relative path must stay inside the project")
	default:
		*p = LogPath(text)
	}
	return nil
}

// Value is one setting as it was resolved.
type Value struct {
	Name string `json:"name"`
	// Text has secrets masked.
	Text string `json:"value"`
	// Source is "environment", "config.env" or "default".
	Source string `json:"source"`
}

// Variables turns NAME=value pairs into a map.
func Variables[Pair string | []byte](pairs []Pair) map[string]string {
	values := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(string(pair), "=")
		values[name] = value
	}
	return values
}

// Environment is this process's variables.
func Environment() map[string]string { return Variables(os.Environ()) }
