package copilot

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

var settingsNames = textutil.Set("settings.json settings.local.json config.json")

func wiringFiles(dir, _ string) []string { return []string{dir + "/" + hooksFile} }

func isSettings(name, dir string) bool {
	folder, base := path.Split(name)
	isOwn := folder == dir+"/" || strings.HasSuffix(folder, "/.copilot/") || strings.HasSuffix(folder, "/.github/copilot/")
	return settingsNames[base] && isOwn
}

// switches also reports settings that mark a folder as trusted. Only the user may set those.
var switches = agent.Finder(`disableAllHooks\W+true|(disabledHooks|trustedFolders|trusted_folders)\W+\[\s*"[^\]]*`)

// settings is the part of the settings that bears on hooks. Each file is decoded over the weaker ones.
type settings struct {
	HooksOff bool    `json:"disableAllHooks"`
	Sandbox  sandbox `json:"sandbox"`
}

type sandbox struct {
	Enabled bool `json:"enabled"`
	Policy  struct {
		Files struct {
			ReadOnly  []string `json:"readonlyPaths"`
			ReadWrite []string `json:"readwritePaths"`
			Denied    []string `json:"deniedPaths"`
		} `json:"filesystem"`
	} `json:"userPolicy"`
}

func obstacles(site agent.Site) agent.Obstacles {
	userSettings := filepath.Join(site.Dir, "settings.json")
	layers := []string{filepath.Join(site.Dir, "config.json"), userSettings}
	if site.Root != "" && site.Root != site.Home {
		for _, folder := range []string{site.Root + "/.claude", site.Root + "/.github/copilot"} {
			layers = append(layers, filepath.Join(folder, "settings.json"), filepath.Join(folder, "settings.local.json"))
		}
	}
	var merged settings
	var userSandbox sandbox
	var switchedOffIn string
	for _, name := range layers {
		wereOn := !merged.HooksOff
		if err := hookfile.DecodeFile(name, &merged); err != nil && name == userSettings {
			return agent.Obstacles{{Cause: fmt.Sprintf("Copilot CLI's settings can't be read (%v)", err), Step: "Mend " + name + "."}}
		}
		if wereOn {
			switchedOffIn = name
		}
		if name == userSettings {
			userSandbox, merged.Sandbox = merged.Sandbox, sandbox{}
		}
	}
	var found agent.Obstacles
	if merged.HooksOff {
		found.Add("hooks are switched off in "+switchedOffIn, "Take out disableAllHooks there.")
	}
	if userSandbox.Enabled && !userSandbox.shows(site.State, site.Home) {
		found.Add("Copilot CLI runs its hooks inside its sandbox, which hides the state folder, "+
			"so there is no undo and your policy is not read",
			"Add "+site.State+" to sandbox.userPolicy.filesystem.readonlyPaths in "+userSettings+".")
	}
	return found
}

func (s *sandbox) shows(folder, home string) bool {
	holds := func(listed string) bool {
		if rest, found := strings.CutPrefix(listed, "~/"); found {
			listed = filepath.Join(home, rest)
		}
		return filepath.IsAbs(listed) && pathutil.Inside(folder, filepath.Clean(listed))
	}
	files := &s.Policy.Files
	return slices.ContainsFunc(slices.Concat(files.ReadOnly, files.ReadWrite), holds) && !slices.ContainsFunc(files.Denied, holds)
}
