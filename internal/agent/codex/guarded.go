package codex

import (
	"path"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/effects"
)

// skipsHooks has --ignore-user-config, as no hook is trusted without that file.
var skipsHooks = effects.Uses{"codex": {
	"--ignore-user-config|--disable=hooks|--disable=codex_hooks|--config=*hooks*=*false*|-cfeatures*hooks*=*false*",
	"--disable ... hooks|codex_hooks", "features disable hooks|codex_hooks", "-c|--config ... features*hooks*=*false*|hooks.state*",
}}

var trusting = effects.Uses{"codex": {
	"--dangerously-bypass-hook-trust|--trust|--config=projects*trust_level*", "-c|--config ... projects*trust_level*",
}}

func settingsFiles(dir, root string) []string {
	return []string{dir + "/" + hooksFile, dir + "/" + configFile, root + "/.codex/" + hooksFile}
}

func isSettings(name, dir string) bool {
	folder, base := path.Split(name)
	isOwn := strings.HasSuffix(folder, "/.codex/") || folder == dir+"/" || folder == "/etc/codex/"
	return isOwn && (base == hooksFile || strings.HasSuffix(base, configFile)) || name == requirementsFile
}

const trustPattern = `trusted_hash\W+sha256:\w+`

var trustRecords = agent.Finder(trustPattern)

// switches also reports settings that mark a folder or a hook as trusted. Only the user may set those.
var switches = agent.Finder(`\b(codex_)?hooks["']?\s*=\s*false|allow_managed_hooks_only\W+true|hooks\.state\b[^\[]*?enabled\W+false|` +
	`projects\b[^\[]*?trust_level\W+trusted|` + trustPattern)

// wiring counts trust records and each hook's place, as Codex skips a hook that has moved or lost its record.
func wiring(text string) []string {
	described := append(form.Describe(text), trustRecords(text)...)
	for _, hook := range listHooks([]byte(text)) {
		described = append(described, hook.place)
	}
	return described
}
