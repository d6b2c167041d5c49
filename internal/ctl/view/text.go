package view

import (
	"fmt"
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
		l = join(l, say(plain, "  "), s.whatToDo(session, r))
	}
	return l.render(s.Colour) + "\n"
}

// whatToDo says whether the user should act.
func (s Screen) whatToDo(session *Session, r *Report) line {
	if session.Needs != "" {
		return say(yellow, "◆ "+session.Needs)
	} else if last := session.LastFinding; last != nil && last.Verdict == "warn" && s.Now.Sub(last.Time) < recentFor {
		return join(say(yellow, last.Signal), say(faint, ": see guardrailsctl status"))
	}
	switch standing := r.Standing; {
	case standing == nil, standing.AllClear && !r.Protected:
		return nil
	case standing.AllClear:
		return say(faint, "nothing to do")
	case !standing.Earlier.IsZero(), slices.ContainsFunc(standing.Needs, func(need *report.Need) bool { return !need.Seen }):
		return join(say(yellow, "◆ waiting for you"), say(faint, ": guardrailsctl report"))
	}
	return say(faint, "see guardrailsctl report")
}
