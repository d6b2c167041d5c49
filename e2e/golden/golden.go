// Package golden compares a test's output with a file that go test -update rewrites.
package golden

import (
	"flag"
	"os"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Check fails the test if got differs from the file.
func Check(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if difference := udiff.Unified(path, "got", string(want), got); difference != "" {
		t.Errorf("if this change is meant, run the test with -update:\n%s", difference)
	}
}
