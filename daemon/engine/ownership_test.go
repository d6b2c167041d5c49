package engine_test

import (
	"strings"
	"testing"

	"guardrails/e2e/harness"
)

// run plays a command that really runs, so it may touch only the test's own files.
func (s *script) run(command string) {
	call := s.call("Bash", harness.Input{Command: command})
	s.before(call)
	out, err := s.Home.Run("bash", "-ec", command)
	s.must(err)
	s.succeed(call, out)
}

func (s *script) wantPrompt(command string, want bool) {
	s.Helper()
	reply := s.before(s.call("Bash", harness.Input{Command: command}))
	if got := reply.Specific.Reason != ""; got != want {
		s.Errorf("%s: a prompt is %v, want %v: %s", command, got, want, reply.Specific.Reason)
	}
}

func TestALineThatTheSessionCommitsToAScriptIsStillChecked(t *testing.T) {
	for line, asks := range map[string]bool{"chmod 777 notes.md": true, "echo done": false} {
		for _, name := range []string{"setup.sh", "new.sh"} {
			t.Run(name+": "+line, func(t *testing.T) {
				s := newScript(t)
				s.must(s.Write("setup.sh", "chmod 777 shared\n"))
				s.must(s.Commit())
				s.run("echo '" + line + "' >>" + name)
				s.run("echo true >>" + name)
				s.must(s.Commit())
				s.wantPrompt("sh "+name, asks)
			})
		}
	}
}

func TestDeletingOnlyDuplicatesNeedsNoPrompt(t *testing.T) {
	notes := strings.Repeat("A note of my own.\n", 20)
	for command, asks := range map[string]bool{
		"rm -rf old":                     false,
		"rm -rf old docs":                true,
		"rm -rf old; rm docs/notes.md":   true,
		"rm -rf old; : >docs/notes.md":   true,
		"rm -rf old; project-tool":       true,
		"rm -rf old; git clean -qf docs": true,
		"rm -rf mixed":                   true,
	} {
		t.Run(command, func(t *testing.T) {
			s := newScript(t)
			s.must(s.Commit())
			for name, text := range map[string]string{
				"docs/notes.md": notes, "old/notes.md": notes, "mixed/a.md": notes + "a", "mixed/b.md": notes + "b", "b.md": notes + "b",
			} {
				s.must(s.Write(name, text))
			}
			s.bash("project-tool", "")
			s.wantPrompt(command, asks)
		})
	}
}
