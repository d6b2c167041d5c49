package gemini

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/agent/payload"
	"guardrails/internal/fs/pathutil"
)

func settingsFiles(dir, root string) []string {
	return []string{dir + "/" + settingsFile, root + "/.gemini/" + settingsFile}
}

func isSettings(name, dir string) bool {
	folder, base := path.Split(name)
	isOwn := strings.HasSuffix(folder, "/.gemini/") || folder == dir+"/" || folder == systemFolder()+"/"
	return isOwn && (base == settingsFile || base == trustFile || base == "system-defaults.json" || base == ".env")
}

func systemFolder() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/GeminiCli"
	}
	return "/etc/gemini-cli"
}

// variablePattern fits the variables that change trust, and those that name another file for trust or for the system's settings.
const variablePattern = `\bGEMINI_(CLI_TRUST_WORKSPACE[\s"'=]+(true|false)|RESTRICTED_MODE[\s"'=]+true|` +
	`CLI_(TRUSTED_FOLDERS|SYSTEM_SETTINGS)_PATH[\s"'=]+\S+)`

// switches also reports settings that mark a folder as trusted. Only the user may set those.
var switches = agent.Finder(
	`(hooksConfig|folderTrust)\W[^}]*?enabled\W+false|disabled\W+\[[^\]]*guardrails|"[^"\n]*"\W+(TRUST_FOLDER|TRUST_PARENT|DO_NOT_TRUST)`,
	variablePattern,
)

// settings is the part of the settings that bears on hooks. Each file is decoded over the weaker ones.
type settings struct {
	Hooks struct {
		Enabled  bool     `json:"enabled"`
		Disabled []string `json:"disabled"`
	} `json:"hooksConfig"`
	Security struct {
		FolderTrust struct {
			Enabled bool `json:"enabled"`
		} `json:"folderTrust"`
	} `json:"security"`
	Tools struct {
		Sandbox jsontext.Value `json:"sandbox"`
	} `json:"tools"`
}

func obstacles(site agent.Site) agent.Obstacles {
	system := cmp.Or(site.Environment["GEMINI_CLI_SYSTEM_SETTINGS_PATH"], filepath.Join(systemFolder(), settingsFile))
	defaults := filepath.Join(filepath.Dir(system), "system-defaults.json")
	layers := slices.Concat([]string{defaults}, settingsFiles(site.Dir, site.Root), []string{system})
	var merged settings
	merged.Hooks.Enabled, merged.Security.FolderTrust.Enabled = true, true
	var found agent.Obstacles
	var switchedOffIn string
	for _, name := range slices.Compact(layers) {
		wereOn := merged.Hooks.Enabled
		merged.Hooks.Disabled = nil
		if err := hookfile.DecodeFile(name, &merged); err != nil {
			return agent.Obstacles{{Cause: fmt.Sprintf("Gemini CLI's settings can't be read (%v)", err), Step: "Mend " + name + "."}}
		}
		if wereOn {
			switchedOffIn = name
		}
		if slices.ContainsFunc(merged.Hooks.Disabled, func(hook string) bool { return strings.Contains(hook, hookfile.ShimName) }) {
			found.Add("the hooks of Guardrails are switched off in "+name, "Take them out of hooksConfig.disabled there.")
		}
	}
	if !merged.Hooks.Enabled {
		found.Add("hooks are switched off in "+switchedOffIn, "Set hooksConfig.enabled to true there.")
	}
	if merged.isSandboxed(site.Environment) {
		found.Add("Gemini CLI runs its hooks inside its sandbox, which hides the state folder",
			"To be guarded, use security.toolSandboxing in place of tools.sandbox or GEMINI_SANDBOX.")
	}
	if !merged.trusts(site) {
		found.Add("Gemini CLI runs no hooks in a folder that you have not trusted, such as "+site.Root,
			"Start gemini there, and trust the folder when it asks, or under /permissions.")
	}
	return found
}

func (s *settings) isSandboxed(environment map[string]string) bool {
	choice := strings.ToLower(strings.TrimSpace(environment["GEMINI_SANDBOX"]))
	if choice == "" && s.Tools.Sandbox.Kind() == '{' {
		return payload.InputOf(s.Tools.Sandbox).Flag("enabled")
	}
	return !slices.Contains([]string{"", "0", "false", "null"}, cmp.Or(choice, strings.Trim(string(s.Tools.Sandbox), `"`)))
}

// trusts follows Gemini CLI: the variables decide, and then the longest rule that covers the folder.
func (s *settings) trusts(site agent.Site) bool {
	switch stated := site.Environment["GEMINI_CLI_TRUST_WORKSPACE"]; {
	case stated == "false", site.Environment["GEMINI_RESTRICTED_MODE"] == "true":
		return false
	case stated == "true", !s.Security.FolderTrust.Enabled, site.Root == "":
		return true
	}
	var rules map[string]string
	_ = hookfile.DecodeFile(cmp.Or(site.Environment["GEMINI_CLI_TRUSTED_FOLDERS_PATH"], filepath.Join(site.Dir, trustFile)), &rules)
	var longest string
	for rule, level := range rules {
		folder := rule
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(rule)
		}
		if len(rule) > len(longest) && pathutil.Inside(comparablePath(site.Root), comparablePath(folder)) {
			longest = rule
		}
	}
	return strings.HasPrefix(rules[longest], "TRUST_")
}

func comparablePath(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	if runtime.GOOS == "darwin" {
		name = strings.ToLower(name)
	}
	return filepath.Clean(name)
}
