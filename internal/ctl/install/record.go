package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"guardrails/internal/fs/files"
	"guardrails/internal/socket"
)

// record has the agent's name for each file that install wired. A variable such as CODEX_HOME may be gone by the time of the uninstall.
type record map[string]string

func recordPath(dirs socket.Dirs) string { return filepath.Join(dirs.State, "wired.json") }

func readRecord(dirs socket.Dirs) record {
	var wired record
	if text, err := files.ReadText(recordPath(dirs)); err != nil || json.Unmarshal(text, &wired) != nil || wired == nil {
		return record{}
	}
	return wired
}

// Record notes where the agent is wired.
func (o Other) Record(dirs socket.Dirs) error {
	wired := readRecord(dirs)
	wired[o.Path] = o.Name
	text, err := json.Marshal(wired)
	if err != nil {
		return err
	} else if err := os.MkdirAll(dirs.State, 0o700); err != nil {
		return err
	}
	return files.Write(recordPath(dirs), 0o600, text)
}

// WiredFiles returns the agent once for each file that has our hooks: the one that this shell names, and those of earlier installs.
func (o Other) WiredFiles(dirs socket.Dirs) []Other {
	wired := readRecord(dirs)
	wired[o.Path] = o.Name
	var all []Other
	for _, o.Path = range slices.Sorted(maps.Keys(wired)) {
		if wired[o.Path] == o.Name && o.IsWired() {
			all = append(all, o)
		}
	}
	return all
}
