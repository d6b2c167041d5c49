package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent"
	"guardrails/internal/fs/files"
)

// recordName is the file that has the agent's name for each file that install wired.
// A variable such as CODEX_HOME may be gone by the time of the uninstall.
const recordName = "wired.json"

// record returns what earlier installs noted, with this target added.
func (t Target) record() map[string]string {
	var wired map[string]string
	text, err := files.ReadText(filepath.Join(t.Site.State, recordName))
	if err != nil || json.Unmarshal(text, &wired) != nil || wired == nil {
		wired = map[string]string{}
	}
	wired[t.Path()] = t.Name
	return wired
}

// Record notes where the agent is wired. A project's file is not noted: its uninstall edits only the file that is named.
func (t Target) Record() error {
	if t.Site.Level != agent.User {
		return nil
	}
	text, err := json.Marshal(t.record())
	if err != nil {
		return err
	} else if err := os.MkdirAll(t.Site.State, 0o700); err != nil {
		return err
	}
	return files.Write(filepath.Join(t.Site.State, recordName), 0o600, text)
}

// Installs returns the agent once for each file that has our hooks: the one that this shell names, and those of earlier installs.
func (t Target) Installs() []Target {
	var all []Target
	wired := t.record()
	for _, path := range slices.Sorted(maps.Keys(wired)) {
		other := t
		if path != t.Path() {
			// Only that file counts, not those of the project.
			other.Site.Dir, other.Site.Root = strings.TrimSuffix(path, "/"+t.HookFiles[agent.User]), ""
		}
		if wired[path] == t.Name && (path == t.Path() || t.Site.Level == agent.User) && other.Inspect().Expected {
			all = append(all, other)
		}
	}
	return all
}
