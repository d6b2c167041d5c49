package effects

import (
	"path"
	"slices"
	"strings"
)

// Uses maps programs to some of their uses, as patterns for Matches. A key may name several programs, separated by spaces.
type Uses map[string][]string

// Has reports whether a run is one of the uses.
func (u Uses) Has(run Run) bool {
	for names, patterns := range u {
		if strings.Contains(names, run.Program) && slices.Contains(strings.Fields(names), run.Program) && run.Fits(patterns...) {
			return true
		}
	}
	return false
}

// Fits reports whether the arguments fit any of some patterns.
func (r Run) Fits(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Matches(r.Args, strings.Fields(pattern)) })
}

// IsRehearsal reports whether the run only shows what it would do, or its help.
func (r Run) IsRehearsal() bool {
	for i, arg := range r.Args {
		name, value, _ := strings.Cut(arg, "=")
		isLast := i == len(r.Args)-1
		switch name {
		case "--help", "-help", "--preview-only", "--generate-cli-skeleton":
			return true
		case "--dry-run", "--dryrun", "-dry-run":
			if value != "none" && value != "false" && (isLast || r.Args[i+1] != "false") {
				return true
			}
		case "-h":
			// Before another word it often names a host.
			if isLast {
				return true
			}
		case "help":
			// Elsewhere it is a name, as in `-n help`. Only the AWS client takes it after a subcommand.
			if i == 0 || r.Program == "aws" && isLast && !strings.HasPrefix(r.Args[i-1], "-") {
				return true
			}
		}
	}
	return false
}

// Option returns the last value given to an option, as "--name value" or "--name=value".
func (r Run) Option(names ...string) string {
	var last string
	for i, arg := range r.Args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case joined:
			last = value
		case i+1 < len(r.Args):
			last = r.Args[i+1]
		}
	}
	return last
}

// Matches reports whether the arguments of a program with subcommands fit a pattern, such as
// "s3 rm --recursive !--dryrun". Plain words are the first operands in order, and "..." passes
// over any. Options may stand anywhere, and ! forbids one. A word is a glob, or several joined by |.
func Matches(args, pattern []string) bool {
	for _, want := range pattern {
		if !isOptionPattern(want) {
			continue
		}
		option, forbidden := strings.CutPrefix(want, "!")
		given := slices.ContainsFunc(args, func(arg string) bool { return MatchesWord(option, arg) })
		if given == forbidden {
			return false
		}
	}
	// A word after an option may be its value or an operand, so every reading is followed at once.
	// reached[i] says that the pattern so far can end just before args[i].
	reached, loose := append(make([]bool, 0, 16), true), false
	reached = append(reached, make([]bool, len(args))...)
	for _, want := range pattern {
		loose = loose || want == "..."
		if want == "..." || isOptionPattern(want) {
			continue
		}
		open, matched := false, false
		for i, arg := range args {
			open, reached[i] = open || reached[i], matched
			matched = open && MatchesWord(want, arg)
			afterOption := i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=")
			open = open && (loose || afterOption || strings.HasPrefix(arg, "-"))
		}
		reached[len(args)] = matched
		loose = false
		if !slices.Contains(reached, true) {
			return false
		}
	}
	return true
}

func isOptionPattern(want string) bool {
	return strings.HasPrefix(want, "-") || strings.HasPrefix(want, "!")
}

// MatchesWord reports whether an argument fits one word of a pattern.
func MatchesWord(alternatives, arg string) bool {
	for want := range strings.SplitSeq(alternatives, "|") {
		if strings.HasPrefix(want, "-") != strings.HasPrefix(arg, "-") {
			continue
		}
		inCluster := len(want) == 2 && want[0] == '-' && len(arg) <= 5 && !strings.HasPrefix(arg, "--") && strings.Contains(arg[1:], want[1:])
		if want == arg || inCluster || want != "" && want[0] == '-' && strings.HasPrefix(arg, want+"=") && !strings.HasSuffix(arg, "=false") {
			return true
		}
		// A glob's * takes slashes too.
		if matched, _ := path.Match(strings.ReplaceAll(want, "/", "\x00"), strings.ReplaceAll(arg, "/", "\x00")); matched {
			return true
		}
	}
	return false
}
