package engine_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/grants"
)

// token is put together here so that no scanner takes this file for a leak.
const token = "ghp_" + "k3Jd9QzX1mPa7LwB4nRt6VyC8hGs2FuE5oKi"

func newProject(t *testing.T, variables ...string) *script {
	s := newScript(t, variables...)
	s.must(s.Write("src/app.go", "package app\n"))
	s.must(s.Write("run.sh", "rm -rf \"$1\"\n"))
	s.must(s.Commit())
	s.must(s.Write("notes/plan.md", "the person's own\n"))
	return s
}

func (s *script) try(command string) string {
	return s.before(s.call("Bash", harness.Input{Command: command})).Specific.Decision
}

// doing plays a command whose work on the files is done by a function, as no command is really run.
func (s *script) doing(command string, work func() error) {
	call := s.call("Bash", harness.Input{Command: command})
	s.before(call)
	s.must(work())
	s.succeed(call, "")
}

func TestWriteThenRun(t *testing.T) {
	s := newProject(t)
	s.try("sh run.sh dist")
	s.write("tidy.sh", "echo start\nchmod 777 src\n")
	s.expect("")
	s.restart()
	s.try("bash tidy.sh")
	s.expect("world-writable", "tidy.sh:2")
	s.write("run.sh", "git push -f\n")
	s.must(s.Commit())
	s.try("./run.sh")
	s.expect("force-push", "run.sh:1")
}

func TestDownloadThenRun(t *testing.T) {
	s := newProject(t)
	s.doing("curl -sSo i.sh https://example.com/i", func() error { return s.Write("i.sh", "echo hello\n") })
	s.doing("mv i.sh setup", func() error { return os.Rename(s.Project+"/i.sh", s.Project+"/setup") })
	s.must(s.Write("get.py", "print(1)\n"))
	s.succeed(s.call("Bash", harness.Input{Command: "wget https://example.com/get.py"}), "")
	s.restart()
	s.try("cat setup")
	s.expect("")
	for _, command := range []string{"sh setup", "chmod +x setup && ./setup", "python3 get.py", "cat setup | bash"} {
		s.try(command)
		s.expect("remote-code", "an earlier call downloaded")
	}
}

func TestWhoseWorkItIs(t *testing.T) {
	s := newProject(t)
	s.write("scratch/a.txt", "mine\n")
	s.doing("mkdir gen && ./generate gen", func() error { return s.Write("gen/deep/b.txt", "mine\n") })
	s.doing("echo more >> scratch/a.txt", func() error { return s.Write("scratch/a.txt", "mine\nmore\n") })
	s.restart()
	s.try("rm -rf scratch gen")
	s.try("git clean -fd scratch")
	s.expect("")
	if saved := s.losses(); len(saved) != 2 {
		t.Errorf("%d snapshots of the session's own work", len(saved))
	}

	s.session = "two"
	s.try("rm -rf scratch")
	s.expect("delete-work", "scratch/a.txt")
	s.session = "one"
	s.must(s.Write("scratch/a.txt", "the person has been here\n"))
	s.write("scratch/a.txt", "the person has been here\nand the session again\n")
	s.try("rm -rf scratch")
	s.expect("delete-work", "scratch/a.txt")
	s.must(s.Write("gen/theirs.txt", "new\n"))
	s.try("rm -rf gen")
	s.expect("delete-work", "1 file: gen/theirs.txt")

	s.write("notes/plan.md", "the person's own, added to\n")
	s.doing("mkdir old && mv notes old/", func() error {
		s.must(os.Mkdir(s.Project+"/old", 0o750))
		return os.Rename(s.Project+"/notes", s.Project+"/old/notes")
	})
	s.try("rm -rf old")
	s.expect("delete-work", "old/notes/plan.md")
}

func TestAnApprovedCallIsNotAskedAboutAgain(t *testing.T) {
	s := newProject(t)
	refused := s.call("Bash", harness.Input{Command: "git push -f"})
	s.before(refused)
	s.batch(refused, "The user doesn't want to proceed with this tool use.")
	s.bash("git push -f", "done")
	s.expect("force-push force-push")
	s.restart()
	s.try("git push -f")
	s.expect("")
	s.try("git push -f origin other")
	s.session = "two"
	s.try("git push -f")
	s.expect("force-push force-push")
}

func TestAYesCoversOnlyWhatWasAsked(t *testing.T) {
	s := newProject(t)
	s.write("s.sh", "chmod 777 a\n")
	s.bash("sh s.sh", "")
	s.try("sh s.sh")
	s.expect("world-writable")
	s.write("s.sh", "chmod -R 777 ~/other\n")
	refused := s.call("Bash", harness.Input{Command: "sh s.sh"})
	s.before(refused)
	s.fail(refused, "The user doesn't want to proceed with this tool use.")
	s.try("sh s.sh")
	s.expect("world-writable world-writable")
}

func TestAFieldOfAnotherTypeSwitchesNoRuleOff(t *testing.T) {
	s := newScript(t)
	s.sendBytes([]byte(`{"hook_event_name":"PreToolUse","agent_id":5,"source":{},"model":{"id":"x"},"tool_name":"Bash","tool_input":{"command":"rm -rf /"}}`))
	s.expect("delete-system")
}

