package e2e

import (
	"os"
	"strings"
	"testing"

	"guardrails/internal/agent/agents"
)

func TestInstallForAnAgentAndUninstall(t *testing.T) {
	forOtherAgents(t, func(_ *testing.T, h *installHome, agent otherAgent) {
		path := h.inHome(agent.file)
		h.ctl("install", "--agent", agent.name, "--dry-run")
		h.lacks(path)
		h.says(h.ctl("install", "--agent", agent.name), agent.title+"'s hook as text, was stopped")
		installed := h.text(path)
		h.ctl("install", "--agent", strings.ToUpper(agent.name))
		h.holds(path, installed)
		h.says(h.ctl("uninstall", "--agent", agent.name), "Took the hooks out")
		h.lacks(path, h.settings)
		h.says(h.ctl("uninstall", "--agent", agent.name), "no hooks of ours")
	})
}

func TestInstallKeepsAnAgentsOwnSettings(t *testing.T) {
	windows := "\uFEFF" + strings.ReplaceAll(ownSettings, "\n", "\r\n")
	commented := "{\n  // the theme\n  \"ui\": {\"theme\": \"Dracula\"} /* dark */\n}\n"
	for _, agent := range otherAgents[:2] {
		for _, original := range []string{ownSettings, windows, commented, "{}\n", ""} {
			h := newInstallHome(t)
			path := h.inHome(agent.file)
			h.put(path, original)
			h.ctl("install", "--agent", agent.name)
			installed := h.text(path)
			if !onlyAdds(strings.ReplaceAll(original, " ", ""), installed) || original == windows && strings.Count(installed, "\r\n") != strings.Count(installed, "\n") {
				t.Errorf("%s became %q", agent.file, installed)
			}
			h.ctl("install", "--agent", agent.name)
			h.holds(path, installed)
			h.holds(path+".guardrails-backup", original)
			h.ctl("uninstall")
			h.holds(path, original)
		}
	}
}

func TestInstallForAllChangesNothingIfOneFileIsBroken(t *testing.T) {
	forOtherAgents(t, func(_ *testing.T, h *installHome, agent otherAgent) {
		const broken = "{\n  \"hooks\": oops\n}"
		path := h.inHome(agent.file)
		h.put(path, broken)
		h.says(h.ctlFails("install", "--agent", "all"), path, "Nothing was changed")
		h.holds(path, broken)
		h.lacks(h.settings)
		for _, other := range otherAgents {
			if other.name != agent.name {
				h.lacks(h.inHome(other.file))
			}
		}
	})
}

func TestPlainInstallNamesOtherAgentsAndPlainUninstallTakesOutAll(t *testing.T) {
	h := newInstallHome(t)
	h.says(h.ctlFails("install", "--agent", "codx"), `"codx" is no agent`)
	h.says(h.ctlFails("install", "--agent", "codex", "--project"), "are for Claude Code")
	h.standIn("codex", "")
	h.put(h.inHome(".gemini/GEMINI.md"), "Be brief.\n")
	out := h.ctl("install")
	h.says(out, "install --agent codex", "install --agent gemini")
	h.neverSays(out, "copilot", "opencode")
	h.lacks(h.inHome(".codex"))

	h.ctl("install", "--agent", "all")
	h.says(h.ctl("uninstall", "--agent", "codex"), ".gemini/settings.json still has them")
	if h.DaemonPID() == 0 {
		t.Error("the daemon was stopped while other agents use it")
	}
	h.ctl("uninstall")
	h.lacks(h.settings)
	for _, agent := range otherAgents {
		h.lacks(h.inHome(agent.file))
	}
}

func TestAnAgentIsNotProtectedUntilThePersonTrustsIt(t *testing.T) {
	forOtherAgents(t, func(_ *testing.T, h *installHome, agent otherAgent) {
		installed := h.ctl("install", "--agent", agent.name)
		if agent.trust != nil {
			for _, out := range []string{installed, h.ctl("status"), h.ctlFails("doctor")} {
				h.says(out, agent.title+" is not protected", "Start "+agent.name)
			}
			h.lacks(h.inHome(".codex/config.toml"), h.inHome(".gemini/trustedFolders.json"))
			agent.trust(h)
		}
		h.says(h.ctl("status"), agent.title+" is protected")
		h.says(h.ctl("doctor"), "No faults")
	})
}

