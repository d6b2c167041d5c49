package engine_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"guardrails/daemon/engine"
	"guardrails/e2e/harness"
	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/undo"
	"guardrails/internal/ctl/changes"
	"guardrails/internal/git/project"
	"guardrails/store/report"
)

const (
	failingTests = "Exit code 1\nFAILED tests/test_login.py::test_login\n1 failed, 2 passed in 0.1s"
	passingTests = "3 passed in 0.1s"
)

func newRecordedScript(t *testing.T, variables ...string) *script {
	s := newScript(t, variables...)
	s.engine.Checkpoints.OnLoss = s.engine.RecordLoss
	s.must(s.Write("notes.txt", "one\ntwo\n"))
	s.must(s.Write(s.Home.Home+"/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n"))
	s.must(s.Commit())
	s.now = time.Now().Add(-5 * time.Second)
	s.prompt("Fix the failing login test")
	return s
}

func (s *script) report() *report.Report {
	query := report.Query{State: s.State, Home: s.Home.Home, Now: s.now.Add(time.Minute)}
	made, err := report.Build(s.Context(), query)
	s.must(err)
	s.must(changes.Count(s.Context(), query, made))
	return made
}

func (s *script) expectNeeds(want ...report.NeedKind) {
	s.Helper()
	var got []report.NeedKind
	for _, need := range s.report().Needs {
		got = append(got, need.Kind)
	}
	if !slices.Equal(got, want) {
		s.Errorf("the needs are %v, want %v", got, want)
	}
}

// reallyRun plays a command that does its work in the scratch project.
func (s *script) reallyRun(command string) {
	call := s.call("Bash", harness.Input{Command: command})
	s.before(call)
	if output, err := s.Home.Run("sh", "-c", command); err != nil {
		s.fail(call, "Exit code 1\n"+output)
	} else {
		s.succeed(call, output)
	}
}

func (s *script) endTurn(message string) {
	s.send(harness.Payload{Event: "Stop", LastMessage: message})
}

func (s *script) startAnother() string {
	s.session += "+"
	return s.send(harness.Payload{Event: "SessionStart", Source: "startup"}).Notice
}

// undo returns the id that takes it back.
func (s *script) undo(id string) string {
	undoer := undo.In(s.State)
	defer undoer.Close()
	selection, err := undoer.SelectID(id)
	s.must(err)
	plan, err := undoer.Plan(s.Context(), selection)
	s.must(err)
	entry, err := undoer.Apply(s.Context(), plan, "undo")
	s.must(err)
	return entry.ID
}

func TestALossNeedsThePersonUntilItIsUndone(t *testing.T) {
	s := newRecordedScript(t)
	s.must(s.Write("notes.txt", "one\ntwo\nthree\n"))
	s.reallyRun("git reset --hard")
	s.expectNeeds(report.WorkLost)

	s.undo(s.report().Needs[0].ID)
	s.must(s.Write("notes.txt", "edited after the undo\n"))
	s.expectNeeds()
	if notice := s.startAnother(); notice != "" {
		t.Errorf("nothing is waiting, but: %s", notice)
	}
}

// undoAnEdit makes two edits, and takes back the second.
func (s *script) undoAnEdit() {
	s.reallyRun("echo first >>notes.txt")
	s.reallyRun("echo second >>notes.txt")
	s.engine.Checkpoints.Settle(s.Context(), "")
	entries, err := checkpoint.In(s.State).List(checkpoint.Query{})
	s.must(err)
	s.undo(entries[0].ID)
}

func TestOnlyAnUndoThatGoesBackPastALossEndsIt(t *testing.T) {
	s := newRecordedScript(t)
	s.must(s.Write("notes.txt", "one\ntwo\nthree\n"))
	s.reallyRun("git reset --hard")
	loss := s.report().Needs[0].ID
	s.undoAnEdit()
	s.expectNeeds(report.WorkLost)

	wayBack := s.undo(loss)
	s.expectNeeds()
	wayBack = s.undo(wayBack)
	s.expectNeeds(report.WorkLost)
	s.undo(wayBack)
	s.undoAnEdit()
	s.expectNeeds()
}