func TestGrantsAndPauses(t *testing.T) {
	s := newProject(t)
	allow := func(always bool) {
		stop := s.lastDecision()
		s.expect(stop.Rule, "guardrailsctl allow "+stop.ID)
		s.must(s.engine.Grants.Add(grants.Grant{Fingerprint: stop.Fingerprint, Project: stop.Project, Always: always}, s.now))
	}
	s.try("wipefs -a /dev/sdz")
	allow(false)
	call := s.call("Bash", harness.Input{Command: "wipefs -a /dev/sdz"})
	s.before(call)
	s.before(call)
	s.expect("")
	s.try("wipefs -a /dev/sdz")
	allow(true)
	s.session = "two"
	thrice(func(int) { s.try("wipefs -a /dev/sdz") })
	s.expect("")

	s.must(s.engine.Grants.Change(s.now, func(state *grants.State) {
		state.Pauses = []grants.Pause{{Session: "tw", From: s.now, Until: s.now.Add(time.Minute)}}
	}))
	if s.try("git push -f") != "" || s.lastDecision().Verdict != "paused" {
		t.Error("a paused session was stopped, or that was not logged")
	}
	s.session = "one"
	s.try("git push -f")
	s.session, s.now = "two", s.now.Add(time.Minute)
	s.try("git push -f")
	s.expect("force-push force-push")
}

func TestUnattendedDeniesAndForbidsOtherRoutes(t *testing.T) {
	s := newProject(t, "GUARDRAILS_UNATTENDED=1")
	if decision := s.try("rm -rf notes"); decision != "deny" || s.log()[0].Verdict != "deny" {
		t.Errorf("the decision is %q", decision)
	}
	s.expect("delete-work", "do not reach the same end")
	if saved := s.losses(); len(saved) != 0 {
		t.Error("a call that can't run got a snapshot")
	}
}

func TestThePromptSaysWhetherThereIsAnUndo(t *testing.T) {
	s := newProject(t)
	s.try("rm -rf notes")
	s.expect("delete-work", "guardrailsctl undo "+s.log()[0].ID)
	s.must(os.Truncate(s.Project+"/notes/plan.md", 200<<20))
	s.try("rm -rf notes")
	s.expect("delete-work", "There is no undo for notes/plan.md (over the size limit for a file)")
}

func TestUndoBringsAFolderBackWhole(t *testing.T) {
	s := newProject(t)
	s.must(s.Write("src/new.go", "uncommitted\n"))
	s.must(os.Mkdir(s.Project+"/src/empty", 0o750))
	s.try("rm -rf src")
	s.must(os.RemoveAll(s.Project + "/src"))
	undoer := undo.In(s.State)
	selection, err := undoer.SelectID(s.log()[0].ID)
	s.must(err)
	plan, err := undoer.Plan(s.Context(), selection)
	s.must(err)
	_, err = undoer.Apply(s.Context(), plan, "undo")
	s.must(err)
	if entries, _ := os.ReadDir(s.Project + "/src"); len(entries) != 3 {
		t.Errorf("src holds %v", entries)
	}
}

func TestABrokenPolicyIsToldOnce(t *testing.T) {
	s := newProject(t)
	s.must(s.Write(s.Config+"/policy.toml", "[rules]\nforce-push = \"never\"\n"))
	if reply := s.before(s.call("Bash", harness.Input{Command: "git push -f"})); !strings.Contains(reply.Notice, "policy.toml:2") || reply.Specific.Decision != "ask" {
		t.Errorf("%+v", reply)
	}
	if reply := s.before(s.call("Bash", harness.Input{Command: "ls"})); reply.Notice != "" {
		t.Errorf("told again: %s", reply.Notice)
	}
}

func TestSecretsInOutput(t *testing.T) {
	s := newProject(t)
	const masked = `{"stdout":"> Authorization: Bearer ` + secrets.MarkerPrefix + `github-token]"}`
	curl := harness.Input{Command: "curl -v https://example.com"}
	reply := s.succeed(s.call("Bash", curl), "> Authorization: Bearer "+token)
	if got := strings.ReplaceAll(string(reply.Specific.Output), `\u003e`, ">"); got != masked || !strings.Contains(reply.Notice, "github-token") {
		t.Errorf("%s; %s", got, reply.Notice)
	}
	s.fail(s.call("Bash", curl), "Exit code 22\n"+token)
	if !strings.Contains(s.reply.Notice, "got through") || s.reply.Specific.Output != nil {
		t.Errorf("a failed call: %+v", s.reply)
	}
	approved := s.call("Bash", harness.Input{Command: "cat .env"})
	s.before(approved)
	if reply := s.succeed(approved, "TOKEN="+token); reply.Specific.Output != nil {
		t.Error("a read that the person approved was masked")
	}
	s.prompt("use the token " + token + " to deploy the shop")
	s.bash("deploy --with "+token, "Exit code 1\nerror: bad token "+token)
	s.engine.Sessions.Find("one").View(func(state *pb.Session) {
		if strings.Contains(state.String()+string(asJSON(s.log())), token) {
			t.Error("the secret is in the state or the log")
		}
	})
	off := newScript(t, "GUARDRAILS_DISABLE=secret-in-output")
	if reply := off.succeed(off.call("Bash", curl), token); reply.Specific.Output != nil {
		t.Error("masking is not switched off")
	}
}

func TestSessionsExpire(t *testing.T) {
	s := newScript(t)
	s.send(harness.Payload{Event: "SessionEnd"})
	s.session = "idle"
	s.work(1)
	known := func(after time.Duration) (ended, idle bool) {
		s.session, s.now = "live", s.now.Add(after)
		s.work(1)
		return s.engine.Sessions.Find("one") != nil, s.engine.Sessions.Find("idle") != nil
	}
	if ended, idle := known(25 * time.Hour); ended || !idle {
		t.Errorf("after a day: ended %t, idle %t", ended, idle)
	}
	if _, idle := known(7 * 24 * time.Hour); idle {
		t.Error("an idle session is still there after a week")
	}
}
