package claude

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/fs/files"
)

const (
	managedName = "managed-settings.json"
	dropInsName = "managed-settings.d"
	// remoteName is Claude Code's copy of the settings that an organisation serves.
	remoteName  = "remote-settings.json"
	profileName = "com.anthropic.claudecode.plist"
)

var levels = agent.Levels{"settings.json", ".claude/settings.json", ".claude/settings.local.json"}

// The levels that are only read: an administrator's settings, and a plugin's hooks. Later levels override earlier ones.
const (
	managedLevel = agent.Local + 1 + iota
	pluginLevel
)

// File is a settings file that exists, or a plugin's file with a hook of ours. Settings is empty if it has a fault.
type File struct {
	*Settings
	Level agent.Level
	Path  string
	Fault error
	// plugin is the plugin's id, and enabledBy the file that enables it.
	plugin    string
	enabledBy *File
}

// isManaged reports whether an administrator put the file's hooks in place.
func (f File) isManaged() bool {
	return f.Level == managedLevel || f.Level == pluginLevel && f.enabledBy.Level == managedLevel
}

// machine is where the settings are read from.
type machine struct {
	// managed is the administrator's folder, and profiles that of the MDM profiles. Either may be "".
	managed, profiles string
	read              func(path string) ([]byte, error)
}

func thisMachine() machine {
	if runtime.GOOS == "darwin" {
		return machine{managed: "/Library/Application Support/ClaudeCode", profiles: "/Library/Managed Preferences", read: readSettings}
	}
	return machine{managed: "/etc/claude-code", read: readSettings}
}

func readSettings(path string) ([]byte, error) {
	text, err := files.Read(path, hookfile.MaxSize)
	if err != nil || filepath.Base(path) != profileName {
		return text, err
	}
	// A profile may be a binary plist. Claude Code converts it in the same way.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return exec.CommandContext(ctx, "/usr/bin/plutil", "-convert", "json", "-o", "-", "--", path).Output()
}

// files reads the settings that apply in a project, or with no root those of the user. Plugins come last.
func (m machine) files(dir, root string) []File {
	var all []File
	add := func(level agent.Level, path string) {
		if !filepath.IsAbs(path) || slices.ContainsFunc(all, func(f File) bool { return f.Path == path }) {
			return
		}
		text, err := m.read(path)
		if errors.Is(err, fs.ErrNotExist) || err != nil && filepath.Base(path) == profileName {
			return
		}
		file := File{Level: level, Path: path}
		if err == nil {
			file.Settings, err = ParseSettings(text)
		}
		if err != nil {
			file.Settings, file.Fault = &Settings{}, fmt.Errorf("%s: %w", path, err)
		}
		all = append(all, file)
	}
	for level := agent.User; level <= agent.Local; level++ {
		add(level, levels.File(agent.Site{Dir: dir, Root: root, Level: level}))
	}
	for _, path := range m.managedPaths(dir) {
		add(managedLevel, path)
	}
	return append(all, m.pluginFiles(all, dir, root)...)
}

// managedPaths lists the administrator's files, the weakest first.
func (m machine) managedPaths(dir string) []string {
	if m.managed == "" {
		return nil
	}
	paths := []string{filepath.Join(m.managed, managedName)}
	dropIns, _ := os.ReadDir(filepath.Join(m.managed, dropInsName))
	for _, entry := range dropIns {
		if name := entry.Name(); filepath.Ext(name) == ".json" && !strings.HasPrefix(name, ".") && !entry.IsDir() {
			paths = append(paths, filepath.Join(m.managed, dropInsName, name))
		}
	}
	if m.profiles != "" {
		paths = append(paths, filepath.Join(m.profiles, profileName))
		if person, err := user.Current(); err == nil {
			paths = append(paths, filepath.Join(m.profiles, person.Username, profileName))
		}
	}
	return append(paths, filepath.Join(dir, remoteName))
}
