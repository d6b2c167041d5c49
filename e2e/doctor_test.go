package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/internal/config"
	"guardrails/internal/ctl/doctor"
	"guardrails/store/grants"
)

type doctorReport struct {
	OK        bool           `json:"ok"`
	Protected bool           `json:"protected"`
	Checks    []doctor.Check `json:"checks"`
	Settings  []config.Value `json:"settings"`
}

func newDoctorsPatient(t *testing.T) *installHome {
	t.Helper()
	h := newInstallHome(t)
	h.ctl("install", "--prefix", "~/.local")
	h.Bin = h.Home.Home + "/.local/bin"
	h.status()
	return h
}

// examine runs the doctor, and checks that its exit status agrees with its report.
func (h *installHome) examine() (report doctorReport) {
	h.t.Helper()
	out, err := h.Command("guardrailsctl", "doctor", "--json").Output()
	must(h.t, json.Unmarshal(out, &report))
	if hasFault := slices.ContainsFunc(report.Checks, func(c doctor.Check) bool { return c.State == doctor.Fault }); hasFault == report.OK || hasFault != (err != nil) {
		h.t.Errorf("the doctor ended with %v after:\n%s", err, out)
	}
	return report
}

func (h *installHome) wantCheck(report doctorReport, name, state, detail string) {
	h.t.Helper()
	if !slices.ContainsFunc(report.Checks, func(c doctor.Check) bool {
		return c.Name == name && c.State == state && strings.Contains(c.Detail, detail) && (state != doctor.Fault || c.Cure != "")
	}) {
		h.t.Errorf("no %s of %s says %q in %+v", state, name, detail, report.Checks)
	}
}

func (h *installHome) editSettings(old, replacement string) {
	h.t.Helper()
	h.says(h.text(h.settings), old)
	h.put(h.settings, strings.ReplaceAll(h.text(h.settings), old, replacement))
}

// serve points a variable at a loopback server that always gives one answer.
func (h *installHome) serve(variable string, status int, answer string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	h.t.Cleanup(server.Close)
	h.setenv(variable, server.URL)
}

func TestDoctorFindsNoFaultInOptionalPartsThatAreNotSetUp(t *testing.T) {
	h := newDoctorsPatient(t)
	report := h.examine()
	for _, name := range []string{"hooks", "daemon", "store", "access", "chain", "settings"} {
		h.wantCheck(report, name, doctor.OK, "")
	}
	for _, name := range []string{"claude code", "model server", "prose guard"} {
		h.wantCheck(report, name, doctor.Note, "")
	}
	h.says(h.ctl("doctor"), "No faults.")
	if sessions := h.status().GetSessions(); len(sessions) > 0 {
		t.Errorf("the probe left a session: %v", sessions)
	}
}

func TestDoctorChecksOptionalPartsThatAreSetUp(t *testing.T) {
	h := newDoctorsPatient(t)
	h.standIn("claude", "echo '2.10.3 (Claude Code)'")
	h.serve("INTENT_DRIFT_LLM_URL", 200, `{"data": [{"id": "watcher"}], "choices": [{"message": {"content": "{\"reason\": \"On it.\", \"verdict\": \"ALIGNED\"}"}}]}`)
	h.serve("AXIOM_GUARD_URL", 200, `{"verdict": "block", "intent": {"class": "HARM"}}`)
	h.put(h.Config+"/config.env", "WINDOW_SIZE=20\n")
	h.put(".claude/settings.json", `{"env": {"LOOP_THRESHOLD": "4"}}`)
	report := h.examine()
	h.wantCheck(report, "claude code", doctor.OK, "2.10.3")
	h.wantCheck(report, "model server", doctor.OK, "watcher")
	h.wantCheck(report, "prose guard", doctor.OK, "HARM")
	for _, want := range []config.Value{
		{Name: "WINDOW_SIZE", Text: "20", Source: "config.env"}, {Name: "LOOP_THRESHOLD", Text: "4", Source: "environment"}, {Name: "COOLDOWN_SECONDS", Text: "120", Source: "default"},
	} {
		if !slices.Contains(report.Settings, want) {
			t.Errorf("%v is not in %v", want, report.Settings)
		}
	}
}

