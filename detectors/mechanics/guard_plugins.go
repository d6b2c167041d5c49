package mechanics

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

// wiringPlugin is an enabled plugin that wires Guardrails in.
type wiringPlugin struct {
	agent.Plugin
	of *agent.Agent
}

// wiringPlugins reads them once for a call.
func (t *evaluation) wiringPlugins() []wiringPlugin {
	if t.pluginsLoaded {
		return t.plugins
	}
	t.pluginsLoaded = true
	for _, a := range agents.All() {
		for _, plugin := range t.pluginsOf(a, t.Files.Text) {
			t.plugins = append(t.plugins, wiringPlugin{Plugin: plugin, of: a})
		}
	}
	return t.plugins
}

func (t *evaluation) pluginsOf(a *agent.Agent, read func(name string) string) []agent.Plugin {
	dir, guarded := t.guardedOf(a)
	if guarded.Plugins == nil {
		return nil
	}
	return guarded.Plugins(read, dir, t.Root)
}

func (t *evaluation) disablesPlugin(e *effects.Effect, run effects.Run) string {
	if e.Remote || !run.Fits("... plugin|plugins") {
		return ""
	}
	for _, plugin := range t.wiringPlugins() {
		if plugin.Commands.Has(run) {
			return plugin.switchedOff()
		}
	}
	return ""
}

func (t *evaluation) removesPlugin(name string) string {
	for _, plugin := range t.wiringPlugins() {
		isRemoved := func(file string) bool { return pathutil.CanHold(name, file) && !hidesDotFiles(name, path.Dir(file)) }
		if slices.ContainsFunc(plugin.Files, isRemoved) {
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
	for _, plugin := range t.wiringPlugins() {
		dir, guarded := t.guardedOf(plugin.of)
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
		left := t.pluginsOf(plugin.of, func(file string) string {
			if file == name {
				return after
			}
			return t.Files.Text(file)
		})
		if !slices.ContainsFunc(left, plugin.isKeptIn) {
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
