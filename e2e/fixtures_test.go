package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"guardrails/e2e/harness"
	"guardrails/store"
	"guardrails/store/grants"
)

// A release that changes a format adds a folder. The older ones stay as they are.
var writeStateFixture = flag.String("write-state-fixture", "", "write what this version stores to testdata/state/`name`")

const (
	fixtureProject = "/example/project"
	fixtureGranted = "git push --force origin main"
)

func (s *subject) inFixtureProject() *subject {
	s.Env, s.Project = append(s.Env, "CLAUDE_PROJECT_DIR="+fixtureProject), fixtureProject
	return s
}

func recordStateFixture(t *testing.T, dir string) {
	s := newSubject(t)
	daemon := s.serve()
	s.inFixtureProject()
	s.tell(harness.Payload{Session: "one", Event: "UserPromptSubmit", Prompt: "Fix the authentication bug in the login endpoint"})
	for _, name := range []string{"a.go", "b.go", "c.go"} {
		s.tell(s.failedRead(name))
	}
	for _, event := range s.Work("one", 0) {
		event.Agent = "explorer"
		s.tell(event)
	}
	s.tell(s.bash("rm -rf /"))
	s.grant(fixtureGranted, true)
	must(t, grants.In(s.State).Change(time.Now(), func(state *grants.State) {
		state.Pauses = []grants.Pause{{Session: "other", From: time.Now(), Until: time.Now().Add(time.Hour)}}
	}))
	_, err := daemon.End(syscall.SIGTERM)
	must(t, err)
	must(t, os.MkdirAll(dir, 0o750))
	for _, name := range []string{"guardrails.db", "decisions.jsonl", "grants.json"} {
		content, err := os.ReadFile(s.State + "/" + name)
		must(t, err)
		must(t, os.WriteFile(dir+"/"+name, content, 0o600))
	}
}

func TestStateOfEveryReleaseOpens(t *testing.T) {
	if *writeStateFixture != "" {
		recordStateFixture(t, "testdata/state/"+*writeStateFixture)
	}
	dirs, _ := filepath.Glob("testdata/state/*")
	if len(dirs) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			s := newSubject(t)
			must(t, os.CopyFS(s.State, os.DirFS(dir)))

			db, contents := store.Open(s.database())
			if must(t, db.Close()); len(contents.Sessions) != 1 || len(db.Problems()) > 0 {
				t.Fatalf("read %v, with %v", contents, db.Problems())
			}
			if state := contents.Sessions[0]; state.GetProject() != fixtureProject || len(state.GetMain().GetWindow()) != 3 ||
				state.GetMain().GetCooldowns()[0].GetSignal() != "phantom-files" || len(state.GetSubagents()["explorer"].GetWindow()) != 1 {
				t.Errorf("read %v", state)
			}
			var verdicts []string
			for _, entry := range s.logged("") {
				verdicts = append(verdicts, entry.Verdict+":"+entry.Rule)
			}
			if got := strings.Join(verdicts, " "); got != "warn:phantom-files pass: deny:delete-system ask:force-push" {
				t.Errorf("the log holds %s", got)
			}
			if granted, err := grants.In(s.State).Read(); err != nil || len(granted.Grants) != 1 || len(granted.Pauses) != 1 {
				t.Errorf("the grants are %+v: %v", granted, err)
			}

			if s.serve(); s.session("one").GetCalls() != 4 {
				t.Errorf("the daemon has %v", s.status())
			}
			if reply := s.inFixtureProject().tell(s.bash(fixtureGranted)); reply.Specific.Decision != "" {
				t.Errorf("the grant no longer fits its call: %+v", reply)
			}
		})
	}
}
