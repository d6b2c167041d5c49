package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"guardrails/e2e/harness"
	"guardrails/internal/ctl/client"
	pb "guardrails/proto/guardrails/v1"
)

const (
	packages      = 10
	filesInFolder = 50
)

// monorepo is a committed project of many files, with a session at work in it.
type monorepo struct {
	*harness.Home
	daemon       *harness.Daemon
	files, calls int
}

func (m *monorepo) source(n int) string {
	folder := n / filesInFolder
	return fmt.Sprintf("%s/packages/p%d/src/m%d/file%d.ts", m.Project, folder%packages, folder, n)
}

func sourceText(n, edit int) string {
	var text strings.Builder
	for line := range 30 {
		fmt.Fprintf(&text, "export const value%d = compute(%d, %d);\n", line, n*31+line, edit)
	}
	return text.String()
}

// newMonorepo also has a tenth as many files of ignored build output, and a folder that was never committed.
func (b *bench) newMonorepo(files int) (*monorepo, error) {
	home, err := b.home()
	if err != nil {
		return nil, err
	}
	m := &monorepo{Home: home, files: files}
	err = cmp.Or(m.Write(".gitignore", "dist\n"), m.Write(home.Home+"/.gitconfig", "[gc]\nauto = 0\n[maintenance]\nauto = false\n"))
	for n := range files {
		err = cmp.Or(err, m.Write(m.source(n), sourceText(n, 0)))
		if n%10 == 0 {
			err = cmp.Or(err, m.Write(fmt.Sprintf("packages/p%d/dist/file%d.js", n/10%packages, n), sourceText(n, 0)))
		}
	}
	if err := cmp.Or(err, m.Commit(), m.Write("scratch/notes.md", "An afternoon of work\n")); err != nil {
		return nil, err
	}
	// Commits that no remote has would be copied.
	if err := m.Command("git", "update-ref", "refs/remotes/origin/main", "HEAD").Run(); err != nil {
		return nil, err
	}
	if m.daemon, err = m.Serve(); err != nil {
		return nil, err
	}
	return m, m.newTurn()
}

// newTurn returns when the daemon has caught up with the files.
func (m *monorepo) newTurn() error {
	if _, err := m.Hook(prompt(m.calls)); err != nil {
		return err
	}
	if _, err := m.play(m.shell("npm test"), nil); err != nil {
		return err
	}
	c, err := client.New(m.Dirs)
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.Settle(context.Background(), &pb.SettleRequest{})
	return err
}

func (m *monorepo) call(tool string, input harness.Input) harness.Call {
	m.calls++
	return harness.Call{Tool: tool, ID: fmt.Sprint("toolu_", m.calls), Input: input}
}

func (m *monorepo) shell(command string) harness.Call {
	return m.call("Bash", harness.Input{Command: command})
}

// numbered returns commands that differ in their last word, and do nothing.
func (m *monorepo) numbered(text string) func() (harness.Call, func() error) {
	return func() (harness.Call, func() error) { return m.shell(fmt.Sprint(text, m.calls)), nil }
}

// edit returns a call, and what it does.
func (m *monorepo) edit() (harness.Call, func() error) {
	n, edit := m.calls*7919%m.files, m.calls
	call := m.call("Edit", harness.Input{FilePath: m.source(n), OldString: "compute", NewString: fmt.Sprint("compute", edit)})
	return call, func() error { return m.Write(m.source(n), sourceText(n, edit)) }
}

func before(call harness.Call) harness.Payload {
	return harness.Payload{Session: "bench", Event: "PreToolUse", Call: call}
}

func after(call harness.Call) harness.Payload {
	call.Response = json.RawMessage(`{"stdout":"ok"}`)
	return harness.Payload{Session: "bench", Event: "PostToolUse", Call: call}
}

// play returns how long the agent waited for the hooks before and after a call.
func (m *monorepo) play(call harness.Call, run func() error) (time.Duration, error) {
	start := time.Now()
	_, err := m.Hook(before(call))
	waited := time.Since(start)
	if run != nil {
		err = cmp.Or(err, run())
	}
	start = time.Now()
	_, afterErr := m.Hook(after(call))
	return waited + time.Since(start), cmp.Or(err, afterErr)
}

// trials times the hook before a kind of call, and the one after it. The rest of each call is played too, untimed.
func (m *monorepo) trials(name string, next func() (harness.Call, func() error)) []trial {
	finish := func() {}
	start := func() (harness.Call, func()) {
		call, run := next()
		return call, func() {
			if run != nil {
				_ = run()
			}
		}
	}
	return []trial{
		hook(m.Home, "before "+name, func(int) harness.Payload {
			finish()
			call, run := start()
			finish = func() { run(); _, _ = m.Hook(after(call)) }
			return before(call)
		}),
		hook(m.Home, "after "+name, func(int) harness.Payload {
			call, run := start()
			_, _ = m.Hook(before(call))
			run()
			return after(call)
		}),
	}
}

