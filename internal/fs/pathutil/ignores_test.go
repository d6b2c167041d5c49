package pathutil_test

import (
	"testing"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
)

func TestAnIgnoreRuleTakesBracesAsTheyAre(t *testing.T) {
	dir := t.TempDir()
	for name, want := range map[string]bool{"keys.yml": false, "keys.{yml,json}": true} {
		if ignored, _ := pathutil.Ignores(project.Machine{}, []string{"*.{yml,json}"}, dir, dir+"/"+name); ignored != want {
			t.Errorf("%s is ignored: %v", name, ignored)
		}
	}
}
