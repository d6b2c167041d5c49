package e2e

import (
	"cmp"
	"os"
	"sync"
	"testing"
	"time"

	"guardrails/e2e/harness"
)

// earlierRelease is the folder of the programs that are upgraded from. Without the variable they are today's too.
func earlierRelease() string { return cmp.Or(os.Getenv("GUARDRAILS_TEST_RELEASE"), bin) }

// upgrade is a home whose daemon runs from the earlier release, and has counted one call.
type upgrade struct {
	*installHome
	guard *subject
}

func newUpgrade(t *testing.T) *upgrade {
	t.Helper()
	home := newHome(t)
	u := &upgrade{asInstallHome(t, home), subjectIn(t, home)}
	u.lend("cp", "mkdir")
	u.copyPrograms(earlierRelease(), home.Home+"/.local/bin")
	u.ctl("start")
	u.finishCall("a")
	return u
}

// copyPrograms keeps the modification times, as a package manager does. Hooks then run from the folder.
func (u *upgrade) copyPrograms(from, folder string) {
	u.t.Helper()
	// A file's times can lag the clock by a tick.
	time.Sleep(20 * time.Millisecond)
	u.succeeds("/bin/sh", "-ec", `mkdir -p "$2"; cd "$1"; cp -pf guardrails-shim guardrailsctl guardrailsd "$2"`, "sh", from, folder)
	u.Bin = folder
}

func (u *upgrade) pid() int32 { return u.status().GetPid() }

// replaced sends hooks, several at once, until another daemon than the old one answers. Each call must be checked.
func (u *upgrade) replaced(old int32) int32 {
	u.t.Helper()
	u.guard.until("the old daemon gives way", func() bool {
		var hooks sync.WaitGroup
		for range 4 {
			hooks.Go(func() { u.guard.rulesHold() })
		}
		hooks.Wait()
		return u.pid() != old
	})
	return u.pid()
}

func (u *upgrade) stays(pid int32) {
	u.t.Helper()
	if u.guard.rulesHold(); u.pid() != pid {
		u.t.Error("the daemon was restarted")
	}
}

func (u *upgrade) wantKept(calls uint64) {
	u.t.Helper()
	if session := u.guard.session("kept"); session.GetCalls() != calls {
		u.t.Errorf("want %d calls, got %v", calls, session)
	}
}

func TestUpgradeInPlace(t *testing.T) {
	u := newUpgrade(t)
	old := u.pid()
	u.stays(old)
	u.copyPrograms(bin, u.Bin)
	if u.finishCall("b"); u.pid() != old {
		t.Error("the end of a call did not go to the daemon that saw its start")
	}
	u.stays(u.replaced(old))
	u.wantKept(2)
}

func TestUpgradeBesideAnOlderShim(t *testing.T) {
	u := newUpgrade(t)
	older, newer, old := u.Bin, u.Home.Home+"/newer", u.pid()
	u.copyPrograms(bin, newer)
	pid := u.replaced(old)
	for _, u.Bin = range []string{older, newer, older, newer} {
		u.stays(pid)
	}
}

func TestUpgradeUnderAService(t *testing.T) {
	for name, standIn := range map[string]func(*installHome) string{
		"systemd": (*installHome).standInSystemd, "launchd": (*installHome).standInLaunchd,
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpgrade(t)
			standIn(u.installHome)
			u.ctl("install")
			// The second time, the unit names another program than the newest.
			for _, folder := range []string{u.Bin, u.Home.Home + "/newer"} {
				old := u.pid()
				u.copyPrograms(bin, folder)
				u.stays(u.replaced(old))
				u.wantManaged()
				u.wantKept(1)
			}
		})
	}
}

func TestUpgradeToAProgramThatCannotRunKeepsTheDaemon(t *testing.T) {
	u := newUpgrade(t)
	old := u.pid()
	u.copyPrograms(bin, u.Home.Home+"/newer")
	must(t, os.Truncate(u.Bin+"/guardrailsd", 100_000))
	u.stays(old)
	_, err := u.Hook(harness.Payload{Session: "next", Event: "UserPromptSubmit", Prompt: "Go on"})
	if must(t, err); u.guard.session("next") == nil {
		t.Error("the old daemon gets no more events")
	}
}

func TestUpgradeByStart(t *testing.T) {
	u := newUpgrade(t)
	old := u.pid()
	u.copyPrograms(bin, u.Bin)
	u.ctl("start")
	u.guard.until("the old daemon gives way", func() bool { return u.pid() != old })
}
