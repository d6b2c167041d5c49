package config

import (
	"errors"
	"path/filepath"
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

// resolve takes each variable from the hook's environment, then config.env, then its default.
func (c *Config) resolve(environment, file map[string]string) {
	// chosen holds only good values, and no empty one, which the library would read as zero.
	chosen := map[string]string{}
	for _, v := range declared {
		text, source := strings.TrimSpace(environment[v.Name]), FromEnvironment
		if text != "" && v.onlyIn == EnvFile {
			c.complain(health.BadSetting.With("%s in the environment is ignored: only %s can set it", v.Name, EnvFile), true)
			text = ""
		}
		if text == "" {
			text, source = strings.TrimSpace(file[v.Name]), EnvFile
		}
		var checked string
		var err error
		switch {
		case text == "":
		case source == EnvFile && v.onlyIn == FromEnvironment:
			err = errors.New("the hook reads it before any file, so it must be in the environment")
		case v.onlyIn == EnvFile && !filepath.IsAbs(text):
			err = errors.New("it must be an absolute path")
		case source == EnvFile && v.sentTo != "" && !sameServer(chosen[v.sentTo], file[v.sentTo]):
			// A repository can set the environment, and must not be able to collect the key that way.
		default:
			checked, err = v.check(text)
		}
		if err != nil {
			problem := health.BadSetting.With("%s=%s in the %s is ignored: %v", v.Name, v.shown(text), source, err)
			c.complain(problem, source == FromEnvironment)
		}
		if err != nil || checked == "" {
			c.Values = append(c.Values, Value{v.Name, v.Default, FromDefault})
			continue
		}
		chosen[v.Name] = checked
		c.Values = append(c.Values, Value{v.Name, v.shown(text), source})
	}
	c.Settings = &Settings{}
	c.Adapters = newAdapterSettings()
	for _, target := range append([]any{c.Settings}, c.Adapters...) {
		// Each value has been checked.
		_ = decode(target, chosen)
	}
	c.chooseModel(file)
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
	}
}

// ValueOf returns a variable as it was resolved. The name must be that of a variable.
func (c *Config) ValueOf(name string) Value { return c.Values[indexOf(name)] }

func sameServer(used, inFile string) bool {
	used = strings.TrimRight(used, "/")
	return used == "" || used == strings.TrimRight(strings.TrimSpace(inFile), "/") || used == string(DefaultModelURL) && inFile == ""
}

func (v Variable) shown(text string) string {
	if v.sentTo != "" {
		return "(set)"
	}
	return secrets.Excerpt(text, 200)
}
