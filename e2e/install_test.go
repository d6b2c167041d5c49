package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/agent/claude"
	"guardrails/internal/agent/hookfile"
)

// wired checks that a file has exactly one hook of ours for each event, and returns the one that gates calls.
func (h *installHome) wired(path string) hookfile.Command {
	h.t.Helper()
	settings, err := claude.ParseSettings([]byte(h.text(path)))
	must(h.t, err)
	for _, event := range claude.Agent.Events {
		if ours := settings.Hooks.Ours(event.Name); len(ours) != 1 {
			h.t.Fatalf("%s has %d hooks of ours in:\n%s", event.Name, len(ours), h.text(path))
		}
	}
	return settings.Hooks.Ours("PreToolUse")[0]
}

// onlyAdds reports whether after is before with bytes put in, and none changed, moved or dropped.
func onlyAdds(before, after string) bool {
	for i := range len(after) {
		if before != "" && before[0] == after[i] {
			before = before[1:]
		}
	}
	return before == ""
}

func TestInstallOnlyAddsAndUninstallRestores(t *testing.T) {
	for name, original := range map[string]string{
		"own hooks":    ownSettings,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(ownSettings, "\n", "\r\n"),
		"tabs":         "{\n\t\"model\": \"opus\"\n}",
		"one line":     `{"model":"opus","hooks":{"Stop":[{"hooks":[{"type":"prompt","prompt":"Done?"}]}]}}`,
		"odd spaces":   "{ \"model\" : \"opus\" , \"hooks\" : { } }\n\n",
		"empty object": "{}\n",
		"empty file":   "",
	} {
		t.Run(name, func(t *testing.T) {
			h := newInstallHome(t)
			h.put(h.settings, original)
			must(t, os.Chmod(h.settings, 0o640))
			h.says(h.ctl("install"), "was stopped", "backup")
			h.wired(h.settings)
			installed := h.text(h.settings)
			if !onlyAdds(strings.ReplaceAll(original, " ", ""), installed) || !json.Valid([]byte(strings.TrimPrefix(installed, "\uFEFF"))) {
				t.Errorf("the settings became:\n%s", installed)
			}
			if strings.Contains(original, "\r") && strings.Count(installed, "\r\n") != strings.Count(installed, "\n") {
				t.Errorf("the line ends are mixed: %q", installed)
			}
			h.ctl("install")
			h.holds(h.settings, installed)
			h.holds(h.settings+".guardrails-backup", original)

			h.ctl("uninstall")
			h.holds(h.settings, original)
			if mode := h.modeOf(h.settings); mode != 0o640 {
				t.Errorf("the mode became %o", mode)
			}
			if pid := h.DaemonPID(); pid != 0 {
				t.Errorf("the daemon (pid %d) outlived the uninstall", pid)
			}
			h.says(h.ctl("uninstall"), "no hooks of ours")
		})
	}
}

func TestUninstallRemovesAFileThatInstallMade(t *testing.T) {
	h := newInstallHome(t)
	h.ctl("install")
	h.wired(h.settings)
	h.ctl("uninstall")
	h.lacks(h.settings)
}

func TestUninstallDoesNotBringBackAHookThatInstallMended(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.settings, `{"model": "opus"}`)
	h.ctl("install")
	h.put(h.settings, strings.ReplaceAll(h.text(h.settings), `{"hooks": [`, `{"matcher": "Read", "hooks": [`))
	h.ctl("install")
	h.wired(h.settings)
	h.ctl("uninstall")
	h.holds(h.settings, `{"model": "opus"}`)
}

func TestUninstallDoesNotRestoreABackupThatHasOurHooks(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.settings, `{"model": "opus"}`)
	h.ctl("install")
	h.put(h.settings+".guardrails-backup", h.text(h.settings))
	h.ctl("uninstall")
	h.holds(h.settings, `{"model": "opus"}`)
}

func TestInstallTakesARelativeAgentFolderFromTheWorkingFolder(t *testing.T) {
	h := newInstallHome(t)
	h.setenv("CLAUDE_CONFIG_DIR", "profile")
	if plan := h.ctl("install", "--dry-run"); !strings.Contains(plan, filepath.Base(h.Project)+"/profile/settings.json") {
		t.Fatalf("it would write outside the scratch home:\n%s", plan)
	}
	h.ctl("install")
	h.wired(h.Project + "/profile/settings.json")
}

