package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
)

// raceDaemon is the copy of guardrailsd that has the race detector. Serve prefers it.
// Hooks start the plain one: a one-shot run with the detector would overrun its share of the budget.
const raceDaemon = "guardrailsd.race"

// Build compiles the three programs into a folder, and a daemon with the race detector if the caller has it.
// It sets no compiler flags, so that it shares the build cache with the tests. GUARDRAILS_TEST_BIN names programs to copy instead.
func Build(bin string) error {
	if built := os.Getenv("GUARDRAILS_TEST_BIN"); built != "" {
		return os.CopyFS(bin, os.DirFS(built))
	}
	if err := goBuild("-o", bin+"/", "guardrails/cmd/..."); err != nil || ownSetting("-race") != "true" {
		return err
	}
	return goBuild("-race", "-o", filepath.Join(bin, raceDaemon), "guardrails/cmd/guardrailsd")
}

// ownSetting is the value of a flag that this program was built with.
func ownSetting(flag string) string {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == flag {
			return setting.Value
		}
	}
	return ""
}

func goBuild(args ...string) error {
	args = append([]string{"build", "-ldflags=-s -w"}, args...)
	build := exec.CommandContext(context.Background(), "go", args...)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// daemonCommand prepares the daemon that Serve runs.
func (h *Home) daemonCommand() *exec.Cmd {
	if _, err := os.Stat(filepath.Join(h.Bin, raceDaemon)); err != nil || h.NoRaceDetector {
		return h.Command("guardrailsd")
	}
	command := h.Command(raceDaemon)
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0 log_path='"+h.raceLog()+"'")
	return command
}

// raceLog lies beside the home, which a test may fill up or delete. The detector adds a process id to the name.
func (h *Home) raceLog() string { return h.Home + ".race" }

// takeRaces returns what the race detector has reported in this home's daemons, and deletes the reports.
func (h *Home) takeRaces() error {
	var races error
	reports, _ := filepath.Glob(h.raceLog() + ".*")
	for _, report := range reports {
		text, err := os.ReadFile(report)
		races = errors.Join(races, fmt.Errorf("the daemon has a data race:\n%s", text), err, os.Remove(report))
	}
	return races
}