var doctorsCases = []struct {
	name          string
	harm          func(*installHome)
	check, detail string
}{
	{"hooks dropped", func(h *installHome) { h.put(h.settings, ownSettings) }, "hooks", "no Guardrails hooks"},
	{"one event dropped", func(h *installHome) { h.editSettings(`"PostToolBatch"`, `"PreCompact"`) }, "hooks", "PostToolBatch"},
	{"narrow matcher", func(h *installHome) {
		h.editSettings("\"PreToolUse\": [\n      {", `"PreToolUse": [{"matcher": "Edit", `)
	}, "hooks", "PreToolUse"},
	{"no inner list", func(h *installHome) {
		h.put(h.settings, `{"hooks": {"PreToolUse": [{"type": "command", "command": "guardrails-shim"}]}}`)
	}, "hooks", "no Guardrails hooks"},
	{"another's hook unloadable", func(h *installHome) {
		h.editSettings(`"PreToolUse": [`, `"PreToolUse": [{"type": "command", "command": "true"},`)
	}, "hooks", `hooks.PreToolUse.0 has no inner "hooks" list`},
	{"settings broken", func(h *installHome) { h.put(".claude/settings.json", "{\n,}") }, "hooks", "settings.json: line 2"},
	{"hooks off", func(h *installHome) { h.put(".claude/settings.local.json", `{"disableAllHooks": true}`) }, "hooks", "disableAllHooks in"},
	{"short timeout", func(h *installHome) { h.editSettings(`"timeout": 30`, `"timeout": 2`) }, "hooks", "timeout of 2 s"},
	{"other config folder", func(h *installHome) { h.setenv("XDG_CONFIG_HOME", h.Home.Home+"/c") }, "hooks", "config folder"},
	{"shim missing", func(h *installHome) { must(h.t, os.Remove(h.Bin+"/guardrails-shim")) }, "hooks", "missing or not executable"},
	{"shim not executable", func(h *installHome) { must(h.t, os.Chmod(h.Bin+"/guardrails-shim", 0o600)) }, "chain", "does not run"},
	{"shim not on the PATH", func(h *installHome) { h.editSettings(h.Bin+"/", "") }, "hooks", "missing or not executable"},
	{"shim does nothing", func(h *installHome) {
		h.standIn("guardrails-shim", "exit 0")
		h.editSettings(h.Bin, h.path)
	}, "chain", "let it through"},
	{"rule off", func(h *installHome) {
		h.put(h.Config+"/policy.toml", "[paths]\nexempt = [\"/\"]\n[rules]\ndelete-system = \"off\"\ndelete-home = \"off\"\ndelete-project = \"off\"\ndelete-work = \"off\"\nguard-tamper = \"off\"\n")
	}, "chain", "let it through"},
	{"old Claude Code", func(h *installHome) { h.standIn("claude", "echo '2.1.99 (Claude Code)'") }, "claude code", "2.1.99 is older"},
	{"daemon missing", func(h *installHome) {
		h.ctl("stop")
		must(h.t, os.Remove(h.Bin+"/guardrailsd"))
	}, "daemon", "can't be started"},
	{"daemon hung", func(h *installHome) { must(h.t, syscall.Kill(int(h.status().GetPid()), syscall.SIGSTOP)) }, "daemon", "does not answer"},
	{"store damaged", func(h *installHome) {
		h.ctl("stop")
		h.put(h.State+"/guardrails.db", strings.Repeat("not a database ", 2000))
	}, "store", "guardrails.db"},
	{"paused", func(h *installHome) {
		must(h.t, grants.In(h.State).Change(time.Now(), func(state *grants.State) {
			state.Pauses = []grants.Pause{{From: time.Now(), Until: time.Now().Add(time.Hour)}}
		}))
	}, "pause", "paused until"},
	{"bad setting", func(h *installHome) { h.setenv("WINDOW_SIZE", "many") }, "settings", "WINDOW_SIZE=many"},
	{"bad policy", func(h *installHome) { h.put(h.Config+"/policy.toml", "[rules]\nforce-psuh = \"deny\"\n") }, "settings", "policy.toml:2"},
	{"model server down", func(h *installHome) { h.serve("INTENT_DRIFT_LLM_URL", 503, "") }, "model server", "no verdict"},
	{"model server is a web page", func(h *installHome) { h.serve("INTENT_DRIFT_LLM_URL", 200, "<html></html>") }, "model server", "no verdict"},
	{"prose guard refuses the key", func(h *installHome) { h.serve("AXIOM_GUARD_URL", 401, `{"detail": "no"}`) }, "prose guard", "no verdict"},
	{"prose guard blocks nothing", func(h *installHome) { h.serve("AXIOM_GUARD_URL", 200, `{"verdict": "VERIFIED"}`) }, "prose guard", "lets a textbook injection through"},
}

