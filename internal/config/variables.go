package config

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"guardrails/detectors"
	"guardrails/detectors/all"
	"guardrails/internal/agent/agents"
	"guardrails/internal/health"
	"guardrails/internal/secrets"
	"guardrails/internal/variable"
)

// binding ties a variable to the field that it sets.
type binding struct {
	*variable.Variable
	// field points into a Settings.
	field any
}

// bindings are in the order that `guardrailsctl config` shows. A URL comes before its key.
func (s *Settings) bindings() []binding {
	all := []binding{
		{&variable.Disable, &s.Disabled}, {&variable.WindowSize, &s.WindowSize}, {&variable.FailureThreshold, &s.FailureThreshold},
		{&variable.LoopThreshold, &s.LoopThreshold}, {&variable.TokenPressure, &s.TokenPressure}, {&variable.Cooldown, &s.Cooldown},
		{&variable.ContextWarn, &s.ContextWarn}, {&variable.ContextCritical, &s.ContextCritical},
	}
	for _, known := range agents.All() {
		for _, setting := range known.Settings {
			all = append(all, binding{&setting.Variable, setting.Field(&s.Settings)})
		}
	}
	return append(all, []binding{
		{&variable.DriftMinCalls, &s.DriftMinCalls}, {&variable.DriftWindow, &s.DriftWindow}, {&variable.DriftCooldown, &s.DriftCooldown},
		{&variable.ProseOnError, &s.ProseOnError}, {&variable.Log, &s.Log}, {&variable.Unattended, &s.Unattended}, {&variable.Budget, &s.Budget},
		{&variable.ModelURL, &s.ModelURL}, {&variable.ModelKey, &s.ModelKey}, {&variable.ModelName, &s.ModelName}, {&variable.ModelTimeout, &s.ModelTimeout},
		{&variable.ClaudeProgram, &s.ClaudeProgram}, {&variable.ClaudeDir, &s.ClaudeDir},
		{&variable.ProseURL, &s.ProseURL}, {&variable.ProseKey, &s.ProseKey}, {&variable.ProseTimeout, &s.ProseTimeout},
	}...)
}

var variableNames = sync.OnceValue(func() []string {
	var names []string
	for _, b := range new(Settings).bindings() {
		names = append(names, b.Name)
	}
	return names
})

// set gives the field a value. After an error it must be set again.
func (b binding) set(text string) error {
	var err error
	var number float64
	switch field := b.field.(type) {
	case *string:
		*field = text
	case *int:
		*field, err = strconv.Atoi(cmp.Or(text, "0"))
		number = float64(*field)
	case *int64:
		*field, err = strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
		number = float64(*field)
	case *float64:
		*field, err = strconv.ParseFloat(cmp.Or(text, "0"), 64)
		number = *field
	case *detectors.Seconds:
		if err := field.EnvDecode(text); err != nil {
			return err
		}
		number = float64(*field)
	case *detectors.Disabled:
		return field.Read(text, all.Switchable())
	case interface{ EnvDecode(string) error }:
		return field.EnvDecode(text)
	}
	bounds := "from " + strconv.FormatFloat(b.Min, 'f', -1, 64) + " to " + strconv.FormatFloat(b.Max, 'f', -1, 64)
	inBounds := number >= b.Min && number <= b.Max
	if err != nil {
		return errors.New("it must be a number " + bounds)
	} else if !inBounds && text != "" {
		return errors.New("it must be " + bounds)
	}
	return nil
}

// The sources of a Value, beside EnvFile.
const (
	FromEnvironment = "environment"
	FromDefault     = "default"
)

// resolve takes each variable from the hook's environment, then config.env, then its default.
func (c *Config) resolve(environment, file map[string]string) {
	c.Settings = &Settings{}
	chosen := map[string]string{}
	for _, b := range c.bindings() {
		text, source := strings.TrimSpace(environment[b.Name]), FromEnvironment
		if text != "" && b.FileOnly {
			c.complain(health.BadSetting.With("%s in the environment is ignored: only %s can set it", b.Name, EnvFile), true)
			text = ""
		}
		if text == "" {
			text, source = strings.TrimSpace(file[b.Name]), EnvFile
		}
		var err error
		switch {
		case text == "":
		case source == EnvFile && b.Variable == &variable.Budget:
			err = errors.New("the hook reads it before any file, so it must be in the environment")
		case b.FileOnly && !filepath.IsAbs(text):
			err = errors.New("it must be an absolute path")
		case source == EnvFile && b.SentTo != nil && !sameServer(chosen[b.SentTo.Name], file[b.SentTo.Name]):
			// A repository can set the environment, and must not be able to collect the key that way.
			text = ""
		default:
			err = b.set(text)
		}
		if err != nil {
			c.complain(health.BadSetting.With("%s=%s in the %s is ignored: %v", b.Name, b.shown(text), source, err), source == FromEnvironment)
		}
		if err != nil || text == "" {
			_ = b.set(b.Default)
			c.Values = append(c.Values, Value{b.Name, b.Default, FromDefault})
			continue
		}
		chosen[b.Name] = text
		c.Values = append(c.Values, Value{b.Name, b.shown(text), source})
	}
	c.chooseModel(file)
}

// chooseModel prefers a URL that is set, then Claude Code, then the default servers.
func (c *Config) chooseModel(file map[string]string) {
	switch {
	case c.ValueOf(variable.ModelURL.Name).Source != FromDefault:
		c.ClaudeProgram, c.ClaudeDir = "", ""
	case c.ClaudeProgram != "":
		// The environment must not be able to choose a costlier model.
		c.ModelURL, c.ModelName = ViaClaude, strings.TrimSpace(file[variable.ModelName.Name])
	default:
		c.ModelFallback, c.ClaudeDir = FallbackModelURL, ""
	}
}

// ValueOf returns a variable as it was resolved. The name must be that of a variable.
func (c *Config) ValueOf(name string) Value {
	return c.Values[slices.IndexFunc(c.Values, func(value Value) bool { return value.Name == name })]
}

func sameServer(used, inFile string) bool {
	used = strings.TrimRight(used, "/")
	return used == "" || used == strings.TrimRight(strings.TrimSpace(inFile), "/") || used == variable.ModelURL.Default && inFile == ""
}

func (b binding) shown(text string) string {
	if b.SentTo != nil {
		return "(set)"
	}
	return secrets.Excerpt(text, 200)
}
