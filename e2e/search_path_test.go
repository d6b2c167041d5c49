package e2e

import (
	"os"
	"os/exec"
	"testing"

	"guardrails/internal/ctl/doctor"
)

func TestADaemonThatAHookStartsRunsTheGitThatInstallFound(t *testing.T) {
	h := newInstallHome(t)
	git, err := exec.LookPath("git")
	must(t, err)
	must(t, os.Remove(h.path+"/git"))
	h.standIn("git", `exec "`+git+`" "$@"`)
	h.standIn("../planted/git", `exec "`+git+`" "$@"`)
	must(t, h.Commit())
	h.ctl("install", "--no-service")

	h.setenv("PATH", h.Home.Home+"/planted:"+h.path)
	h.finishCall("a")
	h.status()
	h.wantCheck(h.examine(), "git", doctor.OK, h.path+"/git")
}
