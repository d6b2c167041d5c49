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
	"guardrails/internal/ctl/client"
	pb "guardrails/proto/guardrails/v1"
)

// databaseBench is a daemon and a project, with or without a database added.
type databaseBench struct {
	*harness.Home
	b     *testing.B
	calls int
}

func newDatabaseBench(b *testing.B, s *server) *databaseBench {
	home, err := harness.NewHome(bin)
	d := &databaseBench{Home: home, b: b}
	d.check(nil, err)
	b.Cleanup(func() { d.check(nil, home.Close()) })
	d.check(nil, home.Write(home.Project+"/.env", "DATABASE_URL="+s.url(databasePassword)))
	d.check(nil, home.Commit())
	daemon, err := home.Serve()
	d.check(nil, err)
	b.Cleanup(func() { _, _ = daemon.End(syscall.SIGTERM) })
	return d
}

func (d *databaseBench) check(_ any, err error) {
	if err != nil {
		d.b.Fatal(err)
	}
}

func (d *databaseBench) add(label string) {
	began, size := time.Now(), checkpoint.In(d.State).Size()
	d.check(d.Run(bin+"/guardrailsctl", "db", "add"))
	d.b.ReportMetric(time.Since(began).Seconds(), "s/"+label)
	d.b.ReportMetric(float64(checkpoint.In(d.State).Size()-size)/1e6, "MB/"+label)
}

// catchUp has the data copied, and waits for that.
func (d *databaseBench) catchUp() {
	d.check(d.Hook(harness.Payload{Event: "UserPromptSubmit", Session: "other", Prompt: "Go on"}))
	c, err := client.New(d.Dirs)
	d.check(nil, err)
	defer c.Close()
	d.check(c.Settle(d.b.Context(), &pb.SettleRequest{}))
}

// callKind is a command, and the hook before which the data changes, if any.
type callKind struct{ name, command, changesBefore string }

// call returns the milliseconds of its two hooks.
func (d *databaseBench) call(kind callKind, s *server) (total float64) {
	if kind.changesBefore != "" {
		d.catchUp()
		defer d.catchUp()
	}
	d.calls++
	call := harness.Call{Tool: "Bash", ID: fmt.Sprint(d.calls), Input: harness.Input{Command: fmt.Sprint(kind.command, d.calls)}}
	for _, event := range []string{"PreToolUse", "PostToolUse"} {
		if event == kind.changesBefore {
			s.app(fmt.Sprintf("UPDATE events SET note = '%d' WHERE id = 7", time.Now().UnixNano()))
		}
		began := time.Now()
		d.check(d.Hook(harness.Payload{Event: event, Session: kind.name, Call: call}))
		total += time.Since(began).Seconds() * 1000
	}
	return total
}

// BenchmarkDatabase gives the time and space of a copy, and the median time of a call's two hooks without and with a database added.
func BenchmarkDatabase(b *testing.B) {
	kinds := []callKind{
		{"ls", "ls ", ""}, {"git", "git add file", ""}, {"formatter", "prettier --write file", ""},
		{"commit", "git commit -m change", ""}, {"program", "project-tool ", ""},
		{"program-after-a-write", "project-tool ", "PreToolUse"}, {"program-that-writes", "project-tool ", "PostToolUse"},
	}
	for _, product := range []string{"postgresql", "mariadb"} {
		for _, megabytes := range []int{1, 20, 200} {
			b.Run(fmt.Sprintf("%s/%dMB", product, megabytes), func(b *testing.B) {
				s := startServer(b, product)
				s.app("CREATE TABLE events (id INT PRIMARY KEY, note TEXT); INSERT INTO events " +
					"SELECT seq, CONCAT(MD5(CONCAT(seq)), REPEAT(' an ordinary row', 10)) FROM " + s.series(megabytes*5000))
				without, with := newDatabaseBench(b, s), newDatabaseBench(b, s)
				with.add("first-copy")
				s.app("UPDATE events SET note = 'changed' WHERE id = 7")
				with.add("next-copy")
				for _, kind := range kinds {
					rounds := 101
					if kind.changesBefore != "" {
						rounds = 3
					}
					// The two take turns, so that the machine's load falls on both.
					var times [2][]float64
					for range rounds {
						times[0], times[1] = append(times[0], without.call(kind, s)), append(times[1], with.call(kind, s))
					}
					for i, label := range []string{"-without", "-with"} {
						b.ReportMetric(slices.Sorted(slices.Values(times[i]))[rounds/2], "ms/"+kind.name+label)
					}
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
