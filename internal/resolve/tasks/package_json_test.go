package tasks

import (
	"slices"
	"testing"
)

func TestPnpmWorkspacesAreReadInBothForms(t *testing.T) {
	want := []string{"apps/*", "!**/test"}
	for _, text := range []string{
		"packages:\n  # all\n  - 'apps/*'\n\n  - \"!**/test\" # not these\nonlyBuiltDependencies:\n  - esbuild\n",
		"packages: ['apps/*', '!**/test']\n",
	} {
		if got := PnpmWorkspaces(text); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
