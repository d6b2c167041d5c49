package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"

	"guardrails/e2e/golden"
	"guardrails/store/journal"
	"guardrails/store/report"
)

var morningScreen = Screen{Width: 80, Home: "/home/dev", Now: time.Date(2026, 3, 7, 8, 0, 0, 0, time.UTC)}

func listWith[Item any](items ...Item) report.List[Item] {
	return report.List[Item]{Count: len(items), Items: items}
}

// night has three sessions. Each text from outside goes through text.
func night(text func(string) string) *report.Report {
	start := morningScreen.Now.Add(-9 * time.Hour)
	session := func(id, branch, goal string, minutes int, file report.File) *report.Session {
		root := "/home/dev/shop-" + text(branch)
		file.Path = root + "/" + text(file.Path)
		return &report.Session{
			ID: text(id), Agent: text("claude"), Project: "/home/dev/shop", Worktree: root, Branch: text(branch), Goal: text(goal),
			First: start, Last: start.Add(time.Duration(minutes) * time.Minute),
			Changes: report.Changes{Files: 3, Added: file.Added + 9, Removed: file.Removed + 2, Largest: []report.File{file}},
		}
	}
	login := session("5b1e02aa-1", "login", "Fix the failing login test", 42, report.File{Path: "login.py", Added: 31, Removed: 4})
	login.Commits, login.Pushes = listWith(report.Commit{ID: "feb4634a", Message: text("Fix the login")}), listWith(report.Push{Target: text("origin login")})
	login.Tests, login.SkippedHooks = &journal.Tests{Command: text("pytest"), Passed: 12}, listWith(text("git commit --no-verify"))
	tidy := session("98db3b62-2", "tidy", "Tidy up the build scripts", 7, report.File{Path: "Makefile", Added: 2, Removed: 60})
	loss := &report.Loss{ID: "f34d6c48", Command: text("make clean"), Paths: []string{tidy.Worktree + "/notes.txt", tidy.Worktree + "/.env"}, Files: 5}
	tidy.Losses, tidy.Outside = listWith(loss), listWith("/home/dev/"+text("build.ini"))
	tidy.Stashes = []report.Commit{{ID: "1d43df8b", Message: text("WIP on tidy")}}
	tidy.Prompts = listWith(&report.Prompt{Command: text("git clean -fd"), Answer: report.Yes}, &report.Prompt{Command: text("rm -r data"), Answer: report.No})
	cart := session("c47d9e10-3", "cart", "Add discounts to the cart", 195, report.File{Path: "cart.py", Added: 120, Removed: 18})
	cart.Tests = &journal.Tests{Command: text("pytest"), Failure: text("FAILED tests/test_cart.py::test_total"), Failed: 1}
	cart.WeakenedTests, cart.Warnings = []journal.Weakening{{Way: "skipped", File: text("tests/test_tax.py")}}, map[string]int{text("action-loop"): 2}
	cart.EditedTests = listWith(cart.Worktree+"/tests/test_tax.py", cart.Worktree+"/tests/test_cart.py")
	return &report.Report{
		Since: morningScreen.Now.Add(-report.DefaultSpan), Until: morningScreen.Now, Sessions: []*report.Session{tidy, cart, login},
		Controls: []report.Control{{Kind: journal.Pause, Time: start, Text: text("all sessions until Fri 23:10")}},
		Needs: []*report.Need{
			{Kind: report.WorkLost, Session: tidy.ID, ID: loss.ID, Loss: loss},
			{Kind: report.Halted, Session: cart.ID, ID: "7c01aa52", Rule: text("runaway"), Text: text("pytest"), Times: 3},
			{Kind: report.Refused, Session: login.ID, ID: "ebd86a41", Rule: "force-push", Text: text("git push --force origin main && echo pushed"), Times: 1},
			{Kind: report.FailingTests, Session: cart.ID, ID: "19abe806", Text: cart.Tests.Command, Tests: cart.Tests},
			{Kind: report.Claim, Session: cart.ID, ID: "5d20c7f1"},
		},
	}
}

