//go:build databases

package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/internal/checkpoint"
)

// BenchmarkDatabase gives the time and space of a copy, and what a call's two hooks take without and with a database added.
func BenchmarkDatabase(b *testing.B) {
	check := func(b *testing.B, _ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, kind := range []string{"postgresql", "mariadb"} {
		for _, megabytes := range []int{20, 200} {
			b.Run(fmt.Sprintf("%s/%dMB", kind, megabytes), func(b *testing.B) {
				s := startServer(b, kind)
				s.app("CREATE TABLE events (id INT PRIMARY KEY, note TEXT); INSERT INTO events " +
					"SELECT seq, CONCAT(MD5(CONCAT(seq)), REPEAT(' an ordinary row', 10)) FROM " + s.series(megabytes*5000))
				home, err := harness.NewHome(bin)
				check(b, nil, err)
				defer func() { check(b, nil, home.Close()) }()
				check(b, nil, home.Write(home.Project+"/.env", "DATABASE_URL="+s.url(databasePassword)))
				check(b, nil, home.Commit())
				daemon, err := home.Serve()
				check(b, nil, err)
				defer func() { _, _ = daemon.End(syscall.SIGTERM) }()
				calls := func(label string) {
					for name, command := range map[string]string{"ls": "ls", "program": "project-tool"} {
						var times []float64
						for n := range 101 {
							call := harness.Call{Tool: "Bash", ID: fmt.Sprint(label, name, n), Input: harness.Input{Command: fmt.Sprint(command, " ", n)}}
							began := time.Now()
							for _, event := range []string{"PreToolUse", "PostToolUse"} {
								reply, err := home.Hook(harness.Payload{Event: event, Session: label, Call: call})
								check(b, reply, err)
							}
							times = append(times, time.Since(began).Seconds()*1000)
						}
						slices.Sort(times)
						b.ReportMetric(times[len(times)/2], "ms/"+name+"-"+label)
					}
				}
				add := func(label string) {
					began, size := time.Now(), checkpoint.In(home.State).Size()
					out, err := home.Run(bin+"/guardrailsctl", "db", "add")
					check(b, out, err)
					b.ReportMetric(time.Since(began).Seconds(), "s/"+label)
					b.ReportMetric(float64(checkpoint.In(home.State).Size()-size)/1e6, "MB/"+label)
				}
				calls("without")
				add("first-copy")
				s.app("UPDATE events SET note = 'changed' WHERE id = 7")
				add("next-copy")
				calls("with")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