func (b *bench) projects() error {
	var largest *monorepo
	for _, files := range []int{2500, 30_000, 100_000} {
		m, err := b.newMonorepo(files)
		if err != nil {
			return err
		}
		title := fmt.Sprintf("%d files", files)
		if err := cmp.Or(b.scans(m, title), b.ordinaryCalls(m, title), b.deletes(m, title), m.touchAll()); err != nil {
			return err
		}
		title += ", just touched"
		if err := cmp.Or(b.deletes(m, title), b.ordinaryCalls(m, title)); err != nil {
			return err
		}
		largest = m
	}
	return cmp.Or(b.besideShadowRepository(largest), b.undoMany(largest), b.idle(largest))
}

// touchAll leaves git's index and the daemon's picture out of date for every file, as a copy or a restored cache does.
func (m *monorepo) touchAll() error {
	for n := range m.files {
		if err := os.Chtimes(m.source(n), time.Time{}, time.Now()); err != nil {
			return err
		}
	}
	_, err := m.Hook(prompt(m.calls))
	return err
}

func (b *bench) ordinaryCalls(m *monorepo, title string) error {
	results, err := b.table(title, 1, 200, slices.Concat(
		m.trials("reading a file", m.numbered("cat packages/p0/src/m0/file0.ts | head -")),
		m.trials("a recursive search", m.numbered("grep -rn value packages/p1 | head -")),
		m.trials("an edit", m.edit),
	)...)
	if err != nil {
		return err
	}
	slowerHook := func(call int) float64 { return max(results[2*call].ratio, results[2*call+1].ratio) }
	read, search, edit := slowerHook(0), slowerHook(1), slowerHook(2)
	b.check(read <= hookBar, "%s: reading a file takes %.2f times an empty Go program (at most %g)", title, read, hookBar)
	b.check(search <= hookBar, "%s: a recursive search takes %.2f times (at most %g)", title, search, hookBar)
	b.check(edit <= editBar, "%s: an edit takes %.2f times (at most %g)", title, edit, editBar)
	return nil
}

// deletes hands two commands to the guard, and runs neither.
func (b *bench) deletes(m *monorepo, title string) error {
	start := time.Now()
	output, err := m.Hook(before(m.shell("rm -rf packages/*/dist")))
	between := time.Now()
	work, workErr := m.Hook(before(m.shell("rm -rf scratch")))
	met := output.Specific.Decision == "" && strings.Contains(work.Specific.Reason, "restores it")
	b.check(met, "%s: deleting build output is silent (%d ms), and deleting work has an undo (%d ms)", title, between.Sub(start).Milliseconds(), time.Since(between).Milliseconds())
	_, stopErr := m.Hook(harness.Payload{Session: "bench", Event: "Stop"})
	return errors.Join(err, workErr, stopErr)
}

// undoMany counts the runs of git with a script in front of it on the PATH.
func (b *bench) undoMany(m *monorepo) error {
	const files = 1000
	folders := ""
	for n := 0; n < files; n += filesInFolder {
		folders += " " + m.source(n)[len(m.Project)+1:strings.LastIndexByte(m.source(n), '/')]
	}
	if _, err := m.play(m.shell("rm -r"+folders), m.Command("sh", "-c", "rm -r"+folders).Run); err != nil {
		return err
	}
	git, err := exec.LookPath("git")
	counter, count := m.Home.Home+"/counting/git", m.Home.Home+"/git-runs"
	if err := cmp.Or(err, m.Write(counter, fmt.Sprintf("#!/bin/sh\nprintf . >>'%s'\nexec '%s' \"$@\"\n", count, git)), os.Chmod(counter, 0o700), m.newTurn()); err != nil {
		return err
	}
	undo := m.Command("guardrailsctl", "undo", "last")
	undo.Env = append(undo.Env, "PATH="+m.Home.Home+"/counting")
	start := time.Now()
	out, err := undo.Output()
	took := time.Since(start)
	runs, _ := os.ReadFile(count)
	restored := strings.Count(string(out), "restored ")
	b.check(restored == files && len(runs) < 20, "undoing %d files takes %d ms, and starts git %d times", restored, took.Milliseconds(), len(runs))
	return err
}

func (b *bench) idle(m *monorepo) error {
	const watched = 10 * time.Second
	if err := m.newTurn(); err != nil {
		return err
	}
	// The daemon gives its spare memory back after five seconds.
	time.Sleep(7 * time.Second)
	start := m.daemon.Usage()
	time.Sleep(watched)
	end := m.daemon.Usage()
	wakeups := end.Wakeups - start.Wakeups
	b.check(wakeups <= 5, "watching %d files, the idle daemon wakes %d times in %s (at most 5), and holds %.0f MB", m.files, wakeups, watched, end.Resident)
	return nil
}
