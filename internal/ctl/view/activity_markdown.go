package view

import (
	"fmt"
	"strings"

	"guardrails/internal/fs/pathutil"
	"guardrails/store/journal"
	"guardrails/store/report"
)

// Markdown is the whole report. All text from outside is in code spans, where no link, image, mention or HTML takes effect.
func (s Screen) Markdown(r *report.Report) string {
	var out strings.Builder
	write := func(start string, text line) { out.WriteString(start + text.markdown() + "\n") }
	write("# Guardrails report\n\n", words("%s.", s.headline(r)))
	for _, caveat := range s.caveats(r) {
		write("\n", caveat)
	}
	if len(r.Needs) > 0 {
		out.WriteString("\n## Needs you\n\n")
	}
	sessions := sessionsByID(r)
	for _, need := range r.Needs {
		parts := append([]line{s.needPhrase(sessions[need.Session], need, journal.MaxPaths)}, cures(need)...)
		write(fmt.Sprintf("- **%s** in ", need.Kind), join(quote(shortID(need.Session)), words(": "), joinWith("; ", parts)))
	}
	for _, session := range r.Sessions {
		write("\n## Session ", quote(session.ID))
		folder := pathutil.Relative(session.Worktree, "", s.Home)
		where := []line{quote(session.Agent), quote(folder), quote(session.Branch), say(plain, s.sessionTime(session))}
		write("\n", joinWith(" · ", where))
		out.WriteString("\n")
		for _, topic := range s.topics(session) {
			if len(topic.items) == 1 {
				write("- "+topic.label+": ", topic.items[0])
				continue
			}
			out.WriteString("- " + topic.label + ":\n")
			for _, item := range topic.items {
				write("  - ", item)
			}
		}
	}
	if len(r.Controls) > 0 {
		out.WriteString("\n## Your commands\n\n")
	}
	for _, control := range r.Controls {
		write("- ", s.controlPhrase(control))
	}
	return out.String()
}

func (l line) markdown() string {
	var out strings.Builder
	for _, s := range l {
		if s.quoted {
			s.text = codeSpan(s.text)
		}
		out.WriteString(s.text)
	}
	return out.String()
}

// codeSpan fences one line with more backticks than it has in a row.
func codeSpan(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