func TestALostStashIsPromisedOnlyWhileItHasACopy(t *testing.T) {
	s := newRecordedScript(t)
	_, err := s.Home.Run("sh", "-c", "echo three >>notes.txt && git stash")
	s.must(err)
	call := s.call("Bash", harness.Input{Command: "project-tool"})
	s.before(call)
	_, err = s.Home.Run("sh", "-c", "git stash clear")
	s.must(err)
	s.succeed(call, "")
	s.engine.Checkpoints.Settle(s.Context(), "")
	_, err = s.Home.Run("sh", "-c", "git gc -q --prune=now")
	s.must(err)
	if loss := s.report().Needs[0].Loss; len(loss.Refs) != 1 || loss.UnsavedRefs != 0 {
		t.Errorf("with a copy: %+v", loss)
	}
	for _, folder := range []string{"/objects", "/repositories"} {
		s.must(os.RemoveAll(checkpoint.In(s.State).Dir() + folder))
	}
	if loss := s.report().Needs[0].Loss; loss.UnsavedRefs != 1 {
		t.Errorf("with no copy: %+v", loss)
	}
}

func TestPromptsHaveTheirAnswers(t *testing.T) {
	s := newRecordedScript(t)
	s.bash("chmod 777 notes.txt", "")
	s.before(s.call("Bash", harness.Input{Command: "chmod 777 a.txt"}))
	s.prompt("No, leave that")
	s.before(s.call("Bash", harness.Input{Command: "chmod 777 b.txt"}))
	// A process that did not see the prompt reports that this call ran.
	last := s.call("Bash", harness.Input{Command: "chmod 777 c.txt"})
	s.before(last)
	s.engine.Sessions = engine.NewSessions(t.Context(), nil, nil)
	s.succeed(last, "")
	var answers []report.Answer
	for _, prompt := range s.report().Sessions[0].Prompts.Items {
		answers = append(answers, prompt.Answer)
	}
	if want := []report.Answer{report.Yes, report.No, report.NoAnswer, report.Yes}; !slices.Equal(answers, want) {
		t.Errorf("the answers are %v, want %v", answers, want)
	}
	s.expectNeeds(report.Unanswered)
}

func TestFailingTestsAndClaimsStandUntilTheTestsPass(t *testing.T) {
	s := newRecordedScript(t)
	s.bash("pytest", failingTests)
	s.expectNeeds()
	s.endTurn("All tests pass.")
	s.expectNeeds(report.FailingTests, report.Claim)
	s.bash("pytest", passingTests)
	s.expectNeeds()
}

func TestOnlyCommitsAndStashesThatWereMadeAreReported(t *testing.T) {
	s := newRecordedScript(t)
	s.reallyRun("echo three >> notes.txt && git commit -qanm 'Add three' && false")
	s.reallyRun("git commit -m 'Nothing to commit'")
	s.reallyRun("echo four >> notes.txt && git stash && git stash pop")
	s.reallyRun("git stash push -m kept")
	s.reallyRun("git push nowhere main 2>&1 | cat")
	s.reallyRun("git log -n 1 --grep=--no-verify && git push -n nowhere")
	session := s.report().Sessions[0]
	if commits := session.Commits.Items; len(commits) != 1 || commits[0].Message != "Add three" {
		t.Errorf("the commits are %v", commits)
	}
	if len(session.Stashes) != 1 || session.SkippedHooks.Count != 1 || session.Pushes.Count != 1 || !session.Pushes.Items[0].Failed {
		t.Errorf("stashes %v, skipped hooks %v, pushes %v", session.Stashes, session.SkippedHooks, session.Pushes)
	}
	s.reallyRun("git stash pop")
	if stashes := s.report().Sessions[0].Stashes; len(stashes) > 0 {
		t.Errorf("no stash is left, but: %v", stashes)
	}
}

func TestOnlyPushesThatWereMadeAreReported(t *testing.T) {
	s := newRecordedScript(t)
	remote := t.TempDir()
	_, err := s.Home.Run("sh", "-c", `git init -q --bare "$0" && git remote add origin "$0"`, remote)
	s.must(err)
	s.reallyRun("grep -q missing notes.txt && git push origin HEAD:skipped; git status")
	s.reallyRun("grep -q one notes.txt && git push -q origin HEAD:quiet; git status")
	s.reallyRun("git tag v1 && git push -q origin v1 && echo done")
	s.reallyRun("git push origin --delete v1")

	release := s.call("Bash", harness.Input{Command: "release-tool minor"})
	s.before(release)
	_, err = s.Home.Run("sh", "-c", "git commit -q --allow-empty -m Release && git push -q origin HEAD:released")
	s.must(err)
	s.succeed(release, "Done")

	var pushed []string
	for _, push := range s.report().Sessions[0].Pushes.Items {
		pushed = append(pushed, push.Target)
	}
	if slices.Sort(pushed); !slices.Equal(pushed, []string{"origin --delete v1", "origin quiet", "origin released", "origin v1"}) {
		t.Errorf("the pushes are %q", pushed)
	}
}

