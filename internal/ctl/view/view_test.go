package view

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	pb "guardrails/proto/guardrails/v1"
)

const hostile = "日本語 \x1b]0;title\a\x1b[2J\r\n\u009b\u202e end"

func sample(sessions int, now time.Time) *Report {
	status := &pb.StatusResponse{Version: hostile, DriftOff: hostile, Breakers: []*pb.Breaker{{Endpoint: hostile, OpenUntilUnixNano: now.Add(time.Minute).UnixNano()}}}
	for i := range sessions {
		id := fmt.Sprintf("s%02d%s", i, hostile)
		status.Sessions = append(status.Sessions, &pb.SessionStatus{
			Id: id, Project: "/home/" + hostile, Branch: hostile, Goal: strings.Repeat(hostile, 9), Drift: hostile, DriftReason: hostile,
			Tokens: int64(i) * 1000, CriticalTokens: 158_650, Asking: i == 2, LastFinding: &pb.Finding{Signal: hostile, Text: hostile},
			Recent: []*pb.Call{{Tool: hostile, Summary: hostile, Outcome: pb.Outcome_OUTCOME_MISSING_PATH}},
		})
		status.Decisions = append(status.Decisions, &pb.Decision{Session: id, Verdict: "ask", Summary: hostile})
	}
	return NewReport(status, []*pb.Problem{{Code: "setting", Text: hostile}}, nil, now)
}

func TestEveryViewFitsAndObeysNothing(t *testing.T) {
	now, colours := time.Now(), regexp.MustCompile(`\x1b\[\d*m`)
	for _, sessions := range []int{0, 3, 50} {
		for _, size := range [][2]int{{80, 24}, {160, 50}, {20, 5}, {1, 1}} {
			for _, colour := range []bool{false, true} {
				screen, report := Screen{Width: size[0], Height: size[1], Colour: colour, Now: now}, sample(sessions, now)
				frame := screen.Frame(report, max(sessions-1, 0))
				if len(frame) != screen.Height {
					t.Errorf("%d sessions at %v: %d rows", sessions, size, len(frame))
				}
				text := strings.Join(frame, "\n") + "\n" + screen.Overview(report)
				if sessions > 0 {
					text += screen.Detail(report, &report.Sessions[0])
				}
				if colour {
					text = colours.ReplaceAllString(text, "")
				}
				for row := range strings.SplitSeq(text, "\n") {
					if strings.ContainsAny(row, "\x1b\a\r\u009b\u202e") || say(plain, row).cells() > screen.Width {
						t.Fatalf("%d sessions at %v: %q", sessions, size, row)
					}
				}
			}
		}
	}
}

func TestTheSessionThatNeedsThePersonIsFirstAndTheChosenOneIsInView(t *testing.T) {
	now := time.Now()
	report := sample(50, now)
	if first := report.Sessions[0]; !strings.HasPrefix(first.ID, "s02") || first.Needs != "waiting for you" {
		t.Errorf("the first is %.3s, which needs %q", first.ID, first.Needs)
	}
	if frame := strings.Join(Screen{Width: 80, Height: 24, Now: now}.Frame(report, 49), "\n"); !strings.Contains(frame, "▸ s49") {
		t.Error(frame)
	}
}

func TestTheHeadline(t *testing.T) {
	now := time.Now()
	for want, report := range map[string]*Report{
		"● Protected · 0 sessions": NewReport(&pb.StatusResponse{}, nil, nil, now),
		"● NOT protected":          NewReport(&pb.StatusResponse{}, []*pb.Problem{{Code: "wiring", Unprotected: true}}, nil, now),
		"● Paused until":           NewReport(&pb.StatusResponse{PausedUntilUnixNano: now.UnixNano()}, nil, nil, now),
		"is not running":           NewReport(nil, nil, nil, now),
		"(pid 7) hangs":            {Daemon: Daemon{PID: 7}},
	} {
		if first, _, _ := strings.Cut(Screen{Width: 80}.Overview(report), "\n"); !strings.Contains(first, want) {
			t.Errorf("want %q in %q", want, first)
		}
	}
}

func TestALongPauseNamesItsDay(t *testing.T) {
	now := time.Date(2026, 1, 7, 8, 0, 0, 0, time.Local)
	for want, span := range map[string]time.Duration{"until 08:30": 30 * time.Minute, "until Jan 9 08:00": 48 * time.Hour} {
		if got := (Screen{Width: 200, Now: now}).Overview(&Report{PausedUntil: now.Add(span)}); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestOnlyALossMarksASessionThatHasEnded(t *testing.T) {
	ended := &pb.SessionStatus{Ended: true, Drift: "OFF_TRACK", Unreported: 3}
	for lostWork, want := range map[bool]string{true: "lost work", false: ""} {
		if got := newSession(ended, lostWork, time.Now()).Needs; got != want {
			t.Errorf("with a loss %v it needs %q", lostWork, got)
		}
	}
}
