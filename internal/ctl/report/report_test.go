package report

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/e2e/golden"
	"guardrails/store/journal"
)

var morning = time.Date(2026, 3, 7, 8, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storedNight is a query of a copy of what a release stored.
func storedNight(t *testing.T) Query {
	state := t.TempDir()
	must(t, os.CopyFS(state, os.DirFS("testdata/v1")))
	return Query{State: state, Home: "/home/dev", Since: morning.Add(-DefaultSpan), Now: morning}
}

func build(t testing.TB, query Query) *Report {
	t.Helper()
	made, err := Build(t.Context(), query)
	must(t, err)
	return made
}

func TestTheFirstFormatStillReads(t *testing.T) {
	text, err := json.Marshal(build(t, storedNight(t)), jsontext.WithIndent("  "), json.Deterministic(true))
	must(t, err)
	golden.Check(t, "testdata/night.json", string(text)+"\n")
}

func TestFilters(t *testing.T) {
	for name, test := range map[string]struct {
		change             func(*Query)
		sessions, controls int
	}{
		"a project's path":  {func(q *Query) { q.Project = "/home/dev/shop" }, 2, 4},
		"a project's name":  {func(q *Query) { q.Project = "shop" }, 2, 4},
		"another project":   {func(q *Query) { q.Project = "/home/dev/sho" }, 0, 2},
		"a session":         {func(q *Query) { q.Session = "c47" }, 1, 3},
		"a later time":      {func(q *Query) { q.Since = morning.Add(-time.Hour) }, 0, 0},
		"past the last day": {func(q *Query) { q.Now = morning.Add(journal.Age) }, 0, 0},
	} {
		query := storedNight(t)
		test.change(&query)
		if made := build(t, query); len(made.Sessions) != test.sessions || len(made.Controls) != test.controls {
			t.Errorf("%s: %d sessions and %d controls", name, len(made.Sessions), len(made.Controls))
		}
	}
}

func TestReadingAReportEndsTheWaitForWhatItCovers(t *testing.T) {
	for name, test := range map[string]struct {
		read Query
		want string
	}{
		"all":             {Query{}, ""},
		"the project":     {Query{Project: "/shop"}, ""},
		"by its name":     {Query{Project: "shop"}, ""},
		"another project": {Query{Project: "/blog"}, "2 refusals"},
		"one session":     {Query{Session: "a"}, "1 refusal"},
	} {
		query := test.read
		query.State, query.Now = t.TempDir(), morning
		for _, session := range []string{"a", "b"} {
			must(t, journal.In(query.State).Add(&journal.Fact{Kind: journal.Refused, Time: morning.Add(-time.Hour), Session: session, Project: "/shop"}))
		}
		must(t, MarkRead(query, build(t, query)))
		if line := TakeNotice(t.Context(), query.State, "/shop", morning); !strings.Contains(line, test.want) || test.want == "" && line != "" {
			t.Errorf("%s: the line is %q, want %q", name, line, test.want)
		}
	}
}

func TestAReportPointsToOlderNeeds(t *testing.T) {
	query := Query{State: t.TempDir(), Since: morning.Add(-DefaultSpan), Now: morning}
	friday := morning.Add(-60 * time.Hour)
	must(t, journal.In(query.State).Add(&journal.Fact{Kind: journal.Refused, Time: friday, Session: "a", Project: "/shop"}))
	if made := build(t, query); len(made.Needs) > 0 || !made.Earlier.Equal(friday) {
		t.Errorf("%d needs, and earlier ones from %v", len(made.Needs), made.Earlier)
	}
}

func TestCountLines(t *testing.T) {
	for texts, want := range map[[2]string][]int{
		{"", "a\nb"}:                 {2, 0},
		{"a\nb\n", ""}:               {0, 2},
		{"a\nb\nc\n", "a\nB\nc\n\n"}: {2, 1},
		{"a\r\n", "a\r\nb\r\n"}:      {1, 0},
	} {
		if added, removed := countLines(texts[0], texts[1]); !slices.Equal([]int{added, removed}, want) {
			t.Errorf("%q: +%d -%d, want %v", texts, added, removed, want)
		}
	}
}

func TestManyScatteredEditsAreCountedLineByLine(t *testing.T) {
	var before, after strings.Builder
	for n := range 3000 {
		fmt.Fprintln(&before, "line", n)
		if n%10 == 5 {
			after.WriteString("new ")
		}
		fmt.Fprintln(&after, "line", n)
	}
	if added, removed := countLines(before.String(), after.String()); added != 300 || removed != 300 {
		t.Errorf("+%d -%d, want 300 of each", added, removed)
	}
}