func TestCopilotIsNotProtectedInASandboxThatHidesTheState(t *testing.T) {
	h := newInstallHome(t)
	const sandboxed = `{"sandbox": {"enabled": true}}`
	path := h.inHome(".copilot/settings.json")
	h.put(path, sandboxed)
	for _, out := range []string{h.ctl("install", "--agent", "copilot"), h.ctl("status"), h.ctlFails("doctor")} {
		h.says(out, "Copilot CLI is not protected", "readonlyPaths")
	}
	h.holds(path, sandboxed)
}

func TestTheShimRefusesInEachAgentsTermsWithNoDaemon(t *testing.T) {
	forOtherAgents(t, func(t *testing.T, h *installHome, agent otherAgent) {
		t.Helper()
		adapter := agents.Named(agent.name)
		replyTo := func(command string) string {
			shim := h.Command("guardrails-shim", "--agent", agent.name)
			shim.Stdin = strings.NewReader(string(adapter.ShellPayload("fallback", h.Project, command)))
			out, err := shim.CombinedOutput()
			must(t, err)
			return string(out)
		}
		weaker := `"deny"`
		if adapter.Can.Ask {
			weaker = `"ask"`
		}
		h.ctl("install", "--agent", agent.name, "--prefix", "~/.local")
		h.ctl("stop")
		h.Bin = h.inHome(".local/bin")
		// With a folder in the place of its lock, no daemon can start.
		must(t, os.RemoveAll(h.State+"/daemon.lock"))
		must(t, os.Mkdir(h.State+"/daemon.lock", 0o700))
		h.says(replyTo("rm -rf /"), `"deny"`, "[delete-system]")
		h.says(replyTo("chmod 777 notes.txt"), weaker, "[world-writable]")
		if out := replyTo("ls"); out != "" {
			t.Errorf("an ordinary call got %q", out)
		}
		must(t, os.Remove(h.Bin+"/guardrailsd"))
		h.says(replyTo("ls"), weaker, "Guardrails")
	})
}

func TestHooksInAMovedFolderAreUninstalledFromAnyShell(t *testing.T) {
	h := newInstallHome(t)
	h.setenv("COPILOT_HOME", h.inHome("work"))
	h.ctl("install", "--agent", "copilot")
	h.setenv("COPILOT_HOME", "")
	h.ctl("install", "--agent", "copilot")
	h.says(h.ctl("uninstall"), "~/work/hooks/guardrails.json", "~/.copilot/hooks/guardrails.json")
	h.lacks(h.inHome("work/hooks/guardrails.json"), h.inHome(".copilot/hooks/guardrails.json"))
}

func TestStartingAnAgentInAFolderWithoutOurHooksAsks(t *testing.T) {
	h := newInstallHome(t)
	h.ctl("install", "--agent", "codex,opencode")
	h.setenv("CODEX_HOME", h.inHome("work"))
	h.ctl("install", "--agent", "codex")
	h.setenv("CODEX_HOME", "")
	for command, want := range map[string]bool{
		"CODEX_HOME=/tmp/empty codex exec go": true, "export XDG_CONFIG_HOME=$(mktemp -d); opencode run go": true, "env HOME=/tmp/empty codex": true,
		"CODEX_HOME=~/work codex exec go": false, "CODEX_HOME=/tmp/empty codex --version": false, "CODEX_HOME=/tmp/empty npm test": false, "codex exec go": false,
	} {
		if reply := h.ctl("check", "--json", command); strings.Contains(reply, "guard-tamper") != want {
			t.Errorf("%s: %s", command, reply)
		}
	}
}

func TestUninstallFindsClaudeCodeWhereItWasWired(t *testing.T) {
	h := newInstallHome(t)
	h.setenv("CLAUDE_CONFIG_DIR", h.Home.Home+"/work")
	h.ctl("install", "--no-service")
	h.setenv("CLAUDE_CONFIG_DIR", "")
	h.says(h.ctl("uninstall"), "Took the hooks out of ~/work/settings.json")
}