func TestUninstallKeepsLaterChanges(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.settings, `{"model": "opus"}`)
	h.ctl("install")
	// Claude Code writes the whole file afresh, and someone has put a hook into our group.
	var settings struct {
		Model string                      `json:"model"`
		Hooks map[string][]hookfile.Group `json:"hooks"`
	}
	must(t, json.Unmarshal([]byte(h.text(h.settings)), &settings))
	own := hookfile.Command{Type: "command", Command: "say done"}
	settings.Model, settings.Hooks["Stop"][0].Hooks = "sonnet", append(settings.Hooks["Stop"][0].Hooks, own)
	rewritten, err := json.MarshalIndent(settings, "", "  ")
	must(t, err)
	h.put(h.settings, string(rewritten))

	h.ctl("uninstall")
	settings.Hooks = nil
	must(t, json.Unmarshal([]byte(h.text(h.settings)), &settings))
	if want := (map[string][]hookfile.Group{"Stop": {{Hooks: []hookfile.Command{own}}}}); settings.Model != "sonnet" || !reflect.DeepEqual(settings.Hooks, want) {
		t.Errorf("the settings became:\n%s", h.text(h.settings))
	}
}

func TestInstallKeepsASymlink(t *testing.T) {
	for _, dangling := range []bool{false, true} {
		h := newInstallHome(t)
		target := h.Home.Home + "/dotfiles/claude.json"
		h.put(target, ownSettings)
		must(t, os.Mkdir(h.Home.Home+"/.claude", 0o700))
		must(t, os.Symlink("../dotfiles/claude.json", h.settings))
		if dangling {
			must(t, os.Remove(target))
		}
		h.ctl("install")
		h.wired(target)
		h.ctl("uninstall")
		if _, err := os.Readlink(h.settings); err != nil {
			t.Errorf("the link is gone: %v", err)
		} else if !dangling {
			h.holds(target, ownSettings)
		}
	}
}

func TestInstallRefusesSettingsThatDoNotParse(t *testing.T) {
	for text, line := range map[string]string{
		"{\n  \"a\": 1,\n  \"b\": oops\n}":    "line 3",
		"{\n  // a comment\n}":                "line 2",
		"{\r\n  \"a\": 1,\r\n  \"a\": 2\r\n}": "line 3",
		"{\n  \"hooks\": []\n}":               "line 2",
		"{\n  \"a\": \"caf\xe9\"\n}":          "line 2",
		"[]":                                  "line 1",
		"null":                                "line 1",
	} {
		h := newInstallHome(t)
		h.put(h.settings, text)
		h.says(h.ctlFails("install", "--prefix", "~/.local"), h.settings, line, "Nothing was changed")
		h.says(h.ctlFails("uninstall"), line)
		h.holds(h.settings, text)
		h.lacks(h.Home.Home + "/.local")
	}
}

func TestInstallHonoursClaudeConfigDir(t *testing.T) {
	h := newInstallHome(t)
	h.setenv("CLAUDE_CONFIG_DIR", h.Home.Home+"/work profile")
	h.ctl("install")
	h.wired(h.Home.Home + "/work profile/settings.json")
	h.lacks(h.settings)
}

func TestInstallPinsTheXDGFolders(t *testing.T) {
	h := newInstallHome(t)
	standard := h.State
	h.State, h.Config = h.Home.Home+"/s/guardrails", h.Home.Home+"/c/guardrails"
	h.setenv("XDG_STATE_HOME", h.Home.Home+"/s")
	h.setenv("XDG_CONFIG_HOME", h.Home.Home+"/c")
	h.put(h.Config+"/config.env", "WINDOW_SIZE=77\n")
	h.ctl("install")
	if args := h.wired(h.settings).Args; !reflect.DeepEqual(args, h.Args()) {
		t.Errorf("the hook's arguments are %q", args)
	}
	h.setenv("XDG_STATE_HOME", "")
	h.setenv("XDG_CONFIG_HOME", "")
	h.says(h.ctl("doctor"), "77", h.State+"/guardrails.db")
	h.lacks(standard)
}

func TestInstallPinsARelativeFolderInFull(t *testing.T) {
	h := newInstallHome(t)
	h.State = h.Project + "/state"
	h.ctl("install", "--state-dir", "state")
	if args := h.wired(h.settings).Args; !reflect.DeepEqual(args, h.Args()) {
		t.Errorf("the hook's arguments are %q", args)
	}
}

func TestInstallDryRunChangesNothing(t *testing.T) {
	h := newInstallHome(t)
	calls := h.standInSystemd()
	h.put(h.settings, ownSettings)
	h.says(h.ctl("install", "--dry-run", "--prefix", "~/.local"), "Would change", "/.local/bin/guardrails-shim", "guardrailsd.service")
	h.holds(h.settings, ownSettings)
	h.lacks(h.Home.Home+"/.local", h.Home.Home+"/.config", h.settings+".guardrails-backup")
	h.holds(calls, "--user show-environment\n")
}

func TestInstallAtProjectLevels(t *testing.T) {
	for flag, name := range map[string]string{"--project": "settings.json", "--local": "settings.local.json"} {
		h := newInstallHome(t)
		path := ".claude/" + name
		h.put(path, ownSettings)
		must(t, h.Commit())
		h.ctl("install", flag, "--prefix", "~/.local")
		h.wired(path)
		if hasPath := strings.Contains(h.text(path), h.Home.Home); hasPath != (flag == "--local") {
			t.Errorf("with %s the file is:\n%s", flag, h.text(path))
		}
		h.lacks(h.settings)
		h.says(h.ctl("doctor"), "No faults")
		h.says(h.ctl("uninstall"), name+" still has them")
		h.ctl("uninstall", flag)
		if changes := h.succeeds("git", "status", "--porcelain"); changes != "" {
			t.Errorf("%s left this in the project:\n%s", flag, changes)
		}
	}
}

