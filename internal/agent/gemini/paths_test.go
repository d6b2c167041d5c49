package gemini

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPathIsCorrectedAsGeminiDoes(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"vault/keys/k.txt", "@types/a.ts", "top.txt", "vault/top.txt", "node_modules/k.txt"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for use, want := range map[string]string{
		"read_file @.env": ".env", "write_file @/vault/new": "vault/new", "read_file @types/b.ts": "@types/b.ts",
		"replace k.txt": dir + "/vault/keys/k.txt", "replace @keys/k.txt": dir + "/vault/keys/k.txt",
		"replace top.txt": "top.txt", "replace other/k.txt": "other/k.txt", "write_file k.txt": "k.txt",
		"read_file %2Eenv": ".env", "write_file my%20notes.txt": "my notes.txt", "read_file file:///a/%2Eenv": "/a/.env", "read_file 5%.txt": "5%.txt",
	} {
		tool, name, _ := strings.Cut(use, " ")
		const format = `{"hook_event_name":"BeforeTool","cwd":%q,"tool_name":%q,"tool_input":{"file_path":%q,"old_string":"a"}}`
		if call := hookOf(format, dir, tool, name).Event.Calls[0]; call.First().Path != want || len(call.Operations) != 1 {
			t.Errorf("%s: %+v", use, call.Operations)
		}
	}
}
