package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guardrails/store"
	"guardrails/store/grants"
)

const (
	fixtureProject = "/example/project"
	fixtureGranted = "git push --force origin main"
)

func (s *subject) inFixtureProject() *subject {
	s.Env, s.Project = append(s.Env, "CLAUDE_PROJECT_DIR="+fixtureProject), fixtureProject
	return s
}

func TestStateOfEveryReleaseOpens(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/state/v1")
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
