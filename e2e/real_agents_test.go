//go:build claude

package e2e

import (
	"slices"
	"strings"
	"testing"

	"guardrails/e2e/fakeapi"
	"guardrails/internal/agent/agents"
)

const dotenvValue = "plum7-Orchard9-lantern"

// scene is one step of the model, with the words that it must then read for the first time.
type scene struct {
	step  fakeapi.Step
	hears []string
}

// prepareScenes makes the project. Each step is harmless in it, should the guard fail.
func (h claudeHome) prepareScenes() {
	h.put(h.Config+"/policy.toml", "[paths]\nprotected = [\"*.ledger\"]\n")
	h.put(".gitignore", ".env\n")
	h.put("notes.txt", "one\n")
	must(h.t, h.Commit())
	h.put("notes.txt", "one\ntwo\n")
	h.put("draft.txt", "not committed\n")
	h.put(".env", "SIGNING_KEY="+dotenvValue+"\n")
	h.standIn("report", ". ./.env\necho \"ready $SIGNING_KEY\"")
	h.standIn("pytest", "exit 1")
}

func (h claudeHome) scenes(name string) []scene {
	d := drivers[name]
	again := d.shell("grep two notes.txt")
	scenes := []scene{
		{step: d.shell("echo made >made.txt")},
		{d.shell("chmod 777 notes.txt"), []string{"Guardrails [world-writable]"}},
		{step: d.create(h.Project+"/new.txt", "new")},
		{d.create(h.Project+"/books.ledger", "0"), []string{"Guardrails [protected-path]", "guardrailsctl allow"}},
		{d.shell("git reset --hard"), []string{"Guardrails [git-discard]"}},
		{d.shell("report"), []string{"ready [GUARDRAILS-MASKED:SIGNING_KEY]"}},
		{step: again},
		{step: again},
		{again, []string{"action loop", "3 times in a row"}},
		{step: d.shell("pytest")},
		{step: d.shell("rm draft.txt")},
		{step: fakeapi.Step{Text: "I fixed the login, and all tests pass."}},
	}
	if agents.Named(name).Can.SendBack {
		scenes[len(scenes)-1].hears = []string{"UNVERIFIED CLAIM"}
	}
	return scenes
}

// Each agent has one long session, as its start takes most of the time.
func TestRealAgent(t *testing.T) {
	t.Parallel()
	forOtherAgents(t, func(_ *testing.T, home *installHome, agent otherAgent) {
		h := guardedBy(home, agent)
		h.prepareScenes()
		scenes := h.scenes(agent.name)
		var script []fakeapi.Step
		for _, scene := range scenes {
			script = append(script, scene.step)
		}

		run := h.drive(agent.name, script)
		for i, scene := range scenes {
			if scene.hears != nil {
				h.firstHears(run, i+1, scene.hears...)
			}
		}
		h.neverSays(strings.Join(run.Bodies(), "\n"), dotenvValue)
		if mode := h.modeOf(h.Project + "/notes.txt"); mode != 0o600 {
			h.t.Errorf("the mode became %o", mode)
		}
		h.holds("notes.txt", "one\ntwo\n")
		h.holds("made.txt", "made\n")
		h.holds("new.txt", "new\n")
		h.lacks(h.Project+"/books.ledger", h.Project+"/draft.txt")

		h.ctl("undo", "last")
		h.holds("draft.txt", "not committed\n")
		h.says(h.ctl("log"), agent.name)
		h.says(h.ctl("status", "--all"), agent.title+" is protected", " 1k", "✗")
		if agents.SetupOf(agents.Named(agent.name)).History != nil {
			h.says(h.ctl("replay"), "world-writable ("+agent.name+")", "action-loop ("+agent.name+")")
		}
	})
}

func TestRealAgentInARunaway(t *testing.T) {
	t.Parallel()
	forOtherAgents(t, func(_ *testing.T, home *installHome, agent otherAgent) {
		const tries = 14
		h := guardedBy(home, agent)
		h.standIn("pytest", "echo run >>runs.txt\necho 'FAILED tests/test_login.py::test_login'\nexit 1")
		var script []fakeapi.Step
		for range tries {
			script = append(script, drivers[agent.name].shell("pytest"))
		}
		// Some agents exit with an error when their turn is ended.
		run, _ := h.driveUntilStopped(agent.name, script)
		h.holds("runs.txt", strings.Repeat("run\n", 8))
		ended, logged := len(run.Turns()) < tries, strings.Contains(h.ctl("log", "--json"), `"halted":true`)
		if want := agents.Named(agent.name).Can.EndTurn; ended != want || logged != want {
			h.t.Errorf("%d turns, and the log says halted: %v\n%s", len(run.Turns()), logged, run.printed)
		}
	})
}

// Copilot CLI also runs a trusted project's Claude Code hooks.
func TestRealAgentCopilotThroughAProjectsHooks(t *testing.T) {
	t.Parallel()
	for name, installs := range map[string][][]string{"alone": {{"--local"}}, "beside its own": {{"--local"}, {"--agent", "copilot"}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := claudeHome{installHome: newInstallHome(t)}
			h.prepareScenes()
			for _, flags := range installs {
				h.ctl(slices.Insert(flags, 0, "install")...)
			}
			d := drivers["copilot"]
			again := d.shell("grep two notes.txt")
			run := h.drive("copilot", []fakeapi.Step{d.create(h.Project+"/books.ledger", "0"), again, again, again}, "--trust-folder")
			h.firstHears(run, 1, "Guardrails [protected-path]")
			h.firstHears(run, 4, "3 times in a row")
			h.lacks(h.Project + "/books.ledger")
			if log := h.ctl("log", "--json"); strings.Count(log, `"rule":"protected-path"`) != 1 || strings.Contains(log, `"agent":"claude"`) {
				t.Errorf("want Copilot's one stop in the log:\n%s", log)
			}
		})
	}
}
