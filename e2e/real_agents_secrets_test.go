//go:build claude

package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"guardrails/e2e/fakeapi"
)

func (h *installHome) withScenes(name string) claudeHome {
	guarded := guardedBy(h, otherAgents[slices.IndexFunc(otherAgents, func(a otherAgent) bool { return a.name == name })])
	guarded.prepareScenes()
	return guarded
}

// These agents hand the model some output with no hook.
func TestRealAgentTellsOfASecretThatNoHookSaw(t *testing.T) {
	t.Parallel()
	for name, script := range map[string][]fakeapi.Step{
		"codex": {fakeapi.Call("exec_command", `{"cmd":"report; sleep 20","yield_time_ms":1000}`), drivers["codex"].shell("ls")},
		"copilot": {
			fakeapi.Call("bash", `{"description":"Run it","command":"sleep 2; report","mode":"async"}`),
			drivers["copilot"].shell("sleep 4"), drivers["copilot"].shell("ls"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newInstallHome(t).withScenes(name)
			run := h.drive(name, script)
			h.says(strings.Join(run.Bodies(), "\n"), dotenvValue)
			if log := h.ctl("log"); strings.Count(log, "got through") != 1 || strings.Contains(log, dotenvValue) {
				t.Errorf("want one notice in the log:\n%s", log)
			}
		})
	}
}

// OpenCode reads the files that a task names with @ by itself.
func TestRealAgentOpenCodeWithAFileInATask(t *testing.T) {
	t.Parallel()
	h := newInstallHome(t).withScenes("opencode")
	h.put("settings.yml", "signed with "+dotenvValue+"\n")
	task := func(prompt string) fakeapi.Step {
		return fakeapi.Call("task", `{"description":"Look","subagent_type":"general","prompt":`+quoted(prompt)+`}`)
	}
	script := []fakeapi.Step{task("Look at @.env."), task("Look at @settings.yml, and write to me@.env")}
	subagent := &fakeapi.API{Script: []fakeapi.Step{{Text: "Done."}}}
	script[1].Subagent = subagent
	run := h.drive("opencode", script)
	h.firstHears(run, 1, "Guardrails [credential-read]")
	h.says(strings.Join(subagent.Bodies(), "\n"), "signed with [GUARDRAILS-MASKED:SIGNING_KEY]")
	h.neverSays(strings.Join(slices.Concat(run.Bodies(), subagent.Bodies()), "\n"), dotenvValue)
}

func TestRealAgentCodexPollsACommandToItsEnd(t *testing.T) {
	t.Parallel()
	h := newInstallHome(t).withScenes("codex")
	script := []fakeapi.Step{
		fakeapi.Call("exec_command", `{"cmd":"sleep 3; report","yield_time_ms":500}`), drivers["codex"].shell("ls"),
		{Tool: "write_stdin"}, drivers["codex"].shell("ls"),
	}
	// Only the transcript tells the command's number.
	script[1].Before = func() {
		transcripts, _ := filepath.Glob(h.inHome(".codex/sessions/*/*/*/*.jsonl"))
		number := regexp.MustCompile(`session ID (\d+)`).FindStringSubmatch(h.text(transcripts[0]))[1]
		script[2].JSON = `{"session_id":` + number + `,"chars":"","yield_time_ms":20000}`
	}
	run := h.drive("codex", script)
	h.firstHears(run, 3, "ready [GUARDRAILS-MASKED:SIGNING_KEY]")
	h.neverSays(h.ctl("log"), "got through")
}
