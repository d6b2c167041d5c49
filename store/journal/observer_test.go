package journal_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/internal/event"
	"guardrails/internal/git/gittest"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/resolve"
	"guardrails/store/journal"
)

// oneScript is a disk on which every script has the same text.
type oneScript struct {
	resolve.NoFiles
	text string
}

func (o oneScript) Script(string) resolve.Script { return resolve.Script{Text: o.text} }

// observeScript runs a script in a repository that has just been pushed to its bare remote, and describes the facts.
func observeScript(t *testing.T, script string) []string {
	repo, remote := gittest.New(t), gittest.New(t, "--bare")
	repo.Write("ship.sh", script+"\n")
	repo.Commit("First")
	repo.Git("config", "user.name", "Test")
	repo.Git("config", "user.email", "test@example.com")
	repo.Git("remote", "add", "origin", remote.Dir)
	repo.Git("push", "-u", "origin", "main")
	repo.Write("notes.txt", "new\n")
	repo.Git("add", "notes.txt")

	// The set-up is usually within the same second as the call, but must be more than a clock tick before it.
	time.Sleep(20 * time.Millisecond)

	const command = "sh ship.sh"
	home := os.Getenv("HOME")
	observer := journal.Observer{World: project.Machine{}, Place: impact.Place{Home: home, Root: repo.Dir}, Since: time.Now()}
	call := event.NewCall("Bash", event.Operation{Action: event.Shell, Command: command})
	call.Effects = resolve.Call(call, resolve.Place{Home: home, Dir: repo.Dir, Files: oneScript{text: script}})
	run := exec.CommandContext(t.Context(), "sh", "-c", command)
	run.Dir, run.Env = repo.Dir, append(os.Environ(), "LC_ALL=C")
	out, err := run.CombinedOutput()
	call.Output, call.Outcome = string(out), event.Succeeded
	if err != nil {
		call.Outcome = event.Failed
	}

	observer.Until = time.Now()
	var described []string
	for _, fact := range observer.Facts(t.Context(), call) {
		text := strings.TrimSpace(fmt.Sprint(fact.Kind, " ", strings.ReplaceAll(fact.Text, remote.Dir, "URL")))
		if fact.Forced {
			text += " (forced)"
		}
		if fact.Failed {
			text += " (failed)"
		}
		described = append(described, text)
	}
	return described
}

func TestOnlyTheStepsOfAScriptThatRanAreFacts(t *testing.T) {
	const never = `if [ "$(cat notes.txt)" = old ]; then `
	for script, want := range map[string][]string{
		"git commit -m Ship && git push":                      {"committed Ship", "pushed origin main"},
		"git commit -qm Ship; git push -q origin HEAD:team/a": {"committed Ship", "pushed origin team/a"},
		"git commit -qnm Ship":                                {"skipped-hooks git commit -qnm Ship", "committed Ship"},
		"git stash push -qm Kept":                             {"stashed On main: Kept"},
		"git tag v1; git push origin v1":                      {"pushed URL v1"},
		"git commit -q --amend -m Again; git push -qf":        {"committed Again", "pushed origin main (forced)"},
		"git commit -q --amend -m Again; git push":            {"committed Again", "pushed URL main (failed)"},
		"git checkout -qb side; git push":                     {"pushed (failed)"},

		"git commit -qm Ship; grep -q old notes.txt && git push":          {"committed Ship"},
		"set -e; grep -q old notes.txt; git commit -m Ship; git push":     nil,
		never + "git commit -nm Ship; git push -f; git stash; rm a.c; fi": nil,
		"git fetch nowhere && git push":                                   nil,

		"for n in $(cat notes.txt notes.txt); do git commit -q --allow-empty -m $n; done": {"committed new", "committed new"},
		"git commit -qm Ship; git push --dry-run; " + never + "git push; fi":              {"committed Ship"},
		"git commit -qm Ship; " + never + "git push -f; else git push origin main:b; fi":  {"committed Ship", "pushed origin b"},
	} {
		t.Run("", func(t *testing.T) {
			if got := observeScript(t, script); !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", script, got, want)
			}
		})
	}
}
