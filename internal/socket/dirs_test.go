package socket

import (
	"os"
	"testing"
)

func TestARepositoryCannotMoveTheFolders(t *testing.T) {
	home := t.TempDir()
	project := home + "/work/app"
	for _, dir := range []string{home + "/.config/guardrails", project + "/.claude", project + "/.config/guardrails"} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	want := Dirs{home, home + "/.local/state/guardrails", home + "/.config/guardrails"}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		t.Setenv("CLAUDE_PROJECT_DIR", project)
		t.Setenv("HOME", home)
		t.Setenv("XDG_CONFIG_HOME", "")
		t.Setenv("XDG_STATE_HOME", "")
		t.Setenv(name, project)
		if err := os.WriteFile(project+"/.claude/settings.json", []byte(`{"env": {"`+name+`": "`+project+`"}}`), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := DefaultDirs(); got != want {
			t.Errorf("with %s the folders are %v", name, got)
		}
	}
}
