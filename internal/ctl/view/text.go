package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/internal/agent/agents"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
	"guardrails/store/report"
)

// Screen is where a report is shown.
type Screen struct {
	Width, Height int
	Colour        bool
	Home          string
	Now           time.Time
}

func (s Screen) render(lines []line) []string {
	rendered := make([]string, len(lines))
	for i, l := range lines {
		rendered[i] = l.cut(s.Width).render(s.Colour)
	}
	return rendered
}

func (s Screen) text(lines []line) string { return strings.Join(s.render(lines), "\n") + "\n" }

// Overview answers whether the user is protected, and which session needs them.
func (s Screen) Overview(r *Report) string {
	lines := s.header(r)
	for i := range r.Sessions {
		lines = slices.Concat(lines, []line{nil}, s.summary(&r.Sessions[i]))
	}
	if len(r.Sessions) == 0 && r.Daemon.Running {
		lines = append(lines, nil, say(faint, "No live sessions. They appear here as your agents work."))
	}
	if footer := s.footer(r); len(footer) > 0 {
		lines = slices.Concat(lines, []line{nil}, footer)
	}
	return s.text(lines)
}

// Detail is all that is known of one session.
func (s Screen) Detail(r *Report, session *Session) string {
	lines := s.detail(session)
	own := slices.DeleteFunc(slices.Clone(r.Decisions), func(d Decision) bool { return d.Session != session.ID })
	if len(own) > 0 {
		lines = slices.Concat(lines, []line{nil, say(bold, "Decisions")}, s.feed(own, len(own)))
	}
	return s.text(lines)
}

func (s Screen) header(r *Report) []line {
	state := say(green, "● Protected")
	if !r.PausedUntil.IsZero() {
		layout := "15:04"
		if r.PausedUntil.Sub(s.Now) > 12*time.Hour {
			layout = "Jan 2 15:04"
		}
		state = say(yellow, "● Paused until "+r.PausedUntil.Local().Format(layout))
	} else if !r.Protected {
		state = say(red, "● NOT protected")
	}
	needing := len(slices.DeleteFunc(slices.Clone(r.Sessions), func(session Session) bool { return session.Needs == "" }))
	switch {
	case r.Daemon.Running && needing > 0:
		state = join(state, say(plain, " · "+textutil.Count(len(r.Sessions), "session")+", "), say(yellow, fmt.Sprint(needing, " to look at")))
	case r.Daemon.Running:
		state = join(state, say(plain, " · "+textutil.Count(len(r.Sessions), "session")))
	case r.Daemon.PID != 0:
		state = join(state, say(yellow, fmt.Sprintf(" · the daemon (pid %d) hangs: run guardrailsctl stop", r.Daemon.PID)))
	default:
		state = join(state, say(plain, " · the daemon is not running; the next hook starts it"))
	}
	lines := []line{state}
	for _, problem := range r.Problems {
		lines = append(lines, wrap(say(red, "! "), plain, strings.TrimSuffix(problem.Text, ".")+". "+problem.Cure, s.Width)...)
	}
	if off := slices.Concat(r.Off.Rules, r.Off.Detectors); len(off) > 0 {
		lines = append(lines, wrap(say(yellow, "Switched off: "), plain, strings.Join(off, ", "), s.Width)...)
	}
	return lines
}

func label(text string) line { return say(faint, fmt.Sprintf("  %-8s ", text)) }

func heading(text string) line { return say(faint, fmt.Sprintf("%-8s ", text)) }

func (s Screen) checkpoints(c Checkpoints) []line {
	if c.Off {
		return []line{join(heading("Undo"), say(yellow, "off: the policy switches checkpoints off"))}
	} else if c.LimitBytes == 0 {
		return nil
	}
	lines := []line{join(heading("Undo"), say(plain, "the store holds "+textutil.Size(c.Bytes)+" of at most "+textutil.Size(c.LimitBytes)))}
	for _, u := range c.Uncovered {
		var names []string
		for _, name := range u.Examples {
			names = append(names, pathutil.Relative(name, "", s.Home))
		}
		if names == nil {
			names = []string{pathutil.Relative(u.Root, "", s.Home)}
		}
		if more := int(u.Count) - len(u.Examples); more > 0 {
			names = append(names, fmt.Sprint("and ", more, " more"))
		}
		lines = append(lines, wrap(heading(""), yellow, "not covered: "+strings.Join(names, ", ")+" ("+u.Reason+")", s.Width)...)
	}
	return lines
}

// agents is empty where Claude Code is the only one.
func (s Screen) agents(all []Agent) []line {
	if len(all) == 0 || len(all) == 1 && all[0].Name == agents.Default().Name {
		return nil
	}
	var states []string
	for _, agent := range all {
		if agent.Protected {
			states = append(states, agent.Title+" is protected")
		} else {
			states = append(states, agent.Title+" is not protected")
		}
	}
	return wrap(heading("Agents"), plain, strings.Join(states, "; "), s.Width)
}

