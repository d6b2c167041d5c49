package view

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// The live view draws with its own few escape codes. Bubble Tea asks the terminal for its colours as it
// is initialised, which every command of guardrailsctl would wait for.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	keyHelp     = "↑↓ or j k: choose a session   q: quit"
)

// keySteps move a choice up or down. An arrow key's sequence ends in A or B.
var keySteps = map[rune]int{'k': -1, 'A': -1, 'j': 1, 'B': 1}

// Frame fills a screen: the header, the list, the chosen session's detail and the feed.
func (s Screen) Frame(r *Report, chosen int) []string {
	header := s.header(r)
	header = header[:min(len(header), max(s.Height/4, 1))]
	footer := s.footer(r)
	footer = append(footer[:min(len(footer), s.Height/10)], say(faint, keyHelp))
	room := max(s.Height-len(header)-len(footer), 0)
	rule := func(title string) line {
		return say(faint, "── "+title+" "+strings.Repeat("─", max(s.Width-len(title)-4, 0)))
	}

	body := []line{rule("Sessions")}
	if len(r.Sessions) == 0 {
		body = append(body, say(faint, "  None yet. They appear here as Claude Code works."))
	} else {
		rows := min(len(r.Sessions), max(room/3, 1))
		first := min(max(chosen-rows/2, 0), len(r.Sessions)-rows)
		for i := first; i < first+rows; i++ {
			body = append(body, s.row(&r.Sessions[i], i == chosen))
		}
		detail := s.detail(&r.Sessions[chosen])
		body = slices.Concat(body, []line{rule("Detail")}, detail[:min(len(detail), max((room-len(body))*3/5, 0))])
	}
	body = append(body, rule("Decisions"))
	body = append(body, s.feed(r.Decisions, max(room-len(body), 0))...)
	body = append(body, make([]line, max(room-len(body), 0))...)[:room]
	frame := s.render(slices.Concat(header, body, footer))
	return frame[:min(len(frame), s.Height)]
}

// Live shows each report on the terminal, until q is pressed or the context ends.
func (s Screen) Live(ctx context.Context, in, out *os.File, reports <-chan *Report) error {
	keys := make(chan byte)
	if before, err := term.MakeRaw(int(in.Fd())); err == nil {
		defer func() { _ = term.Restore(int(in.Fd()), before) }()
		go readKeys(in, keys)
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	_, _ = out.WriteString(enterScreen)
	defer func() { _, _ = out.WriteString(leaveScreen) }()

	var report *Report
	// The choice follows a session's id, as the list is ordered anew with each report.
	var chosenID string
	for {
		step := 0
		select {
		case report = <-reports:
		case <-resized:
		case <-ctx.Done():
			return nil
		case key := <-keys:
			step = keySteps[rune(key)]
			if key == 'q' || key == '\x03' || key == '\x04' {
				return nil
			}
		}
		if report == nil {
			continue
		}
		chosen := max(slices.IndexFunc(report.Sessions, func(session Session) bool { return session.ID == chosenID }), 0)
		if step != 0 && len(report.Sessions) > 0 {
			chosen = min(max(chosen+step, 0), len(report.Sessions)-1)
			chosenID = report.Sessions[chosen].ID
		}
		if s.Width, s.Height, _ = term.GetSize(int(out.Fd())); s.Width == 0 {
			s.Width, s.Height = 80, 24
		}
		s.Now = time.Now()
		if _, err := out.WriteString("\x1b[H\x1b[2K" + strings.Join(s.Frame(report, chosen), "\r\n\x1b[2K")); err != nil {
			return err
		}
	}
}

func readKeys(in io.Reader, keys chan<- byte) {
	for key := make([]byte, 1); ; keys <- key[0] {
		if _, err := in.Read(key); err != nil {
			return
		}
	}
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
