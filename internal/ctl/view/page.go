package view

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/ctl/timeline"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
	"guardrails/store/journal"
	"guardrails/store/report"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// Differ returns a unified diff of what became of a file, with secrets masked.
type Differ func(timeline.File) string

// page is written by hand: html/template would keep the linker from dropping unused methods, and slow each status line.
type page struct {
	Screen
	out  strings.Builder
	diff Differ
	// diffSize counts the bytes of all diffs so far.
	diffSize int
}

// add takes markup as its format, and escapes each argument that is no number.
func (p *page) add(markup string, args ...any) {
	escape := func(text string) string { return html.EscapeString(textutil.Printable(text)) }
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, float64:
		case line:
			var text strings.Builder
			for _, s := range arg {
				if s.quoted {
					text.WriteString("<code>" + escape(s.text) + "</code>")
				} else {
					text.WriteString(escape(s.text))
				}
			}
			args[i] = text.String()
		default:
			args[i] = escape(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(&p.out, markup, args...)
}

func hashSource(code string) string {
	sum := sha256.Sum256([]byte(code))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Page is the report as one HTML page that loads nothing. Rows are the timeline of its sessions.
func (s Screen) Page(r *report.Report, rows []*timeline.Row, diff Differ) string {
	p := &page{Screen: s, diff: diff}
	p.add("<!doctype html>\n" + `<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">`)
	p.add(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src %s; script-src %s">`,
		hashSource(pageStyle), hashSource(pageScript))
	p.out.WriteString("<title>Guardrails report</title><style>" + pageStyle + "</style></head>\n")
	p.add(`<body><main><header><p class="faint">Guardrails report, %s</p><h1>%s</h1>`, s.Now.Format("Mon 2 Jan 2006, 15:04"), s.headline(r))
	for _, caveat := range s.caveats(r) {
		p.add(`<p class="caveat">%s</p>`, caveat)
	}
	p.add("</header>\n")
	p.needs(r)
	if len(r.Sessions) > 0 {
		p.add("<h2>Sessions</h2>")
	}
	for i, session := range r.Sessions {
		p.session(i, session, slices.DeleteFunc(slices.Clone(rows), func(row *timeline.Row) bool { return !isOf(row, session) }))
	}
	if len(r.Controls) > 0 {
		p.add("<h2>Your commands</h2>")
	}
	for _, control := range r.Controls {
		p.add("<p>%s</p>", s.controlPhrase(control))
	}
	p.out.WriteString("</main><script>" + pageScript + "</script></body></html>\n")
	return p.out.String()
}

// isOf also gives a session the rewinds of all sessions in its worktree.
func isOf(row *timeline.Row, session *report.Session) bool {
	return row.Session == session.ID || row.Session == "" && row.Worktree == session.Worktree && row.Time.After(session.First)
}

func (p *page) needs(r *report.Report) {
	if len(r.Needs) == 0 {
		return
	}
	p.add(`<h2>Needs you</h2><ul class="needs">`)
	for _, need := range r.Needs {
		at := slices.IndexFunc(r.Sessions, func(session *report.Session) bool { return session.ID == need.Session })
		session, level := r.Sessions[at], "warn"
		if isGrave(need) {
			level = "bad"
		}
		what := p.needPhrase(session, need, journal.MaxPaths)
		if need.Kind == report.Question || need.Kind == report.APIError {
			what = say(plain, need.Text)
		}
		p.add(`<li class="card"><p class="meta"><span class="badge %s">%s</span> <span>%s, %s</span>`,
			level, need.Kind, filepath.Base(session.Worktree), p.when(need.Time))
		p.add(`<a href="#s%d">%s</a></p><p class="what">%s</p><p class="cures">`, at, cmp.Or(session.Goal, shortID(session.ID)), what)
		for _, cure := range cures(need) {
			for _, part := range cure {
				if part.quoted {
					p.command(part.text)
				} else {
					p.add("<span>%s</span>", part.text)
				}
			}
		}
		p.add("</p></li>\n")
	}
	p.add("</ul>\n")
}

func (p *page) command(text string) {
	p.add(`<span class="command"><code>%s</code><button type="button">Copy</button></span>`, text)
}

var endingLevels = map[journal.Ending]string{
	journal.Finished: "good", journal.OnQuestion: "warn", journal.OnError: "bad", journal.ProcessDied: "bad",
}

func (p *page) session(number int, session *report.Session, rows []*timeline.Row) {
	p.add(`<section class="card" id="s%d"><h3>%s</h3><p class="meta">`, number, cmp.Or(session.Goal, "Session "+shortID(session.ID)))
	if session.Ending != "" {
		p.add(`<span class="badge %s">%s</span> `, endingLevels[session.Ending], endingWords[session.Ending])
	}
	where := place(pathutil.Relative(session.Worktree, "", p.Home), session.Branch)
	p.add("<span>%s</span> <span>%s %s</span> <span>%s</span></p>", where, session.Agent, shortID(session.ID), p.sessionTime(session))
	if session.LastWords != "" {
		p.add("<blockquote>%s</blockquote>", session.LastWords)
	}
	p.add("<p>%s</p>", joinWith(" · ", work(session)))
	for _, note := range slices.Concat(briefPrompts(session), p.notes(session, journal.MaxPaths)) {
		p.add(`<p class="note">%s</p>`, note)
	}
	p.plot(session)
	p.add(`<ol class="timeline">`)
	for _, row := range rows {
		p.row(row)
	}
	p.add("</ol></section>\n")
}

var rowLevels = map[tone]string{red: "bad", green: "good"}

func (p *page) row(row *timeline.Row) {
	p.add(`<li class="%s %s"><p><span class="meta">%s · %s</span> <span class="text">%s</span></p>`,
		row.Kind, rowLevels[rowTone(row)], p.when(row.Time), row.Kind, row.Text)
	if row.Kind == timeline.Prompt {
		p.files(row)
		p.add(`<p class="cures">`)
		// With the session, it works in any folder.
		session, _ := syntax.Quote(shortID(row.Session), syntax.LangBash)
		p.command("guardrailsctl rewind " + row.ID + " --session " + session)
		p.add("</p>")
	} else if len(row.Files) > 0 {
		p.add(`<p class="note">%s</p>`, journal.Path(p.fileNames(row, 200)))
	}
	p.add("</li>\n")
}
