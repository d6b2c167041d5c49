// Command bench times whole processes, as Claude Code starts them: go run ./e2e/bench BIN [PART…].
//
// The cases of a table take turns, so that a busy moment slows them all alike.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"guardrails/e2e/harness"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: bench FOLDER-OF-THE-BUILT-PROGRAMS [PART…]")
		os.Exit(2)
	}
	b := &bench{bin: os.Args[1]}
	if err := errors.Join(b.run(os.Args[2:]), b.close()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct {
	bin      string
	cleanups []func() error
	// empty is the program that all are measured against.
	empty     trial
	emptyPath string
	checks    []string
}

// run measures the named parts, or all.
func (b *bench) run(only []string) error {
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	if err := b.buildEmpty(); err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  func() error
	}{
		{"events", b.events}, {"payloads", b.payloads}, {"fallbacks", b.fallbacks}, {"crowd", b.crowd},
		{"agents", b.agents}, {"others", b.others}, {"daemon", b.daemon}, {"projects", b.projects},
		{"growth", b.growth}, {"claude", b.claude},
	} {
		if len(only) > 0 && !slices.Contains(only, part.name) {
			continue
		}
		if err := part.run(); err != nil {
			return err
		}
	}
	shim, err := os.Stat(b.bin + "/guardrails-shim")
	if err != nil {
		return err
	}
	b.check(shim.Size() <= 4e6, "the shim is %.1f MB (at most 4)", float64(shim.Size())/1e6)
	fmt.Println()
	for _, line := range b.checks {
		fmt.Println(line)
	}
	return nil
}

// check notes a figure beside its bar. A miss is no failure, as a busy machine causes them.
func (b *bench) check(met bool, format string, args ...any) {
	word := "MISSED  "
	if met {
		word = "met     "
	}
	b.checks = append(b.checks, word+fmt.Sprintf(format, args...))
}

func (b *bench) close() (err error) {
	for _, cleanup := range b.cleanups {
		err = errors.Join(err, cleanup())
	}
	return err
}

// home has a git repository for a project.
func (b *bench) home() (*harness.Home, error) {
	home, err := harness.NewHome(b.bin)
	if err != nil {
		return nil, err
	}
	b.cleanups = append(b.cleanups, home.Close)
	for part := range 7 {
		err = errors.Join(err, home.Write(fmt.Sprintf("src/part%d.go", part), "package src\n"))
	}
	return home, errors.Join(err, home.Commit())
}

func (b *bench) served() (*harness.Home, *harness.Daemon, error) {
	home, err := b.home()
	if err != nil {
		return nil, nil, err
	}
	daemon, err := home.Serve()
	return home, daemon, err
}

func (b *bench) daemon() error {
	const sessions, calls = 32, 600
	home, daemon, err := b.served()
	if err != nil {
		return err
	}
	start := time.Now()
	if err := home.Load(context.Background(), sessions, 0, calls); err != nil {
		return err
	}
	rate := 3 * sessions * calls / time.Since(start).Seconds()
	b.check(rate >= 10000, "%.0f events a second over gRPC, with the client on the same cores (at least 10,000)", rate)
	// The daemon gives its spare memory back after five seconds.
	time.Sleep(6 * time.Second)
	resident := daemon.Usage().Resident
	b.check(resident <= 25, "the daemon then idles in %.1f MB (at most 25)", resident)
	return nil
}
