package resolve

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/resolve/holes"
)

// maxHarmlessPrefix is the longest part of a secret that gives nothing away, as in ${TOKEN:0:8}.
const maxHarmlessPrefix = 20

func (sh *shell) positional() []string {
	if sh.args == nil {
		return []string{sh.NewHole(holes.Hole{Label: "$@", Unset: true})}
	}
	return sh.args[1:]
}

// Variable returns at least one value.
func (sh *shell) Variable(name string) []string {
	if sh.IsSet(name) {
		return orDefault(sh.ValuesOf(name), "")
	}
	if n, err := strconv.Atoi(name); err == nil && sh.args != nil && n >= 0 {
		if n < len(sh.args) {
			return sh.args[n : n+1]
		}
		return []string{""}
	}
	switch name {
	case "HOME":
		return []string{sh.home}
	case "PWD":
		return []string{sh.dir}
	case "USER", "LOGNAME":
		return []string{path.Base(sh.home)}
	case "IFS":
		return []string{" \t\n"}
	case "SHELL", "BASH", "0":
		return []string{"/bin/bash"}
	case "BASH_SOURCE":
		return []string{sh.source.File}
	case "#":
		if sh.args != nil {
			return []string{strconv.Itoa(len(sh.args) - 1)}
		}
		fallthrough
	case "$", "!", "?", "RANDOM", "PPID", "UID", "SECONDS":
		return []string{sh.NewHole(holes.Hole{Label: "$" + name, Variable: true, Harmless: true})}
	}
	unknown := holes.Hole{Label: "$" + name, Variable: true, FromEnvironment: true, Unset: !sh.nounset, Harmless: sh.nounset}
	if secretName(name) {
		unknown.Secret, unknown.SecretVariable = "$"+name, name
	}
	return []string{sh.NewHole(unknown)}
}

func (sh *shell) parameter(p *syntax.ParamExp) []string {
	if p.Param == nil {
		sh.within(p, "")
		return []string{sh.NewHole(holes.Hole{Label: sh.textOf(p)})}
	}
	values := sh.elements(p)
	if p.Exp == nil && p.Slice == nil && p.Repl == nil && !p.Length && !p.Excl {
		return values
	}
	label, value := sh.textOf(p), strings.Join(values, " ")
	switch {
	case p.Length || p.Names != 0:
		return []string{sh.NewHole(holes.Hole{Label: label, Variable: true, Harmless: true})}
	case p.Excl && holes.Known(value) && syntax.ValidName(value):
		value = sh.Variable(value)[0]
	case p.Excl:
		value = sh.NewHole(holes.Hole{Label: label})
	}
	switch {
	case p.Slice != nil:
		value = sh.slice(label, value, p.Slice)
	case p.Repl != nil:
		value = sh.replace(label, value, p.Repl)
	case p.Exp != nil:
		value = sh.operate(label, p.Param.Value, value, p.Exp)
	}
	return []string{value}
}

func (sh *shell) elements(p *syntax.ParamExp) []string {
	name := p.Param.Value
	if name == "@" || name == "*" {
		return sh.positional()
	}
	values := sh.Variable(name)
	if p.Index == nil {
		return values[:1]
	}
	sh.within(p.Index, "")
	index := sh.textOf(p.Index)
	if index == "@" || index == "*" {
		return values
	} else if n, err := strconv.Atoi(index); err == nil && n >= 0 && n < len(values) {
		return values[n : n+1]
	}
	return []string{sh.Either(slices.Clone(values)...)}
}

func (sh *shell) number(expression syntax.ArithmExpr) (int, bool) {
	if expression == nil {
		return 0, false
	}
	sh.within(expression, "")
	n, err := strconv.Atoi(strings.Trim(sh.textOf(expression), " ()"))
	return n, err == nil
}

func (sh *shell) slice(label, value string, slice *syntax.Slice) string {
	offset, offsetKnown := sh.number(slice.Offset)
	length, lengthKnown := sh.number(slice.Length)
	switch {
	case holes.Known(value) && offsetKnown && offset >= 0 && offset <= len(value) && length >= 0:
		if value = value[offset:]; lengthKnown {
			value = value[:min(length, len(value))]
		}
		return value
	case lengthKnown && length >= 0 && length <= maxHarmlessPrefix, offset < 0 && -offset <= maxHarmlessPrefix:
		return sh.Digest(label, value)
	}
	return sh.Derive(label, value)
}

func (sh *shell) replace(label, value string, replace *syntax.Replace) string {
	old, with := sh.word(replace.Orig), sh.word(replace.With)
	switch {
	case replace.All && (old == "?" || old == "*"):
		return sh.Digest(label, value)
	case !holes.Known(value+old) || old == "" || pattern.HasMeta(old, 0) || len(value)*len(with) > holes.MaxValue:
		return sh.Derive(label, value)
	case replace.All:
		return strings.ReplaceAll(value, old, with)
	}
	return strings.Replace(value, old, with, 1)
}

func (sh *shell) operate(label, name, value string, operation *syntax.Expansion) string {
	operand := sh.word(operation.Word)
	h := sh.Only(value)
	switch operation.Op {
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if value == "" {
			return ""
		}
		return operand
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		if h != nil && h.Choices == nil {
			value = sh.NewHole(holes.Hole{Label: h.Label, Variable: true, Harmless: true, Taint: h.Taint, Listing: h.Listing})
			sh.Set(name, value)
		}
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value == "" {
			value = operand
		} else if h != nil && h.Choices == nil && operand != "" {
			nonEmpty := holes.Hole{Label: h.Label, Variable: true, FromEnvironment: h.FromEnvironment, Harmless: true, Taint: h.Taint}
			value = sh.Either(sh.NewHole(nonEmpty), operand)
		}
		if operation.Op == syntax.AssignUnset || operation.Op == syntax.AssignUnsetOrNull {
			sh.Set(name, value)
		}
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		if trimmed, ok := trim(value, operand, operation.Op); ok {
			return trimmed
		} else if operand == "/" {
			return value
		}
		return sh.Derive(label, value)
	case syntax.LowerAll:
		return strings.ToLower(value)
	case syntax.UpperAll:
		return strings.ToUpper(value)
	}
	return value
}

// trim does ${x#p}, ${x##p}, ${x%p} and ${x%%p} on a short known value.
func trim(value, glob string, op syntax.ParExpOperator) (string, bool) {
	const maxLength = 256
	if !holes.Known(value+glob) || len(value)+len(glob) > maxLength || op == syntax.RemLargePrefix && strings.Contains(value, "*") {
		return "", false
	}
	expression, err := pattern.Regexp(glob, pattern.EntireString)
	if err != nil {
		return "", false
	}
	matcher, err := regexp.Compile(expression)
	if err != nil {
		return "", false
	}
	for n := range len(value) + 1 {
		if op == syntax.RemLargePrefix || op == syntax.RemSmallSuffix {
			n = len(value) - n
		}
		if prefix := op == syntax.RemSmallPrefix || op == syntax.RemLargePrefix; prefix && matcher.MatchString(value[:n]) {
			return value[n:], true
		} else if !prefix && matcher.MatchString(value[n:]) {
			return value[:n], true
		}
	}
	return value, true
}
