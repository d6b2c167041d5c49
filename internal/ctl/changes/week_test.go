package changes

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/store/journal"
	"guardrails/store/report"
)

const weekSessions = 1000

var morning = time.Date(2026, 3, 7, 8, 0, 0, 0, time.UTC)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// writeWeek gives each session some edits with their checkpoints, a run of the tests after each, and a commit.
func writeWeek(b *testing.B, edits int) report.Query {
	const files = 8
	query := report.Query{State: b.TempDir(), Since: morning.Add(-7 * 24 * time.Hour), Now: morning}
	record, store := journal.In(query.State), checkpoint.In(query.State)
	var versions []checkpoint.Version
	for i := range edits + files {
		path := query.State + "/source"
		must(b, os.WriteFile(path, []byte(strings.Repeat("total += price\n", 200+i)), 0o600))
		version, _, err := checkpoint.Glance(path)
		must(b, err)
		version, err = store.Save(b.Context(), path, version, checkpoint.Committed{})
		must(b, err)
		versions = append(versions, version)
	}
	for n := range weekSessions {
		when, id, project := query.Since.Add(time.Duration(n)*10*time.Minute), fmt.Sprintf("%036d", n), fmt.Sprint("/home/dev/project", n%20)
		add := func(fact journal.Fact) {
			when = when.Add(time.Second)
			fact.Time, fact.Session, fact.Agent, fact.Project = when, id, "claude", project
			must(b, record.Record(&fact, journal.Log{}))
		}
		add(journal.Fact{Kind: journal.Prompted, Branch: "main", Text: "Fix the failing login test in this project"})
		for i := range edits {
			path := fmt.Sprintf("%s/src/part%d.go", project, i%files)
			add(journal.Fact{Kind: journal.Changed, Paths: []string{path}})
			add(journal.Fact{Kind: journal.Tested, Tests: &journal.Tests{Command: "go test ./...", Passed: i}})
			must(b, store.Write(&checkpoint.Entry{
				ID: checkpoint.NewID(), Time: when, Cause: checkpoint.ByCall, Session: id, Project: checkpoint.Name(project), Root: checkpoint.Name(project),
				Changes: []checkpoint.Change{{Path: checkpoint.Name(path), Before: versions[i], After: &versions[i+files], Named: true}},
			}))
		}
		add(journal.Fact{Kind: journal.Committed, ID: id, Text: "Fix the login"})
		add(journal.Fact{Kind: journal.Refused, ID: "3fa9c1d2", Rule: "force-push", Text: "git push --force"})
		add(journal.Fact{Kind: journal.Ended})
	}
	return query
}

// peakHeap samples the heap while some work runs.
func peakHeap(work func()) (peak uint64) {
	runtime.GC()
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		peak = max(peak, stats.HeapAlloc)
		select {
		case <-done:
			return peak
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// BenchmarkWeek fails if the memory for a week of 1,000 sessions is past a bound, however much each did.
func BenchmarkWeek(b *testing.B) {
	const maxHeap = 48 << 20
	for _, edits := range []int{10, 40} {
		b.Run(fmt.Sprint(edits, " edits"), func(b *testing.B) {
			query := writeWeek(b, edits)
			var peak uint64
			for b.Loop() {
				var made *report.Report
				var err error
				peak = max(peak, peakHeap(func() {
					if made, err = report.Build(b.Context(), query); err == nil {
						err = Count(b.Context(), query, made)
					}
				}))
				if must(b, err); len(made.Sessions) != weekSessions || made.Sessions[0].Changes.Added != 8*edits {
					b.Fatalf("%d sessions, the first with %+v", len(made.Sessions), made.Sessions[0].Changes)
				}
			}
			b.ReportMetric(float64(peak)/(1<<20), "peak-heap-MB")
			if peak > maxHeap {
				b.Errorf("the heap reached %d MB", peak>>20)
			}
		})
	}
}
