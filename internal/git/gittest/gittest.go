// Package gittest makes repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a work tree in a test's temporary folder.
type Repo struct {
	Dir string
	t   testing.TB
}

// New runs git init with some options. It gives the test a home of its own, so that no config of the user's is read.
func New(t testing.TB, options ...string) Repo {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	repo := Repo{dir, t}
	repo.Git(append([]string{"init", "-q", "-b", "main"}, options...)...)
	return repo
}

// Git runs a command that must succeed, and returns its trimmed output.
func (r Repo) Git(args ...string) string {
	r.t.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}
	command := exec.CommandContext(r.t.Context(), "git", append(identity, args...)...)
	command.Dir = r.Dir
	out, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Write creates or replaces a file, and returns its path.
func (r Repo) Write(name, content string) string {
	r.t.Helper()
	path := filepath.Join(r.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return path
}

// Commit commits all changes, and returns the commit's id.
func (r Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", message)
	return r.Git("rev-parse", "HEAD")
}
