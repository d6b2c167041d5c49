package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

func (s Screen) state(session *Session) line {
	switch {
	case session.Needs != "":
		return say(yellow, "◆ "+session.Needs)
	case session.Ended:
		return say(faint, "ended")
	case !session.PausedUntil.IsZero():
		return say(yellow, "paused")
	}
	return say(faint, brief(s.Now.Sub(session.LastSeen))+" ago")
}

func place(project, branch string) line {
	if branch == "" {
		return say(bold, project)
	}
	return join(say(bold, project), say(plain, " ("+branch+")"))
}

func (s Screen) title(session *Session, id string) line {
	state := s.state(session)
	name := join(say(plain, id+"  "), say(faint, session.Agent+"  "), place(pathutil.Relative(session.folder(), "", s.Home), session.Branch))
	return join(name.cut(s.Width-state.cells()-2), say(plain, "  "), state)
}

func thousands(tokens int64) string {
	if tokens >= 1e6 {
		return fmt.Sprintf("%.3gM", float64(tokens)/1e6)
	}
	return fmt.Sprint((tokens+500)/1000, "k")
}

// gauge is full at the critical threshold, which is when the user has something to do.
func gauge(session *Session, cells int) line {
	share := min(float64(session.Tokens)/float64(max(session.CriticalTokens, 1)), 1)
	filled, t := max(int(share*float64(cells)), 0), green
	if share >= 1 {
		t = red
	} else if share >= 0.85 {
		t = yellow
	}
	return join(say(t, strings.Repeat("█", filled)), say(faint, strings.Repeat("░", cells-filled)), say(plain, " "+thousands(session.Tokens)))
}

var marks = map[string]line{
	"succeeded": say(green, "✓"), "failed": say(red, "✗"), "missing_path": say(red, "?"), "missing_text": say(red, "?"),
	"empty": say(faint, "○"), "not_run": say(yellow, "-"),
}

func strip(calls []Call, limit int) line {
	var l line
	for _, call := range calls[max(len(calls)-limit, 0):] {
		l = join(l, marks[call.Outcome])
	}
	return l
}

func toneOf(verdict string) tone {
	return map[string]tone{"deny": red, "ask": yellow, "warn": yellow, "OFF_TRACK": red, "DRIFTING": yellow, "ALIGNED": green}[verdict]
}

func finding(d *Decision) line {
	return join(say(toneOf(d.Verdict), d.Verdict+" "+d.Signal), say(plain, "  "+d.Text))
}

func contextLine(session *Session) line {
	l := join(label("Context"), gauge(session, 12), say(faint, ", critical at "+thousands(session.CriticalTokens)))
	if session.Window > 0 {
		l = join(l, say(faint, " of "+thousands(session.Window)))
	}
	return l
}

func callsLine(session *Session) line {
	counts := fmt.Sprintf(" %d in all", session.Calls)
	if session.FailureRate > 0 {
		counts += fmt.Sprintf(", %.0f%% of these failed", 100*session.FailureRate)
	}
	if session.Subagents > 0 {
		counts += ", " + textutil.Count(int(session.Subagents), "subagent")
	}
	return join(label("Calls"), strip(session.Recent, 12).fit(12), say(plain, counts))
}

func (s Screen) summary(session *Session) []line {
	lines := []line{s.title(session, shortID(session.ID))}
	if session.Goal != "" {
		lines = append(lines, join(label("Goal"), say(plain, session.Goal)))
	}
	lines = append(lines, contextLine(session), callsLine(session))
	if session.Drift != "" {
		lines = append(lines, join(label("Drift"), say(toneOf(session.Drift), session.Drift), say(plain, "  "+session.DriftReason)))
	}
	if last := session.LastFinding; last != nil {
		lines = append(lines, join(label("Last"), say(faint, brief(s.Now.Sub(last.Time))+" ago  "), finding(last)))
	}
	return lines
}

func (s Screen) detail(session *Session) []line {
	goal := wrap(label("Goal"), plain, cmp.Or(session.Goal, "none yet"), s.Width)
	lines := slices.Concat([]line{s.title(session, session.ID)}, goal, []line{contextLine(session)})
	if session.Drift != "" {
		lines = append(lines, wrap(label("Drift"), toneOf(session.Drift), session.Drift+" "+session.DriftReason, s.Width)...)
	}
	if last := session.LastFinding; last != nil {
		text := fmt.Sprintf("%s ago, %s %s: %s", brief(s.Now.Sub(last.Time)), last.Verdict, last.Signal, last.Text)
		lines = append(lines, wrap(label("Last"), plain, text, s.Width)...)
	}
	lines = append(lines, callsLine(session))
	for _, call := range slices.Backward(session.Recent) {
		lines = append(lines, join(label(""), marks[call.Outcome], say(faint, " "+call.Tool+" "), say(plain, call.Summary)))
	}
	return lines
}