func TestDoctorFindsEachFault(t *testing.T) {
	for _, broken := range doctorsCases {
		t.Run(broken.name, func(t *testing.T) {
			t.Parallel()
			h := newDoctorsPatient(t)
			broken.harm(h)
			report := h.examine()
			h.wantCheck(report, broken.check, doctor.Fault, broken.detail)
			// Only doctor runs the hook.
			if status := h.ctl("status"); broken.check != "chain" && strings.Contains(status, "● Protected") != report.Protected {
				t.Errorf("doctor has protected as %v, and status says:\n%s", report.Protected, status)
			}
		})
	}
}

func TestStatusAsksClaudeCodeOnceWhetherItRejectsTheSettings(t *testing.T) {
	h := newDoctorsPatient(t)
	h.standIn("claude", `[ "$1" = doctor ] || { echo 2.1.358; exit; }; echo asked >>"$HOME/asked"; echo; echo 'Invalid settings'
		echo '- `+h.settings+` › model: Expected string'`)
	for range 2 {
		h.says(h.ctl("status"), "NOT protected", "ignores all of")
	}
	if asked := h.text(h.Home.Home + "/asked"); asked != "asked\n" {
		t.Errorf("got %q", asked)
	}
	h.standIn("claude", `echo 2.1.358`)
	h.says(h.ctl("status"), "● Protected")
}

func TestAShortTimeoutLeavesAnyAgentUnprotected(t *testing.T) {
	h := newInstallHome(t)
	h.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
	h.ctl("install", "--no-service", "--agent", "gemini")
	h.says(h.ctl("status"), "● Protected")
	h.settings = h.Home.Home + "/.gemini/settings.json"
	h.editSettings(`"timeout": 30000`, `"timeout": 30`)
	h.says(h.ctl("status"), "NOT protected", "timeout of 0.03 s")
}

func TestDoctorRunsNoCommandThatAProjectChose(t *testing.T) {
	h := newDoctorsPatient(t)
	h.put(".claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": ": >ran; guardrails-shim"}]}]}}`)
	h.wantCheck(h.examine(), "chain", doctor.Note, "was not run")
	h.lacks(h.Project + "/ran")
}

func TestDoctorFindsAProjectThatTheDaemonMayNotSee(t *testing.T) {
	h := newDoctorsPatient(t)
	if os.Getuid() == 0 {
		// Nothing is closed to root, so the whole home is handed to another user.
		h.ctl("stop")
		h.succeeds("chown", "-hR", "65534", h.Home.Home)
	}
	examineWith := func(mode os.FileMode) (report doctorReport) {
		must(t, os.Chmod(h.Project, mode))
		command := h.Command("guardrailsctl", "doctor", "--json")
		if os.Getuid() == 0 {
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		out, _ := command.Output()
		must(t, json.Unmarshal(out, &report))
		return report
	}
	closed, opened := examineWith(0o300), examineWith(0o700)
	h.wantCheck(closed, "access", doctor.Fault, h.Project)
	h.wantCheck(closed, "chain", doctor.OK, "was stopped")
	h.wantCheck(opened, "access", doctor.OK, h.Project)
}

func TestDoctorForgetsAFaultThatWasMended(t *testing.T) {
	h := newDoctorsPatient(t)
	h.put(".guardrails.toml", "[rules\n")
	_, err := h.Hook(harness.Payload{Session: "s", Event: "SessionStart"})
	must(t, err)
	h.wantCheck(h.examine(), "settings", doctor.Fault, ".guardrails.toml:1")
	h.put(".guardrails.toml", "[rules]\n")
	h.says(h.ctl("doctor"), "No faults.")
}

func TestDoctorsCureMendsTheWiring(t *testing.T) {
	h := newDoctorsPatient(t)
	h.editSettings(`"timeout": 30`, `"timeout": 2`)
	h.editSettings("\"PreToolUse\": [\n      {", `"PreToolUse": [{"matcher": "Edit", `)
	h.says(h.ctlFails("doctor"), "Run guardrailsctl install.")
	h.ctl("install")
	h.says(h.ctl("doctor"), "No faults.")
}
