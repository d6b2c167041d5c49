package mechanics

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

// wiringPlugin is an enabled plugin that wires Guardrails in.
type wiringPlugin struct {
	agent.Plugin
	of *agent.Agent
}

func (t *evaluation) wiringPlugins() (all []wiringPlugin) {
	for _, a := range agents.All() {
		if a.Guarded.Plugins == nil {
			continue
		}
		for _, plugin := range a.Guarded.Plugins(t.Files.Text, t.folderOf(a), t.Root) {
			all = append(all, wiringPlugin{Plugin: plugin, of: a})
		}
	}
	return all
}

func (t *evaluation) disablesPlugin(e *effects.Effect, run effects.Run) string {
	if e.Remote || !run.Fits("... plugin|plugins") {
		return ""
	}
	for _, plugin := range t.plugins() {
		if plugin.Commands.Has(run) {
			return plugin.switchedOff()
		}
	}
	return ""
}

func (t *evaluation) removesPlugin(name string) string {
	for _, plugin := range t.plugins() {
		if slices.ContainsFunc(plugin.Files, func(file string) bool { return takesAway(name, file) }) {
			return plugin.switchedOff()
		}
	}
	return ""
}

// breaksPlugin reads the plugins again as they would be after a write.
func (t *evaluation) breaksPlugin(write effects.Write, name string) string {
	if path.Ext(name) != ".json" {
		return ""
	}
	for _, plugin := range t.plugins() {
		dir, guarded := t.folderOf(plugin.of), plugin.of.Guarded
		isOwn := slices.Contains(plugin.Files, name)
		if !isOwn && !guarded.IsSettings(name, dir) {
			continue
		}
		after := write.Result(t.Files.Text(name))
		if write.Program != "" || write.Partial() {
			if plugin.isTargetOf(after) || isOwn && dropsHooks(write, nil, nil) {
				return plugin.switchedOff()
			}
			continue
		}
		read := func(file string) string {
			if file == name {
				return after
			}
			return t.Files.Text(file)
		}
		if !slices.ContainsFunc(guarded.Plugins(read, dir, t.Root), plugin.isKeptIn) {
			return plugin.switchedOff()
		}
	}
	return ""
}

// isTargetOf reports whether a sed, jq or script program seems to disable the plugin, or all plugins.
func (p wiringPlugin) isTargetOf(program string) bool {
	program = strings.ToLower(withoutSpace(program))
	dropsAll := textutil.Mentions(program, "del(.enabledplugins)", ".enabledplugins={", "pop('enabledplugins", `pop("enabledplugins`)
	return dropsAll || strings.Contains(program, strings.ToLower(p.ID)) && textutil.Mentions(program, "false", "del", "pop(", "/d")
}

func (p wiringPlugin) isKeptIn(after agent.Plugin) bool {
	return !slices.ContainsFunc(p.Hooks, func(hook string) bool { return !slices.Contains(after.Hooks, hook) })
}

func (p wiringPlugin) switchedOff() string {
	return "switches off the plugin " + textutil.Line(p.ID, 100) + ", which wires Guardrails in"
}
