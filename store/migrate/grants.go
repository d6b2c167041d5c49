package migrate

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

// firstRules are the built-in rules of release 40bba80.
var firstRules = textutil.Set(`delete-default-branch delete-home delete-project delete-system delete-unknown delete-work
	destroy-data destroy-infrastructure device-write force-push fork-bomb git-discard guard-tamper
	history-rewrite masked-secret persistence protected-path remote-code reverse-shell secret-sent
	credential-read system-change unchecked world-writable`)

// OldFingerprints returns those that releases 40bba80 and f254dfb may have stored in a grant for a call.
// They were made of the call's objections, so each objection that a release may not have raised is tried both ways.
func OldFingerprints(call *event.Call, folder string, objections []mechanics.Objection) []string {
	const maxLists = 256
	lists := [][]string{nil}
	for i, objection := range objections {
		words := []string{objection.Rule}
		if objection.Step.File != "" {
			words = append(words, objection.Step.Text)
		}
		var without [][]string
		if len(lists) < maxLists && mayBeNew(objection, objections[:i], objections[i+1:]) {
			without = slices.Clone(lists)
		}
		for n := range lists {
			lists[n] = slices.Concat(lists[n], words)
		}
		lists = append(lists, without...)
	}
	var fingerprints []string
	for _, list := range lists {
		sum := sha256.Sum256(slices.Concat(call.Input[:], []byte(folder), []byte(strings.Join(list, "\n"))))
		fingerprints = append(fingerprints, hex.EncodeToString(sum[:16]))
	}
	return fingerprints
}

// mayBeNew is true of a younger rule, of a step in a committed script, and of a step that another rule stops too.
// It is never true of a refusal.
func mayBeNew(objection mechanics.Objection, earlier, later []mechanics.Objection) bool {
	if objection.IsCustom || objection.Verdict == detectors.Deny {
		return false
	}
	isSameStep := func(other mechanics.Objection) bool { return other.Step == objection.Step }
	return !firstRules[objection.Rule] || objection.Step.Trusted || slices.ContainsFunc(slices.Concat(earlier, later), isSameStep)
}