func unchanged(text string) string { return text }

func week() *report.Report {
	all := &report.Report{Since: morningScreen.Now.AddDate(0, 0, -7), Until: morningScreen.Now, Earlier: morningScreen.Now.AddDate(0, 0, -9)}
	for n := range 300 {
		one := night(unchanged)
		prefix := fmt.Sprintf("%03x", n*13)
		for _, session := range one.Sessions {
			session.ID, session.Project = prefix+session.ID, fmt.Sprint(session.Project, n%7)
		}
		for _, need := range one.Needs {
			need.Session = prefix + need.Session
		}
		all.Sessions, all.Needs = append(all.Sessions, one.Sessions...), append(all.Needs, one.Needs...)
		all.Sessions = append(all.Sessions, &report.Session{ID: prefix})
	}
	slices.SortStableFunc(all.Needs, func(a, b *report.Need) int {
		return slices.Index(report.NeedKinds, a.Kind) - slices.Index(report.NeedKinds, b.Kind)
	})
	return all
}

func TestActivityScreens(t *testing.T) {
	s := morningScreen
	golden.Check(t, "testdata/activity-night.txt", s.Activity(night(unchanged)))
	golden.Check(t, "testdata/activity-week.txt", s.Activity(week()))
	golden.Check(t, "testdata/activity-empty.txt", s.Activity(&report.Report{AllClear: true, Since: s.Now.Add(-report.DefaultSpan)}))
	golden.Check(t, "testdata/activity-full.txt", s.ActivityInFull(night(unchanged)))
	golden.Check(t, "testdata/activity-night.md", s.Markdown(night(unchanged)))
}

func TestOutsideTextStaysTextInTheActivityReport(t *testing.T) {
	hostile := night(func(text string) string { return "`` <img src=x> ![a](b) @all\n# \x1b[2J\u202e日本語 " + text + "`" })
	for _, width := range []int{40, 80} {
		s := morningScreen
		s.Width = width
		screens := s.Activity(hostile) + s.ActivityInFull(hostile)
		for row := range strings.Lines(screens) {
			if uniseg.StringWidth(row) > width || strings.ContainsAny(row, "\x1b\u202e") {
				t.Errorf("at %d columns: %q", width, row)
			}
		}
		if !strings.Contains(screens, "f34d6c48") || !strings.Contains(screens, "allow ebd86a41") {
			t.Errorf("an id was cut at %d columns:\n%s", width, screens)
		}
	}
	codeSpans := regexp.MustCompile("``` .*? ```")
	if bare := codeSpans.ReplaceAllString(morningScreen.Markdown(hostile), ""); strings.ContainsAny(bare, "<!@\x1b") {
		t.Errorf("outside text is outside a code span:\n%s", bare)
	}
}

func TestTheLastPushDoesNotHideEarlierOnes(t *testing.T) {
	session := &report.Session{Pushes: listWith(report.Push{Target: "origin main"}, report.Push{Target: "origin typo", Failed: true})}
	if got := work(session)[1].String(); got != "failed to push origin typo (+1 earlier)" {
		t.Error(got)
	}
}

func TestALossPromisesOnlyWhatCanComeBack(t *testing.T) {
	for want, loss := range map[string]report.Loss{
		"guardrailsctl undo 1 restores it":                {ID: "1", Refs: []string{"stash 1d43df8"}},
		"guardrailsctl undo 1 restores all but 1 file":    {ID: "1", Files: 2, Unsaved: 1},
		"guardrailsctl undo 1 restores only a part of it": {ID: "1", Files: 1, Refs: []string{"stash 1d43df8"}, UnsavedRefs: 1},
		"there is no copy":                                {ID: "1", Files: 2, Unsaved: 2},
		"its copies are no longer kept":                   {ID: "1", Files: 2, Expired: true},
	} {
		if got := recovery(&loss).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
