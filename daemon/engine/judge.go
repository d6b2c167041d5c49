package engine

import (
	"context"
	"time"

	"guardrails/detectors/mechanics"
)

// lookTime is the most that the rules spend on git and folders for one call.
const lookTime = 1500 * time.Millisecond

// Judge applies the local rules to a call, and changes nothing. The session may be nil. If the rules fail, it asks.
func (e *Engine) Judge(ctx context.Context, request *Request, session *Session) mechanics.Result {
	if why := request.Event.Unreadable; why != "" {
		return mechanics.Result{Finding: mechanics.Unchecked(why)}
	}
	ctx, cancel := withTimeLimit(ctx, lookTime)
	defer cancel()
	trial := mechanics.Request{
		Call: &request.Event.Calls[0], Dir: request.Event.Dir, Home: e.Dirs.Home, Root: request.Project.Root, Repository: request.Project.Repository,
		Own: []string{e.Dirs.State, e.Dirs.Config}, Agent: request.Event.Agent, AgentDir: request.AgentDir,
		Policy: request.Config.Policy, World: e.World,
	}
	if session != nil && !e.Stateless {
		trial.History = session
	}
	if session != nil {
		trial.Origins = session.readOrigins
		trial.Repeats = session.repeatsOf(request.Event)
	}
	var result mechanics.Result
	if !e.contain("rules", func() { result = mechanics.Judge(ctx, trial) }) {
		result.Finding = mechanics.Unchecked("the rules failed on it")
	}
	return result
}

// withTimeLimit gives a step at most two thirds of the time that is left, so that its verdict still arrives.
func withTimeLimit(ctx context.Context, most time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		most = min(most, time.Until(deadline)*2/3)
	}
	return context.WithTimeout(ctx, most)
}