func TestUninstallPurges(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.Config+"/policy.toml", "# mine\n")
	h.ctl("install")
	h.put(h.State+"/checkpoints/objects/ab/cd", "a copy")
	h.says(h.ctl("uninstall"), "hold secrets", "uninstall --purge")
	h.holds(h.Config+"/policy.toml", "# mine\n")
	h.ctl("uninstall", "--purge", "--config-dir", h.Home.Home+"/.config")
	h.holds(h.Config+"/policy.toml", "# mine\n")
	h.ctl("uninstall", "--purge")
	h.lacks(h.State, h.Config)
}

func TestInstallOnlyOffersTheStatusLine(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.settings, ownSettings)
	h.says(h.ctl("install"), "install --statusline")
	if strings.Contains(h.text(h.settings), "statusLine") {
		t.Error("a status line was set unasked")
	}
	h.ctl("install", "--statusline")
	h.says(h.text(h.settings), h.Bin+"/guardrailsctl statusline")
	h.ctl("install", "--prefix", "~/my tools")
	h.says(h.text(h.settings), "/my tools/bin/guardrailsctl' statusline")
	h.ctl("uninstall")
	h.holds(h.settings, ownSettings)

	for _, command := range []string{"my-prompt", "tee /dev/null | guardrailsctl statusline", "NO_COLOR=1 guardrailsctl statusline"} {
		own := `{"statusLine": {"type": "command", "command": "` + command + `"}}`
		h.put(h.settings, own)
		h.says(h.ctl("install", "--statusline"), "Your own status line is kept")
		h.says(h.text(h.settings), own[:len(own)-1])
		h.ctl("uninstall")
		h.holds(h.settings, own)
	}
}

func TestInstallPointsOutReplacedScripts(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.settings, `{"hooks": {"PostToolUse": [{"hooks": [
		{"type": "command", "command": "python3 ~/hooks/hallucination_detector.py"},
		{"type": "command", "command": "python3", "args": ["context_window_monitor.py"]}]}]}}`)
	h.put(".claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "python3 axiom_guard_hook.py"}]}],
		"Stop": [{"hooks": [{"type": "command", "command": "intent_drift_detector.py"}]}]}}`)
	h.says(h.ctl("install"), "hallucination_detector.py, context_window_monitor.py", "intent_drift_detector.py, axiom_guard_hook.py")
	h.says(h.text(h.settings), "hallucination_detector.py")
}

func TestInstallFailsWhenTheHooksWouldNotRun(t *testing.T) {
	h := newInstallHome(t)
	h.put(h.settings, `{"hooks": {"PreToolUse": [{"command": "python3 axiom_guard_hook.py"}]}}`)
	h.says(h.ctlFails("install"), "Claude Code ignores all of", "hooks.PreToolUse.0")
	h.put(h.settings, `{"disableAllHooks": true}`)
	h.says(h.ctlFails("install"), "remove disableAllHooks")
}

func TestInstallUpgradesARunningDaemonAndKeepsItsState(t *testing.T) {
	h := newInstallHome(t)
	h.ctl("install")
	old := h.status().GetPid()
	h.finishCall("a")
	for i, id := range []string{"b", "c"} {
		h.ctl("install", "--prefix", "~/100% $mine")
		if command := h.wired(h.settings).Command; command != h.Home.Home+"/100% $mine/bin/guardrails-shim" {
			t.Errorf("the hook is %q", command)
		}
		if pid := h.status().GetPid(); pid == old {
			t.Error("the old daemon still runs")
		} else {
			old = pid
		}
		// This goes through the shim of the first install.
		h.finishCall(id)
		h.wantCalls(uint64(i + 2))
	}
}

func TestInstallNeedsAllThreePrograms(t *testing.T) {
	h := newInstallHome(t)
	h.ctl("install", "--prefix", "~/.local")
	h.ctl("uninstall")
	h.Bin = h.Home.Home + "/.local/bin"
	must(t, os.Remove(h.Bin+"/guardrailsd"))
	h.says(h.ctlFails("install"), "guardrailsd must be beside guardrailsctl")
	h.lacks(h.settings)
}

// newInstallHomeNamed makes a home with an awkward name.
func newInstallHomeNamed(t *testing.T, name string) *installHome {
	t.Helper()
	home, err := harness.HomeAt(newHome(t).Home+"/"+name, bin)
	must(t, err)
	t.Cleanup(func() { must(t, home.Close()) })
	return asInstallHome(t, home)
}
