// Package e2e tests the built programs from outside.
package e2e

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"guardrails/e2e/harness"
)

// bin holds the programs, built once for all the tests.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "bin"); err == nil {
		// The tests of another user need to reach the programs.
		err = os.Chmod(bin, 0o755)
	}
	if err == nil {
		err = harness.Build(bin)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	// With the programs gone, no hook can start another daemon.
	if err := errors.Join(os.RemoveAll(bin), harness.CloseAgain()); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func newHome(t *testing.T) *harness.Home {
	t.Helper()
	home, err := harness.NewHome(bin)
	must(t, err)
	t.Cleanup(func() { must(t, home.Close()) })
	return home
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
