package view

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"guardrails/internal/ctl/timeline"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

// Timeline shows each row with its files, and names the session wherever that changes.
func (s Screen) Timeline(rows []*timeline.Row) string {
	lines, _ := s.timelineLines(rows, -1)
	return s.text(lines)
}

// timelineLines also returns the position of the chosen row's line.
func (s Screen) timelineLines(rows []*timeline.Row, chosen int) (lines []line, position int) {
	var session string
	for i, row := range rows {
		if row.Session != session && row.Session != "" {
			session = row.Session
			lines = append(lines, say(faint, fmt.Sprintf("session %.8s  %s", session, pathutil.Relative(row.Worktree, "", s.Home))))
		}
		start := fmt.Sprintf("  %-8s  %s  %-6s  ", row.ID, s.when(row.Time), row.Kind)
		if i == chosen {
			position = len(lines)
			lines = append(lines, say(selected, ">"+start[1:]+row.Text))
		} else {
			lines = append(lines, join(say(plain, start), say(rowTone(row), row.Text)))
		}
		if len(row.Files) > 0 {
			lines = append(lines, join(line{}.fit(len(start)), say(faint, s.fileNames(row, s.Width-len(start)))))
		}
	}
	return lines, position
}

func rowTone(row *timeline.Row) tone {
	switch {
	case row.Kind == timeline.Prompt:
		return bold
	case row.Kind == timeline.Loss, row.Tests.Fails():
		return red
	case row.Kind == timeline.Tests:
		return green
	}
	return plain
}

var changeSigns = map[string]string{"created": "+", "deleted": "-"}

// fileNames names as many files as fit, and counts the rest.
func (s Screen) fileNames(row *timeline.Row, cells int) string {
	var names []string
	cells -= len(" and 1000 more")
	for _, file := range row.Files {
		name := changeSigns[file.Change] + pathutil.Relative(file.Path, row.Worktree, s.Home)
		if cells -= len(name + ", "); cells < 0 && len(names) > 0 && len(names) < len(row.Files)-1 {
			return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(row.Files)-len(names))
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// Versions lists those of a file.
func (s Screen) Versions(versions []*timeline.Version) string {
	var lines []line
	add := func(t tone, id, size string, by timeline.Author) {
		who := string(by.Who)
		if by.Session != "" {
			who = fmt.Sprintf("session %.8s", by.Session)
		}
		lines = append(lines, say(t, fmt.Sprintf("%-8s  %s  %8s  %-16s  %s", id, s.when(by.Time), size, who, by.Command)))
	}
	for _, version := range versions {
		if version.Deleted != nil {
			add(faint, "", "deleted", *version.Deleted)
		}
		if version.Gap != "" {
			add(faint, version.ID, "no copy", version.Author)
		} else {
			add(plain, version.ID, textutil.Size(version.Size), version.Author)
		}
	}
	return s.text(lines)
}

// Pick has the person choose a row with the arrow keys, starting at the last prompt. It returns nil if they give up.
func (s Screen) Pick(ctx context.Context, in, out *os.File, rows []*timeline.Row) (*timeline.Row, error) {
	before, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(in.Fd()), before) }()
	_, _ = out.WriteString(enterScreen)
	defer func() { _, _ = out.WriteString(leaveScreen) }()

	chosen := len(rows) - 1
	for i, row := range rows {
		if row.Kind == timeline.Prompt {
			chosen = i
		}
	}
	for {
		width, height, _ := term.GetSize(int(out.Fd()))
		s.Width, s.Height = cmp.Or(width, 80), cmp.Or(height, 24)
		// Each line is erased first, as an erase after a full line would take its last character.
		if _, err := out.WriteString("\x1b[H\x1b[K" + strings.Join(s.pickFrame(rows, chosen), "\r\n\x1b[K") + "\x1b[J"); err != nil {
			return nil, err
		}
		keys := ReadInput(ctx, in)
		if keys == "" || keys == "\x1b" || strings.ContainsAny(keys, "q\x03\x04") {
			return nil, nil
		}
		for _, key := range keys {
			if key == '\r' || key == '\n' {
				return rows[chosen], nil
			}
			chosen = min(max(chosen+keySteps[key], 0), len(rows)-1)
		}
	}
}

func (s Screen) pickFrame(rows []*timeline.Row, chosen int) []string {
	lines, position := s.timelineLines(rows, chosen)
	room := min(max(s.Height-2, 1), len(lines))
	first := min(max(position-room/2, 0), len(lines)-room)
	title, help := say(bold, "Take back what the agent did from here on:"), say(faint, "↑↓ or j k: choose   Enter: see the plan   q: quit")
	return s.render(slices.Concat([]line{title}, lines[first:first+room], []line{help}))
}

// ReadInput returns what a terminal gives next, or "" if that or the context ends first.
func ReadInput(ctx context.Context, in *os.File) string {
	input := make(chan string, 1)
	go func() {
		buffer := make([]byte, 256)
		length, _ := in.Read(buffer)
		input <- string(buffer[:length])
	}()
	select {
	case text := <-input:
		return text
	case <-ctx.Done():
		return ""
	}
}
