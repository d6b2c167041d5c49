package hallucination

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"guardrails/detectors"
	"guardrails/detectors/hallucination/repeats"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

var (
	// waiters look at something that changes by itself.
	waiters = effects.NewUses(map[string][]string{
		"wait watch ps pgrep lsof jobs pg_isready journalctl nvidia-smi":       {""},
		"squeue sacct sstat sinfo qstat bjobs bpeek condor_q showq atq lpstat": {""},

		"gh":            {"run|pr view|list|checks|watch|status", "api */runs*|*/check-runs*|*/status|*/deployments*"},
		"glab":          {"ci|pipeline view|list|get|trace"},
		"docker podman": {"... ps|logs|inspect"},
		"kubectl oc":    {"get|logs|rollout|wait|describe"},
		"vercel":        {"inspect|ls|list"},
		"nc":            {"... -z*|-vz"},
		"scontrol":      {"show"},
		"tmux":          {"capture-pane"},
		"systemctl":     {"is-active"},
		"curl wget":     {"... */health*|*/status|*/status[/?]*|*/ready*|*/ping|*/jobs/*"},
		"tail":          {"... *.log|*.output|*.out|/tmp/*"},
		"cat":           {"... *.log|*.output"},
		"aws":           {"* describe-*|wait|get-*-status|get-*-execution"},
		"gcloud az":     {"... builds|jobs|job|operations describe|list|show"},
	})
	// statusWords, as a subcommand or in a script's name, ask how a job is getting on.
	statusWords = textutil.Set(`status poll wait progress logs logcat ping`)
	// localPrograms report on files that only the agent changes, or take any word as an operand.
	localPrograms = textutil.Set(`git hg svn jj sl mkdir touch rm cp mv`)

	elapsed = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(` *(?:\d+(?::\d\d)+|(?:\d+(?:\.\d+)? ?(?:ms|[smhd]|(?:sec|second|min|minute|hour)s?))+\b)`)
	})
)

func isPoll(run effects.Run) bool { return waiters().Has(run) || asksForStatus(run) }

// asksForStatus spots ./jobctl status 7, python jobs.py status and ./check_status.sh.
func asksForStatus(run effects.Run) bool {
	const maxSubcommandDepth = 3
	if lookers[run.Program] || idle[run.Program] || localPrograms[run.Program] {
		return false
	}
	words := wordsIn(run.Program)
	operands := slices.DeleteFunc(slices.Clone(run.Args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	for i, operand := range operands[:min(len(operands), maxSubcommandDepth)] {
		if localPrograms[operand] {
			return false
		}
		words = append(words, operand)
		if i == 0 && isInterpreter(run.Program) {
			words = append(words, wordsIn(path.Base(operand))...)
		}
	}
	return slices.ContainsFunc(words, func(word string) bool { return statusWords[strings.ToLower(word)] })
}

func wordsIn(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
}

func isInterpreter(program string) bool {
	return program == "sh" || program == "bash" || strings.HasPrefix(program, "python")
}

// couldNotStart spots a program that is missing or not executable, which no wait will change.
func couldNotStart(call *event.Call) bool {
	return strings.HasPrefix(call.Output, "Exit code 127") || strings.HasPrefix(call.Output, "Exit code 126")
}

// longWait tells the person, once, of polling that has long brought nothing new.
func (w window) longWait() []detectors.Finding {
	counter, calls := w.pass.Agent.GetRepeats(), w.pass.Agent.GetWindow()
	last := calls[len(calls)-1]
	if !last.GetPolls() || counter.GetUnchanged() < repeats.PollLimit || counter.WaitReported {
		return nil
	}
	counter.WaitReported = true
	return []detectors.Finding{{
		Signal: detectors.ActionLoop, Verdict: detectors.Warn, Urgent: true,
		Notice: fmt.Sprintf("the agent has polled for %d calls with no change, and may need you: %s", counter.Unchanged, describe(last)),
	}}
}
