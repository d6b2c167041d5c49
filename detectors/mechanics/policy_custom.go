package mechanics

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/detectors"
	"guardrails/internal/agent/payload"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

// CustomRule is a rule of the user's own: on a program and its Args, or on a tool and its Arguments.
type CustomRule struct {
	ID      string   `toml:"id"`
	Program string   `toml:"program"`
	Args    []string `toml:"args"`
	Tool    string   `toml:"tool"`
	// Arguments has a glob for each argument that must match. The name "*" is any argument.
	Arguments map[string]string `toml:"arguments"`
	Verdict   string            `toml:"verdict"`
	Reason    string            `toml:"reason"`
	Hits      []string          `toml:"hits"`
	Misses    []string          `toml:"misses"`
}

const stoppedByPolicy = "is stopped by the policy"

// sharedIDs are the built-in rules that are younger than custom rules, so a policy may already use their ids.
var sharedIDs = textutil.Set(`publish stop-machine git-damage protected-branch read-only-path secret-committed planted-order runaway
	instruction`)

// toolNames leaves out the tools that share their name with a program, such as Bash and Grep.
var toolNames = textutil.Set(`Read Write Edit MultiEdit NotebookEdit Glob WebFetch WebSearch`)

func (c CustomRule) checkForm() error {
	switch program := strings.TrimSpace(c.Program); {
	case strings.HasPrefix(strings.ToLower(program), "mcp__") || toolNames[program]:
		return fmt.Errorf("it can never fire: %s is a tool, not a program, so write tool = %q", program, program)
	case c.ID == "" || strings.Trim(strings.ToLower(c.ID), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
		return errors.New("it needs an id of letters, digits and dashes")
	case builtIn(c.ID) != nil && !sharedIDs[c.ID]:
		return errors.New("a built-in rule has that id")
	case (c.Program == "") == (c.Tool == ""):
		return errors.New("it needs either a program or a tool")
	case c.Tool != "" && len(c.Args) > 0:
		return errors.New(`args go with a program; a tool takes arguments = { name = "glob" }`)
	case c.Program != "" && len(c.Arguments) > 0:
		return errors.New("arguments go with a tool; a program takes args")
	case c.Verdict != "" && verdictNamed(c.Verdict) == detectors.Silent:
		return errors.New("its verdict must be ask or deny")
	case len(c.Hits) == 0:
		return errors.New("it needs at least one example in hits")
	}
	return nil
}

func verdictNamed(name string) detectors.Verdict {
	return verdictNames[strings.ToLower(strings.TrimSpace(name))]
}

func (c CustomRule) compile() (*Rule, error) {
	if err := c.checkForm(); err != nil {
		return nil, err
	}
	rule := &Rule{
		ID: c.ID, Verdict: verdictNamed(cmp.Or(c.Verdict, "ask")), Doc: c.describe(), Safer: textutil.Line(c.Reason, 300),
		Hits: c.Hits, Misses: c.Misses, holdsInProject: true, isCustom: true,
	}
	// The reason is the person's own, and so is for both readers.
	rule.stake = rule.Safer
	if c.Tool != "" {
		rule.matchesCall = c.matchesCall
	} else {
		rule.checks = checks{on(func(_ *evaluation, _ *effects.Effect, run effects.Run) string {
			if c.matchesRun(run) {
				return stoppedByPolicy
			}
			return ""
		})}
	}
	return rule, c.checkExamples()
}

func (c CustomRule) describe() string {
	words := append([]string{c.Program + c.Tool}, c.Args...)
	for _, name := range slices.Sorted(maps.Keys(c.Arguments)) {
		words = append(words, name+"="+c.Arguments[name])
	}
	return strings.Join(words, " ")
}

func (c CustomRule) checkExamples() error {
	for i, example := range slices.Concat(c.Hits, c.Misses) {
		isHit := i < len(c.Hits)
		switch stopped, err := c.stops(example); {
		case err != nil:
			return err
		case isHit && !stopped:
			return fmt.Errorf("it does not stop its example %q", example)
		case !isHit && stopped:
			return fmt.Errorf("it stops %q, which is among its misses", example)
		}
	}
	return nil
}

// stops tries an example: a shell command, or a tool's name with its input as JSON.
func (c CustomRule) stops(example string) (bool, error) {
	if c.Tool == "" {
		all := resolve.Command(example, resolve.Place{Files: resolve.NoFiles{}})
		return slices.ContainsFunc(effects.Runs(all), c.matchesRun), nil
	}
	tool, input, _ := strings.Cut(strings.TrimSpace(example), " ")
	var arguments payload.Input
	if json.Unmarshal([]byte(cmp.Or(input, "{}")), &arguments) != nil {
		return false, fmt.Errorf("its example %q is not a tool's name followed by JSON", example)
	}
	return c.matchesCall(&event.Call{Tool: tool, Arguments: arguments.Arguments}), nil
}

func (c CustomRule) matchesRun(run effects.Run) bool {
	return run.Program == programs.Name(c.Program) && effects.Matches(run.Args, c.Args)
}

func (c CustomRule) matchesCall(call *event.Call) bool {
	if !fitsGlobs(strings.TrimSpace(c.Tool), call.Tool) {
		return false
	}
	var given []event.Argument
	if len(c.Arguments) > 0 && call.Arguments != nil {
		given = call.Arguments()
	}
	for name, globs := range c.Arguments {
		fits := func(argument event.Argument) bool {
			return fitsGlobs(name+"|*."+name, argument.Name) && fitsGlobs(globs, argument.Value)
		}
		if !slices.ContainsFunc(given, fits) {
			return false
		}
	}
	return true
}

// fitsGlobs matches text against globs that are joined by |. It ignores case, and a * takes slashes too.
func fitsGlobs(globs, text string) bool {
	withoutSlashes := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", "\x00") }
	text = withoutSlashes(text)
	return slices.ContainsFunc(strings.Split(withoutSlashes(globs), "|"), func(glob string) bool {
		matched, _ := path.Match(glob, text)
		return matched
	})
}

// customHits applies the rules that look at the tool, rather than at its effects.
func (t *evaluation) customHits() []hit {
	var hits []hit
	for _, rule := range t.Policy.custom {
		if rule.matchesCall != nil && rule.matchesCall(t.Call) {
			whole := &effects.Effect{What: effects.Invoke{Tool: t.Call.Tool}}
			hits = append(hits, hit{rule: rule, verdict: rule.Verdict, effect: whole, what: stoppedByPolicy})
		}
	}
	return hits
}
