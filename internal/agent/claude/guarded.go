package claude

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/effects"
)

func settingsFiles(dir, root string) []string {
	return []string{dir + "/settings.json", dir + "/settings.local.json",
		root + "/" + levels[agent.Project], root + "/" + levels[agent.Local]}
}

func isSettings(name, dir string) bool {
	folder, base := path.Split(name)
	if base == "settings.json" || base == "settings.local.json" {
		return strings.HasSuffix(folder, "/.claude/") || folder == dir+"/"
	}
	isDropIn := path.Base(folder) == dropInsName && path.Ext(base) == ".json"
	return isDropIn || base == managedName || base == profileName || name == dir+"/"+remoteName
}

// programs are the names that Claude Code is started by, itself or through npx.
var programs = []string{"claude", "claude-code"}

const variablePattern = `\b(` + bareVariable + `|` + safeModeVariable + `|` + restrictedVariable + `)[\s"'\\\]:=]+(?i:1|true|yes|on)\b`

var switches = agent.Finder(
	`(?i)(disableAllHooks|allowManagedHooksOnly)\W+true|strictPluginOnlyCustomization\W+(true|[^\]}]*\bhooks\W*[,\]])`,
	variablePattern,
)

func skipsHooks(run effects.Run) bool {
	if !slices.Contains(programs, run.Program) || run.Fits("--help|-h|--version|-v") {
		return false
	}
	sources := run.Option("--setting-sources")
	skipsUser := run.Fits("--setting-sources") && !strings.Contains(sources, "user")
	return skipsUser || run.Fits("--bare|--safe-mode|--restricted", "config ... disableAllHooks true") ||
		len(switches(run.Option("--settings"))) > 0
}

// describeHooks describes each of our hooks that a settings file would run. Claude Code ignores a file that doesn't parse or load.
func describeHooks(text string) []string {
	settings, err := ParseSettings([]byte(text))
	if err != nil || settings.Unloadable() != "" {
		return nil
	}
	return settings.Hooks.Describe(events)
}

func wiringPlugins(read func(name string) string, dir, root string) []agent.Plugin {
	// An administrator's files are left out, so that all is read through read.
	m := machine{read: func(name string) ([]byte, error) { return []byte(read(name)), nil }}
	var plugins []agent.Plugin
	for _, file := range m.files(dir, root) {
		if file.Level == pluginLevel {
			plugins = append(plugins, agent.Plugin{
				ID: file.plugin, Hooks: file.Hooks.Describe(events), Commands: pluginCommands(file.plugin),
				Files: []string{file.Path, file.enabledBy.Path, dir + "/plugins/installed_plugins.json"},
			})
		}
	}
	return plugins
}

func pluginCommands(id string) effects.Uses {
	name, market, _ := strings.Cut(id, "@")
	uses := effects.Uses{}
	for _, program := range programs {
		uses[program] = []string{
			"plugin|plugins disable|uninstall|remove|rm ... " + name + "|" + id,
			"plugin|plugins disable --all|-a",
			"plugin|plugins marketplace remove|rm ... " + market,
		}
	}
	return uses
}
