// Package leaks keeps secrets in a tool's output from reaching the model.
package leaks

import (
	"context"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// Masking masks what can be masked, and tells the person of what can't.
var Masking = &detectors.Detector{
	Name: detectors.SecretInOutput, Doc: "A secret is in a tool's output.", Switchable: true, Slow: true,
	Run: run,
}

func run(_ context.Context, pass *detectors.Pass) []detectors.Finding {
	findings := reportUnhooked(pass)
	if pass.Event.Kind != event.AfterCalls {
		return findings
	}
	for i := range pass.Event.Calls {
		call := &pass.Event.Calls[i]
		fresh := slices.Contains(pass.Ended, call)
		if call.Approved == mechanics.CredentialRead || !fresh && !call.Replaceable {
			continue
		}
		matches := pass.Secrets.FindAll(call.Output)
		kinds := kindsIn(call, matches)
		if kinds == "" {
			continue
		}
		finding := detectors.Finding{Signal: detectors.SecretInOutput, Verdict: detectors.Warn}
		if call.Replaceable {
			// Each hook that is wired gets the output, and either's reply may be the one that counts.
			finding.Rewrite = masker(pass.Secrets, call.Output, matches)
		}
		if fresh && call.Replaceable {
			finding.Notice = "masked a secret (" + kinds + ") in the output of " + call.Tool + "."
			finding.Message = "A secret (" + kinds +
				") in this output was replaced by a marker. The real value is unchanged where it lies: " +
				"never write the marker into a file. To use the value, pass it in a variable or a pipe."
		} else if fresh {
			finding.Notice = gotThrough(kinds, call.Tool)
		}
		findings = append(findings, finding)
	}
	return findings
}

// masker masks an output, or one of its parts. A part may be a bare value, whose name only the whole output has.
func masker(known *secrets.Set, output string, matches []secrets.Match) func(string) string {
	kinds := map[string]string{}
	for _, match := range matches {
		kinds[output[match.Start:match.End]] = match.Kind
	}
	return func(text string) string {
		value := text[strings.LastIndexByte(text, ' ')+1:]
		if text == output {
			return secrets.Replace(text, matches)
		} else if kind, isSecret := kinds[value]; isSecret {
			text = secrets.Replace(text, []secrets.Match{{Kind: kind, Start: len(text) - len(value), End: len(text)}})
		}
		return secrets.Replace(text, known.FindAll(text))
	}
}

// reportUnhooked looks at the output that the agent gave the model by itself: in its transcript, or as a prompt.
func reportUnhooked(pass *detectors.Pass) []detectors.Finding {
	var outputs []string
	if ev := pass.Event; ev.Kind == event.Prompt && !ev.FromPerson && ev.Subagent == "" {
		outputs = append(outputs, ev.Text)
	}
	for _, reading := range pass.Event.Readings {
		if reading.Unhooked != "" {
			outputs = append(outputs, reading.Unhooked)
		}
	}
	call := &event.Call{Output: strings.Join(outputs, "\n")}
	kinds := kindsIn(call, pass.Secrets.FindAll(call.Output))
	if kinds == "" {
		return nil
	}
	return []detectors.Finding{{Signal: detectors.SecretInOutput, Verdict: detectors.Warn, Notice: gotThrough(kinds, "a command")}}
}

func gotThrough(kinds, source string) string {
	return "a secret (" + kinds + ") got through to the model in the output of " + source +
		", which could not be masked. Consider replacing it."
}

// kindsIn names the secrets in a call's output. One that the model itself typed is no news to it.
func kindsIn(call *event.Call, matches []secrets.Match) string {
	const maxNamed = 5
	var kinds []string
	for _, match := range matches {
		if !slices.Contains(kinds, match.Kind) &&
			(call.Replaceable || !strings.Contains(call.First().Command, call.Output[match.Start:match.End])) {
			kinds = append(kinds, match.Kind)
		}
	}
	return textutil.Some(kinds, maxNamed)
}
