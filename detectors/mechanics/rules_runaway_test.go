package mechanics_test

import (
	"strconv"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/hallucination"
	"guardrails/detectors/mechanics"
	"guardrails/internal/event"
)

// judgeRepeated takes a count and a command, and judges the command after it has failed that often.
func (f *fixture) judgeRepeated(example string) mechanics.Judgement {
	count, command, _ := strings.Cut(example, " ")
	times, err := strconv.Atoi(count)
	f.must(err)
	session := f.newSession()
	session.engine.Detectors = detectors.InOrder(hallucination.Calls)
	for range times {
		call := shellCall(command)
		call.Ran, call.Outcome, call.Output = true, event.Failed, "Exit code 1\nerror: no luck"
		session.send(event.Event{Kind: event.AfterCalls, Calls: []event.Call{call}})
	}
	return mechanics.Judgement{Finding: session.try(command)}
}
