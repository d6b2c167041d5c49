package report_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/e2e/golden"
	"guardrails/internal/checkpoint"
	"guardrails/internal/ctl/changes"
	"guardrails/internal/process"
	"guardrails/store/journal"
	"guardrails/store/report"
)

var morning = time.Date(2026, 3, 7, 8, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storedNight is a query of a copy of what a release stored.
func storedNight(t *testing.T) report.Query {
	state := t.TempDir()
	must(t, os.CopyFS(state, os.DirFS("testdata/v1")))
	return report.Query{State: state, Home: "/home/dev", Since: morning.Add(-report.DefaultSpan), Now: morning}
}

func build(t testing.TB, query report.Query) *report.Report {
	t.Helper()
	made, err := report.Build(t.Context(), query)
	must(t, err)
	must(t, changes.Count(t.Context(), query, made))
	return made
}

func TestTheFirstFormatStillReads(t *testing.T) {
	text, err := json.Marshal(build(t, storedNight(t)), jsontext.WithIndent("  "), json.Deterministic(true))
	must(t, err)
	golden.Check(t, "testdata/night.json", string(text)+"\n")
}

func TestFilters(t *testing.T) {
	for name, test := range map[string]struct {
		change             func(*report.Query)
		sessions, controls int
	}{
		"a project's path":  {func(q *report.Query) { q.Project = "/home/dev/shop" }, 2, 4},
		"a project's name":  {func(q *report.Query) { q.Project = "shop" }, 2, 4},
		"another project":   {func(q *report.Query) { q.Project = "/home/dev/sho" }, 0, 2},
		"a session":         {func(q *report.Query) { q.Session = "c47" }, 1, 3},
		"later, but a loss": {func(q *report.Query) { q.Since = morning.Add(-time.Hour) }, 1, 0},
		"past the last day": {func(q *report.Query) { q.Now = morning.Add(journal.Age) }, 0, 0},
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
		read report.Query
		want string
	}{
		"all":             {report.Query{}, ""},
		"the project":     {report.Query{Project: "/shop"}, ""},
		"by its name":     {report.Query{Project: "shop"}, ""},
		"another project": {report.Query{Project: "/blog"}, "2 refusals"},
		"one session":     {report.Query{Session: "a"}, "1 refusal"},
	} {
		query := test.read
		query.State, query.Now = t.TempDir(), morning
		for _, session := range []string{"a", "b"} {
			must(t, journal.In(query.State).Record(&journal.Fact{Kind: journal.Refused, Time: morning.Add(-time.Hour), Session: session, Project: "/shop"}, journal.Log{}))
		}
		must(t, report.MarkRead(query, build(t, query)))
		if line := report.TakeNotice(t.Context(), query.State, "/shop", morning); !strings.Contains(line, test.want) || test.want == "" && line != "" {
			t.Errorf("%s: the line is %q, want %q", name, line, test.want)
		}
	}
}

func TestAReportPointsToOlderNeeds(t *testing.T) {
	query := report.Query{State: t.TempDir(), Since: morning.Add(-report.DefaultSpan), Now: morning}
	friday := morning.Add(-60 * time.Hour)
	must(t, journal.In(query.State).Record(&journal.Fact{Kind: journal.Refused, Time: friday, Session: "a", Project: "/shop"}, journal.Log{}))
	if made := build(t, query); len(made.Needs) > 0 || !made.Earlier.Equal(friday) {
		t.Errorf("%d needs, and earlier ones from %v", len(made.Needs), made.Earlier)
	}
}

func TestADamagedCheckpointIsCounted(t *testing.T) {
	query := report.Query{State: t.TempDir(), Since: time.Now().Add(-time.Hour), Now: time.Now()}
	store := checkpoint.In(query.State)
	must(t, store.Open(7, &checkpoint.Entry{ID: "ab12cd34", Time: query.Now, Session: "one"}))
	if !build(t, query).AllClear {
		t.Error("a sound history is not whole")
	}
	must(t, os.Truncate(store.Dir()+"/open/7.json", 30))
	standing, err := report.Standing(t.Context(), query)
	must(t, err)
	for _, made := range []*report.Report{build(t, query), standing} {
		if made.AllClear || made.DamagedCheckpoints != 1 {
			t.Errorf("%+v", made)
		}
	}
}

func TestTheStatusLineReadsNoOrdinaryEdit(t *testing.T) {
	query := report.Query{State: t.TempDir(), Since: morning.Add(-time.Hour), Now: morning}
	store := checkpoint.In(query.State)
	must(t, store.Write(&checkpoint.Entry{ID: "ab12cd34", Time: morning, Session: "one"}))
	edits, _ := filepath.Glob(store.Dir() + "/journal/*/*/*.json")
	// The damage shows who has read it.
	must(t, os.Truncate(edits[0], 30))
	standing, err := report.Standing(t.Context(), query)
	must(t, err)
	if full := build(t, query); standing.DamagedCheckpoints != 0 || full.DamagedCheckpoints != 1 {
		t.Errorf("the status line has %+v, and the report %+v", standing, full)
	}
}

func TestAnUnreadNeedWhoseLineIsDamagedIsNotPassedInSilence(t *testing.T) {
	query := report.Query{State: t.TempDir(), Since: morning.Add(-report.DefaultSpan), Now: morning}
	refusal := journal.Fact{Kind: journal.Refused, Time: morning.Add(-60 * time.Hour), Session: "a", Project: "/shop"}
	must(t, journal.In(query.State).Record(&refusal, journal.Log{}))
	days, _ := filepath.Glob(query.State + "/activity/*.jsonl")
	must(t, os.WriteFile(days[0], []byte("\x00\x00\x00\n"), 0o600))
	if made := build(t, query); made.AllClear {
		t.Errorf("%+v", made)
	}
	if line := report.TakeNotice(t.Context(), query.State, "/shop", morning); !strings.Contains(line, "--since 3d") {
		t.Errorf("the line is %q", line)
	}
}

func TestTheLossOfACommandThatHasRunForHoursHasNotExpired(t *testing.T) {
	query := report.Query{State: t.TempDir(), Since: time.Now().Add(-time.Hour), Now: time.Now()}
	lost := checkpoint.Change{Path: "/gone", Before: checkpoint.Version{Kind: checkpoint.Link}, Harm: checkpoint.Deleted, Work: true}
	entry := checkpoint.Entry{ID: "ab12cd34", Time: query.Now.Add(-5 * time.Hour), Session: "one", Changes: []checkpoint.Change{lost}}
	must(t, checkpoint.In(query.State).Open(7, &entry))
	fact := journal.Fact{Kind: journal.Lost, Time: query.Now, Session: "one", ID: entry.ID, Paths: []string{"/gone"}, Files: 1}
	must(t, journal.In(query.State).Record(&fact, journal.Log{}))
	if needs := build(t, query).Needs; len(needs) != 1 || needs[0].Loss.Expired {
		t.Errorf("%+v", needs)
	}
}

func TestATurnThatBeganBeforeTheSpanIsFollowed(t *testing.T) {
	query := report.Query{State: t.TempDir(), Since: morning.Add(-report.DefaultSpan), Now: morning}
	// This process's number stands for an earlier one's.
	gone := process.Find(os.Getpid())
	gone.Start++
	began := journal.Fact{Kind: journal.Prompted, Time: morning.Add(-20 * time.Hour), Session: "a", Text: "Port the parser to Go", Process: gone}
	must(t, journal.In(query.State).Record(&began, journal.Log{}))
	made := build(t, query)
	if len(made.Needs) != 1 || made.Needs[0].Kind != report.Died || made.Sessions[0].Goal != began.Text {
		t.Fatalf("%+v", made)
	}
	must(t, report.Dismiss(query, made.Needs[0]))
	if made := build(t, query); !made.AllClear || len(made.Sessions) > 0 {
		t.Errorf("%+v", made)
	}
}

// BenchmarkStanding is what a status line costs after a month of 100 turns a day, with 1,000 recent checkpoints.
func BenchmarkStanding(b *testing.B) {
	query := report.Query{State: b.TempDir(), Since: morning.Add(-report.DefaultSpan), Now: morning, Project: "/shop"}
	kinds := append([]journal.Kind{journal.Prompted, journal.Stopped}, slices.Repeat([]journal.Kind{journal.Changed}, 18)...)
	for i := range 60_000 {
		fact := journal.Fact{Kind: kinds[i%len(kinds)], Session: "a", Project: "/shop", Text: strings.Repeat("word ", 30)}
		fact.Time = morning.Add(-journal.Age / 60_000 * time.Duration(60_000-i))
		must(b, journal.In(query.State).Record(&fact, journal.Log{}))
	}
	for i := range 1000 {
		entry := checkpoint.Entry{ID: checkpoint.NewID(), Time: morning.Add(-time.Duration(i) * 40 * time.Second), Session: "a", Project: "/shop"}
		entry.Changes = []checkpoint.Change{{Path: "/shop/main.go", After: &checkpoint.Version{Kind: checkpoint.File}}}
		must(b, checkpoint.In(query.State).Write(&entry))
	}
	for b.Loop() {
		_, err := report.Standing(b.Context(), query)
		must(b, err)
	}
}

func TestRowsThatWereLostInADatabasesLogAreNotBack(t *testing.T) {
	query := report.Query{State: t.TempDir(), Since: time.Now().Add(-time.Hour), Now: time.Now()}
	store, main := checkpoint.In(query.State), t.TempDir()+"/app.db"
	write := func(name, content string) checkpoint.Version {
		must(t, os.WriteFile(name, []byte(content), 0o600))
		version, _, err := checkpoint.Glance(name)
		must(t, err)
		version, err = store.Save(t.Context(), name, version, checkpoint.Committed{})
		must(t, err)
		return version
	}
	unit, tables := checkpoint.Name(main), write(main, "tables")
	entry := checkpoint.Entry{ID: "ab12cd34", Time: query.Now, Session: "one", Changes: []checkpoint.Change{
		{Path: unit, Before: tables, After: &tables, Harm: checkpoint.Emptied, Work: true, Unit: unit, Database: true},
		{Path: unit + "-wal", Before: write(main+"-wal", "rows"), After: new(write(main+"-wal", "rows, deleted")), Unit: unit, Database: true},
	}}
	must(t, store.Write(&entry))
	fact := journal.Fact{Kind: journal.Lost, Time: query.Now, Session: "one", ID: entry.ID, Paths: []string{main}, Files: 1}
	must(t, journal.In(query.State).Record(&fact, journal.Log{}))
	if needs := build(t, query).Needs; len(needs) != 1 || needs[0].Loss.Unsaved != 0 {
		t.Fatalf("with the rows deleted: %+v", needs)
	}
	_, err := checkpoint.Forget(t.Context(), store, main+"-wal", false)
	must(t, err)
	if loss := build(t, query).Needs[0].Loss; loss.Unsaved != 1 {
		t.Errorf("with no copy of the log: %+v", loss)
	}
	write(main+"-wal", "rows")
	if made := build(t, query); !made.AllClear {
		t.Errorf("with the log back: %+v", made.Needs)
	}
}
