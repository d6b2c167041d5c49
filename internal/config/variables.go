package config

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/config/envvar"
	"guardrails/internal/health"
	"guardrails/internal/secrets"
)

// The sources of a Value, beside EnvFile.
const (
	FromEnvironment = "environment"
	FromDefault     = "default"
)

// resolve takes each variable from the hook's environment, then config.env, then its default. A bad value is passed over.
func (c *Config) resolve(file map[string]string) {
	// chosen holds only good values, and no empty one, which the library would read as zero.
	chosen := map[string]string{}
	for _, v := range declared {
		own, inFile := strings.TrimSpace(c.variables.own[v.Name]), strings.TrimSpace(file[v.Name])
		if v.sentTo != "" && !sameServer(chosen[v.sentTo], file[v.sentTo]) {
			inFile = ""
		}
		value := Value{v.Name, v.Default, FromDefault}
		for _, offer := range []Value{
			{Text: c.admitted(v, cmp.Or(own, inFile), chosen), Source: FromEnvironment},
			{Text: own, Source: FromEnvironment},
			{Text: inFile, Source: EnvFile},
		} {
			if checked := c.checked(v, offer.Text, offer.Source); checked != "" {
				chosen[v.Name], value = checked, Value{v.Name, v.shown(offer.Text), offer.Source}
				break
			}
		}
		c.Values = append(c.Values, value)
	}
	// The others move folders.
	for _, name := range slices.Sorted(maps.Keys(c.variables.repository)) {
		if indexOf(name) < 0 {
			c.admitted(Variable{Name: name}, c.variables.own[name], nil)
		}
	}
	c.Settings = &Settings{}
	c.Adapters = newAdapterSettings()
	for _, target := range append([]any{c.Settings}, c.Adapters...) {
		// Each value has been checked.
		_ = decode(target, chosen)
	}
	c.chooseModel(file)
}

// admitted returns the value that a repository gives a variable, or "" if it gives none that it may. Own is the person's.
func (c *Config) admitted(v Variable, own string, chosen map[string]string) string {
	given, isSet := c.variables.repository[v.Name]
	if !isSet || given.value == own && own != "" {
		return ""
	}
	value := v.fromRepository(given.value, own, c.project.Root)
	// More repeats than usual must still fit twice into the person's window.
	window := number(chosen[envvar.WindowSize])
	if v.Name == envvar.LoopThreshold && window > 0 && number(value) > max(window/2, number(v.Default)) {
		value = ""
	}
	if value == "" {
		const ignored = "%s=%s in %s is ignored: a repository can only tighten"
		c.complain(health.FromRepository.With(ignored, v.Name, v.shown(given.value), given.file), true)
	}
	return value
}

// checked returns the text to give the library, or "" for a bad value.
func (c *Config) checked(v Variable, text, source string) (checked string) {
	var err error
	switch {
	case text == "":
	case source == FromEnvironment && v.onlyIn == EnvFile:
		c.complain(health.BadSetting.With("%s in the environment is ignored: only %s can set it", v.Name, EnvFile), true)
	case source == EnvFile && v.onlyIn == FromEnvironment:
		err = errors.New("the hook reads it before any file, so it must be in the environment")
	case v.onlyIn == EnvFile && !v.isWebhook() && !filepath.IsAbs(text):
		err = errors.New("it must be an absolute path")
	default:
		checked, err = v.check(text)
	}
	if err != nil {
		c.complain(health.BadSetting.With("%s=%s in the %s is ignored: %v", v.Name, v.shown(text), source, err), source == FromEnvironment)
		return ""
	}
	return checked
}

// chooseModel prefers a URL that is set, then Claude Code, then the default servers.
func (c *Config) chooseModel(file map[string]string) {
	switch {
	case c.ValueOf(envvar.ModelURL).Source != FromDefault:
		c.ClaudeProgram, c.ClaudeDir = "", ""
	case c.ClaudeProgram != "":
		// The environment must not be able to choose a costlier model.
		c.ModelURL, c.ModelName = ViaClaude, strings.TrimSpace(file[envvar.ModelName])
	default:
		c.ModelFallback, c.ClaudeDir = FallbackModelURL, ""
		if key := &c.Values[indexOf(envvar.ModelKey)]; key.Source == EnvFile {
			*key = Value{key.Name, Declared(key.Name).Default, FromDefault}
			c.UnsentKey, c.ModelKey = c.ModelKey, key.Text
		}
	}
}

// ValueOf returns a variable as it was resolved. The name must be that of a variable.
func (c *Config) ValueOf(name string) Value { return c.Values[indexOf(name)] }

// sameServer reports whether the URL in use, if one is set, is the one in config.env.
func sameServer(used, inFile string) bool {
	used = strings.TrimRight(used, "/")
	return used == "" || used == strings.TrimRight(strings.TrimSpace(inFile), "/")
}

func (v Variable) shown(text string) string {
	if v.sentTo != "" || v.isWebhook() {
		return "(set)"
	}
	return secrets.Excerpt(text, 200)
}
