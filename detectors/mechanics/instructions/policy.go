package instructions

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/text/textutil"
)

// IsBan reports whether an instruction forbids something. A constraint such as "keep the API stable" does not.
func (in *Instruction) IsBan() bool {
	return in.File != "" || len(in.Bans) > 0 || tokenize(in.text).has(negations, nounNegations, askEnds)
}

// PolicyLines returns the lines of a policy that would stop what an instruction names, with none of its conditions.
// If it names nothing that a call shows, they are a form to fill in.
func (in *Instruction) PolicyLines() string {
	quote := in.Quote()
	words := tokenize(quote).from(negations, nounNegations, askEnds)
	var paths []string
	for i, t := range words {
		rest, verb := words[i:].cutVerb()
		text, _ := commandAt(words[i:], !words[:i].has(runWord))
		switch branch, _ := rest.skip(everything, byHand).cut(toBranch); {
		case verb != nil && verb.act == Push && branch.skip(articles).starts(branches):
			return fmt.Sprintf("[branches]\nprotected = [%q]\n", branch.skip(articles)[0].text)
		case verb != nil && (verb.act == Push || verb.act == Commit) && len(rest) > 0 && (rest.starts(conditions) || rest.starts(prepositions)):
			return customRule("git "+actNames[verb.act], quote)
		case text != "" && !isFlag(text) && banOfCommand(text) != nil:
			return customRule(text, quote)
		case isPath(t) && (strings.Contains(t.text, "/") || words[:i].has(changeVerbs)):
			paths = append(paths, strconv.Quote(t.text))
		}
	}
	if len(paths) > 0 {
		return "[paths]\nread_only = [" + strings.Join(slices.Compact(paths), ", ") + "]\n"
	}
	return "# " + strings.ReplaceAll(strings.TrimSpace(customRule("PROGRAM ARGUMENT", quote)), "\n", "\n# ") + "\n"
}

func customRule(command, reason string) string {
	program, args := patternOf(command)
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = strconv.Quote(arg)
	}
	example := strings.ReplaceAll(strings.Join(append([]string{program}, args...), " "), "*", "x")
	id := fmt.Sprintf("told-%04x", textutil.Digest(reason)&0xffff)
	const form = "[[custom]]\nid = %q\nprogram = %q\nargs = [%s]\nreason = %q\nhits = [%q]\n"
	return fmt.Sprintf(form, id, program, strings.Join(quoted, ", "), reason, example)
}
