package main

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"guardrails/e2e/harness"
	"guardrails/internal/checkpoint"
)

// The bars for a hook, as multiples of an empty Go program.
const (
	editBar  = 2.1
	scanBar  = 2.5
	resetBar = 3.5
)

// scans times the calls that need the whole picture of a project, with the watcher and without.
func (b *bench) scans(m *monorepo, title string) error {
	const opaque = "a command that may change any file"
	results, err := b.table(title, 1, 100, m.trials(opaque, m.numbered("npm test -- --seed "))...)
	if err != nil {
		return err
	}
	slower := max(results[0].ratio, results[1].ratio)
	b.check(slower <= scanBar, "%s: %s takes %.2f times an empty Go program (at most %g)", title, opaque, slower, scanBar)
	if err := b.resets(m, title); err != nil {
		return err
	}
	policy := m.Config + "/policy.toml"
	if err := cmp.Or(m.Write(policy, "[checkpoints]\nwatch = false\n"), m.newTurn()); err != nil {
		return err
	}
	_, err = b.table(title+", no watcher", 1, 10, m.trials(opaque, m.numbered("npm test -- --seed "))[0])
	return cmp.Or(err, os.Remove(policy), m.newTurn())
}

// resets hands the command to the guard, and never runs it.
func (b *bench) resets(m *monorepo, title string) error {
	for _, state := range []struct {
		name, prints string
		edit         int
	}{{"nothing to lose", "", 0}, {"work to save", "restores it", -1}} {
		if err := m.Write(m.source(1), sourceText(1, state.edit)); err != nil {
			return err
		}
		var last harness.Call
		reset := hook(m.Home, "before git reset --hard, "+state.name, func(int) harness.Payload {
			// A new session, as one that was asked before would be answered from its record.
			_, _ = m.Hook(harness.Payload{Session: last.ID, Event: "Stop"})
			last = m.shell("git reset --hard")
			return harness.Payload{Session: last.ID, Event: "PreToolUse", Call: last}
		})
		reset.prints = state.prints
		results, err := b.table(title, 1, 50, reset)
		if err != nil {
			return err
		}
		_, _ = m.Hook(harness.Payload{Session: last.ID, Event: "Stop"})
		ratio := results[0].ratio
		b.check(ratio <= resetBar, "%s: git reset --hard with %s takes %.2f times (at most %g)", title, state.name, ratio, resetBar)
	}
	return nil
}

// growth measures what a long history costs.
func (b *bench) growth() error {
	var trials []trial
	for _, entries := range []int{1000, 100_000} {
		more, err := b.withHistory(entries)
		if err != nil {
			return err
		}
		trials = append(trials, more...)
	}
	results, err := b.table("A long history", 1, 10, trials...)
	if err != nil {
		return err
	}
	for i, short := range results[:len(results)/2] {
		long := results[i+len(results)/2]
		b.check(long.p50 <= short.p50*3/2, "%s: %.1f ms, and %.1f ms with 100,000 (at most half as long again)",
			trials[i].name, short.p50.Seconds()*1000, long.p50.Seconds()*1000)
	}
	return b.appends()
}

// withHistory makes a home with so many edits in the last ten days and then a loss, and returns the commands to time there.
func (b *bench) withHistory(entries int) ([]trial, error) {
	home, err := b.home()
	if err != nil {
		return nil, err
	}
	m := &monorepo{Home: home}
	err = cmp.Or(m.MakeState(), m.Write("notes.md", "An afternoon of work\n"))
	store, project := checkpoint.In(m.State), checkpoint.Name(m.Project)
	for n := range entries {
		age := 2*time.Hour + 10*24*time.Hour/time.Duration(entries)*time.Duration(n)
		version := checkpoint.Version{Kind: checkpoint.Link, Target: checkpoint.Name(fmt.Sprint(n))}
		err = cmp.Or(err, store.Write(&checkpoint.Entry{
			ID: checkpoint.NewID(), Time: time.Now().Add(-age), Cause: checkpoint.ByCall, Project: project, Root: project,
			Session: fmt.Sprint("session", n/100), Changes: []checkpoint.Change{{Path: project + "/link", After: &version}},
		}))
	}
	store.Tidy(time.Now(), checkpoint.DefaultLimits, func(func(checkpoint.PresentCopy)) {})
	ctl := func(args ...string) *exec.Cmd { return m.Command("guardrailsctl", args...) }
	b.cleanups = slices.Insert(b.cleanups, 0, ctl("stop").Run)
	err = cmp.Or(err, ctl("start").Run())
	_, playErr := m.play(m.shell("rm notes.md"), func() error { return os.Remove(m.Project + "/notes.md") })
	command := func(name, first string, args ...string) trial {
		return trial{name: fmt.Sprintf("%s, %d entries", name, entries), prepare: func(int) (*exec.Cmd, []byte) {
			_ = ctl(first).Run()
			return ctl(args...), nil
		}}
	}
	return []trial{
		command("undo last", "start", "undo", "last", "--dry-run"),
		command("report --since 1h", "start", "report", "--since", "1h"),
		command("the daemon's start", "stop", "start"),
	}, cmp.Or(err, playErr)
}

func (b *bench) appends() error {
	const size, count = 50 << 20, 12
	home, _, err := b.served()
	if err != nil {
		return err
	}
	m := &monorepo{Home: home}
	noise := make([]byte, size/2)
	_, _ = rand.Read(noise)
	err = cmp.Or(m.Write("events.csv", hex.EncodeToString(noise)), m.newTurn())
	for n := range count {
		command := fmt.Sprintf("echo row%d >>events.csv", n)
		_, playErr := m.play(m.shell(command), m.Command("sh", "-c", command).Run)
		err = cmp.Or(err, playErr)
	}
	err = cmp.Or(err, m.newTurn())
	stored := checkpoint.In(m.State).Size() >> 20
	b.check(stored <= 100, "%d appends to a file of %d MB store %d MB (at most 100)", count, size>>20, stored)
	return err
}
