package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"guardrails/e2e/harness"
)

// hookBar is the most that an ordinary hook may take, as a multiple of an empty Go program.
const hookBar = 1.7

// trial is one row of a table.
type trial struct {
	name string
	// prepare is not timed. It returns the process for the nth run, and its input.
	prepare func(n int) (*exec.Cmd, []byte)
	// prints is text that the output must hold, so that a row times what it claims to.
	prints string
}

func (t trial) time(n int) (time.Duration, error) {
	command, input := t.prepare(n)
	var out bytes.Buffer
	command.Stdin, command.Stdout = bytes.NewReader(input), &out
	start := time.Now()
	err := command.Run()
	took := time.Since(start)
	if err != nil || !bytes.Contains(out.Bytes(), []byte(t.prints)) {
		return 0, errors.Join(fmt.Errorf("%s printed %q", t.name, &out), err)
	}
	return took, nil
}

type result struct {
	p50, p99 time.Duration
	// ratio is of the medians, to the empty program's.
	ratio float64
}

// table runs each trial so many times in each lane, the lanes at once, and prints the rows.
func (b *bench) table(title string, lanes, rounds int, trials ...trial) ([]result, error) {
	trials = append([]trial{b.empty}, trials...)
	times := make([][]time.Duration, len(trials))
	for i := range times {
		times[i] = make([]time.Duration, lanes*rounds)
	}
	failures := make([]error, lanes)
	var group sync.WaitGroup
	for lane := range lanes {
		group.Go(func() {
			for n := lane; n < lanes*rounds; n += lanes {
				// A fixed order would always charge the same row for what the one before left running.
				for _, i := range rand.Perm(len(trials)) {
					if times[i][n], failures[lane] = trials[i].time(n); failures[lane] != nil {
						return
					}
				}
			}
		})
	}
	group.Wait()
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	fmt.Printf("\n%-52s %9s %9s %9s\n", fmt.Sprintf("%s (%d runs)", title, lanes*rounds), "p50 ms", "p99 ms", "÷ empty")
	results := make([]result, len(trials))
	for i, sorted := range times {
		slices.Sort(sorted)
		r := &results[i]
		r.p50, r.p99 = sorted[len(sorted)/2], sorted[len(sorted)*99/100]
		r.ratio = float64(r.p50) / float64(results[0].p50)
		fmt.Printf("  %-50s %9.2f %9.2f %9.2f\n", trials[i].name, r.p50.Seconds()*1000, r.p99.Seconds()*1000, r.ratio)
	}
	return results[1:], nil
}

func (b *bench) buildEmpty() error {
	home, err := b.home()
	if err != nil {
		return err
	}
	if err := home.Write("empty.go", "package main\n\nfunc main() {}\n"); err != nil {
		return err
	}
	program := home.Home + "/empty"
	build := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, home.Project+"/empty.go")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	b.emptyPath = program
	b.empty = trial{name: "an empty Go program", prepare: func(int) (*exec.Cmd, []byte) { return home.Command(program), nil }}
	return nil
}

// hook is a trial of the shim.
func hook(home *harness.Home, name string, payload func(n int) harness.Payload) trial {
	return trial{name: name, prepare: func(n int) (*exec.Cmd, []byte) { return home.Command("guardrails-shim"), home.Encode(payload(n)) }}
}

func (t trial) denied() trial {
	t.prints = `"deny"`
	return t
}

// interpreter asks one for its own path, as a version manager's wrapper would add to its time.
func interpreter(name string, args ...string) string {
	out, _ := exec.CommandContext(context.Background(), name, args...).Output()
	return string(bytes.TrimSpace(out))
}
