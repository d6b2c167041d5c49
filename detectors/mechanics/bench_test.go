package mechanics_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"guardrails/internal/event"
	"guardrails/internal/git/project"
)

// noGit is the real file system, with git's look-ups left out of the time.
type noGit struct{ project.Machine }

func (noGit) Git(context.Context, string, ...string) (string, error) { return "", nil }

func BenchmarkVerdictOnRealCommands(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("GUARDRAILS_TEST_CORPUS") + "/commands.jsonl")
	if err != nil {
		b.Skip("GUARDRAILS_TEST_CORPUS does not name the corpus")
	}
	f := newFixture(b, true)
	var calls []event.Call
	for line := range bytes.Lines(bytes.ReplaceAll(data, []byte("/home/dev"), []byte(f.home))) {
		var row struct{ Command string }
		f.must(json.Unmarshal(line, &row))
		calls = append(calls, shellCall(row.Command))
	}
	checker := f.checker(noGit{})
	var times []time.Duration
	for b.Loop() {
		for i := range calls {
			start := time.Now()
			checker.check(b.Context(), calls[i])
			times = append(times, time.Since(start))
		}
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2])/1000, "p50-µs")
	b.ReportMetric(float64(times[len(times)*99/100])/1000, "p99-µs")
}

// BenchmarkVerdictThroughScripts judges calls whose files have been seen once, so git is not asked again.
func BenchmarkVerdictThroughScripts(b *testing.B) {
	f := newTaskFixture(b)
	checker := f.checker(project.Machine{})
	for _, command := range []string{"npm run build", "npm test -- src/app.test.ts", "npm run db:reset", "make clean", "just build"} {
		b.Run(command, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				call := shellCall(command)
				start := time.Now()
				checker.check(b.Context(), call)
				times = append(times, time.Since(start))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2])/1000, "p50-µs")
		})
	}
}
