package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"guardrails/e2e/fakeapi"
	"guardrails/e2e/harness"
)

const (
	claudeRounds, claudeCalls = 10, 40
	// claudeWarmUp calls are not counted: Claude Code is still starting during them.
	claudeWarmUp = 5
)

// claudeSetup is one way to wire Claude Code, with the time of each call under it.
type claudeSetup struct {
	name string
	home *harness.Home
	// program is what each call runs, if not echo.
	program string
	times   []time.Duration
}

// claude times the real Claude Code from one request to the next, with a tool call between them.
func (b *bench) claude() error {
	programs, _ := filepath.Glob(os.Getenv("GUARDRAILS_TEST_NPM") + "/node_modules/@anthropic-ai/claude-code-*/claude")
	if len(programs) == 0 {
		fmt.Println("\nUnder Claude Code: skipped, as there is none under GUARDRAILS_TEST_NPM")
		return nil
	}
	setups, err := b.claudeSetups()
	if err != nil {
		return err
	}
	for range claudeRounds {
		for _, i := range rand.Perm(len(setups)) {
			if err := setups[i].play(programs[0]); err != nil {
				return err
			}
		}
	}
	unhooked, idle, ours := setups[0], setups[1], setups[3]
	if log, _ := os.ReadFile(ours.home.State + "/decisions.jsonl"); !strings.Contains(string(log), `"tool":"Bash"`) {
		return errors.New("no call under Claude Code reached the daemon")
	}
	fmt.Printf("\n%-52s %9s %9s\n", fmt.Sprintf("A Bash call under Claude Code (%d runs)", len(ours.times)), "p50 ms", "added ms")
	for _, setup := range setups {
		fmt.Printf("  %-50s %9.2f %9.2f\n", setup.name, setup.median(), setup.median()-unhooked.median())
	}
	ratio := (ours.median() - unhooked.median()) / (idle.median() - unhooked.median())
	b.check(ratio > 0 && ratio <= 1.2, "under Claude Code, our hooks add %.2f times what three that do nothing add (at most 1.2)", ratio)
	return nil
}

func (b *bench) claudeSetups() ([]*claudeSetup, error) {
	setups := []*claudeSetup{{name: "no hooks"}, {name: "three hooks that do nothing"}, {name: "three empty Go programs"}, {name: "Guardrails"}}
	nothing, err := exec.LookPath("true")
	if err != nil {
		return nil, err
	}
	for _, setup := range setups {
		if setup.home, err = b.home(); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(setups[1].wire(nothing), setups[2].wire(b.emptyPath)); err != nil {
		return nil, err
	}
	if err := setups[3].install(); err != nil {
		return nil, err
	}
	withDatabases, err := b.databaseSetups(nothing)
	return append(setups, withDatabases...), err
}

// databaseSetups run a program that Guardrails does not know: with no database, and with each in GUARDRAILS_TEST_DATABASES.
func (b *bench) databaseSetups(nothing string) (setups []*claudeSetup, err error) {
	urls := strings.Fields(os.Getenv("GUARDRAILS_TEST_DATABASES"))
	if len(urls) == 0 {
		return nil, nil
	}
	for _, url := range slices.Insert(urls, 0, "") {
		scheme, _, _ := strings.Cut(url, ":")
		setup := &claudeSetup{name: "Guardrails, an unknown program, " + cmp.Or(scheme, "no database")}
		if setup.home, err = b.home(); err != nil {
			return nil, err
		}
		setup.program = setup.home.Home + "/project-tool"
		err = errors.Join(os.Symlink(nothing, setup.program), setup.home.Write(".env", "DATABASE_URL="+url), setup.install())
		if url != "" && err == nil {
			err = setup.control("db", "add")
		}
		if err != nil {
			return nil, err
		}
		setups = append(setups, setup)
	}
	return setups, nil
}

func (s *claudeSetup) install() error {
	return s.control("install", "--no-service", "--agent", "claude")
}

func (s *claudeSetup) control(args ...string) error {
	if out, err := s.home.Run("guardrailsctl", args...); err != nil {
		return fmt.Errorf("%s: %w: %s", args[0], err, out)
	}
	return nil
}

// wire runs a program at the three events of a call that succeeds.
func (s *claudeSetup) wire(program string) error {
	hook := fmt.Sprintf(`[{"hooks": [{"type": "command", "command": %q, "args": []}]}]`, program)
	settings := fmt.Sprintf(`{"hooks": {"PreToolUse": %s, "PostToolUse": %[1]s, "PostToolBatch": %[1]s}}`, hook)
	return s.home.Write(s.home.Home+"/.claude/settings.json", settings)
}

// play runs one session. Its commands all differ, so that none is taken for a loop.
func (s *claudeSetup) play(program string) error {
	var mu sync.Mutex
	var asked []time.Time
	api := &fakeapi.API{}
	for n := range claudeWarmUp + claudeCalls + 1 {
		step := fakeapi.Bash(fmt.Sprint(cmp.Or(s.program, "echo"), " step ", n))
		step.Before = func() {
			mu.Lock()
			defer mu.Unlock()
			asked = append(asked, time.Now())
		}
		api.Script = append(api.Script, step)
	}
	server := httptest.NewServer(api)
	command := s.home.Command(program, "-p", "Count the steps", "--model", "claude-sonnet-4-5", "--permission-mode", "default", "--allowedTools", "Bash")
	command.Env = append(command.Env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=made-up",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "TMPDIR="+s.home.Home)
	out, err := command.CombinedOutput()
	server.Close()
	if err != nil || len(asked) < len(api.Script) {
		return errors.Join(fmt.Errorf("with %s, Claude Code took %d steps and printed %q", s.name, len(asked), out), err)
	}
	for i := claudeWarmUp + 1; i < len(asked); i++ {
		s.times = append(s.times, asked[i].Sub(asked[i-1]))
	}
	return nil
}

// median is in milliseconds.
func (s *claudeSetup) median() float64 {
	slices.Sort(s.times)
	return s.times[len(s.times)/2].Seconds() * 1000
}