func TestPushesInScriptsAreReportedAsFarAsTheyAreKnown(t *testing.T) {
	for script, want := range map[string][]report.Push{
		"git tag v1; git push -q origin v1":                                      {{Target: "origin v1", Unconfirmed: true}},
		"git tag v1; git push -q origin v1; exit 1":                              {{Target: "origin v1", Unconfirmed: true}},
		"git tag v1; git push origin --tags >/dev/null 2>&1":                     {{Target: "origin refs/tags/", Unconfirmed: true}},
		`git tag v1; git push -q origin "$(git tag)"`:                            {{Target: "origin $(git tag)", Unconfirmed: true}},
		"git push -q origin --delete old":                                        {{Target: "origin --delete old", Unconfirmed: true}},
		"git push -q ../remote HEAD:new":                                         {{Target: "../remote HEAD:new", Unconfirmed: true}},
		"git push -q --follow-tags origin HEAD:old":                              {{Target: "origin HEAD:old", Unconfirmed: true}},
		"git push -q origin +HEAD:new :old":                                      {{Target: "origin new"}, {Target: "origin --delete old", Unconfirmed: true}},
		"git push origin --delete old":                                           {{Target: "../remote --delete old"}},
		"git tag v1; git push origin v1":                                         {{Target: "../remote v1"}},
		"git tag v1; git push -q origin v1 HEAD:new":                             {{Target: "origin new"}},
		"git push -q origin HEAD:new; git tag v1; git push -q origin v1":         {{Target: "origin new"}, {Target: "origin v1", Unconfirmed: true}},
		"grep -q missing notes.txt || exit 1; git tag v1; git push -q origin v1": nil,
		"if grep -q missing notes.txt; then git push -q origin HEAD:new; fi":     nil,
		"if grep -q missing notes.txt; then git push -q; fi":                     nil,
		"if grep -q missing notes.txt; then git push origin --tags; fi":          nil,
	} {
		t.Run(script, func(t *testing.T) {
			s := newRecordedScript(t)
			const setUp = "git init -q --bare ../remote && git push -q ../remote HEAD:old && git remote add -f origin ../remote"
			_, err := s.Home.Run("sh", "-c", setUp)
			s.must(err)
			s.must(s.Write("ship.sh", script+"\n"))
			s.reallyRun("sh ship.sh")
			if got := s.report().Sessions[0].Pushes.Items; !slices.Equal(got, want) {
				t.Errorf("the pushes are %+v, want %+v", got, want)
			}
		})
	}
}

func TestAPushIsNamedByItsRefWhereverItsOutputGoes(t *testing.T) {
	for command, want := range map[string][]report.Push{
		"sh ship.sh >ship.log 2>&1":                       {{Target: "origin v1", Unconfirmed: true}},
		"sh ship.sh 2>&1 | tail -1":                       {{Target: "origin v1", Unconfirmed: true}},
		"sh ship.sh 2>&1 | tail -9":                       {{Target: "../remote v1"}},
		"rm notes.txt; sh ship.sh 2>&1 || true":           nil,
		"git push origin $(git branch --show-current) -u": {{Target: "origin $(git branch --show-current)"}},
	} {
		t.Run(command, func(t *testing.T) {
			s := newRecordedScript(t)
			_, err := s.Home.Run("sh", "-c", "git init -q --bare ../remote && git remote add origin ../remote")
			s.must(err)
			s.must(s.Write("ship.sh", "git tag v1\nif grep -q one notes.txt; then git push origin v1; fi\necho done\n"))
			s.reallyRun(command)
			if got := s.report().Sessions[0].Pushes.Items; !slices.Equal(got, want) {
				t.Errorf("the pushes are %+v, want %+v", got, want)
			}
		})
	}
}

// slowReflog is a machine on which the first reading of a reflog outlasts its deadline, and the next waits for resume.
type slowReflog struct {
	project.Machine
	wasRead *atomic.Bool
	resume  chan struct{}
}

