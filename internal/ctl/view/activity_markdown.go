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
	write := func(start string, text phrase) { out.WriteString(start + text.markdown() + "\n") }
	write("# Guardrails report\n\n", words("%s.", s.headline(r)))
	for _, caveat := range s.caveats(r) {
		write("\n", caveat)
	}
	if len(r.Needs) > 0 {
		out.WriteString("\n## Needs you\n\n")
	}
	sessions := sessionsByID(r)
	for _, need := range r.Needs {
		what, cure := s.needPhrases(sessions[need.Session], need, journal.MaxPaths)
		write(fmt.Sprintf("- **%s** in ", need.Kind), chain(quote(shortID(need.Session)), words(": "), joinWith("; ", []phrase{what, cure})))
	}
	for _, session := range r.Sessions {
		write("\n## Session ", quote(session.ID))
		where := []phrase{quote(session.Agent), quote(pathutil.Relative(session.Worktree, "", s.Home)), quote(session.Branch), words("%s", s.sessionTime(session))}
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

func (p phrase) markdown() string {
	var out strings.Builder
	for _, piece := range p {
		text := say(plain, piece.text)[0].text
		if piece.quoted {
			text = codeSpan(text)
		}
		out.WriteString(text)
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
