package e2e

import (
	"os"
	"strings"
	"testing"

	"guardrails/internal/agent/claude"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/ctl/doctor"
)

// changeSettings sends the event through the hook that install wrote for it, and returns the reply.
func (h *installHome) changeSettings(hook hookfile.Command, source string) string {
	h.t.Helper()
	command := h.Command(hook.Command, hook.Args...)
	command.Stdin = strings.NewReader(`{"hook_event_name": "ConfigChange", "session_id": "s", "source": "` + source + `"}`)
	out, err := command.Output()
	must(h.t, err)
	return string(out)
}

func TestASettingsChangeIsReportedOnlyIfItSwitchesUsOff(t *testing.T) {
	h := newDoctorsPatient(t)
	settings, err := claude.ParseSettings([]byte(h.text(h.settings)))
	must(t, err)
	hook := settings.Hooks.Ours(claude.ConfigEvent)[0]
	h.put(".claude/settings.json", `{"model": "opus"}`)
	harmless := h.changeSettings(hook, "project_settings")
	h.put(".claude/settings.json", `{"model": `)
	harmless += h.changeSettings(hook, "project_settings")
	h.put(".claude/settings.json", `{"disableAllHooks": true}`)
	if skill := h.changeSettings(hook, "skills"); harmless != "" || skill != "" {
		t.Errorf("want silence, got %q and %q", harmless, skill)
	}
	h.says(h.changeSettings(hook, "project_settings"), "terminalSequence", "may no longer be guarded: disableAllHooks")
	h.says(h.ctl("report"), "1 thing needs you", "unguarded", "its hooks were switched off", "guardrailsctl doctor")

	h.ctl("uninstall", "--purge")
	h.changeSettings(hook, "user_settings")
	h.lacks(h.State)
}

func TestAnInstallWithoutTheSettingsHookIsNotProtected(t *testing.T) {
	h := newDoctorsPatient(t)
	h.editSettings(claude.ConfigEvent, "PreCompact")
	h.says(h.ctl("status"), "NOT protected")
	h.wantCheck(h.examine(), "claude code", doctor.Fault, claude.ConfigEvent)
}

func TestDoctorHasTheDaemonRunGit(t *testing.T) {
	h := newInstallHome(t)
	h.put("model.bin", "weights")
	must(t, h.Commit())
	h.ctl("install", "--no-service")
	h.ctl("stop")
	// This daemon has the home's own PATH, which has git and no git-lfs.
	_, err := h.Serve()
	must(t, err)
	h.put(".gitattributes", "*.bin filter=lfs\n")
	h.wantCheck(h.examine(), "git", doctor.OK, h.path+"/git")

	h.succeeds("git", "config", "--global", "filter.lfs.process", "git-lfs filter-process")
	h.wantCheck(h.examine(), "git", doctor.Fault, "git-lfs does not run")
	h.standIn("git-lfs", "exit 0")
	h.wantCheck(h.examine(), "git", doctor.OK, "git version")

	must(t, os.Remove(h.path+"/git"))
	h.standIn("git", "echo 'no developer tools were found' >&2; exit 1")
	h.wantCheck(h.examine(), "git", doctor.Fault, "no developer tools")
}

func TestTheServiceFindsTheUsersGit(t *testing.T) {
	for manager, unit := range map[string]string{"systemctl": systemdUnitPath, "launchctl": launchdUnitPath} {
		h := newInstallHome(t)
		h.put("notes.txt", "")
		must(t, h.Commit())
		tools, unrelated := h.Home.Home+"/tools", h.Home.Home+"/unrelated"
		h.standIn("../tools/git-lfs", "exit 0")
		h.standIn("../project/bin/git", `exec "`+h.path+`/git" "$@"`)
		h.setenv("PATH", unrelated+":"+h.path+":"+tools)
		h.says(h.unitFor(manager, unit), h.path+":"+tools+":/opt/homebrew/bin")

		h.setenv("PATH", h.Project+"/bin:"+unrelated+":"+h.path)
		if text := h.unitFor(manager, unit); strings.Contains(text, h.Project) || strings.Contains(text, unrelated) {
			t.Errorf("the unit has a folder that it should not:\n%s", text)
		}
	}
}