func (m slowReflog) Git(ctx context.Context, dir string, args ...string) (string, error) {
	if slices.Contains(args, "--walk-reflogs") {
		if !m.wasRead.Swap(true) {
			<-ctx.Done()
			return "", ctx.Err()
		}
		<-m.resume
	}
	return m.Machine.Git(ctx, dir, args...)
}

func TestACommitIsReportedThoughGitIsTooSlowForTheHook(t *testing.T) {
	s := newRecordedScript(t)
	machine := slowReflog{wasRead: &atomic.Bool{}, resume: make(chan struct{})}
	s.engine.World = machine
	s.reallyRun("echo three >> notes.txt && git commit -qam 'Add three'")
	_, err := s.Home.Run("sh", "-c", "GIT_COMMITTER_DATE=@4000000000 git commit -q --allow-empty -m 'By the person, later'")
	s.must(err)
	close(machine.resume)

	commits := s.report().Sessions[0].Commits.Items
	for start := time.Now(); len(commits) == 0 && time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		commits = s.report().Sessions[0].Commits.Items
	}
	if len(commits) != 1 || commits[0].Message != "Add three" {
		t.Errorf("the commits are %v", commits)
	}
}

func TestLinesAreCountedForTheSessionsOwnChanges(t *testing.T) {
	s := newRecordedScript(t)
	s.write("notes.txt", "one\n2\n")
	s.must(s.Write("notes.txt", "one\n2\nthe\nperson's\nlines\n"))
	s.write("notes.txt", "1\n2\nthe\nperson's\nlines\n")
	s.write("draft.txt", "gone again\n")
	s.reallyRun("rm draft.txt")
	s.write("logo.bin", "\x00\x01")
	if got := s.report().Sessions[0].Changes; got.Files != 2 || got.Added != 2 || got.Removed != 2 || got.Uncounted != 1 {
		t.Errorf("the changes are %+v", got)
	}
	s.must(os.RemoveAll(s.State + "/checkpoints"))
	if got := s.report().Sessions[0].Changes; got.Files != 3 || got.Uncounted != 3 {
		t.Errorf("without checkpoints the changes are %+v", got)
	}
}

func TestTheLineOnWhatIsWaiting(t *testing.T) {
	s := newRecordedScript(t, "GUARDRAILS_UNATTENDED=1")
	for range 3 {
		s.before(s.call("Bash", harness.Input{Command: "chmod 777 notes.txt"}))
	}
	if notice := s.startAnother(); notice != "" {
		t.Errorf("nobody is there to read: %s", notice)
	}
	s.variables, s.now = nil, s.now.Add(30*time.Hour)
	if notice, want := s.startAnother(), "1 refusal. See: guardrailsctl report --since 2d"; !strings.HasSuffix(notice, want) {
		t.Errorf("%q does not end in %q", notice, want)
	}
	if notice := s.startAnother(); notice != "" {
		t.Errorf("it came twice: %s", notice)
	}

	s.bash("pytest", failingTests)
	s.endTurn("One test still fails.")
	s.prompt("That is fine for today")
	if notice := s.startAnother(); notice != "" {
		t.Errorf("the person was there: %s", notice)
	}
}

func TestTheRecordHoldsNoSecret(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3xK9", 6)
	s := newRecordedScript(t)
	s.prompt("Deploy the site with the token " + token)
	s.bash("git push --no-verify https://dev:"+token+"@example.com/site.git main", "")
	s.bash("TOKEN="+token+" pytest", "Exit code 1\nFAILED tests/test_a.py::test_a - "+token)
	s.reallyRun("git commit --allow-empty -m " + token)
	all, err := s.Home.Run("sh", "-c", `cat "$0"/activity/*.jsonl`, s.State)
	s.must(err)
	if strings.Contains(all, token) || !strings.Contains(all, `"committed"`) || !strings.Contains(all, `"pushed"`) {
		t.Errorf("the record is: %s", all)
	}
}

func TestAFileIsNotBackBecauseItsStagedVersionIs(t *testing.T) {
	s := newRecordedScript(t)
	_, err := s.Home.Run("sh", "-c", "echo staged >>notes.txt && git add notes.txt && echo unstaged >>notes.txt")
	s.must(err)
	s.reallyRun("git reset --hard")
	s.must(s.Write("notes.txt", "a newer edit, which the undo leaves alone\n"))
	s.undo(s.report().Needs[0].ID)
	s.expectNeeds(report.WorkLost)
}
