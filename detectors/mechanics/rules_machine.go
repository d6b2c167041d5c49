package mechanics

import (
	"strings"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

const stopsMachine = "stops the machine or the login session, with all that runs there"

var stopMachineRule = &Rule{
	ID: "stop-machine", Verdict: detectors.Ask,
	Doc: "Killing every process, or all with a name that other work shares, such as a runtime, a shell, a browser or a database server. " +
		"Also shutting down, restarting or logging out.",
	Safer: "Stop only what you started: by its process id, its port or its whole command line.",
	stake: "There is no undo for unsaved work in the programs that end.",
	Hits: []string{
		"pkill node", "killall -9 python3", "kill $(pgrep java)", "ps aux | grep node | awk '{print $2}' | xargs kill", "pkill -u dev",
		"kill -9 -1", "sudo reboot", "systemctl poweroff",
	},
	Misses: []string{
		`pkill -f "node server.js"`, "kill 4312", "kill $(lsof -ti :3000)", "pkill -P $$ node", "pkill -HUP nginx", "shutdown -c",
	},
	checks: checks{on(killsBroadly), on(triggersKernel), onUses(shutdowns, stopsMachine)},
}

// sharedNames are those of processes that the person, or the agent itself, is likely to have running for other work.
var sharedNames = textutil.Set(`node nodejs node_modules npm npx pnpm yarn bun deno tsx ts-node electron python pypy uv java ruby
	perl php php-fpm dotnet go cargo beam beam.smp erl
	sh bash zsh fish dash tmux screen ssh sshd ssh-agent sudo login git terminal iterm iterm2 gnome-terminal konsole alacritty kitty
	ghostty wezterm code cursor vim nvim emacs idea xcode zed claude codex gemini copilot opencode
	chrome chromium chromium-browser google-chrome firefox safari brave msedge slack
	postgres postgresql postmaster mysql mysqld mariadb mariadbd mongo mongod redis redis-server nginx httpd apache2
	docker dockerd containerd com.docker podman kubelet qemu
	systemd init launchd windowserver loginwindow xorg xwayland gnome-shell gnome-session plasmashell dbus dbus-daemon networkmanager`)

// sharedTitles are such names with a space in them.
const sharedTitles = "google chrome|microsoft edge|brave browser|visual studio code|code helper|docker desktop"

func killsBroadly(_ *evaluation, _ *effects.Effect, kill effects.Kill) string {
	name := ""
	for _, pattern := range kill.Patterns {
		shared, broad := broadName(pattern)
		if !broad {
			return ""
		}
		name = shared
	}
	if name == "" {
		return "kills every process that it can, also those of other work"
	}
	return "kills every " + name + " process, also those of other work"
}

// patternSigns takes out what a search adds to a name, as in ^node$ or [n]ode.
var patternSigns = strings.NewReplacer(
	".*", "", ".+", "", `\b`, "", `\<`, "", `\>`, "", `\`, "",
	"^", "", "$", "", "[", "", "]", "", "(", "", ")", "", "*", "", "?", "",
)

// broadName returns the shared name that a pattern fits, or "" if it fits any name.
func broadName(pattern string) (name string, broad bool) {
	for choice := range strings.SplitSeq(strings.ToLower(pattern), "|") {
		if choice == "$user" {
			return "", true
		}
		choice = strings.TrimSuffix(strings.TrimSpace(patternSigns.Replace(choice)), ".exe")
		// A path into a project picks that project's processes.
		isInstalled := effects.MatchesWord("/usr/*|/bin/*|/opt/homebrew/*|bin/*", choice) && !strings.Contains(choice, " ")
		if isInstalled || !strings.Contains(choice, "/") {
			choice = programs.Name(choice)
		}
		if choice == "" || choice == "." {
			return "", true
		} else if sharedNames[choice] || effects.MatchesWord(sharedTitles, choice) {
			return choice, true
		}
	}
	return "", false
}

var shutdowns = effects.Uses{
	"shutdown":             {"!-c|-k|--show"},
	"shutdown.exe":         {"... /s|/r|/l|/p", "-s|-r"},
	"reboot halt poweroff": {"!-w|--wtmp-only"},
	"init telinit":         {"0|1|6"},
	"kexec":                {"-e|--exec"},
	"systemctl": {
		"reboot|soft-reboot|poweroff|halt|kexec|rescue|emergency|suspend|hibernate|hybrid-sleep !--when=cancel|--when=show",
		"start|isolate reboot.target|poweroff.target|halt.target|rescue.target|emergency.target",
	},
	"loginctl":    {"terminate-user|kill-user|terminate-session|kill-session|terminate-seat|reboot|poweroff"},
	"launchctl":   {"reboot"},
	"pmset":       {"sleepnow"},
	"fdesetup":    {"authrestart"},
	"wsl wsl.exe": {"--shutdown"},

	"softwareupdate":     {"-R|--restart"},
	"gnome-session-quit": {""},
}

// triggersKernel spots the SysRq keys that restart, crash, power off or kill everything.
func triggersKernel(_ *evaluation, e *effects.Effect, write effects.Write) string {
	if e.Path == "/proc/sysrq-trigger" && strings.ContainsAny(write.Content, "bceio") {
		return "stops the machine at once"
	}
	return ""
}