func (s Screen) footer(r *Report) []line {
	lines := slices.Concat(s.agents(r.Agents), s.checkpoints(r.Checkpoints))
	if r.ClaudeQuestions != nil {
		lines = append(lines, wrap(heading("Model"), plain, "Claude Code, on your quota: "+r.ClaudeQuestions.String(), s.Width)...)
	}
	if !r.Daemon.Running {
		return lines
	}
	if r.DriftOff != "" {
		lines = append(lines, wrap(heading("Drift"), plain, "not watched: "+r.DriftOff, s.Width)...)
	}
	for _, b := range r.Breakers {
		state := b.State
		if b.State == "open" {
			state += " for " + brief(b.OpenUntil.Sub(s.Now))
		}
		if !strings.Contains(r.DriftOff, b.Reason) {
			state += ": " + b.Reason
		}
		lines = append(lines, wrap(heading("Breaker"), plain, b.Endpoint+" "+state, s.Width)...)
	}
	if d := r.Daemon; d.Events > 0 {
		speed := words("%s events, %.2f ms each in the daemon (p99 %.2f ms)", textutil.Thousands(int64(d.Events)), d.LatencyP50MS, d.LatencyP99MS)
		lines = append(lines, join(heading("Hooks"), speed))
	}
	daemon := words("%s, pid %d, up %s", r.Daemon.Version, r.Daemon.PID, brief(s.Now.Sub(r.Daemon.Started)))
	return append(lines, join(heading("Daemon"), daemon))
}

func brief(span time.Duration) string {
	switch span = max(span, 0); {
	case span < time.Minute:
		return fmt.Sprintf("%ds", span/time.Second)
	case span < time.Hour:
		return fmt.Sprintf("%dm", span/time.Minute)
	case span < 48*time.Hour:
		return fmt.Sprintf("%dh", span/time.Hour)
	}
	return fmt.Sprintf("%dd", span/(24*time.Hour))
}

func shortID(id string) string { return fmt.Sprintf("%.8s", id) }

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

// feed is the latest decisions, newest first.
func (s Screen) feed(decisions []Decision, limit int) []line {
	var lines []line
	for _, d := range slices.Backward(decisions[max(len(decisions)-limit, 0):]) {
		when := say(faint, d.Time.Local().Format(time.TimeOnly)+" ")
		lines = append(lines, join(when, say(plain, shortID(d.Session)).fit(9), say(faint, d.ID).fit(9), finding(&d)))
	}
	return lines
}

// StatusLine is one line for Claude Code's status bar. The report has its one session, or none.
func (s Screen) StatusLine(r *Report) string {
	l := say(green, "● Guardrails")
	switch {
	case len(r.Sessions) > 0 && !r.Sessions[0].PausedUntil.IsZero(), !r.PausedUntil.IsZero():
		l = say(yellow, "● Guardrails paused")
	case !r.Protected:
		l = say(red, "● Guardrails is NOT guarding: run guardrailsctl doctor")
	case !r.Daemon.Running:
		l = say(yellow, "● Guardrails: local rules only")
	}
	for i := range r.Sessions {
		session := &r.Sessions[i]
		l = join(l, say(plain, "  "), gauge(session, 8), say(plain, "  "), strip(session.Recent, 8))
		l = join(l, say(plain, "  "), s.whatToDo(session, r.Standing))
	}
	return l.render(s.Colour) + "\n"
}

// whatToDo says whether the user should act.
func (s Screen) whatToDo(session *Session, standing *report.Report) line {
	if session.Needs != "" {
		return say(yellow, "◆ "+session.Needs)
	} else if last := session.LastFinding; last != nil && last.Verdict == "warn" && s.Now.Sub(last.Time) < recentFor {
		return join(say(yellow, last.Signal), say(faint, ": see guardrailsctl status"))
	}
	switch {
	case standing == nil:
		return nil
	case standing.AllClear():
		return say(faint, "nothing to do")
	case !standing.Earlier.IsZero(), slices.ContainsFunc(standing.Needs, func(need *report.Need) bool { return !need.Seen }):
		return join(say(yellow, "◆ waiting for you"), say(faint, ": guardrailsctl report"))
	}
	return say(faint, "see guardrailsctl report")
}

// row is a session in the live view's list.
func (s Screen) row(session *Session, chosen bool) line {
	id := say(plain, "  "+shortID(session.ID))
	if chosen {
		id = join(say(bold, "▸ "), say(selected, shortID(session.ID)))
	}
	const fixed, narrow = 11 + 15 + 13 + 18, 100
	where := s.Width - fixed
	if s.Width >= narrow {
		where = min(36, s.Width/4)
	}
	l := join(id.fit(11), place(filepath.Base(session.folder()), session.Branch).cut(where-1).fit(where), gauge(session, 8).fit(15),
		strip(session.Recent, 12).fit(13), s.state(session).fit(18))
	if s.Width >= narrow {
		l = join(l, say(plain, session.Goal))
	}
	return l
}
