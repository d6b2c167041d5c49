package claude

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// hooksFor is the value of "hooks" that an install with only the needed events writes.
func hooksFor(program string) string {
	var events []string
	for _, event := range neededEvents {
		events = append(events, `"`+event.Name+`": [{"hooks": [{"type": "command", "command": "`+program+`"}]}]`)
	}
	return "{" + strings.Join(events, ",") + "}"
}

func TestWhatSwitchesTheHooksOff(t *testing.T) {
	type tree = map[string]string
	const (
		user, local, managed = "dir/settings.json", "root/.claude/settings.local.json", "managed/managed-settings.json"
		dropIn, profile      = "managed/managed-settings.d/", "profiles/" + profileName
		off, on              = `{"disableAllHooks": true}`, `{"disableAllHooks": false}`
		enabled              = `{"enabledPlugins": {"safety@team": true}}`
		pluginHooks          = "plugin/hooks/hooks.json"
		manifest             = "plugin/.claude-plugin/plugin.json"
		none                 = "no Guardrails hooks"
	)
	hooks := hooksFor("${CLAUDE_PLUGIN_ROOT}/guardrails-shim")
	wired := `{"hooks": ` + hooks + `}`
	for name, test := range map[string]struct {
		files       tree
		shell, want string
	}{
		"an earlier install":          {},
		"variable, in other case":     {shell: " True", want: "CLAUDE_CODE_SIMPLE in this shell"},
		"variable that is off":        {shell: "0"},
		"variable as a number":        {files: tree{local: `{"env": {"CLAUDE_CODE_SAFE_MODE": 1}}`}, want: "CLAUDE_CODE_SAFE_MODE in /"},
		"variable beside managed":     {shell: "1", files: tree{managed: wired}},
		"off beside managed hooks":    {files: tree{local: off, managed: wired}},
		"managed off, with its hooks": {files: tree{managed: wired, dropIn + "a.json": off}, want: "a.json switches"},
		"a later drop-in":             {files: tree{dropIn + "1.json": off, dropIn + "2.json": on}},
		"files that are no drop-ins":  {files: tree{dropIn + ".hidden.json": off, dropIn + "a.json.bak": off}},
		"BOM and CRLF":                {files: tree{dropIn + "a.json": "\uFEFF" + off + "\r\n"}, want: "disableAllHooks"},
		"only managed":                {files: tree{dropIn + "a.json": `{"allowManagedHooksOnly": true}`}, want: "allowManagedHooksOnly"},
		"only managed, and wired":     {files: tree{managed: wired, dropIn + "a.json": `{"allowManagedHooksOnly": true}`}},
		"only managed, not by admin":  {files: tree{local: `{"allowManagedHooksOnly": true}`}},
		"only plugins":                {files: tree{managed: `{"strictPluginOnlyCustomization": true}`}, want: "strictPluginOnly"},
		"only plugins, for skills":    {files: tree{managed: `{"strictPluginOnlyCustomization": ["skills"]}`}},
		"profile":                     {files: tree{managed: on, profile: off}, want: profileName},
		"served settings":             {files: tree{"dir/" + remoteName: off}, want: remoteName},
		"plugin":                      {files: tree{user: enabled, pluginHooks: wired}},
		"plugin, inline":              {files: tree{user: enabled, manifest: wired}},
		"plugin, named file":          {files: tree{user: enabled, manifest: `{"hooks": ["./more.json"]}`, "plugin/more.json": wired}},
		"plugin with others' hooks":   {files: tree{user: enabled, pluginHooks: `{"hooks": ` + hooksFor("lint") + `}`}, want: none},
		"plugin not enabled":          {files: tree{user: "{}", pluginHooks: wired}, want: none},
		"plugin disabled here":        {files: tree{user: enabled, local: `{"enabledPlugins": {"safety@team": false}}`, pluginHooks: wired}, want: none},
		"plugin, all off":             {files: tree{user: enabled, local: off, pluginHooks: wired}, want: "disableAllHooks"},
		"plugin, only managed":        {files: tree{user: enabled, managed: `{"allowManagedHooksOnly": true}`, pluginHooks: wired}, want: "allowManaged"},
		"managed plugin":              {files: tree{managed: enabled, dropIn + "a.json": `{"allowManagedHooksOnly": true}`, pluginHooks: wired}},
	} {
		t.Run(name, func(t *testing.T) {
			top := t.TempDir()
			base := tree{user: wired, "dir/plugins/installed_plugins.json": `{"plugins": {"safety@team": [{"installPath": "` + top + `/plugin"}]}}`}
			for _, files := range []tree{base, test.files} {
				for name, text := range files {
					path := filepath.Join(top, name)
					if os.MkdirAll(filepath.Dir(path), 0o750) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
						t.Fatal("can't write", path)
					}
				}
			}
			// The profile is given as the JSON that plutil makes of it.
			m := machine{managed: top + "/managed", profiles: top + "/profiles", read: os.ReadFile}
			problems := stateOf(m.files(top+"/dir", top+"/root"), map[string]string{bareVariable: test.shell}).faults()
			if test.want == "" && len(problems) > 0 || test.want != "" && (len(problems) != 1 || !strings.Contains(problems[0].Cause, test.want)) {
				t.Errorf("want %q, got %v", test.want, problems)
			}
		})
	}
}
