package resolve

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

// A script file is followed only into the branches that it can take, as one script often does many jobs.
// In the command itself every branch counts.

// status is how the last command ended.
type status int

const (
	unknownStatus status = iota
	success
	failure
)

func statusOf(holds bool) status {
	if holds {
		return success
	}
	return failure
}

func (s status) negated() status {
	if s == unknownStatus {
		return s
	}
	return statusOf(s == failure)
}

// and is the status of a && b.
func (s status) and(other status) status {
	if s == failure || other == failure {
		return failure
	}
	return min(s, other)
}

func (sh *shell) inFile() bool { return sh.Origin.File != "" }

// outcome is the status of the last command, as far as it is acted on.
func (sh *shell) outcome() status {
	if !sh.inFile() {
		return unknownStatus
	}
	return sh.status
}

func stops(why scripts.Stop) func(*call) string {
	return silent(func(c *call) {
		if c.inFile() {
			c.stopped = why
		}
	})
}

func ends(how status) func(*call) string { return silent(func(c *call) { c.status = how }) }

// test is the builtin, also as [. Only tests of text are decided.
func test(c *call) {
	words := c.words
	if c.name == "[" && len(words) > 0 {
		words = words[:len(words)-1]
	}
	negate := len(words) > 1 && words[0] == "!"
	if negate {
		words = words[1:]
	}
	switch len(words) {
	case 1:
		c.status = c.compare(words[0], "!=", "")
	case 2:
		c.status = c.testOne(words[0], words[1])
	case 3:
		c.status = c.compare(words[0], words[1], words[2])
	}
	if negate {
		c.status = c.status.negated()
	}
}

func (sh *shell) testOne(operator, value string) status {
	switch operator {
	case "-n":
		return sh.compare(value, "!=", "")
	case "-z":
		return sh.compare(value, "=", "")
	}
	return unknownStatus
}

// condition is what stands in [[ ]].
func (sh *shell) condition(expression syntax.TestExpr) status {
	sh.Descend()
	defer func() { sh.Depth-- }()
	switch e := expression.(type) {
	case *syntax.Word:
		return sh.compare(sh.word(e), "!=", "")
	case *syntax.ParenTest:
		return sh.condition(e.X)
	case *syntax.UnaryTest:
		if word, isWord := e.X.(*syntax.Word); isWord && e.Op != syntax.TsNot {
			return sh.testOne(e.Op.String(), sh.word(word))
		} else if inner := sh.condition(e.X); e.Op == syntax.TsNot {
			return inner.negated()
		}
	case *syntax.BinaryTest:
		left, leftIsWord := e.X.(*syntax.Word)
		right, rightIsWord := e.Y.(*syntax.Word)
		if e.Op == syntax.AndTest {
			return sh.condition(e.X).and(sh.condition(e.Y))
		} else if e.Op == syntax.OrTest {
			return sh.condition(e.X).negated().and(sh.condition(e.Y).negated()).negated()
		} else if leftIsWord && rightIsWord {
			return sh.compare(sh.word(left), e.Op.String(), sh.word(right))
		}
	}
	return unknownStatus
}

// consents are the values with which a variable switches a step on.
var consents = textutil.Set("1 true yes y on")

// compare decides a test if every value that the left side may have gives one answer.
func (sh *shell) compare(left, operator, right string) status {
	if !sh.inFile() || !holes.Known(right) || sh.Combinations(left) > holes.MaxCombinations {
		return unknownStatus
	}
	var answers []status
	for _, value := range sh.Variants(left) {
		// A switch such as RESET=1 is taken to be off unless the command sets it.
		if h := sh.Only(value); h != nil && h.FromEnvironment && sh.Origin.Trusted && consents[strings.ToLower(right)] {
			value = "0"
		}
		answers = append(answers, compareKnown(value, operator, right))
	}
	if answers = slices.Compact(answers); len(answers) == 1 {
		return answers[0]
	}
	return unknownStatus
}

func compareKnown(left, operator, right string) status {
	a, errA := strconv.Atoi(left)
	b, errB := strconv.Atoi(right)
	switch {
	case !holes.Known(left):
		return unknownStatus
	case operator == "=" || operator == "==":
		return fitsPattern(left, right)
	case operator == "!=":
		return fitsPattern(left, right).negated()
	case errA != nil || errB != nil:
		return unknownStatus
	}
	holds, isNumeric := map[string]bool{"-eq": a == b, "-ne": a != b, "-lt": a < b, "-le": a <= b, "-gt": a > b, "-ge": a >= b}[operator]
	if !isNumeric {
		return unknownStatus
	}
	return statusOf(holds)
}

func fitsPattern(value, glob string) status {
	if strings.ContainsAny(glob, `\|[`) && value != glob {
		return unknownStatus
	}
	// With a letter in front, neither is taken for an option.
	return statusOf(effects.MatchesWord("x"+glob, "x"+value))
}

// getopts takes one option a round, and keeps its place in OPTIND.
func getopts(c *call) {
	done, err := strconv.Atoi(strings.Join(c.ValuesOf("OPTIND"), ""))
	if err != nil {
		done = 1
	}
	name, table := c.Operand(1), programs.OptionTable{}
	if c.args == nil || !holes.Known(strings.Join(c.args, "")) || !c.inFile() {
		c.vars.put(name, nil)
		return
	}
	for i, letter := range c.Operand(0) {
		table.Add(string(letter), string(letter), strings.HasPrefix(c.Operand(0)[i:], string(letter)+":"))
	}
	given := table.Parse(c.args[1:], true).Options
	c.status = statusOf(done >= 1 && done <= len(given))
	if c.status == success {
		c.Set(name, given[done-1].Name)
		c.Set("OPTARG", given[done-1].Value)
		c.Set("OPTIND", strconv.Itoa(done+1))
	}
}

// forgetNumbers has the variables that arithmetic may change become unknown.
func (sh *shell) forgetNumbers(node syntax.Node) {
	syntax.Walk(node, func(inner syntax.Node) bool {
		if name, ok := inner.(*syntax.Lit); ok && sh.IsSet(name.Value) {
			sh.Set(name.Value, sh.NewHole(holes.Hole{Label: "N", Harmless: true}))
		}
		return true
	})
}
