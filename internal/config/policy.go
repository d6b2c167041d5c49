package config

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"guardrails/detectors/mechanics"
	"guardrails/internal/fs/files"
	"guardrails/internal/health"
)

// applyPolicy adds a policy file to the Config or, if it is broken, the last good version of it.
func (l *Loader) applyPolicy(c *Config, path string, ofProject bool) {
	text, err := files.ReadText(path)
	file := &mechanics.PolicyFile{}
	if err == nil {
		file, err = decodePolicy(text)
	} else if errors.Is(err, fs.ErrNotExist) || ofProject && errors.Is(err, fs.ErrPermission) {
		err = nil
	}
	var policy *mechanics.Policy
	if err == nil {
		for _, fault := range dropDeadRules(file) {
			line, cause := locate(fault, text)
			c.complain(health.PolicyRuleDead.With("%s:%d: %s", path, line, cause), ofProject)
		}
		policy, err = c.Policy.With(file, ofProject)
	}
	if err == nil {
		l.lastGood.Add(path, file)
		if ofProject && loosens(file, c.Policy) {
			const text = "%s can only tighten the rules, so its exempt paths, milder verdicts and checkpoint settings are ignored"
			c.complain(health.PolicyLoosens.With(text, path), true)
		}
		c.Policy = policy
		return
	}
	kind := health.PolicyIgnored
	if good, ok := l.lastGood.Get(path); ok {
		c.Policy, _ = c.Policy.With(good, ofProject)
		kind = health.PolicyOutdated
	}
	line, cause := locate(err, text)
	c.complain(kind.With("%s:%d: %s", path, line, cause), ofProject)
}

func decodePolicy(text []byte) (*mechanics.PolicyFile, error) {
	file := &mechanics.PolicyFile{}
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(file)
	return file, err
}

// dropDeadRules takes out the rules that can never fire, and says why.
// Earlier releases loaded them, so the rest must stay in force.
func dropDeadRules(file *mechanics.PolicyFile) []error {
	var faults []error
	file.Custom = slices.DeleteFunc(file.Custom, func(rule mechanics.CustomRule) bool {
		fault := rule.CanFire()
		if fault != nil {
			faults = append(faults, fault)
		}
		return fault != nil
	})
	return faults
}

// loosens reports whether a file, if it were obeyed in full, would let through more than a policy does.
func loosens(file *mechanics.PolicyFile, policy *mechanics.Policy) bool {
	if len(file.Paths.Exempt) > 0 || file.Checkpoints != nil {
		return true
	}
	obeyed, err := policy.With(&mechanics.PolicyFile{Rules: file.Rules}, false)
	return err == nil && slices.ContainsFunc(policy.Rules(), func(rule *mechanics.Rule) bool {
		return obeyed.VerdictOf(rule) < policy.VerdictOf(rule)
	})
}

func locate(err error, text []byte) (line int, cause string) {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ = unknown.Errors[0].Position()
		return line, "there is no key " + strings.Join(unknown.Errors[0].Key(), ".")
	} else if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = bad.Position()
		return line, syntaxCause(bad)
	} else if fault, ok := errors.AsType[*mechanics.PolicyError](err); ok {
		line = slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
			return strings.Contains(line, fault.Near) && !strings.HasPrefix(strings.TrimSpace(line), "#")
		})
	}
	return max(line, 0) + 1, err.Error()
}

// syntaxCause rewords the library's message where that speaks of Go's types.
func syntaxCause(bad *toml.DecodeError) string {
	cause := strings.TrimPrefix(bad.Error(), "toml: ")
	if strings.HasSuffix(cause, "of type []string") {
		return `the value must be a list, such as ["a", "b"]`
	}
	if given, _, found := strings.Cut(cause, " into struct field"); found {
		return given + " as this key's value"
	}
	return cause
}
